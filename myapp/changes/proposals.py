"""What a write that waits for a person's OK would do. It is made from its input, each time anew."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime

from myapp.changes.footprints import Created, footprint
from myapp.core.actor import Actor
from myapp.core.audit import activity, previews
from myapp.core.audit.previews import Preview
from myapp.core.db.transactions import rehearsal, transaction
from myapp.core.errors import DomainError, Forbidden, Outage
from myapp.core.registry import registry
from myapp.core.tools import AnyTool, Consequences
from myapp.core.util import clock, codec
from myapp.core.util.crypto import keyed_digest

CHANGED = "This has changed since the card was drawn, so nothing was written. Check it again."


class Outdated(Exception):
    """Someone else's change landed between the preview and the write."""


@dataclass(frozen=True)
class Write:
    tool: AnyTool
    arguments: object
    asked_at: datetime


@dataclass(frozen=True)
class Proposal:
    preview: Preview
    # False where a rollback would not take the write back, so that only its input can be shown.
    is_rehearsed: bool = True
    # The writes before it bear on what it does. It is shown as if they were done, and must follow.
    waits: bool = False
    # Why it would be refused once the writes before it are done. It is shown as if they were not.
    clash: str | None = None
    # See `footprints.footprint`. Empty where it is not rehearsed, or waits.
    footprint: str = ""
    asked_at: datetime | None = None

    @property
    def fingerprint(self) -> str:
        """Keyed, because it goes to the browser and covers values that the user may not see."""
        # What the earlier writes create gets other ids in each rehearsal.
        state = repr(self.looks) if self.waits else self.preview.fingerprint + self.footprint
        return keyed_digest(state).hex()[:32]

    def was_shown_as(self, fingerprint: str | None) -> bool:
        # One that 0.1.0 stored covers what the write finds, but not what it leaves.
        return fingerprint in (self.fingerprint, replace(self, footprint="").fingerprint)

    @property
    def looks(self) -> object:
        """What its card shows, leaving out ids and versions."""
        changes = [(change.action, list(change.fields)) for change in self.preview.changes]
        return changes, list(self.preview.effects)


def propose(agent: Actor, write: Write, *, viewer: Actor) -> Proposal:
    """Raises just what the write would. Its card is for `viewer`, who may see more than the agent."""
    tool = write.tool
    if not is_from_plugin(tool):
        with clock.as_asked_at(write.asked_at):
            preview = previews.preview(agent, tool, write.arguments, viewer=viewer)
        left = footprint(preview.entries, Created())
        return Proposal(preview, footprint=left, asked_at=write.asked_at)
    tool.authorise(agent)
    parsed = tool.input.parse(write.arguments)
    told = tool.consequences(agent, parsed) if tool.consequences else Consequences()
    return unrehearsed(replace(told, state=codec.dumps([told.state, list(told.effects)])))


def propose_in_order(
    agent: Actor, writes: Sequence[Write], *, viewer: Actor
) -> list[Proposal | DomainError]:
    """Each write as if those before it were done, or why it cannot be done either way."""
    outlooks: list[Proposal | DomainError] = []
    for write in writes:
        try:
            outlooks.append(propose(agent, write, viewer=viewer))
        except Outage:
            raise
        except DomainError as error:
            outlooks.append(error)
    chain = [
        position
        for position, write in enumerate(writes)
        if not is_from_plugin(write.tool) and not isinstance(outlooks[position], Forbidden)
    ]
    if len(chain) > 1:
        with rehearsal():
            for position in chain:
                outlooks[position] = _in_turn(agent, writes[position], outlooks[position], viewer)
    return outlooks


def observe(agent: Actor, write: Write, viewer: Actor) -> Preview:
    """Add the write to the rehearsal under way."""
    with clock.as_asked_at(write.asked_at):
        return previews.observe(agent, write.tool, write.arguments, viewer)


def unrehearsed(consequences: Consequences) -> Proposal:
    """For a write whose effects lie elsewhere. Its card is out of date once their `state` changes."""
    preview = Preview([], consequences, consequences.effects, consequences.state)
    return Proposal(preview, is_rehearsed=False)


@contextmanager
def carrying_out(proposal: Proposal, created: Created | None = None) -> Iterator[None]:
    """Make the proposed write in the block. If it is not what was shown, it is taken back.

    Confirm and approval both end here. `created` is shared by the writes of one change.
    """
    with transaction(), clock.as_asked_at(proposal.asked_at), activity.capturing() as entries:
        yield
        left = footprint(entries, created or Created())
        if proposal.is_rehearsed and left != proposal.footprint:
            raise Outdated


def is_from_plugin(tool: AnyTool) -> bool:
    """By the area that declares it, which a plugin cannot claim to be another."""
    return any(tool in area.tools for area in registry().areas.values() if area.is_plugin)


def _in_turn(
    agent: Actor, write: Write, alone: Proposal | DomainError, viewer: Actor
) -> Proposal | DomainError:
    """Compares what it does after the writes before it with what it does alone."""
    try:
        later = Proposal(observe(agent, write, viewer), waits=True)
    except Outage:
        raise
    except DomainError as error:
        return replace(alone, clash=error.for_people()) if isinstance(alone, Proposal) else error
    return alone if isinstance(alone, Proposal) and alone.looks == later.looks else later
