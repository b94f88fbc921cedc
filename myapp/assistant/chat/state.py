"""A conversation's moves from state to state. Each needs the transaction that locked it."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from myapp.assistant.chat import calls, sources
from myapp.assistant.chat.sources import Source
from myapp.assistant.models import Call, ChatMessage, Conversation, State
from myapp.core.db import db
from myapp.core.util import clock
from myapp.core.util.ids import new_id

MAX_STEPS = 16
HEARTBEAT_SECONDS = 5
_GIVEN_UP_AFTER = timedelta(seconds=4 * HEARTBEAT_SECONDS)
_ENDINGS = {
    "stopped": "Stopped.",
    "max_steps": f"The assistant has used the {MAX_STEPS} steps that a turn may take.",
}


def last_message(conversation: Conversation) -> ChatMessage:
    key = (conversation.id, conversation.length - 1)
    return db.session.get_one(ChatMessage, key, populate_existing=True)


def append(conversation: Conversation, message: ChatMessage, made: Sequence[Call] = ()) -> None:
    rows: list[ChatMessage | Call] = [message, *made]
    for row in rows:
        row.conversation_id, row.position = conversation.id, conversation.length
        db.session.add(row)
    conversation.length += 1
    conversation.is_indexed = False


def cite(message: ChatMessage, found: Iterable[Source]) -> None:
    message.sources = sources.merged(message.sources, found)


def start(conversation: Conversation) -> None:
    """Take the conversation over from whatever turn had it."""
    if conversation.lease:
        calls.abandon(calls.open_calls(conversation))
    conversation.lease, conversation.steps = new_id("trn"), 0
    conversation.state, conversation.problem = "working", None
    conversation.alive_at = clock.now()


def end(conversation: Conversation, state: State, problem: str | None = None) -> None:
    conversation.state, conversation.problem, conversation.lease = state, problem, None
    conversation.is_indexed = False
    if state not in ("failed", "max_steps"):  # From those two, the same turn can go on.
        conversation.briefing = None


def interrupt(conversation: Conversation, state: State, problem: str | None = None) -> None:
    calls.abandon(calls.open_calls(conversation))
    end(conversation, state, problem)


def advance(conversation: Conversation, message: ChatMessage, made: Sequence[Call]) -> bool:
    """Set the state from the last message's calls. True for the one caller who must ask the model next."""
    statuses = {call.status for call in made}
    conversation.alive_at = clock.now()
    if "running" in statuses:
        conversation.state = "working"
    elif "proposed" in statuses:
        conversation.state = "awaiting_confirmation"
    elif message.by_hand:
        end(conversation, "idle")
    elif conversation.steps >= MAX_STEPS:
        end(conversation, "max_steps")
    else:
        conversation.state = "working"
        return True
    return False


def ending_of(conversation: Conversation) -> str | None:
    """What to say of the latest turn, if it was cut short."""
    if is_orphaned(conversation):
        return "The server stopped before this answer was finished."
    return conversation.problem or _ENDINGS.get(conversation.state)


def leave_turn(conversation: Conversation) -> None:
    """A new turn is about to begin, so how the latest one ended is kept with its question."""
    is_under_way = conversation.state == "working"
    if ending := ending_of(conversation) or (_ENDINGS["stopped"] if is_under_way else None):
        db.session.get_one(ChatMessage, (conversation.id, conversation.turn_start)).ending = ending


def is_orphaned(conversation: Conversation) -> bool:
    """Whether the process that was working on it has gone."""
    return conversation.state == "working" and clock.now() - conversation.alive_at > _GIVEN_UP_AFTER
