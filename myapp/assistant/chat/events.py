"""What a turn tells its listener. None is a tick: nothing has happened for a moment."""

from dataclasses import dataclass

from myapp.assistant.models import Call
from myapp.changes.proposals import Proposal


@dataclass(frozen=True)
class Token:
    text: str


@dataclass(frozen=True)
class CallChanged:
    call: Call
    # For a call that is `proposed`.
    proposal: Proposal | None = None


Event = Token | CallChanged | None
