"""A page of totals. Groups are sorted here, where sums are exact and both databases agree."""

import heapq
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement

from myapp.core.db.paging import bad_cursor, decode_cursor, encode_cursor
from myapp.core.errors import Invalid, choices, quoted
from myapp.core.search.terms import fold
from myapp.data.schemas import AggregateRecords
from myapp.data.types.base import Field

MORE = "There are more groups. Pass nextCursor as cursor to get them."
MOVED = (
    "Records have changed since the first page, so a group may be missing or come twice. "
    "Without sort, groups keep their places."
)
_SLOTS = 2**32


@dataclass(frozen=True)
class ResultColumn:
    """One column of the result: the SQL that it takes, and how to read what comes back."""

    name: str
    field: Field | None
    sql: Sequence[ColumnElement[Any]]
    read: Callable[..., Any]


class GroupPage(NamedTuple):
    rows: list[dict[str, Any]]
    next_cursor: str | None
    cursor_after: Callable[[int], str]
    total: int
    notice: str | None


@dataclass(frozen=True, slots=True)
class _Descending:
    value: Any

    def __lt__(self, other: "_Descending") -> bool:
        return bool(other.value < self.value)


def page_of_groups(
    found: Iterable[Sequence[Any]],
    columns: Sequence[ResultColumn],
    group_count: int,
    args: AggregateRecords,
) -> GroupPage:
    """`found` starts each row with the groups' values. Only one page of it is held at a time."""
    order = _order(args.sort, [column.name for column in columns])
    name = zlib.crc32(
        repr((args.key, args.group_by, [one.name for one in columns], order)).encode()
    )

    def read(row: Sequence[Any]) -> dict[str, Any]:
        values = iter(row)
        return {column.name: column.read(*islice(values, len(column.sql))) for column in columns}

    def place(row: Sequence[Any]) -> list[Any]:
        shown = read(row) if order else {}
        chosen = [_sort_value(shown[column], descending) for column, descending in order]
        return chosen + [(value is None, value) for value in row[:group_count]]

    def checksum(row: Sequence[Any]) -> int:
        return zlib.crc32(repr(tuple(row[:group_count])).encode())

    last, given = _read_cursor(args.cursor, name, place) if args.cursor else (None, 0)
    total = passed = 0

    def remaining() -> Iterator[tuple[list[Any], Sequence[Any]]]:
        nonlocal total, passed
        for row in found:
            total, here = total + 1, place(row)
            if last is None or _is_before(last, here):
                yield here, row
            else:
                passed += checksum(row)

    rows = [row for _, row in heapq.nsmallest(args.limit + 1, remaining(), key=itemgetter(0))]

    def cursor_after(index: int) -> str:
        so_far = (given + sum(map(checksum, rows[: index + 1]))) % _SLOTS
        # PostgreSQL gives the sum of whole numbers as a decimal.
        values = [int(value) if isinstance(value, Decimal) else value for value in rows[index]]
        return encode_cursor([name, so_far, values])

    has_more = len(rows) > args.limit
    notice = MORE if has_more and not args.sent("limit") else None
    return GroupPage(
        [read(row) for row in rows[: args.limit]],
        cursor_after(args.limit - 1) if has_more else None,
        cursor_after,
        total,
        MOVED if order and passed % _SLOTS != given else notice,
    )


def _order(sort: str | None, names: list[str]) -> list[tuple[str, bool]]:
    order = []
    for part in filter(None, map(str.strip, (sort or "").split(","))):
        if (name := part.lstrip("+-")) not in names:
            problem = f"The result has no column {quoted(name)}. Valid: {choices(names)}."
            raise Invalid.at("sort", problem)
        order.append((name, part.startswith("-")))
    return order


def _sort_value(shown: Any, descending: bool) -> tuple[bool, Any]:
    """Empty values come last in both directions."""
    value = fold(shown) if isinstance(shown, str) else shown
    return value is None, _Descending(value) if descending else value


def _read_cursor(
    cursor: str, name: int, place: Callable[[Sequence[Any]], list[Any]]
) -> tuple[list[Any], int]:
    """The last group's place, and a checksum of the groups that have been given."""
    its_name, given, values = decode_cursor(cursor, 3)
    if its_name != name or type(given) is not int or not isinstance(values, list):
        raise bad_cursor()
    try:
        return place([float(one) if isinstance(one, Decimal) else one for one in values]), given
    except (TypeError, ValueError, ArithmeticError):
        raise bad_cursor() from None


def _is_before(last: list[Any], here: list[Any]) -> bool:
    try:
        return last < here
    except TypeError:  # A forged value, or a field that has changed its type.
        raise bad_cursor() from None
