"""A server's log: one line for each request, tool call or message, as JSON or as text.

A request only appends its line to a queue. One thread formats and writes, so no request waits on
a slow terminal or gives up Python's global lock for a write.
"""

import json
import logging
import os
import select
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

from myapp.core.actor import Actor
from myapp.core.util.shutdown import on_shutdown
from myapp.core.util.text import printable

Line = dict[str, Any]
Observer = Callable[[Sequence[Line]], object]

# The line of the request that this thread is answering. It has a `status` once that is decided.
current_request = ContextVar[Line | None]("current_request", default=None)

MAX_WAITING_LINES = 50_000
_WRITE_EVERY_SECONDS = 0.1

_tool_log = logging.getLogger("monark.tools")


class Writer(logging.Handler):
    """Also the handler of everything that is logged in the usual way."""

    def __init__(self, descriptor: int, *, as_json: bool, observers: Sequence[Observer]) -> None:
        super().__init__()
        self.waiting = deque[Line](maxlen=MAX_WAITING_LINES)
        self._descriptor, self._observers = descriptor, observers
        self._render = _as_json if as_json else _as_text
        self._urgent = threading.Event()
        self._writing = threading.Lock()

    def emit(self, record: logging.LogRecord) -> None:
        try:
            message = record.getMessage()
        except Exception:
            message = str(record.msg)
        line = _new_line("message", record.levelname.lower())
        line.update(logger=record.name, message=message)
        if record.exc_info and record.exc_info[1]:
            line["traceback"] = _traceback(record.exc_info[1])
        self.waiting.append(line)
        if record.levelno >= logging.WARNING:
            self._urgent.set()

    def flush(self) -> None:
        with self._writing:
            lines = [self.waiting.popleft() for _ in range(len(self.waiting))]
            for observe in self._observers:
                observe(lines)
            with suppress(OSError):  # A full disk or a closed pipe must not stop the server.
                for chunk in _chunks(self._render(line) for line in lines if "quiet" not in line):
                    while chunk:
                        chunk = chunk[os.write(self._descriptor, chunk) :]
        if len(lines) == MAX_WAITING_LINES:
            logging.getLogger(__name__).warning("Nothing was reading the log, so lines were lost")

    def write_forever(self) -> None:
        while True:
            self._urgent.wait(_WRITE_EVERY_SECONDS)
            self._urgent.clear()
            self.flush()


_writer: Writer | None = None


def start_logging(log_format: str, observers: Sequence[Observer] = ()) -> None:
    """Send this process's log to standard error. Observers see each batch of lines first."""
    global _writer
    as_json = log_format == "json" or (log_format == "auto" and not os.isatty(2))
    _writer = Writer(2, as_json=as_json, observers=observers)
    threading.Thread(target=_writer.write_forever, name="log", daemon=True).start()
    on_shutdown(flush)
    logging.getLogger().addHandler(_writer)
    logging.getLogger("monark").setLevel(logging.INFO)
    logging.captureWarnings(True)


def flush() -> None:
    if _writer:
        _writer.flush()


def write(line: Line) -> None:
    if _writer:
        _writer.waiting.append(line)


def note_call(actor: Actor, tool: str, outcome: str, seconds: float) -> None:
    """A request's first call goes on the request's own line, and any other gets a line."""
    if not _writer:  # A command, or a program that has its own logging.
        template = "tool=%s user=%s channel=%s credential=%s outcome=%s ms=%.1f"
        who = (actor.user_id, actor.channel, actor.credential)
        _tool_log.info(template, tool, *who, outcome, seconds * 1000)
        return
    line = request = current_request.get()
    if line is None or "tool" in line or "status" in line:
        line = _new_line("tool")
    line["tool"] = tool
    line["user"] = actor.user_id
    line["channel"] = actor.channel
    line["credential"] = actor.credential
    line["outcome"] = outcome
    line["tool_ms"] = milliseconds(seconds)
    if line is not request:
        _writer.waiting.append(line)


def milliseconds(seconds: float) -> float:
    return seconds * 100_000 // 1 / 100  # Several times quicker than `round`.


def _new_line(event: str, level: str = "info") -> Line:
    line: Line = {"time": time.time(), "level": level, "event": event}
    if request := current_request.get():
        line["request_id"] = request["request_id"]
    return line


def _traceback(error: BaseException | None) -> str:
    """With only the first line of each message: Pydantic and PostgreSQL quote values below it."""
    told: dict[int, str] = {}
    while error and id(error) not in told:
        frames = "".join(traceback.format_tb(error.__traceback__))
        summary = traceback.format_exception_only(error)[0].partition("\n")[0]
        told[id(error)] = frames + summary[:300]
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return "\nwhich led to\n".join(reversed(told.values()))


def _as_json(line: Line) -> bytes:
    line["time"] = datetime.fromtimestamp(line["time"], UTC)
    try:
        return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z)
    except TypeError:  # A lone surrogate.
        return f"{json.dumps(line, default=datetime.isoformat)}\n".encode()


def _as_text(line: Line) -> bytes:
    words = [time.strftime("%H:%M:%S", time.localtime(line.pop("time"))), line.pop("level").upper()]
    del line["event"]
    words += (line.pop(name) for name in ("method", "route", "status", "message") if name in line)
    below = line.pop("traceback", "").splitlines()
    words += (f"{name}={value}" for name, value in line.items() if value is not None)
    return "".join(f"{printable(row)}\n" for row in (" ".join(map(str, words)), *below)).encode()


def _chunks(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Whole lines, in writes small enough that a pipe never mixes them with another process's."""
    chunk = b""
    for line in lines:
        if len(chunk) + len(line) > select.PIPE_BUF:
            yield chunk
            chunk = b""
        chunk += line
    yield chunk
