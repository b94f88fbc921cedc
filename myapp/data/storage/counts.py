"""How many records a model has outside the trash, so that a list's total does not cost a scan.

The count is the sum of a few rows. A writer changes one that nobody holds, and so never waits.
The same rows count writes, by which a copy of the records can tell that it is out of date.
"""

import random
from collections.abc import Iterable

from sqlalchemy import (
    Integer,
    ScalarSelect,
    bindparam,
    func,
    insert,
    literal_column,
    select,
    update,
)

from myapp.core.db import Base, db
from myapp.core.db.direct import run
from myapp.core.db.scope import connection
from myapp.data.models import RecordCount

_COUNTS = Base.metadata.tables[RecordCount.__tablename__]
_OF_MODEL = _COUNTS.c.model_id == bindparam("model")
_FREE_PART = (
    select(_COUNTS.c.part)
    .where(_OF_MODEL)
    .order_by(_COUNTS.c.part)
    .limit(literal_column("1"))
    .with_for_update(skip_locked=True)
    .correlate(None)
)
_ADD = (
    update(_COUNTS)
    .where(_OF_MODEL, _COUNTS.c.part == _FREE_PART.scalar_subquery())
    .values(live=_COUNTS.c.live + bindparam("change"), writes=_COUNTS.c.writes + bindparam("rows"))
)
_WRITES = select(_COUNTS.c.model_id, func.sum(_COUNTS.c.writes)).group_by(_COUNTS.c.model_id)
_LIVE = select(_COUNTS.c.model_id, func.sum(_COUNTS.c.live)).group_by(_COUNTS.c.model_id)


def add_to_count(model_id: int, change: int, *, rows_written: int) -> None:
    added = {"model": model_id, "change": change, "rows": rows_written}
    if not run(_ADD, added):
        part = {"model_id": model_id, "part": random.getrandbits(62)}
        connection().execute(insert(_COUNTS), part | {"live": change, "writes": rows_written})


def writes_by_model() -> dict[int, int]:
    return {model: int(writes) for model, writes in connection().execute(_WRITES)}


def counts_by_model() -> dict[int, int]:
    return {model: int(live) for model, live in connection().execute(_LIVE)}


def count_sql(model_id: int) -> ScalarSelect[int]:
    total = func.coalesce(func.sum(_COUNTS.c.live), 0)
    return select(total).where(_COUNTS.c.model_id == model_id).scalar_subquery()


def writes_sql(model_ids: Iterable[int]) -> ScalarSelect[int]:
    """It grows with every write to a record of any of them."""
    listed = [literal_column(str(one), Integer) for one in sorted(model_ids)]
    total = func.coalesce(func.sum(_COUNTS.c.writes), literal_column("0"))
    return select(total).where(_COUNTS.c.model_id.in_(listed)).scalar_subquery()


def count_of(model_id: int) -> int:
    return int(db.session.execute(select(count_sql(model_id))).scalar_one())
