"""Answering a poll from memory, for as long as nothing that the answer rests on has changed.

The counters that say so cover hidden rows too, and never leave this module. A page gets only a digest
of what its viewer can see.
"""

import time
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass

from myapp.core.audit.marks import KEEP_MARKS, marks_by_topic
from myapp.core.db.cache import cached
from myapp.core.db.deadlines import read_deadline
from myapp.core.errors import DomainError, Outage
from myapp.data.storage.counts import writes_by_model

# All the polls of a process share one reading of the counters for this long.
SHARED_SECONDS = 0.25
# An answer must not outlive the marks that would end it. Rules on `@now` catch up this way too.
_KEEP_SECONDS = KEEP_MARKS.total_seconds() - 60
_KEEP_REFUSAL_SECONDS = 10.0
# An answer that took longer than this to work out is left alone for a multiple of the rest.
_QUICK_SECONDS, _REST_FACTOR = 0.5, 4
_MAX_ANSWERS = 10_000


@dataclass(frozen=True)
class Sight:
    value: object
    # Those of `marks`, and `model_topic`s. Any change of configuration counts too.
    topics: Collection[str]


@dataclass(frozen=True)
class _Answer:
    value: object
    counters: tuple[tuple[str, object], ...]
    rests_until: float
    expires: float


class _Memory:
    def __init__(self) -> None:
        self.answers: dict[Hashable, _Answer] = {}
        self._counters: tuple[float, Mapping[str, object]] | None = None

    def counters(self) -> Mapping[str, object]:
        now = time.monotonic()
        if self._counters is None or now >= self._counters[0] + SHARED_SECONDS:
            writes = {model_topic(model): count for model, count in writes_by_model().items()}
            self._counters = now, {**marks_by_topic(), **writes}
        return self._counters[1]


@cached
def _memory() -> _Memory:
    return _Memory()


def model_topic(model_id: int) -> str:
    return f"model:{model_id}"


def remembered(key: Hashable, look: Callable[[], Sight]) -> object:
    """None for what is refused, which so is the same whether it is hidden or does not exist."""
    memory, started = _memory(), time.monotonic()
    counters = memory.counters()  # Before looking, so that no change falls between the two.
    known = memory.answers.get(key)
    if known and started < known.expires:
        is_current = all(counters.get(topic) == then for topic, then in known.counters)
        if is_current or started < known.rests_until:
            return known.value
    try:
        with read_deadline():
            sight, lifetime = look(), _KEEP_SECONDS
    except Outage:
        raise
    except DomainError:
        sight, lifetime = Sight(None, ()), _KEEP_REFUSAL_SECONDS
    ended = time.monotonic()
    rests_until = ended + (ended - started - _QUICK_SECONDS) * _REST_FACTOR
    if len(memory.answers) >= _MAX_ANSWERS:
        memory.answers.clear()
    seen = tuple((topic, counters.get(topic)) for topic in sight.topics)
    memory.answers[key] = _Answer(
        sight.value, seen, rests_until, max(ended + lifetime, rests_until)
    )
    return sight.value
