"""Two saves of one settings form in the same instant end as if one had come after the other.

A view compares the stored values with its form's before it begins a transaction, so another save
can commit in between. Each save therefore replaces a mark for its address as it commits. One that
finds another mark than it began with is rolled back, and its view runs again on the newer values.
"""

from collections.abc import Callable
from contextlib import suppress

from flask import request
from flask.typing import ResponseReturnValue
from sqlalchemy import event, select, update
from sqlalchemy.orm import Session

from myapp.core.db import db, rows_changed
from myapp.core.db.inserts import insert_if_absent
from myapp.core.db.transactions import in_transaction, release_connection
from myapp.core.util import clock
from myapp.core.util.ids import digest, new_secret
from myapp.core.web.baseline import Baseline, relies_on_stored_values
from myapp.core.web.receipts import Receipt


class _Overtaken(Exception):
    pass


def saving_in_turn(view: Callable[[], ResponseReturnValue]) -> ResponseReturnValue:
    if request.method != "POST" or Baseline.sent() is None:
        return view()
    while True:  # Each further round means that someone else has saved.
        with suppress(_Overtaken):
            return _Save().run(view)


class _Save:
    def __init__(self) -> None:
        self._id = digest(f"last save of {request.path}")
        self._mark = db.session.scalar(select(Receipt.answer).filter_by(id=self._id))
        self._is_marked = False
        # What the view reads must be no older than the mark.
        release_connection()
        db.session.expire_all()

    def run(self, view: Callable[[], ResponseReturnValue]) -> ResponseReturnValue:
        # Ahead of the form's receipt, which must not be taken for stored if this fails.
        event.listen(db.session(), "before_commit", self._before_commit, insert=True)
        try:
            return view()
        finally:
            event.remove(db.session(), "before_commit", self._before_commit)

    def _before_commit(self, committing: Session) -> None:
        is_outermost = in_transaction() and not committing.in_nested_transaction()
        if is_outermost and relies_on_stored_values() and not self._is_marked:
            committing.flush()
            if not self._replace_mark():
                raise _Overtaken
            self._is_marked = True

    def _replace_mark(self) -> bool:
        new = {"at": clock.now(), "answer": new_secret()}
        if self._mark is None:
            return insert_if_absent(Receipt, id=self._id, **new)
        unchanged = update(Receipt).filter_by(id=self._id, answer=self._mark)
        return bool(rows_changed(unchanged.values(new)))
