"""Statements cached by shape, with bind parameters: building one costs more than running it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from sqlalchemy import BindParameter, Compiled, bindparam
from sqlalchemy.types import NullType

F = TypeVar("F", bound=Callable[..., object])
Parameter = BindParameter[Any]
Parameters = Sequence[Parameter]
# For each value, whether it is a list, as IN takes.
Layout = tuple[bool, ...]


# In words of SQL. A statement takes about a kilobyte for each, built and compiled.
MAX_CACHED_SQL = 20_000
# Only a bound for what is built and then never run.
_MAX_BUILT = 2048
_clearers: list[Callable[[], None]] = []
_compiled_caches = WeakValueDictionary[int, "CompiledCache"]()
_cached_size = 0


class CompiledCache(dict[Any, Compiled]):
    """SQLAlchemy's own counts statements, however large. This one goes by their size."""

    def __setitem__(self, key: Any, compiled: Compiled) -> None:
        count_as_cached(compiled.string)
        _compiled_caches[id(self)] = self
        super().__setitem__(key, compiled)


def count_as_cached(sql: str) -> None:
    """Past the limit, every cache of statements starts anew."""
    global _cached_size
    if _cached_size > MAX_CACHED_SQL:
        _cached_size = 0
        for clear in (*_clearers, *(cache.clear for cache in list(_compiled_caches.values()))):
            clear()
    _cached_size += sql.count(" ")


def cached_statement(build: F) -> F:
    """Remember what a function builds for statements, until `MAX_CACHED_SQL` is reached."""
    remembering = lru_cache(maxsize=_MAX_BUILT)(build)
    _clearers.append(remembering.cache_clear)
    return cast(F, remembering)


def layout_of(values: Iterable[object]) -> Layout:
    return tuple([type(value) is list for value in values])


def unbound_parameters(layout: Layout) -> Iterator[Parameter]:
    """For a statement that is run again and again, each time with `for_slots(values)`."""
    return (bindparam(f"parameter{n}", expanding=is_list) for n, is_list in enumerate(layout))


def parameter_values(values: Iterable[object]) -> dict[str, object]:
    return {f"parameter{n}": value for n, value in enumerate(values)}


def bound_parameters(values: Iterable[object]) -> Iterator[Parameter]:
    # With no type of its own, each takes that of the column that it is compared with.
    return (bindparam(None, value, NullType(), expanding=type(value) is list) for value in values)
