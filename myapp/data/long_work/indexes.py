"""Adding and dropping indexes while everyone goes on writing, also to the model itself."""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

from sqlalchemy import ColumnElement, Table, column, delete, insert, select, table, text
from sqlalchemy.exc import IntegrityError, OperationalError

from myapp.core.db import db, on_sqlite
from myapp.core.db.transactions import transaction
from myapp.core.errors import ModelBusy
from myapp.data import catalog
from myapp.data.catalog import Model
from myapp.data.long_work import follow_ups
from myapp.data.long_work.drafts import Draft
from myapp.data.long_work.follow_ups import State, follow_up
from myapp.data.long_work.running import Work
from myapp.data.long_work.steps import Pace
from myapp.data.storage import leases, tables

# Gives an index's keys, for any generation of the model's table.
Keys = Callable[[Table], list[ColumnElement[Any]]]

# How long SQLite's write lock may be held to build an index in place.
IN_PLACE_SECONDS = 0.2

_WRITES = {"INSERT": "new", "UPDATE": "new", "DELETE": "old"}
_UNFINISHED = text(
    "SELECT indexrelid::regclass::text FROM pg_index "
    "WHERE indrelid = to_regclass(:table) AND NOT indisvalid"
)
_BEING_BUILT = text(
    "SELECT count(*) FROM pg_stat_progress_create_index "
    "WHERE relid = to_regclass(:table) AND datname = current_database()"
)


def add_indexes(model: Model, indexes: Mapping[str, Keys]) -> None:
    """Over the records outside the trash. Call it outside any transaction."""
    slow = {}
    for name, keys in indexes.items():
        if not on_sqlite():
            _create(model.table, name, keys, concurrently=True)
        elif not _added_in_place(model, name, keys):
            slow[name] = keys
    if slow:
        _add_to_a_copy(model, slow)
    elif indexes:
        with transaction():
            tables.analyze(model.table)


def drop_indexes(model: Model, names: Collection[str]) -> None:
    for name in names:
        if on_sqlite():
            with Pace().step():
                _run(f"DROP INDEX IF EXISTS {model.table.name}_{name}")
        else:
            _run(f"DROP INDEX CONCURRENTLY IF EXISTS {model.table.name}_{name}")


def drop_unfinished_indexes(model: Model) -> None:
    """PostgreSQL keeps one whose build was interrupted, and never uses it."""
    if on_sqlite():
        return
    if db.session.scalar(_BEING_BUILT, {"table": model.table.name}):
        raise ModelBusy
    names = db.session.scalars(_UNFINISHED, {"table": model.table.name}).all()
    drop_indexes(model, [name.removeprefix(f"{model.table.name}_") for name in names])


def _create(target: Table, name: str, keys: Keys, *, concurrently: bool = False) -> None:
    live = target.c.deleted_at.is_(None)
    tables.create_index(target, name, keys(target), live, concurrently=concurrently)


def _added_in_place(model: Model, name: str, keys: Keys) -> bool:
    try:
        with Pace().step(), _interrupted_after(IN_PLACE_SECONDS):
            _create(model.table, name, keys)
    except OperationalError as error:
        if getattr(error.orig, "sqlite_errorcode", None) != sqlite3.SQLITE_INTERRUPT:
            raise
        return False
    return True


@contextmanager
def _interrupted_after(seconds: float) -> Iterator[None]:
    driver = cast(sqlite3.Connection, db.session.connection().connection.driver_connection)
    deadline = time.monotonic() + seconds
    driver.set_progress_handler(lambda: time.monotonic() > deadline, 10_000 if seconds else 1)
    try:
        yield
    finally:
        driver.set_progress_handler(None, 0)


def _add_to_a_copy(model: Model, indexes: Mapping[str, Keys]) -> None:
    """Nobody asked for this work, so unlike other long work it leaves the model open to writes.

    Triggers note the rows that are written meanwhile, and those are copied again.
    """
    work = Work("an index")
    try:
        with transaction():
            # Under the negative id, the lease keeps out other builds and no writer.
            work.lease_id = leases.take(-_unchanged(model).id, work.label).id
    except IntegrityError:
        raise ModelBusy from None
    try:
        draft = Draft(work, model, model, [])
        written = f"{draft.model.table.name}_written"
        with work.step():
            for name, keys in indexes.items():
                _create(draft.model.table, name, keys)
            _note_writes(model.table, written)
            _stop_noting.add(work.lease_id, {"name": written})
        draft.copy()
        draft.complete()
        _catch_up_and_publish(work, model, draft, written)
    except IntegrityError:  # A unique value has moved from a row that was copied to a later one.
        raise ModelBusy from None
    finally:
        with transaction():
            leases.end(work.lease_id)
        follow_ups.finish(work.lease_id, grace=work.replaced_a_table)


def _catch_up_and_publish(work: Work, model: Model, draft: Draft, written: str) -> None:
    noted, pace = table(written, column("id")), Pace()
    source, target, search = model.table, draft.model.table, draft.model.search
    while not work.replaced_a_table:
        with work.step(pace):
            _unchanged(model)
            run = db.session.connection().execute
            rows = list(run(select(noted.c.id).limit(pace.rows)).scalars())
            search.remove_each(rows)
            run(delete(target).where(target.c.id.in_(rows)))
            run(
                insert(target).from_select(
                    source.c.keys(), select(source).where(source.c.id.in_(rows))
                )
            )
            search.add_each(rows)
            run(delete(noted).where(noted.c.id.in_(rows)))
            if run(select(noted.c.id).limit(1)).first() is None:
                _stop_noting.step({"name": written}, 0)
                draft.publish()


def _unchanged(model: Model) -> Model:
    """The model, locked. If its table is another by now, the job begins again later."""

    def shape(one: Model) -> object:
        return one.table.name, one.table.c.keys(), {f.id for f in one.fields if f.unique}

    current = catalog.locked(model, for_schema_change=True)
    if shape(current) != shape(model):
        raise ModelBusy
    return current


def _note_writes(source: Table, written: str) -> None:
    _run(f"CREATE TABLE {written} (id INTEGER PRIMARY KEY)")
    for event, row in _WRITES.items():
        _run(
            f"CREATE TRIGGER {written}_{event.lower()} AFTER {event} ON {source.name} "  # noqa: S608
            f"BEGIN INSERT INTO {written} VALUES ({row}.id) ON CONFLICT DO NOTHING; END"
        )


@follow_up("written rows", blocking=False)
def _stop_noting(state: State, _rows: int) -> None:
    if on_sqlite():  # A backup made meanwhile may have been restored to PostgreSQL.
        for event in _WRITES:
            _run(f"DROP TRIGGER IF EXISTS {state['name']}_{event.lower()}")
        _run(f"DROP TABLE IF EXISTS {state['name']}")


def _run(statement: str) -> None:
    db.session.connection().exec_driver_sql(statement)
