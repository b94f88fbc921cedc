"""Slow work in a thread of its own, so that the turn can still send keep-alives and hear Stop."""

import threading
from collections.abc import Generator
from contextlib import closing
from queue import Empty, SimpleQueue
from typing import TypeVar

T = TypeVar("T")

TICK_SECONDS = 0.5


def in_background(work: Generator[T, None, None]) -> Generator[T | None, None, None]:
    """The work's items, and None for each tick that passes without one.

    Once this is closed, the work is closed at its next item.
    """
    arrived: SimpleQueue[list[T] | Exception] = SimpleQueue()
    abandoned = threading.Event()

    def read() -> None:
        try:
            with closing(work):
                for item in work:
                    if abandoned.is_set():
                        return
                    arrived.put([item])
            arrived.put([])
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, name="assistant-wait", daemon=True).start()
    try:
        while True:
            try:
                news = arrived.get(timeout=TICK_SECONDS)
            except Empty:
                yield None
                continue
            if isinstance(news, Exception):
                raise news
            if not news:
                return
            yield news[0]
    finally:
        abandoned.set()
