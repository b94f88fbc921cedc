"""Counts of matches, cached until a model that they read is written to.

A statement is built for one actor and holds their row rules, so a count is never another's.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from sqlalchemy import BindParameter, ClauseElement, Select, TableClause, select

from myapp.core.db.cache import cached
from myapp.core.db.direct import fetch_rows
from myapp.core.db.statement_cache import cached_statement
from myapp.core.db.transactions import in_transaction
from myapp.core.util.ids import digest
from myapp.data.models import RecordLink
from myapp.data.storage.counts import writes_sql

# In each process. One takes about 400 bytes, and 8 for each further count.
MAX_COUNTS = 4096

_OF_A_MODEL = re.compile(r"records_(\d+)(?:_g\d+)?(?:_search)?")


@dataclass(slots=True)
class _Slot:
    # The counts, and last the writes that had been made by then. Threads replace it as a whole.
    latest: tuple[int, ...] = ()


@dataclass(frozen=True)
class _Watch:
    writes: Select[Any]
    # In one statement, so that all are of the same moment.
    counts_and_writes: Select[Any]
    # Stands for the statement in the cache, which then keeps no statement in memory.
    key: object = field(default_factory=object)


def cached_counts(counting: Select[Any], values: Mapping[str, object]) -> tuple[int, ...]:
    """The result of a cached statement that selects one row of numbers."""
    # What a transaction sees may yet be rolled back.
    if in_transaction() or (watch := _watch(counting)) is None:
        return _numbers(counting, values)
    slot = _slots()(watch.key, digest(repr(values)))
    if not (latest := slot.latest) or latest[-1:] != _numbers(watch.writes, {}):
        latest = slot.latest = _numbers(watch.counts_and_writes, values)
    return latest[:-1]


def _numbers(statement: Select[Any], values: Mapping[str, object]) -> tuple[int, ...]:
    return tuple(map(int, fetch_rows(statement, values)[0]))


@cached
def _slots() -> Callable[[object, str], _Slot]:
    """Empty again after any change of configuration."""
    return lru_cache(maxsize=MAX_COUNTS)(lambda _statement, _values: _Slot())


@cached_statement
def _watch(counting: Select[Any]) -> _Watch | None:
    """None if the count can change without a write to a record, as with the time."""
    models = set()
    for part in _parts(counting):
        if isinstance(part, BindParameter) and part.callable:
            return None
        # Links are written with the record that holds them, whose table is always read too.
        if isinstance(part, TableClause) and part.name != RecordLink.__tablename__:
            if not (named := _OF_A_MODEL.fullmatch(part.name)):
                return None
            models.add(int(named[1]))
    writes = writes_sql(models)
    return _Watch(select(writes), counting.add_columns(writes))


def _parts(sql: ClauseElement) -> Iterator[ClauseElement]:
    """Each once, however often it is mentioned."""
    seen, waiting = {id(sql): sql}, [sql]
    while waiting:
        yield (part := waiting.pop())
        for child in () if isinstance(part, TableClause) else part.get_children():
            if isinstance(child, ClauseElement) and id(child) not in seen:
                seen[id(child)] = child
                waiting.append(child)
