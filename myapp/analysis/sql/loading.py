"""Brings the engine's copies up to date: with the rows that have changed, or else whole."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, Text, cast, func, select

from myapp.accounts import directory
from myapp.analysis.sql.engines import Engine
from myapp.analysis.sql.tables import PEOPLE, Column, Table
from myapp.core.audit.activity import Activity
from myapp.core.db import db, on_sqlite
from myapp.core.util import codec
from myapp.data import catalog
from myapp.data.models import RecordLink
from myapp.data.record_ids import split_record_id
from myapp.data.storage.counts import writes_by_model

# Past this, reading the whole table is about as quick.
MAX_CHANGED_ROWS = 10_000
_MAX_ENTRIES = 100_000
# Each is logged for exactly one write of one row.
_ROW_WRITES = ("record.created", "record.updated", "record.deleted", "record.restored")
_FIRST_ROWS, _CHUNK_BYTES = 500, 2**21

# `writes` counts, by model id, the writes to what a copy depends on. `activity` is the log's last id.
Version = dict[str, Any]


def load(engine: Engine, wanted: Mapping[Table, Sequence[str]], *, people: bool) -> list[Any]:
    """Call it in a snapshot. What it returns differs whenever the tables' contents might."""
    held = engine.ask("loaded", tables=[*(table.name for table in wanted), PEOPLE])
    if people and PEOPLE not in held:  # They are configuration, as the database itself goes by.
        _load_people(engine)
    writes, stamps = writes_by_model(), []
    for table, names in wanted.items():
        earlier = held.get(table.name, {"columns": [], "version": None})
        is_complete = earlier["version"] and set(names) <= set(earlier["columns"])
        kept = earlier["columns"] if is_complete else dict.fromkeys([*earlier["columns"], *names])
        columns = [table.columns[name] for name in kept]
        current = {str(one): writes.get(one, 0) for one in _depends_on(table, columns)}
        stamps.append(current)
        if is_complete and earlier["version"]["writes"] == current:
            continue
        rows = _changed_rows(table, columns, earlier["version"], current) if is_complete else None
        if rows is None:
            engine.tell("create", table=table.name, columns=[one.for_engine() for one in columns])
        else:
            engine.tell("remove", table=table.name, rows=rows)
        for arrays in _chunks(table, columns, rows):
            engine.tell("append", arrays, table=table.name, count=len(arrays))
        version = {"writes": current, "activity": db.session.scalar(select(func.max(Activity.id)))}
        engine.tell("finish", table=table.name, version=version)
    return stamps


def load_no_rows(engine: Engine, wanted: Mapping[Table, Sequence[str]]) -> None:
    _load_people(engine)
    for table, names in wanted.items():
        columns = [table.columns[name].for_engine() for name in names]
        engine.tell("create", table=table.name, columns=columns)


def _load_people(engine: Engine) -> None:
    people = list(directory.people().values())
    columns = [{"name": name, "sent_as": "VARCHAR", "value": "{sent}"} for name in ("id", "name")]
    arrays = [list(range(len(people))), [one.id for one in people], [one.name for one in people]]
    engine.tell("create", table=PEOPLE, columns=columns)
    engine.tell("append", list(map(codec.dumps, arrays)), table=PEOPLE, count=len(arrays))
    engine.tell("finish", table=PEOPLE, version=True)


def _depends_on(table: Table, columns: Sequence[Column]) -> list[int]:
    shown = _shown_models(table, columns)
    return sorted(shown | _behind_rules(shown))


def _shown_models(table: Table, columns: Sequence[Column]) -> set[int]:
    targets = {column.field.target for column in columns if column.field}
    targets |= _read_by_formulas(columns)
    return {table.access.model.id} | (targets & catalog.every_model().keys())


def _read_by_formulas(columns: Sequence[Column]) -> set[int]:
    formulas = [column.field.formula for column in columns if column.field]
    return {model_id for formula in formulas if formula for model_id in formula.models}


def _behind_rules(model_ids: set[int]) -> set[int]:
    """The models whose records can decide which rows of these are seen."""
    models = [catalog.every_model()[one] for one in model_ids]
    return {target for model in models for target in model.read_by_rules}


def _changed_rows(
    table: Table, columns: Sequence[Column], earlier: Version, writes: Mapping[str, int]
) -> list[int] | None:
    """The rows whose copies may be out of date, or None where the log does not tell."""
    added = {int(one): count - earlier["writes"][one] for one, count in writes.items()}
    # A write to one of these can change any row.
    indirect = _behind_rules(_shown_models(table, columns)) | _read_by_formulas(columns)
    if sum(added.values()) > MAX_CHANGED_ROWS or any(added[one] for one in indirect):
        return None
    logged = _logged_rows(earlier["activity"] or 0)
    # An erasure or an import leaves fewer entries, and so does a writer that committed out of order.
    if any(len(logged.get(one, ())) != count for one, count in added.items()):
        return None
    rows = set(logged.get(table.access.model.id, ()))
    for field in (column.field for column in columns):
        if field and (targets := logged.get(field.target)):
            linking = select(RecordLink.source).where(
                RecordLink.link_set == field.link_set, RecordLink.target.in_(set(targets))
            )
            rows.update(db.session.scalars(linking.limit(MAX_CHANGED_ROWS + 1)))
    return sorted(rows) if len(rows) <= MAX_CHANGED_ROWS else None


def _logged_rows(after: int) -> dict[int, list[int]]:
    """By model, a row for each write that the log has had since."""
    since = select(Activity.action, Activity.subject_id).where(Activity.id > after)
    rows: dict[int, list[int]] = {}
    for action, subject in db.session.execute(since.order_by(Activity.id).limit(_MAX_ENTRIES)):
        if action in _ROW_WRITES and (parts := split_record_id(subject)):
            rows.setdefault(parts[0], []).append(parts[1])
    return rows


def _chunks(table: Table, columns: Sequence[Column], rows: list[int] | None) -> Iterator[list[str]]:
    """JSON arrays, one for each column. The database makes them, so Python touches no value."""
    key = table.access.model.table.c.id
    sources = [column.source.label(f"c{position}") for position, column in enumerate(columns)]
    query = select(key, *sources).where(table.access.visible).order_by(key)
    if rows is not None:
        query = query.where(key.in_(rows))
    after, size = -1, _FIRST_ROWS
    while True:
        chunk = _as_arrays(query.where(key > after).limit(size))
        count, after, *arrays = db.session.connection().execute(chunk).one()
        if count:
            yield arrays
        if count < size:
            return
        size = max(1, min(size * 16, size * _CHUNK_BYTES // sum(map(len, arrays))))


def _as_arrays(rows: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    def array(column: ColumnElement[Any]) -> ColumnElement[str]:
        if on_sqlite():
            return func.json_group_array(column, type_=Text)
        return cast(func.array_to_json(func.array_agg(column)), Text)

    chunk = rows.subquery()
    return select(func.count(), func.max(chunk.c.id), *map(array, chunk.c))
