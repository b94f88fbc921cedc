"""Which job comes next. Each kind, and each automation, has a queue, and the queues take turns."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from sqlalchemy import Select, bindparam, func, select

from myapp.core.db import db
from myapp.core.jobs.queue import Job, JobKind, kind_of
from myapp.core.registry import registry
from myapp.core.util import clock

# Jobs under a lease that one process runs at once.
MAX_RUNNING = 128

_UNFINISHED = Job.due_at.is_not(None)
_IS_DUE = Job.due_at <= bindparam("now")


def _due_queues_sql() -> Select[str]:
    """It steps through the index from queue to queue, so a backlog costs nothing."""
    first = select(func.min(Job.queue).label("name")).where(_UNFINISHED)
    queues = first.cte("queues", recursive=True)
    following = first.where(Job.queue > queues.c.name).scalar_subquery()
    queues = queues.union_all(select(following).where(queues.c.name.is_not(None)))
    soonest = select(func.min(Job.due_at)).where(Job.queue == queues.c.name, _UNFINISHED)
    return select(queues.c.name).where(soonest.scalar_subquery() <= bindparam("now"))


_DUE_QUEUES = _due_queues_sql()
_DUE_QUEUES_OF_ORIGIN = (
    select(Job.queue).distinct().where(Job.origin == bindparam("origin"), _UNFINISHED, _IS_DUE)
)

_turns = count(1)
_last_turn: dict[str, int] = {}
_running = Counter[str]()
_counting = threading.Lock()


def due_queues(origin: str | None = None) -> list[str]:
    """Those that have waited longest for a turn come first."""
    statement = _DUE_QUEUES_OF_ORIGIN if origin else _DUE_QUEUES
    found = db.session.connection().scalars(statement, {"now": clock.now(), "origin": origin})
    return sorted(found, key=lambda queue: _last_turn.get(queue, 0))


def note_turn(queue: str) -> None:
    _last_turn[queue] = next(_turns)


def is_transactional(queue: str) -> bool:
    kind = _kind(queue)
    return bool(kind and kind.transactional)


def has_room(queue: str) -> bool:
    """A queue never has more threads than are free, so there are always some for the next one."""
    kind = _kind(queue)
    return _running[queue] < min(kind.concurrency if kind else 1, MAX_RUNNING - _running.total())


@contextmanager
def thread_for(queue: str) -> Iterator[bool]:
    """Count this thread among the queue's, if it may have another."""
    with _counting:
        granted = has_room(queue)
        _running[queue] += granted
    try:
        yield granted
    finally:
        with _counting:
            _running[queue] -= granted


def _kind(queue: str) -> JobKind | None:
    return registry().jobs.get(kind_of(queue))
