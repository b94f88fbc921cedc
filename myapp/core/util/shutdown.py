"""What a process must do last, also where it cannot wait for Python's own exit."""

import atexit
import os
import signal
from collections.abc import Callable
from contextlib import ExitStack
from typing import NoReturn

_callbacks = ExitStack()
atexit.register(_callbacks.close)


def on_shutdown(callback: Callable[[], object]) -> None:
    """Callbacks run last first."""
    _callbacks.callback(callback)


def exit_now() -> NoReturn:
    """Without waiting for threads or finalizing Python, under which granian's threads can panic."""
    signal.alarm(2)  # In case a callback cannot reach the database or the log.
    _callbacks.close()
    os._exit(0)
