"""Runs the SDK's coroutines from a WSGI thread, and our blocking handlers outside the loop.

A handler runs on the request's own thread while the loop is stopped. So it has Flask's context,
and a tool may start an event loop of its own.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

# A loop that is not running belongs to no thread, so there are only as many as run at once.
_idle_loops: list[asyncio.AbstractEventLoop] = []
_blocking_calls: ContextVar[list[tuple[Callable[[], Any], asyncio.Future[Any]]]] = ContextVar(
    "blocking_calls"
)


def run(coroutine: Awaitable[T]) -> T:
    try:
        loop = _idle_loops.pop()
    except IndexError:
        loop = asyncio.new_event_loop()

    async def run_and_stop() -> T:
        _blocking_calls.set(calls)
        try:
            return await coroutine
        finally:
            loop.stop()

    calls: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []
    task = loop.create_task(run_and_stop())
    while not task.done():
        loop.run_forever()
        while calls:
            function, answer = calls.pop()
            try:
                answer.set_result(function())
            except Exception as error:
                answer.set_exception(error)
    _idle_loops.append(loop)
    return task.result()


async def call_blocking(function: Callable[[], T]) -> T:
    """For a coroutine under `run`."""
    loop = asyncio.get_running_loop()
    answer: asyncio.Future[T] = loop.create_future()
    _blocking_calls.get().append((function, answer))
    loop.stop()
    return await answer
