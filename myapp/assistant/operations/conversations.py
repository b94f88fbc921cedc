from sqlalchemy import select

from myapp.assistant import search
from myapp.assistant.access import access_conversation
from myapp.assistant.models import Conversation
from myapp.assistant.permissions import USE_CHAT
from myapp.assistant.schemas import ListConversations, Rename
from myapp.assistant.withholding import withheld_from
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.paging import Slice, paginate_moving
from myapp.core.db.transactions import transaction
from myapp.core.files import StoredFile, delete_files
from myapp.core.guards import requires


@requires(USE_CHAT)
def list_conversations(actor: Actor, args: ListConversations) -> Slice[Conversation]:
    """The latest first. Each word searched for starts one in the title, a message or a card."""
    query = select(Conversation).filter_by(user_id=actor.me)
    if args.search:
        query = search.matching(actor, query, args.search)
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
    conversation = access_conversation(actor, conversation_id)
    conversation.title = args.title
    search.forget(conversation)


@requires(USE_CHAT)
@transaction()
def delete_conversation(actor: Actor, conversation_id: str) -> None:
    """For good, with its files. What its calls changed stays in the activity log, and can still be undone."""
    conversation = access_conversation(actor, conversation_id)
    search.forget(conversation)
    delete_files(StoredFile.owner_id == conversation.id)
    db.session.delete(conversation)
