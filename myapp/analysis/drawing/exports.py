"""A statement's whole result as a spreadsheet."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import IO, Any

from flask import Response

from myapp.analysis.drawing.results import Column, Row, links_in, moment_of, text_of
from myapp.analysis.operations.querying import answer
from myapp.analysis.schemas import Query, ResultColumn
from myapp.core.actor import Actor
from myapp.core.audit.subjects import Link
from myapp.core.db.deadlines import no_read_deadline
from myapp.core.errors import Conflict, TooLarge
from myapp.core.settings import settings
from myapp.core.util import codec
from myapp.core.util.spreadsheets import MAX_XLSX_ROWS, Cell, download_table

MAX_ROWS = MAX_XLSX_ROWS
PAGE_ROWS = 50_000
_PAGE_BYTES = 20 * 10**6


def export(actor: Actor, query: Query, name: str, header: Sequence[str] = ()) -> Response:
    """Every page is read before the first byte is sent, so a failure is never a short file."""
    with tempfile.TemporaryFile(dir=settings().data_dir) as pages:
        with no_read_deadline():
            columns = _read_all(actor, query, pages)
        pages.seek(0)
        header = header or [column.name for column in columns]
        return download_table(name, header, _rows(actor, columns, pages), actor.formats)


def _read_all(actor: Actor, query: Query, pages: IO[bytes]) -> list[ResultColumn]:
    while True:
        try:
            page = answer(actor, query, PAGE_ROWS, _PAGE_BYTES)
        except Conflict:
            raise Conflict("The records changed during the export. Try it again.") from None
        if page.total > MAX_ROWS:
            raise TooLarge(
                f"An export holds at most {MAX_ROWS:,} rows, and this has {page.total:,}."
            )
        pages.write(codec.dump_bytes(page.rows) + b"\n")
        if not page.next_cursor:
            return page.columns
        query = query.model_copy(update={"cursor": page.next_cursor})


def _rows(actor: Actor, columns: list[ResultColumn], pages: IO[bytes]) -> Iterator[list[Cell]]:
    # Whoever selects a column called id wants the ids.
    keeps_ids = [f"_{column.name}".endswith("_id") for column in columns]
    for page in pages:
        rows: list[Row] = codec.loads(page)
        named = ([v for v, keeps in zip(row, keeps_ids, strict=True) if not keeps] for row in rows)
        links = links_in(actor, named)
        for row in rows:
            yield [
                _cell(actor, column, value, {} if keeps else links)
                for column, value, keeps in zip(columns, row, keeps_ids, strict=True)
            ]


def _cell(actor: Actor, column: ResultColumn, value: Any, links: Mapping[str, Link]) -> Cell:
    if column.type in ("date", "datetime") and (moment := moment_of(value)):
        if column.type == "date" or (not moment.tzinfo and moment.time() == datetime.min.time()):
            return moment.date()
        return moment if moment.tzinfo and 1 < moment.year < 9999 else str(value)
    if isinstance(value, str | list | dict):
        return text_of(Column(column.name, "text"), value, links, actor.formats)
    number: Cell = value
    return number
