"""The right to work on a conversation. Stop, or a newer message, takes it away in every process."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import TypeVar

from sqlalchemy import select, update

from myapp.assistant.access import current_conversation
from myapp.assistant.chat import state
from myapp.assistant.chat.waiting import TICK_SECONDS, in_background
from myapp.assistant.models import Conversation, State
from myapp.core.db import db
from myapp.core.db.outages import outage_behind
from myapp.core.db.scope import current_scope
from myapp.core.db.transactions import release_connection, transaction
from myapp.core.util import clock

T = TypeVar("T")


class Stopped(Exception):
    pass


class Lease:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation_id, self._value = conversation.id, conversation.lease
        self._checked_at = self._renewed_at = time.monotonic()

    def conversation(self) -> Conversation:
        """As it is now, if it is still ours."""
        conversation = current_conversation(self._conversation_id)
        if conversation is None or not self._value or conversation.lease != self._value:
            raise Stopped
        return conversation

    def give_up(self, ending: State, problem: str | None = None) -> None:
        """End the turn, unless it has ended or is only waiting for the user."""
        with suppress(Stopped), transaction():
            if (conversation := self.conversation()).state == "working":
                state.interrupt(conversation, ending, problem)

    def wait(self, work: Generator[T, None, None]) -> Iterator[T | None]:
        """Read slow work while holding no connection, for as long as the lease is good."""
        release_connection()
        with closing(in_background(work)) as items:
            for item in items:
                yield item
                if time.monotonic() - self._checked_at >= TICK_SECONDS:
                    self._check_if_possible()

    def _check_if_possible(self) -> None:
        """An answer goes on arriving while the database restarts."""
        self._checked_at = time.monotonic()
        try:
            self._check()
        except Exception as error:
            if not outage_behind(error):
                raise
            current_scope().rollback()

    def _check(self) -> None:
        ours = (Conversation.id == self._conversation_id, Conversation.lease == self._value)
        if db.session.scalar(select(Conversation.id).where(*ours)) is None:
            raise Stopped
        if self._checked_at - self._renewed_at >= state.HEARTBEAT_SECONDS:
            with transaction(wait=False):
                renewal = update(Conversation).where(*ours).values(alive_at=clock.now())
                db.session.connection().execute(renewal)
            self._renewed_at = self._checked_at
        release_connection()
