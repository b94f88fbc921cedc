"""Fetch and authorise in one step. A conversation is its owner's alone, whoever else asks."""

from sqlalchemy import select

from myapp.assistant import catalog
from myapp.assistant.catalog import Profile
from myapp.assistant.models import Call, Conversation
from myapp.assistant.withholding import withheld_from
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import in_transaction, lock
from myapp.core.errors import Forbidden, NotFound, choices, quoted


def usable_assistants(actor: Actor) -> list[Profile]:
    return [profile for profile in catalog.assistants().values() if profile.is_open_to(actor)]


def access_assistant(actor: Actor, key: str | None) -> Profile:
    """With no key, the first that the actor may use."""
    usable = usable_assistants(actor)
    if not usable:
        raise Forbidden("No assistant is open to your roles. Ask an admin.")
    for profile in usable:
        if not key or profile.key == key:
            return profile
    valid = choices(profile.key for profile in usable)
    raise NotFound(f"There is no assistant {quoted(key)}. Valid: {valid}.")


def current_conversation(conversation_id: str) -> Conversation | None:
    """As it is now. Inside a transaction, nobody else changes it until that ends."""
    if in_transaction():
        lock(conversation_id)
    return db.session.get(Conversation, conversation_id, populate_existing=True)


def access_conversation(actor: Actor, conversation_id: str) -> Conversation:
    conversation = current_conversation(conversation_id)
    if conversation is None or conversation.user_id != actor.me:
        raise NotFound("There is no such conversation.")
    return conversation


def access_call(actor: Actor, call_id: str) -> Call:
    mine = select(Call).join(Conversation).where(Conversation.user_id == actor.me)
    call = db.session.scalar(mine.where(Call.id == call_id))
    withheld = withheld_from(actor, [call.conversation_id] if call else [])
    if call is None or any(call.position >= first for first in withheld.values()):
        raise NotFound("There is no such call.")
    return call
