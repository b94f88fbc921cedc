"""What a write would do, found by doing it in a transaction that is then rolled back."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import ColumnElement, and_, or_, true

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import MANY_ENTRIES, Activity, Entry
from myapp.core.audit.subjects import Change, Link
from myapp.core.db.transactions import rehearsal
from myapp.core.errors import Forbidden
from myapp.core.registry import registry
from myapp.core.tools import AnyTool, Consequences, run
from myapp.core.util import codec
from myapp.core.util.ids import digest

T = TypeVar("T")

# How many are shown of a change with many entries: its last, where a merge has its own records.
SAMPLE = 25


@dataclass(frozen=True)
class Preview:
    changes: Sequence[Change]
    consequences: Consequences
    # The tool's own effects, then those that other areas foresee.
    effects: Sequence[str]
    # Differs as soon as anything that the write touches has changed.
    fingerprint: str
    # As recorded, with nothing left out: never for showing.
    entries: Sequence[Entry] = ()
    # How many entries there are beyond the sample in `changes`.
    more: int = 0


def preview(
    actor: Actor, tool: AnyTool, arguments: object, *, viewer: Actor | None = None
) -> Preview:
    """Rehearse a write. It raises just what the real call would, and changes nothing.

    The changes are described for `viewer`, who may see more than their agent does.
    """
    try:
        tool.access.check(actor)
        parsed = tool.input.parse(arguments)
        with rehearsal():
            found = observe(actor, tool, parsed, viewer or actor)
    except Forbidden as error:
        activity.note_denial(actor, tool.name, error)
        raise
    return found


def observe(actor: Actor, tool: AnyTool, arguments: object, viewer: Actor) -> Preview:
    """Make a write within a rehearsal, and leave it there for the next one to build on."""
    tool.access.check(actor)
    parsed = tool.input.parse(arguments)
    with activity.capturing() as entries:
        consequences = tool.consequences(actor, parsed) if tool.consequences else Consequences()
        run(actor, tool, parsed)
    return _summary(viewer, entries, consequences)


def preview_operation(actor: Actor, write: Callable[[], object]) -> Preview:
    """`preview`, for a page's write that is no tool."""
    with rehearsal(), activity.capturing() as entries:
        write()
        return _summary(actor, entries, Consequences())


def sample(entries: Sequence[T]) -> Sequence[T]:
    return entries[-SAMPLE:] if len(entries) > MANY_ENTRIES else entries


def _summary(viewer: Actor, entries: Sequence[Entry], consequences: Consequences) -> Preview:
    shown = sample(entries)
    changes = [change for change in describe(viewer, shown) if change]
    foreseen = [line for tell in registry().forecasts for line in tell(viewer, entries)]
    effects = [*consequences.effects, *foreseen]
    # A new subject gets another id in each rehearsal, and has no earlier state to compare.
    touched = [
        (entry.action, entry.subject_id, entry.before, entry.version)
        for entry in entries
        if entry.before is not None
    ]
    fingerprint = digest(codec.dumps([touched, effects, consequences.state]))
    return Preview(changes, consequences, effects, fingerprint, entries, len(entries) - len(shown))


def describe(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    """What the actor may see of each entry, with one round of queries per kind of subject."""
    positions: dict[str, list[int]] = defaultdict(list)
    for position, entry in enumerate(entries):
        positions[entry.subject_type].append(position)
    changes: list[Change | None] = [None] * len(entries)
    for name, group in positions.items():
        if subject_type := registry().subject_types.get(name):
            described = subject_type.describe(actor, [entries[position] for position in group])
            for position, change in zip(group, described, strict=True):
                changes[position] = change
    return changes


def links(
    actor: Actor, ids: Iterable[str], *, kinds: Collection[str] | None = None
) -> dict[str, Link]:
    """Those of the ids that the actor may open, in their order."""
    wanted, found = list(dict.fromkeys(ids)), dict[str, Link]()
    for kind in registry().subject_types.values():
        if wanted and kind.links and (kinds is None or kind.name in kinds):
            found |= kind.links(actor, wanted)
    return {one: found[one] for one in wanted if one in found}


def listable_by(actor: Actor) -> ColumnElement[bool]:
    """The rows of the log whose user, action and time the actor may know."""
    kinds = registry().subject_types.values()
    hidden = [kind.name for kind in kinds if kind.shows_who and not kind.shows_who(actor)]
    secrets = (kind.secret_from(actor) for kind in kinds if kind.secret_from)
    tests: list[ColumnElement[bool]] = [~secret for secret in secrets if secret is not None]
    if hidden:
        tests.append(or_(Activity.subject_type.not_in(hidden), Activity.user_id == actor.me))
    return and_(true(), *tests)
