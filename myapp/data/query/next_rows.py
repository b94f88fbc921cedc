"""A filter on a path, tried on the rows that come next before it is worked out for all of them.

Following a path backwards costs as much as there are matches. Where there are many, the next few
rows of the order fill a page sooner. If they do, it is the right page.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, bindparam, literal_column, select, tuple_

from myapp.data.access import ModelAccess
from myapp.data.catalog import Model
from myapp.data.query import indexing
from myapp.data.query.paths import Hop, hops_of
from myapp.data.query.sorting import Order, sort_keys
from myapp.data.types.base import Field


def rows_to_try(model: Model, filtered: Iterable[Field], order: Order, page_size: int) -> int:
    """As many as cost about what they may save, or else 0. Sizes are estimates."""
    ways = list(filter(None, map(hops_of, filtered)))
    if not ways or len(order) != 1 or not indexing.has_indexed_order(order[0][0]):
        return 0
    own = indexing.size_of(model)
    largest = max(own, *(indexing.size_of(hop.end) for way in ways for hop in way))
    # With m matches in n rows, a page takes page_size * n / m steps forwards, or m backwards.
    steps = math.sqrt(page_size * largest)
    rows = max(steps / max(map(_reached_from_one, ways)), 4 * page_size)
    tried = 1 << int(math.log2(rows))  # A power of two, so that there are few statements.
    return tried if largest >= indexing.MIN_ROWS and tried < own else 0


def is_among_next(
    access: ModelAccess,
    order: Order,
    narrowing: Sequence[ColumnElement[bool]],
    count: int,
    *,
    resumes: bool,
) -> ColumnElement[bool]:
    """Whether a row is no further on than `count` rows that pass `narrowing`, if there are as many.

    If it `resumes`, they are counted from the cursor, which `read_page` gives as parameters.
    """
    keys, descending = sort_keys(access, order), order[0][1]
    columns: list[ColumnElement[Any]] = [key.expression for key in keys]
    place = tuple_(*columns)
    if resumes:
        cursor = tuple_(*(bindparam(f"after{n}", type_=one.type) for n, one in enumerate(columns)))
        is_next = place < cursor if descending else place > cursor
    else:
        is_next = columns[0].is_not(None)
    beyond = (
        select(*columns)
        .where(access.visible, is_next, *narrowing)
        .order_by(*(key.ordering(nulls_possible=False) for key in keys))
        .offset(literal_column(str(count)))
        .limit(literal_column("1"))
        .correlate(None)
        .scalar_subquery()
    )
    return place > beyond if descending else place < beyond


def _reached_from_one(way: Sequence[Hop]) -> float:
    """On average, by the ways back."""
    sizes = [(indexing.size_of(hop.start), indexing.size_of(hop.end)) for hop in way if hop.reverse]
    return math.prod(max(1, end / max(1, start)) for start, end in sizes)
