"""Work in a thread of its own, so that its request can notice that nobody waits for it any more."""

import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, wait
from contextlib import closing
from functools import partial, wraps
from typing import Any, Generic, TypeVar

from flask import Response, copy_current_request_context, make_response, stream_with_context
from flask.typing import ResponseReturnValue

from myapp.analysis.sql.running import stopping_when
from myapp.core.db.deadlines import read_deadline
from myapp.core.db.request_lock import release_request_lock
from myapp.core.db.transactions import release_connection
from myapp.core.errors import DomainError
from myapp.core.web.errors import refusal_response

T = TypeVar("T")

# Most answers come sooner, and so keep their own status.
PATIENCE_SECONDS = 2.0
_PROBE_SECONDS = 0.25


class StatementStopped(DomainError):
    code, status = "stopped", 400


class Stoppable(Generic[T]):
    """Starts at once, within the current request. Closing it stops any statement that it runs."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._outcome, self._unwanted = Future[T](), threading.Event()
        release_request_lock()
        release_connection()
        in_request = copy_current_request_context(partial(self._watched, work))
        threading.Thread(target=self._run, args=[in_request], name="question", daemon=True).start()

    def is_done_within(self, seconds: float) -> bool:
        return bool(wait([self._outcome], seconds).done)

    def result(self) -> T:
        return self._outcome.result()

    def as_items(self) -> Generator[T, None, None]:
        yield self.result()

    def close(self) -> None:
        self._unwanted.set()

    def _run(self, work: Callable[[], T]) -> None:
        try:
            self._outcome.set_result(work())
        except BaseException as error:
            self._outcome.set_exception(error)

    def _watched(self, work: Callable[[], T]) -> T:
        with stopping_when(self._check_wanted), read_deadline():
            return work()

    def _check_wanted(self) -> None:
        if self._unwanted.is_set():
            raise StatementStopped("The statement was stopped, since nobody waits for it.")


def stops_when_left(view: Callable[..., ResponseReturnValue]) -> Callable[..., Response]:
    """For a view that only reads, and answers in HTML.

    A WSGI server tells that the browser has gone only when something is written. So a slow answer
    is preceded by spaces, which HTML ignores, and has the status 200 whatever comes of it.
    """

    @wraps(view)
    def watching(*args: Any, **kwargs: Any) -> Response:
        work = Stoppable(lambda: make_response(view(*args, **kwargs)))
        if work.is_done_within(PATIENCE_SECONDS):
            return work.result()
        headers = {"X-Accel-Buffering": "no", "Cache-Control": "no-store, no-transform"}
        response = Response(stream_with_context(_body(work)), headers=headers)
        response.call_on_close(work.close)  # For a body that is never read.
        return response

    return watching


def _body(work: Stoppable[Response]) -> Iterator[bytes]:
    with closing(work):
        while not work.is_done_within(_PROBE_SECONDS):
            yield b" "
        try:
            yield work.result().get_data()
        except DomainError as error:
            yield refusal_response(error).get_data()
