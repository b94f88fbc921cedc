"""A call's card. Nothing on it is stored markup: it is drawn from the input and the activity log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from myapp.assistant.chat.sources import links_to
from myapp.assistant.erasure import ERASED_RESULT
from myapp.assistant.models import Call
from myapp.changes.operations import Done, changes_made
from myapp.changes.proposals import CHANGED, Proposal
from myapp.core.actor import Actor
from myapp.core.errors import DomainError
from myapp.core.llm.messages import parse_arguments
from myapp.core.registry import registry
from myapp.core.util import codec


@dataclass(frozen=True)
class Card:
    viewer: Actor
    call: Call
    # For a call that waits: what it would do, or why it no longer can.
    proposal: Proposal | None = None
    refusal: str | None = None
    done: Done | None = None

    @property
    def notice(self) -> str | None:
        if self.proposal and self.proposal.fingerprint != self.call.fingerprint:
            return CHANGED
        return self.call.notice

    @cached_property
    def arguments(self) -> Any:
        try:
            return parse_arguments(self.call.arguments)
        except DomainError:
            return self.call.arguments

    @property
    def error(self) -> str | None:
        failed = self.call.status == "failed"
        return codec.loads(self.call.result)["error"]["message"] if failed else None

    @cached_property
    def result(self) -> dict[str, Any] | None:
        """Without what has since gone out of the viewer's sight. None if that is all of it."""
        call, tool = self.call, registry().tools.get(self.call.name)
        is_allowed = not tool or tool.access.allows(self.viewer)
        if (
            call.status != "succeeded"
            or call.result == ERASED_RESULT
            or not is_allowed
            or not all(map(self.viewer.can, call.needs))
        ):
            return None
        result: dict[str, Any] = codec.loads(call.result)
        gone = set(call.subjects) - set(links_to(self.viewer, call.subjects))

        def is_gone(thing: Any) -> bool:
            return isinstance(thing, dict) and str(thing.get("id")) in gone

        if is_gone(result):
            return None
        return {
            key: [item for item in value if not is_gone(item)] if isinstance(value, list) else value
            for key, value in result.items()
        }


def cards_for(
    viewer: Actor, calls: Sequence[Call], proposals: Mapping[str, Proposal | DomainError]
) -> list[Card]:
    confirmed = [call.id for call in calls if call.status == "succeeded" and call.fingerprint]
    made = changes_made(viewer, confirmed)
    cards = []
    for call in calls:
        outlook = proposals.get(call.id)
        if isinstance(outlook, DomainError):
            cards.append(Card(viewer, call, refusal=outlook.message))
        else:
            cards.append(Card(viewer, call, outlook, done=made.get(call.id)))
    return cards
