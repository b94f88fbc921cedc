from sqlalchemy import exists, func, or_, select

from myapp.assistant.access import access_conversation
from myapp.assistant.models import ChatMessage, Conversation
from myapp.assistant.permissions import USE_CHAT
from myapp.assistant.schemas import ListConversations, Rename
from myapp.assistant.withholding import withheld_from
from myapp.core.actor import Actor
from myapp.core.db import db, on_sqlite
from myapp.core.db.paging import Slice, paginate_moving
from myapp.core.db.transactions import transaction
from myapp.core.guards import requires


@requires(USE_CHAT)
def list_conversations(actor: Actor, args: ListConversations) -> Slice[Conversation]:
    """The latest first. Each word searched for is in the title or in some message."""
    query = select(Conversation).filter_by(user_id=actor.me)
    lower = func.unicode_lower if on_sqlite() else func.lower
    for word in args.search.lower().split()[:8]:
        said = exists().where(
            ChatMessage.conversation_id == Conversation.id,
            lower(ChatMessage.text).contains(word, autoescape=True),
        )
        query = query.where(or_(lower(Conversation.title).contains(word, autoescape=True), said))
    found = paginate_moving(
        query,
        args,
        Conversation.asked_at,
        Conversation.id,
        descending=True,
        changed_since=lambda moment: Conversation.asked_at > moment,
    )
    withheld = withheld_from(actor, [row.id for row in found.rows if args.search.strip()])
    return Slice([row for row in found.rows if row.id not in withheld], found.next_cursor)


@requires(USE_CHAT)
@transaction()
def rename_conversation(actor: Actor, conversation_id: str, args: Rename) -> None:
    access_conversation(actor, conversation_id).title = args.title


@requires(USE_CHAT)
@transaction()
def delete_conversation(actor: Actor, conversation_id: str) -> None:
    """For good. What its calls changed stays in the activity log, and can still be undone."""
    db.session.delete(access_conversation(actor, conversation_id))
