"""A conversation as turns: what the user said, and all that followed from it."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import defer

from myapp.assistant.chat import sources, state
from myapp.assistant.chat.calls import open_calls
from myapp.assistant.chat.proposals import propose_all
from myapp.assistant.chat.sources import Source
from myapp.assistant.chat.toolbox import toolbox_for
from myapp.assistant.display.cards import Card, cards_for
from myapp.assistant.models import Call, ChatMessage, Conversation
from myapp.assistant.withholding import WITHHELD, withheld_from
from myapp.changes.proposals import Proposal
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import DomainError

MESSAGES_A_PAGE = 40


@dataclass
class ShownTurn:
    question: ChatMessage
    replies: list[tuple[ChatMessage, list[Card]]] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    # Only the latest turn is ever in another state.
    state: str = "idle"
    # Why it was cut short, if it was.
    ending: str | None = None

    @property
    def cards(self) -> list[Card]:
        return [card for _, cards in self.replies for card in cards]

    @property
    def waiting(self) -> list[Card]:
        return [card for card in self.cards if card.proposal]

    @property
    def ranked_sources(self) -> list[Source]:
        """First those that the answer names, then those from outside, which show nowhere else."""
        said = " ".join(message.text for message, _ in self.replies)
        return sorted(self.sources, key=lambda one: (one["name"] not in said, one["type"]))

    @property
    def undoable(self) -> list[str]:
        return [card.call.id for card in self.cards if card.done and card.done.can_undo]


def page_of_turns(actor: Actor, conversation: Conversation, before: int) -> list[ShownTurn]:
    """The last few whole turns that end before a position."""
    start = _question_at(conversation, func.max, ChatMessage.position <= before - MESSAGES_A_PAGE)
    return turns_between(actor, conversation, start or 0, before)


def one_turn(actor: Actor, conversation: Conversation, start: int) -> ShownTurn | None:
    end = None
    if start != conversation.turn_start:
        end = _question_at(conversation, func.min, ChatMessage.position > start)
    return next(iter(turns_between(actor, conversation, start, end or conversation.length)), None)


def turns_between(
    actor: Actor, conversation: Conversation, start: int, end: int
) -> list[ShownTurn]:
    # First, since after a rehearsal's rollback each row would be loaded again by itself.
    is_open = conversation.lease and end >= conversation.length
    proposals = _proposals(conversation) if is_open else {}
    messages = db.session.scalars(
        select(ChatMessage)
        .filter_by(conversation_id=conversation.id)
        .where(ChatMessage.position.between(start, end - 1))
        .order_by(ChatMessage.position)
        .options(defer(ChatMessage.opaque))
        .execution_options(populate_existing=True)
    ).all()
    calls = db.session.scalars(
        select(Call)
        .filter_by(conversation_id=conversation.id)
        .where(Call.position.between(start, end - 1))
        .order_by(Call.position, Call.number)
        .execution_options(populate_existing=True)
    ).all()
    cards: dict[int, list[Card]] = defaultdict(list)
    for card in cards_for(actor, calls, proposals):
        cards[card.call.position].append(card)

    turns: list[ShownTurn] = []
    withheld = withheld_from(actor, [conversation.id]).get(conversation.id, end)
    for message in messages:
        if message.role == "user":
            turns.append(ShownTurn(message, ending=message.ending))
        elif turns and message.position >= withheld:
            turns[-1].ending = WITHHELD
        elif turns:
            turns[-1].replies.append((message, cards[message.position]))
            turns[-1].sources = message.sources
    links = sources.links_of(actor, [source for turn in turns for source in turn.sources])
    for turn in turns:
        turn.sources = list(sources.shown(turn.sources, links))
        if turn.question.position == conversation.turn_start and turn.ending != WITHHELD:
            turn.state = "failed" if state.is_orphaned(conversation) else conversation.state
            turn.ending = state.ending_of(conversation)
    return turns


def _proposals(conversation: Conversation) -> dict[str, Proposal | DomainError]:
    waiting = [call for call in open_calls(conversation) if call.status == "proposed"]
    try:
        return propose_all(toolbox_for(conversation.user_id, conversation.assistant_id), waiting)
    except DomainError as error:
        return {call.id: error for call in waiting}


def _question_at(conversation: Conversation, pick: Any, within: ColumnElement[bool]) -> int | None:
    questions = (ChatMessage.conversation_id == conversation.id, ChatMessage.role == "user")
    position: int | None = db.session.scalar(
        select(pick(ChatMessage.position)).where(*questions, within)
    )
    return position
