"""The `forking` programs, as their parent sees them. One starts on first use, and ends when idle."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any, BinaryIO

from myapp.core.children import child_environment

IDLE_SECONDS = 120


class _Reader:
    def __init__(self, module: str) -> None:
        self.module, (self._control, theirs) = module, socket.socketpair()
        with theirs:
            program = ["myapp.core.documents.forking", module, str(theirs.fileno())]
            self._process = subprocess.Popen(  # noqa: S603
                [sys.executable, "-P", "-m", *program],
                env=child_environment(),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        self.used_at = time.monotonic()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def read(self, content: BinaryIO, asked: dict[str, Any], seconds: float) -> tuple[int, bytes]:
        deadline, (line, theirs) = time.monotonic() + seconds, socket.socketpair()
        with line:
            with theirs:
                line.sendall(json.dumps(asked).encode() + b"\n")
                socket.send_fds(self._control, [b"."], [content.fileno(), theirs.fileno()])
            answer = b"".join(iter(lambda: _receive(line, deadline), b""))
        if not (status := _receive(self._control, deadline)):
            raise ConnectionResetError
        return int(status), answer

    def stop(self) -> None:
        """With its fork, and whatever that has started."""
        if self._process.returncode is None:  # Once it is reaped, its id may be another's.
            with suppress(ProcessLookupError, PermissionError):  # The second is macOS's word.
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._control.close()


_idle: list[_Reader] = []
_choosing = threading.Lock()


def run_reader(
    module: str, content: BinaryIO, asked: dict[str, Any], seconds: float
) -> tuple[int, bytes]:
    """The exit status of a fork that runs the module's `answer`, and what that returned.

    It raises `TimeoutError`, or `ConnectionError` if the program itself has ended.
    """
    reader = _take_idle(module) or _start(module)
    try:
        outcome = reader.read(content, asked, seconds)
    except BaseException:
        reader.stop()
        raise
    reader.used_at = time.monotonic()
    with _choosing:
        _idle.append(reader)
    return outcome


def stop_idle_readers(idle_seconds: float = 0) -> None:
    with _choosing:
        for reader in [one for one in _idle if time.monotonic() - one.used_at >= idle_seconds]:
            _idle.remove(reader)
            reader.stop()


def _take_idle(module: str) -> _Reader | None:
    with _choosing:
        for reader in reversed(_idle):
            if reader.module == module and reader.is_alive:
                _idle.remove(reader)
                return reader
    return None


def _start(module: str) -> _Reader:
    reader = _Reader(module)

    def stop_when_idle() -> None:
        while reader.is_alive:
            time.sleep(IDLE_SECONDS / 8)
            stop_idle_readers(IDLE_SECONDS)

    threading.Thread(target=stop_when_idle, name="reader-idle", daemon=True).start()
    return reader


def _receive(source: socket.socket, deadline: float) -> bytes:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    source.settimeout(left)
    return source.recv(2**20)
