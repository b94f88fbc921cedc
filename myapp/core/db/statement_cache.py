"""Statements cached by shape, with bind parameters: building one costs more than running it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeVar, cast

from sqlalchemy import BindParameter, bindparam
from sqlalchemy.types import NullType

from myapp.core.db import CACHED_STATEMENTS, db

F = TypeVar("F", bound=Callable[..., object])
Parameter = BindParameter[Any]
Parameters = Sequence[Parameter]
# For each value, whether it is a list, as IN takes.
Layout = tuple[bool, ...]


# A cached statement takes about 3 kB for each parameter, and a filter can have 20,000.
_FEW_PARAMETERS = 20
MAX_CACHED_PARAMETERS = 5000
_cached_parameters = 0
_clearers: list[Callable[[], None]] = []


def cached_statement(build: F) -> F:
    """Remember what a function builds for statements, until `make_room` drops it."""
    remembering = lru_cache(maxsize=CACHED_STATEMENTS)(build)
    _clearers.append(remembering.cache_clear)
    return cast(F, remembering)


def make_room(parameters: int) -> None:
    """Before a statement is built or run. The caches count statements, however large they are."""
    global _cached_parameters
    if parameters > _FEW_PARAMETERS:
        _cached_parameters += parameters
        if _cached_parameters > MAX_CACHED_PARAMETERS:
            _cached_parameters = parameters
            for clear in (*_clearers, db.engine.clear_compiled_cache):
                clear()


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
