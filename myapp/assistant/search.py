"""Finding conversations by their words, and by what their cards name.

A turn only marks its conversation. The terms are made later, and at the latest before a search.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sqlalchemy import ColumnElement, Integer, Select, cast, false, select

from myapp.accounts.actors import actor_for
from myapp.assistant.access import current_conversation
from myapp.assistant.models import Call, ChatMessage, Conversation, ConversationTerms
from myapp.changes.cards import texts_in
from myapp.core.actor import Actor
from myapp.core.audit import previews
from myapp.core.db import Base, db
from myapp.core.db.statement_cache import bound_parameters
from myapp.core.db.transactions import transaction
from myapp.core.errors import Unauthenticated
from myapp.core.llm.messages import arguments_or_none
from myapp.core.search.index import SearchIndex
from myapp.core.search.terms import index_terms, query_terms
from myapp.core.util.ids import ids_in

_COLUMNS = ("terms",)
INDEX = SearchIndex(Base.metadata.tables["conversation_terms"], _COLUMNS)

_MAX_NAMED = 2000
_LATEST, _OFTEN = 200, 5


def matching(actor: Actor, conversations: Select[Conversation], words: str) -> Select[Conversation]:
    """Those of the actor's conversations in which each of the words starts a word."""
    index_changed(actor.me)
    if not (terms := query_terms(words)):
        return conversations.where(false())
    found = conversations.join(ConversationTerms)
    checked = _cheaper_to_check(found, terms)
    if rest := [term for term in terms if term not in checked]:
        search, values = INDEX.plan(" ".join(rest), _COLUMNS)
        found = found.where(INDEX.sql(search, bound_parameters(values)))
    return found.where(*map(_has, checked))


def _cheaper_to_check(conversations: Select[Conversation], terms: list[str]) -> list[str]:
    """The index gives everyone's hits. A short history, or a word used lately, needs few rows read."""
    hits = (cast(_has(term), Integer) for term in terms)
    latest = conversations.with_only_columns(*hits, maintain_column_froms=True)
    rows = db.session.execute(latest.order_by(Conversation.asked_at.desc()).limit(_LATEST)).all()
    if len(rows) < _LATEST:
        return terms
    counts = map(sum, zip(*rows, strict=True))
    return [term for term, count in zip(terms, counts, strict=True) if count >= _OFTEN]


def _has(term: str) -> ColumnElement[bool]:
    return INDEX.has_term(next(bound_parameters([f" {term}"])), _COLUMNS)


def index_changed(user_id: str | None = None, limit: int | None = None) -> None:
    changed = select(Conversation.id).filter_by(is_indexed=False).limit(limit)
    for one in db.session.scalars(changed.filter_by(user_id=user_id) if user_id else changed).all():
        with transaction():
            if (conversation := current_conversation(one)) and not conversation.is_indexed:
                _index(conversation)


def forget(conversation: Conversation) -> None:
    """Before it is deleted, or after words have left it."""
    if row := _terms_of(conversation):
        INDEX.remove_each([row.id])
        db.session.delete(row)
        db.session.flush()
    conversation.is_indexed = False


def _terms_of(conversation: Conversation) -> ConversationTerms | None:
    row = select(ConversationTerms).filter_by(conversation_id=conversation.id)
    return db.session.scalar(row.execution_options(populate_existing=True))


def _index(conversation: Conversation) -> None:
    if row := _terms_of(conversation):
        INDEX.remove_each([row.id])
    else:
        row = ConversationTerms(conversation_id=conversation.id, terms="", next_position=0)
    added = list(_texts(conversation, row.next_position))
    # The newest first, since terms past the limit are dropped.
    row.terms = index_terms(conversation.title, *added, row.terms)
    row.next_position, conversation.is_indexed = conversation.turn_start, True
    db.session.add(row)
    db.session.flush()
    INDEX.add_each([row.id])


def _texts(conversation: Conversation, start: int) -> Iterator[str]:
    def since(kind: Any, *columns: Any) -> Any:
        ours = select(*columns).where(kind.conversation_id == conversation.id)
        return db.session.execute(ours.where(kind.position >= start).order_by(kind.position.desc()))

    for text, files in since(ChatMessage, ChatMessage.text, ChatMessage.files):
        yield text
        yield from (file["name"] for file in files or ())
    named: list[str] = []
    columns = (Call.label, Call.arguments, Call.subjects, Call.fingerprint)
    for label, arguments, subjects, was_a_card in since(Call, *columns):
        named += [*ids_in(arguments), *subjects]
        if was_a_card:
            yield label
            yield from texts_in(arguments_or_none(arguments))
    with suppress(Unauthenticated):  # Its user has been deactivated.
        owner = actor_for(conversation.user_id, "web")
        yield from (link.title for link in previews.links(owner, named[:_MAX_NAMED]).values())
