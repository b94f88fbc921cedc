"""Places for values in SQL. Building a statement costs more than running it, so it is kept."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import BindParameter, bindparam
from sqlalchemy.types import NullType

Slot = BindParameter[Any]
Slots = Sequence[Slot]
# For each value, whether it is a list, as IN takes.
Layout = tuple[bool, ...]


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
