"""A call's card. Nothing on it is stored markup: it is drawn from the input and the activity log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from myapp.analysis.stored_answers import is_still_open
from myapp.assistant.chat.sources import links_to
from myapp.assistant.custom.client import Unanswered
from myapp.assistant.erasure import ERASED_RESULT
from myapp.assistant.models import Call
from myapp.changes.cards import with_names
from myapp.changes.operations import Done, changes_made
from myapp.changes.proposals import CHANGED, Proposal
from myapp.core.actor import Actor
from myapp.core.audit import previews
from myapp.core.audit.subjects import Link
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
    # For a call that was not run: what it would have been done to.
    subject: Link | None = None

    @property
    def status(self) -> str:
        """The call's own, but `undone` once it is, and `unknown` if it may have taken effect."""
        if self.done and self.done.is_undone:
            return "undone"
        is_unknown = (
            self.error and codec.loads(self.call.result)["error"]["code"] == Unanswered.code
        )
        return "unknown" if is_unknown else self.call.status

    @property
    def notice(self) -> str | None:
        if self.proposal and not self.proposal.was_shown_as(self.call.fingerprint):
            return CHANGED
        return self.call.notice

    @cached_property
    def arguments(self) -> Any:
        return _arguments_of(self.call)

    @property
    def shown_arguments(self) -> Any:
        """What leaves for another server is shown exactly as it is sent."""
        return self.arguments if self.call.server else with_names(self.viewer, self.arguments)

    @property
    def error(self) -> str | None:
        if self.call.status != "failed":
            return None
        message: str = codec.loads(self.call.result)["error"]["message"]
        return message if self._reaches_its_tables else "Its error is no longer open to you."

    @cached_property
    def _reaches_its_tables(self) -> bool:
        return is_still_open(self.viewer, self.call.access_marks or {})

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
            or not self._reaches_its_tables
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
    subjects = {call.id: _subject_id(call) for call in calls if call.status == "rejected"}
    links = previews.links(viewer, filter(None, subjects.values()))
    cards = []
    for call in calls:
        outlook = proposals.get(call.id)
        if isinstance(outlook, DomainError):
            cards.append(Card(viewer, call, refusal=outlook.for_people()))
        else:
            subject = links.get(subjects.get(call.id, ""))
            cards.append(Card(viewer, call, outlook, done=made.get(call.id), subject=subject))
    return cards


def _arguments_of(call: Call) -> Any:
    try:
        return parse_arguments(call.arguments)
    except DomainError:
        return call.arguments


def _subject_id(call: Call) -> str:
    arguments = _arguments_of(call)
    return str(arguments.get("id", "")) if isinstance(arguments, dict) else ""
