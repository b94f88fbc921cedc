"""The part of a conversation that the model reads. It is bounded, so a step's cost is too."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select

from myapp.assistant.models import Call, ChatMessage, Conversation
from myapp.core.db import db
from myapp.core.llm.messages import Message, Picture, ToolCall

MAX_MESSAGES = 100
LEFT_OUT = "This result is left out, as there is no room for it. If you need it, ask for less."
UNSEEN = "Its picture is left out, because this model cannot read pictures. Tell the user so."
# About as many tokens as a picture takes.
_PICTURE_CHARACTERS = 6000


def load_window(conversation: Conversation) -> list[Message]:
    """Every message from `window_start` on, one for each position."""
    run = db.session.connection().execute
    calls: dict[int, list[ToolCall]] = defaultdict(list)
    for position, *values, status in run(
        select(Call.position, Call.provider_id, Call.name, Call.arguments, Call.result)
        .add_columns(Call.picture, Call.status)
        .where(Call.conversation_id == conversation.id, Call.position >= conversation.window_start)
        .order_by(Call.position, Call.number)
    ):
        provider_id, name, arguments, result, picture = values
        pictures = [Picture("image/jpeg", picture)] if picture else []
        call = ToolCall(provider_id, name, arguments, result, status == "failed", pictures)
        calls[position].append(call)
    row = ChatMessage
    return [
        Message(role, f"{text}\n\n{context}" if context else text, calls[position], opaque)
        for position, role, text, context, opaque in run(
            select(row.position, row.role, row.text, row.context, row.opaque)
            .where(row.conversation_id == conversation.id)
            .where(row.position >= conversation.window_start)
            .order_by(row.position)
        )
    ]


def size(messages: Sequence[Message]) -> int:
    return sum(
        len(message.text) + sum(len(call.arguments) + _result_size(call) for call in message.calls)
        for message in messages
    )


def _result_size(call: ToolCall) -> int:
    return len(call.result) + _PICTURE_CHARACTERS * len(call.pictures)


def without_pictures(messages: Sequence[Message]) -> list[Message]:
    """For a model that cannot see."""

    def told(call: ToolCall) -> ToolCall:
        return (
            replace(call, result=f"{call.result}\n{UNSEEN}", pictures=()) if call.pictures else call
        )

    return [replace(message, calls=list(map(told, message.calls))) for message in messages]


def trimmed(messages: Sequence[Message], characters: int) -> list[Message]:
    """The end of the history, starting at a user's message and holding at least the latest.

    Once over a limit it drops to half of it, so that what a provider has cached stays the start
    of the prompt for many more steps.
    """
    # Counted only as a turn begins: a cut within one would void the thinking that it has done.
    has_too_many = len(messages) > MAX_MESSAGES and messages[-1].role == "user"
    if not has_too_many and size(messages) <= characters:
        return list(messages)
    start, used = None, 0
    for position in reversed(range(len(messages))):
        used += size([messages[position]])
        is_over = used > characters // 2 or len(messages) - position > MAX_MESSAGES // 2
        if is_over and start is not None:
            break
        if messages[position].role == "user":
            start = position
    return _without_oldest_results(messages[start:], characters)


def _without_oldest_results(messages: Sequence[Message], characters: int) -> list[Message]:
    excess, kept = size(messages) - characters, []
    for message in messages:
        calls = []
        for call in message.calls:
            # A short one may be all that says whether a write happened.
            if excess > 0 and _result_size(call) > 1000:
                excess -= _result_size(call) - len(LEFT_OUT)
                call = replace(call, result=LEFT_OUT, pictures=())
            calls.append(call)
        kept.append(replace(message, calls=calls))
    return kept
