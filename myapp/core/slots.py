"""Places for values in SQL. Building a statement costs more than running it, so it is kept."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeVar, cast

from sqlalchemy import BindParameter, bindparam
from sqlalchemy.types import NullType

from myapp.core.db import KEPT_STATEMENTS, db

F = TypeVar("F", bound=Callable[..., object])
Slot = BindParameter[Any]
Slots = Sequence[Slot]
# For each value, whether it is a list, as IN takes.
Layout = tuple[bool, ...]


# A kept statement takes about 3 kB for each slot, and a filter can have 20,000.
_FEW_SLOTS = 20
MAX_KEPT_SLOTS = 5000
_kept_slots = 0
_clearers: list[Callable[[], None]] = []


def kept(build: F) -> F:
    """Remember what a function builds for statements, until `make_room` drops it."""
    remembering = lru_cache(maxsize=KEPT_STATEMENTS)(build)
    _clearers.append(remembering.cache_clear)
    return cast(F, remembering)


def make_room(slots: int) -> None:
    """Before a statement is built or run. The caches count statements, however large they are."""
    global _kept_slots
    if slots > _FEW_SLOTS:
        _kept_slots += slots
        if _kept_slots > MAX_KEPT_SLOTS:
            _kept_slots = slots
            for clear in (*_clearers, db.engine.clear_compiled_cache):
                clear()


def layout_of(values: Iterable[object]) -> Layout:
    return tuple([type(value) is list for value in values])


def empty_slots(layout: Layout) -> Iterator[Slot]:
    """For a statement that is run again and again, each time with `for_slots(values)`."""
    return (bindparam(f"slot{n}", expanding=is_list) for n, is_list in enumerate(layout))


def for_slots(values: Iterable[object]) -> dict[str, object]:
    return {f"slot{n}": value for n, value in enumerate(values)}


def filled_slots(values: Iterable[object]) -> Iterator[Slot]:
    # With no type of its own, each takes that of the column that it is compared with.
    return (bindparam(None, value, NullType(), expanding=type(value) is list) for value in values)
