"""Going through the log entries of one model's records, a step at a time."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, select, tuple_

from myapp.core.audit.activity import Activity
from myapp.core.db import db
from myapp.data.long_work.follow_ups import State


def next_entries(
    state: State, count: int, *columns: Any
) -> tuple[Sequence[Row[*tuple[Any, ...]]], State | None]:
    """Entries of the records of `state["model"]`, and the state from which the rest follow."""
    # The range is for the index. Under some collations it holds other models' ids too.
    key, prefix = (Activity.subject_id, Activity.id), f"rec_{state['model']}_"
    subject, number = state.get("after", (f"{prefix}0", 0))
    query = select(*key, *columns).where(
        Activity.subject_id.between(subject, f"{prefix}8"), tuple_(*key) > (subject, number)
    )
    found = db.session.connection().execute(query.order_by(*key).limit(count)).all()
    rest = state | {"after": list(found[-1][:2])} if len(found) == count else None
    return [entry for entry in found if entry.subject_id.startswith(prefix)], rest
