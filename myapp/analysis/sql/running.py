"""Runs one statement for one actor."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from myapp.analysis.sql.engines import Engine, EngineError, engine_for
from myapp.analysis.sql.file_tables import FileTable, file_id_in, file_tables
from myapp.analysis.sql.limits import MAX_STATEMENT_BYTES
from myapp.analysis.sql.loading import load, load_no_rows
from myapp.analysis.sql.naming import Needs, column_hint, needs_of
from myapp.analysis.sql.outline import Outline
from myapp.analysis.sql.tables import PEOPLE, Table, tables_of
from myapp.analysis.sql_text.tokens import replaced, tokens_of
from myapp.analysis.tracing import trace_of_model
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.db.cache import cached
from myapp.core.db.request_lock import release_request_lock
from myapp.core.db.snapshots import snapshot
from myapp.core.db.transactions import in_transaction, release_connection
from myapp.core.errors import Invalid, TooLarge, choices
from myapp.core.util import clock, codec
from myapp.core.util.ids import digest, new_id
from myapp.data import catalog
from myapp.data.access import access_to
from myapp.data.query.paths import personal_holders

_CANDIDATES = re.compile(r"\s*Candidate bindings:.*", re.DOTALL)
_check_wanted = ContextVar[Callable[[], None]]("check_wanted", default=lambda: None)


@dataclass(frozen=True)
class Answer:
    # See `results.page_of`.
    page: dict[str, Any]
    needs: Needs
    files: Sequence[FileTable] = ()


class StatementFailed(Invalid):
    """The engine's message may quote a value, so it names the tables as an answer does."""

    tables: Sequence[str] = ()

    def as_json(self) -> dict[str, Any]:
        return {"error": super().as_json()["error"] | {"tables": list(self.tables)}}


@contextmanager
def stopping_when(check_wanted: Callable[[], None]) -> Iterator[None]:
    """While a statement of the block runs, this is called now and then. It raises to stop it."""
    token = _check_wanted.set(check_wanted)
    try:
        yield
    finally:
        _check_wanted.reset(token)


def run_statement(
    actor: Actor, sql: str, parameters: Sequence[object], offset: int, max_rows: int, max_bytes: int
) -> Answer:
    _check_size(sql)
    _let_others_work()
    with engine_for(actor.user_id or "", _check_wanted.get()) as engine:
        with snapshot():
            tables = _open_database(engine, actor)
            outline = _outline(engine, sql)
            named = [name for name, _ in outline.tables if file_id_in(name)]
            of_records = [pair for pair in outline.tables if pair[0] not in named]
            needs = needs_of(replace(outline, tables=of_records), tables)
            if named or _changes_with_the_clock(actor, needs):  # No copy is kept of these.
                engine.tell("open", caller=new_id("caller"), timezone=actor.timezone)
            stamps = load(engine, needs.columns, people=needs.people)
        _note_personal_reads(actor, needs)
        for file in (files := file_tables(actor, named)):
            file.load(engine)
        _let_others_work()
        key = digest(codec.dumps([sql, parameters, stamps]))
        page = [offset, max_rows, max_bytes]
        return Answer(_run(engine, outline, needs, sql, parameters, key, page, files), needs, files)


def check_statement(actor: Actor, sql: str, parameters: Sequence[object] | None) -> Needs:
    """Refuse what could not run, and read no record. Without `parameters`, only its tables are tried."""
    _check_size(sql)
    with engine_for(actor.user_id or "", _check_wanted.get()) as engine:
        engine.tell("open", caller=new_id("caller"), timezone=actor.timezone)
        outline = _outline(engine, sql)
        if any(file_id_in(name) for name, _ in outline.tables):
            raise Invalid.at("sql", "A saved statement cannot read a file. Import the file first.")
        needs = needs_of(outline, tables_of(actor))
        if parameters is not None:
            load_no_rows(engine, needs.columns)
            body = replaced(sql, {token: "" for token in tokens_of(sql) if token.word == ";"})
            _run(engine, outline, needs, f"FROM (\n{body}\n) LIMIT 0", parameters, "", [0, 1, 1])
        return needs


def _check_size(sql: str) -> None:
    if len(sql.encode()) > MAX_STATEMENT_BYTES:
        raise TooLarge(f"A statement may have at most {MAX_STATEMENT_BYTES // 1000} kB.")


def _open_database(engine: Engine, actor: Actor) -> dict[str, Table]:
    viewer = replace(actor, change_id=None, caused_by=(), client=None)
    caller, tables = _view_of(viewer, clock.today(actor.timezone))
    if in_transaction():  # What it reads may yet be rolled back, so no later call may use it.
        caller = new_id("caller")
    engine.tell("open", caller=caller, timezone=actor.timezone)
    return tables


@cached
def _view_of(actor: Actor, _today: date) -> tuple[str, dict[str, Table]]:
    """A name for the actor's own database, which lasts until the day or any configuration changes."""
    return new_id("caller"), tables_of(actor)


def _changes_with_the_clock(actor: Actor, needs: Needs) -> bool:
    """Whether a rule on `@now` picks the rows that it reads, or those that they link to."""
    read = {model.id for model in needs.models}
    read |= {field.target for table in needs.columns for field in needs.fields(table)}
    models = filter(None, map(catalog.model_by_id, read))
    return any(one.has_rule_on_now and access_to(actor, one).has_rule("read") for one in models)


def _let_others_work() -> None:
    release_request_lock()
    if not in_transaction():
        release_connection()


def _outline(engine: Engine, sql: str) -> Outline:
    try:
        return Outline(**engine.ask("outline", sql=sql))
    except EngineError as error:
        raise Invalid.at("sql", error.message) from None


def _note_personal_reads(actor: Actor, needs: Needs) -> None:
    """Before the statement runs, since its error could quote a value too."""
    read = [(table.access.model, field) for table in needs.columns for field in needs.fields(table)]
    for holder in sorted({one for pair in read for one in personal_holders(*pair)}):
        activity.note_personal_read(actor, "model", str(holder))


def _run(
    engine: Engine,
    outline: Outline,
    needs: Needs,
    sql: str,
    parameters: Sequence[object],
    key: str,
    page: list[int],
    files: Sequence[FileTable] = (),
) -> dict[str, Any]:
    columns = {table.name: names for table, names in needs.columns.items()}
    columns |= {file.name: [column.name for column in file.columns] for file in files}
    try:
        found: dict[str, Any] = engine.ask(
            "run",
            sql=sql,
            parameters=parameters,
            columns=columns | ({PEOPLE: ["id", "name"]} if needs.people else {}),
            interpolates=outline.interpolates,
            key=key,
            may_reuse=bool(page[0]) or not outline.is_volatile,
            page=page,
        )
    except EngineError as error:
        message = error.message
        if error.kind == "name" and "column" in message.lower():
            # The engine knows only the columns that the statement named.
            message = f"{_CANDIDATES.sub('', message)} {column_hint(outline, needs)}".strip()
            message += "".join(
                f" Columns of {one.name}: {choices(columns[one.name])}." for one in files
            )
        failure = StatementFailed.at("sql", message)
        failure.tables = [trace_of_model(model.id) for model in needs.models]
        failure.tables += [file.trace for file in files]
        raise failure from None
    return found
