"""A rule is SQL, so rows are written to be judged, and then taken back."""

from collections.abc import Iterator, Sequence

from sqlalchemy import select

from myapp.core.db import db
from myapp.core.db.transactions import rehearsal
from myapp.data import catalog
from myapp.data.access import ModelAccess
from myapp.data.importing.readying import changed_meanwhile
from myapp.data.importing.rows.writes import Write
from myapp.data.long_work.steps import Pace
from myapp.data.storage import store


def outside_rule(live: ModelAccess, writes: Sequence[Write], pace: Pace) -> Iterator[Write]:
    model = live.model
    for part in pace.slices(writes) if live.has_rule("write") else ():
        with pace.step(), rehearsal():
            if catalog.locked(model).generation != model.generation:
                raise changed_meanwhile(model.name)
            rows = _tried(live, part)
            allowed = select(model.table.c.id).where(model.table.c.id.in_(rows))
            inside = set(db.session.scalars(allowed.where(live.rows("write"))))
        yield from (write for write, row in zip(part, rows, strict=True) if row not in inside)


def _tried(live: ModelAccess, writes: Sequence[Write]) -> list[int]:
    """The row that each was written to. No rule can name the fields that are still to come."""
    model = live.model
    values = [
        {name: stored for name, stored in write.values.items() if name in model.by_column}
        for write in writes
    ]
    pairs = list(zip(writes, values, strict=True))
    new = [columns for write, columns in pairs if write.old is None]
    made = iter(store.insert_rows(model, new, live.context) if new else ())
    edits = [(write.old, columns) for write, columns in pairs if write.old]
    store.update_rows(model, edits, live.context)
    return [(write.old or next(made))["id"] for write in writes]
