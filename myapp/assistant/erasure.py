"""What is erased leaves the conversations that read it.

A model can repeat what it has read at any later point and in any words, so all that it said, sent
and read from then on goes. The user's own messages stay, and so does which calls were made.
"""

from datetime import timedelta

from sqlalchemy import case, func, null, select, union_all, update

from myapp.assistant import search
from myapp.assistant.access import current_conversation
from myapp.assistant.area import assistant
from myapp.assistant.chat import given_files, state
from myapp.assistant.models import Call, ChatMessage, Conversation
from myapp.core.actor import Actor
from myapp.core.audit.erasure import erased, has_trace
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.files import StoredFile, delete_files, file_names
from myapp.core.jobs.queue import RunningJob
from myapp.core.util import clock, codec

ERASED = "[Removed, because this conversation had read something that was later erased.]"
# For a call that succeeded, and for one that failed.
ERASED_RESULT = codec.dumps({"notice": ERASED})
_ERASED_ERROR = codec.dumps({"error": {"code": "erased", "message": ERASED}})

# A turn under way may finish, and a card that waits may be decided for this long.
_PATIENCE = timedelta(minutes=10)
_LOOK_AGAIN = timedelta(minutes=1)


@erased.connect
def _notice_erasure(_actor: Actor, traces: list[str]) -> None:
    if db.session.scalar(select(Conversation.id).limit(1)):
        erase_from_conversations.enqueue({"traces": traces})


@assistant.job("assistant.erase_from_conversations", attempts=5)
def erase_from_conversations(job: RunningJob) -> None:
    traces = job.payload["traces"]
    seen = union_all(
        select(Call.conversation_id, Call.position).where(
            has_trace(traces, Call.arguments, Call.result)
        ),
        select(ChatMessage.conversation_id, ChatMessage.position).where(
            has_trace(traces, ChatMessage.context)
        ),
    ).subquery()
    firsts = select(seen.c.conversation_id, func.min(seen.c.position))
    some_are_busy = False
    for conversation_id, first in db.session.execute(firsts.group_by(seen.c.conversation_id)).all():
        with transaction():
            if (conversation := current_conversation(conversation_id)) is None:
                continue
            if conversation.lease and clock.now() - conversation.alive_at < _PATIENCE:
                some_are_busy = True
            else:
                _erase_from(conversation, first)
    if some_are_busy:
        with transaction():
            erase_from_conversations.enqueue(job.payload, at=clock.now() + _LOOK_AGAIN)
            job.finish()


def _erase_from(conversation: Conversation, first: int) -> None:
    if conversation.lease:
        state.interrupt(conversation, "stopped")
        db.session.flush()
    conversation.briefing = None
    search.forget(conversation)
    first = _without_erased_files(conversation, first)
    run = db.session.connection().execute
    messages = update(ChatMessage).filter_by(conversation_id=conversation.id)
    messages = messages.where(ChatMessage.position >= first)
    run(messages.values(context="", opaque=null()))
    run(messages.filter_by(role="assistant").where(ChatMessage.text != "").values(text=ERASED))
    result = case(
        {"succeeded": ERASED_RESULT, "failed": _ERASED_ERROR}, value=Call.status, else_=Call.result
    )
    made = update(Call).filter_by(conversation_id=conversation.id).where(Call.position >= first)
    run(made.values(arguments="{}", result=result, picture=null()))


def _without_erased_files(conversation: Conversation, first: int) -> int:
    """A file that was put in a record is erased with it, and was read before that record existed."""
    sent = select(ChatMessage).filter_by(conversation_id=conversation.id, role="user")
    for message in db.session.scalars(sent.where(ChatMessage.files.is_not(None))).all():
        files = message.files or []
        remaining = file_names([file["id"] for file in files])
        if len(remaining) < len(files):
            message.files = [file for file in files if file["id"] in remaining] or None
            first = min(first, message.position)
    db.session.flush()
    # Copies that were made for a write, and that no record took.
    given = list(given_files.given_in(conversation.id))
    delete_files((StoredFile.owner_id == conversation.id) & StoredFile.id.not_in(given))
    return first
