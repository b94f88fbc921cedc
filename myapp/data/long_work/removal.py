"""Removing tables and links that nobody can see any more, a step at a time."""

from sqlalchemy import column, delete, inspect, select, table, text, tuple_

from myapp.core.db import db, on_sqlite
from myapp.core.errors import ModelBusy
from myapp.core.search.index import detach_index
from myapp.data.long_work.follow_ups import NotYet, State, follow_up
from myapp.data.models import RecordLink
from myapp.data.storage import tables

_OLDER_SNAPSHOT = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    "AND pid <> pg_backend_pid() AND backend_type = 'client backend' AND backend_xmin IS NOT NULL "
    "AND xact_start < to_timestamp(:since)"
)


@follow_up("table", blocking=False)
def remove_table(state: State, rows: int) -> State | None:
    if on_sqlite():
        return _shrink(state, rows)
    # A backup or an export that began earlier may be yet to read it.
    if "since" not in state:
        now = db.session.scalar(text("SELECT extract(epoch FROM clock_timestamp())::float8"))
        return state | {"since": now}
    if db.session.scalar(_OLDER_SNAPSHOT, {"since": state["since"]}):
        raise NotYet
    try:
        with tables.altering():
            _run(f"DROP TABLE IF EXISTS {state['name']}")
    except ModelBusy:
        raise NotYet from None
    return None


def _shrink(state: State, rows: int) -> State | None:
    """SQLite would free every page of a dropped table in one transaction."""
    connection, name = db.session.connection(), state["name"]
    if "parts" not in state:
        if not inspect(connection).has_table(name):  # A backup leaves it out.
            return None
        # Under another name, so that a read that comes too late fails, and never finds too little.
        renamed = f"{name}_old"
        _run(f"ALTER TABLE {name} RENAME TO {renamed}")
        return state | {"parts": [renamed, detach_index(name, renamed)]}
    name, *rest = state["parts"]
    if indexes := tables.index_definitions(name):
        _run(f"DROP INDEX {next(iter(indexes))}")
        return state
    if inspect(connection).has_table(name):
        part = table(name, column("id"))
        first = select(part.c.id).order_by(part.c.id).limit(rows)
        if connection.execute(delete(part).where(part.c.id.in_(first))).rowcount == rows:
            return state
        _run(f"DROP TABLE {name}")
    return state | {"parts": rest} if rest else None


@follow_up("links", blocking=False)
def remove_links(state: State, rows: int) -> State | None:
    mine = RecordLink.link_set == state["link_set"]
    # On PostgreSQL, starting from the top would pass over all that earlier steps deleted.
    rest = [mine, RecordLink.source >= state.get("from", 0)]
    key = RecordLink.source, RecordLink.target
    last = db.session.execute(
        select(*key).where(*rest).order_by(*key).offset(rows).limit(1)
    ).first()
    if last:
        rest += [RecordLink.source <= last.source, tuple_(*key) < tuple(last)]
    db.session.connection().execute(delete(RecordLink).where(*rest))
    return state | {"from": last.source} if last else None


def _run(statement: str) -> None:
    db.session.connection().exec_driver_sql(statement)
