"""The child processes, as their parent sees them. One starts on first use, and ends when idle."""

import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any

from myapp.analysis.sql import limits
from myapp.core.children import child_environment
from myapp.core.db.deadlines import ReadTimedOut
from myapp.core.errors import DomainError, RateLimited, TooLarge, Unavailable
from myapp.core.util import codec

_POLL_SECONDS = 0.2
_QUEUE_SECONDS = 20


class EngineError(Exception):
    """The child refused a request, and is ready for the next."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind, self.message = kind, message


class Engine:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(  # noqa: S603
                [sys.executable, "-P", "-m", "myapp.analysis.sql.child", str(theirs.fileno())],
                env=child_environment(),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        self._child = Connection(ours.detach())
        self.is_answering = False
        self.last_caller = ""
        self.used_at = self.deadline = time.monotonic()
        self.check_wanted: Callable[[], None] = lambda: None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: str, /, **arguments: object) -> Any:
        self.tell(request, **arguments)
        return self._answer()

    def tell(self, request: str, texts: Sequence[str] = (), /, **arguments: object) -> None:
        """The child works on this while the caller prepares the next."""
        if self.is_answering:
            self._answer()
        self.is_answering = True
        try:
            self._child.send_bytes(codec.dump_bytes({"do": request, "with": arguments}))
            for text in texts:
                self._child.send_bytes(text.encode())
        except OSError:
            raise self._ending() from None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._child.close()

    def _answer(self) -> Any:
        while time.monotonic() < self.deadline:
            if self._child.poll(_POLL_SECONDS):
                break
            self.check_wanted()
        else:
            raise ReadTimedOut(
                f"The statement was stopped at the limit of {limits.MAX_SECONDS} seconds. "
                "Look for a join with no condition, or filter earlier."
            )
        try:
            answer = codec.loads(self._child.recv_bytes())
        except (EOFError, OSError):
            raise self._ending() from None
        self.is_answering = False
        if "error" in answer:
            raise EngineError(answer["error"], answer["message"])
        return answer["value"]

    def _ending(self) -> DomainError:
        if self._process.wait() == limits.OUT_OF_MEMORY:
            return TooLarge(
                "The statement was stopped at the limit of 1 GB of memory. Name only the columns "
                "that you need, and look for a join with no condition."
            )
        return Unavailable("The SQL engine stopped while it ran this statement. Try again.")


_idle: list[Engine] = []
_places = threading.Semaphore(limits.MAX_RUNNING)
_queue = threading.Semaphore(limits.MAX_WAITING)
_choosing = threading.Lock()


@contextmanager
def engine_for(caller: str, check_wanted: Callable[[], None]) -> Iterator[Engine]:
    """`check_wanted` is called now and then, and raises to stop the statement."""
    _wait_for_a_place()
    try:
        engine = _take_idle(caller) or _start()
        engine.last_caller, engine.check_wanted = caller, check_wanted
        engine.deadline = time.monotonic() + limits.MAX_SECONDS
        try:
            yield engine
        finally:
            _put_back(engine)
    finally:
        _places.release()


def stop_idle_engines(idle_seconds: float = 0) -> None:
    with _choosing:
        for engine in [one for one in _idle if time.monotonic() - one.used_at >= idle_seconds]:
            _idle.remove(engine)
            engine.stop()


def _wait_for_a_place() -> None:
    has_place = _places.acquire(blocking=False)
    if not has_place and _queue.acquire(blocking=False):
        has_place = _places.acquire(timeout=_QUEUE_SECONDS)
        _queue.release()
    if not has_place:
        limit = f"A server process runs at most {limits.MAX_RUNNING} SQL statements at once."
        raise RateLimited(f"{limit} Try again in a moment.", retry_after=5)


def _take_idle(caller: str) -> Engine | None:
    """The one that last served this caller has their tables loaded."""
    with _choosing:
        _idle[:] = [engine for engine in _idle if engine.is_alive]
        _idle.sort(key=lambda engine: (engine.last_caller == caller, engine.used_at))
        return _idle.pop() if _idle else None


def _start() -> Engine:
    engine = Engine()

    def stop_when_idle() -> None:
        while engine.is_alive:
            time.sleep(limits.IDLE_SECONDS / 8)
            stop_idle_engines(limits.IDLE_SECONDS)

    threading.Thread(target=stop_when_idle, name="sql-idle", daemon=True).start()
    return engine


def _put_back(engine: Engine) -> None:
    if engine.is_answering:  # It was cut short, and may be working on.
        engine.stop()
    else:
        engine.used_at = time.monotonic()
        with _choosing:
            _idle.append(engine)
