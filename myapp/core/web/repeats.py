"""A form that is sent twice (a double tap, a reload, a retry) acts once.

Each drawn form has a random key. The first transaction of its request also stores a receipt, so
there is one exactly if something was written. A repeat is given the first request's redirect.
A form that is drawn again, as after a refusal, has not acted, and its receipt is dropped.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from datetime import datetime, timedelta
from typing import Any

from flask import flash, make_response, redirect, request, session
from flask.typing import ResponseReturnValue
from sqlalchemy import Executable, Row, delete, event, select, update
from sqlalchemy.orm import Session
from werkzeug.wrappers import Response

from myapp.core.db import db
from myapp.core.db.transactions import in_transaction, release_connection, transaction
from myapp.core.errors import Conflict, DomainError, Outage
from myapp.core.util import clock, codec, crypto
from myapp.core.util.ids import digest
from myapp.core.web.receipts import Receipt, add_receipt

KEY_INPUT = "submit_key"

# How long a repeat waits for the first request's answer.
_PATIENCE = timedelta(seconds=15)
# So soon after, the browser may have dropped the first answer unseen, along with its cookie.
_DOUBLE_TAP = timedelta(minutes=1)
_UNANSWERED = (
    "This form has been sent already, and is not acted on twice. "
    "Check whether it took effect before you send a new one."
)


def acting_once(view: Callable[[], ResponseReturnValue]) -> ResponseReturnValue:
    if request.method != "POST" or KEY_INPUT not in request.form:
        return view()
    return _Submit().answer(view)


class _Submit:
    def __init__(self) -> None:
        self._secret = _fingerprint()
        self._is_this = Receipt.id == digest(self._secret)
        self._session_before = deepcopy(dict(session))
        self._has_receipt = False

    def answer(self, view: Callable[[], ResponseReturnValue]) -> Response:
        if repeated := self._first_answer():
            return repeated
        event.listen(db.session(), "before_commit", self._claim)
        try:
            response = self._run(view)
        except DomainError:
            if repeated := self._settle(None):
                return repeated
            raise
        return self._settle(response) or response

    def _run(self, view: Callable[[], ResponseReturnValue]) -> Response:
        try:
            return make_response(view())
        finally:
            event.remove(db.session(), "before_commit", self._claim)

    def _claim(self, committing: Session) -> None:
        if in_transaction() and not (self._has_receipt or committing.in_nested_transaction()):
            committing.flush()
            if not add_receipt(self._secret):
                raise Conflict(_UNANSWERED)
            self._has_receipt = True

    def _settle(self, response: Response | None) -> Response | None:
        """Keep the answer for repeats. If a twin wrote first, this was the repeat."""
        with suppress(Outage):  # The person must still hear how it went.
            if not self._has_receipt:
                return self._first_answer()
            with transaction():
                db.session.execute(self._closing(response))
        return None

    def _closing(self, response: Response | None) -> Executable:
        if response is None or not response.location:
            return delete(Receipt).where(self._is_this)
        before = self._session_before
        answer = {
            "location": response.location,
            "set": {name: value for name, value in session.items() if before.get(name) != value},
            "unset": [name for name in before if name not in session],
        }
        sealed = crypto.encrypt(codec.dumps(answer), password=self._secret)
        return update(Receipt).where(self._is_this).values(answer=sealed)

    def _first_answer(self) -> Response | None:
        if (receipt := self._answered_receipt()) is None:
            return None
        answer: dict[str, Any] = codec.loads(crypto.decrypt(receipt.answer, password=self._secret))
        session.clear()  # Of what this request's own refusal has put there.
        session.update(self._session_before)
        if clock.now() - receipt.at < _DOUBLE_TAP:
            session.update(answer["set"])
            for name in answer["unset"]:
                session.pop(name, None)
        else:
            flash("This form had been sent already, so nothing more was done.")
        return redirect(answer["location"])

    def _answered_receipt(self) -> Row[datetime, str | None] | None:
        query = select(Receipt.at, Receipt.answer).where(self._is_this)
        deadline = time.monotonic() + _PATIENCE.total_seconds()
        while (receipt := db.session.execute(query).first()) and receipt.answer is None:
            if time.monotonic() > deadline or clock.now() - receipt.at > _DOUBLE_TAP:
                raise Conflict(_UNANSWERED)
            release_connection()
            time.sleep(0.05)
        return receipt


def _fingerprint() -> str:
    """Of this browser, this drawn form and what is in it. Sent with other values, it acts anew."""
    typed = [pair for pair in request.form.items(multi=True) if pair[0] != "csrf_token"]
    files = []
    for name, file in request.files.items(multi=True):
        files.append((name, file.filename, file.stream.seek(0, os.SEEK_END)))
        file.stream.seek(0)
    sent = [session.get("csrf_token"), request.full_path, sorted(typed), files]
    return crypto.keyed_digest(codec.dumps(sent)).hex()
