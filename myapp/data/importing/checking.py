"""The second pass: every cell is converted and checked, before any transaction begins."""

from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from myapp.core.errors import Invalid
from myapp.core.util import codec
from myapp.data.importing.converting import Converter
from myapp.data.importing.formats.cells import Cell
from myapp.data.importing.formats.table import Batch, Table
from myapp.data.importing.planning.plans import RECORD_ID, Plan, Target
from myapp.data.importing.schemas import Problem, Progress, Report, Survey
from myapp.data.storage.look_ups import scratch_database

# For a key that a JSON object leaves out. No stored value is a list.
ABSENT: list[None] = []


class Spool:
    """Checked rows on disk, each as its number and then a stored value for each target."""

    def __init__(self, cache_megabytes: int = 16) -> None:
        """Only `repeats` has a use for the cache."""
        self._scratch = scratch_database(cache_megabytes)
        self.rows = self.bytes = self.last_number = 0
        self._scratch.executescript(
            "CREATE TABLE batches (rows BLOB);"
            "CREATE TABLE seen (target, value, row, PRIMARY KEY (target, value)) WITHOUT ROWID"
        )

    def close(self) -> None:
        self._scratch.close()

    def add(self, rows: Sequence[Any]) -> None:
        if rows:
            self.rows += len(rows)
            self.bytes += len(packed := orjson.dumps(rows))
            self._scratch.execute("INSERT INTO batches VALUES (?)", [packed])

    def batches(self) -> Iterator[list[Any]]:
        for (rows,) in self._scratch.execute("SELECT rows FROM batches ORDER BY rowid"):
            yield orjson.loads(rows)

    def repeats(self, target: int, values: Sequence[tuple[Any, int]]) -> Iterator[tuple[int, int]]:
        """Takes values with their rows, and gives each row whose value an earlier row has."""
        insert = f"INSERT OR IGNORE INTO seen VALUES ({target:d}, ?, ?)"  # noqa: S608
        if self._scratch.executemany(insert, values).rowcount < len(values):
            first_row = "SELECT row FROM seen WHERE target = ? AND value = ?"
            for value, row in values:
                if (
                    first := self._scratch.execute(first_row, (target, value)).fetchone()[0]
                ) != row:
                    yield row, first


def check_rows(
    table: Table,
    survey: Survey,
    plan: Plan,
    converters: Sequence[Converter],
    checked: Spool,
    report: Report,
    progress: Progress,
) -> None:
    batches = table.records(survey)
    positions = [table.names.index(target.column.name) for target in plan.targets]
    for batch in batches:
        problems, columns = list(batch.problems), []
        for target, convert, position in zip(plan.targets, converters, positions, strict=True):
            needed = _why_needed(plan, target)
            columns.append(_converted(target, convert, batch, position, needed, problems))
        for position, (target, values) in enumerate(zip(plan.targets, columns, strict=True)):
            if target.field.unique or (plan.key == [target] and not target.link):
                bad = {problem.row for problem in problems}
                problems += _repeated(checked, position, target, values, batch.numbers, bad)
        bad = {problem.row for problem in problems}
        report.reject(problems)
        rows = zip(batch.numbers, *columns, strict=True)
        checked.add([row for row in rows if row[0] not in bad] if bad else list(rows))
        checked.last_number = max([checked.last_number, *batch.numbers[-1:]])
        progress("Checking", table.source.fraction_read())


def _why_needed(plan: Plan, target: Target) -> str | None:
    if target in plan.key and target.field is not RECORD_ID:
        return "This is the key, so it may not be empty."
    return "This is required." if target.field.required and target.field.default is None else None


def _converted(
    target: Target,
    convert: Converter,
    batch: Batch,
    position: int,
    needed: str | None,
    problems: list[Problem],
) -> list[Any]:
    """Each distinct cell is converted once."""
    cells = batch.columns[position]
    stored: dict[Cell, Any] = dict.fromkeys(cells)
    refused = _unstorable(list(stored))
    for cell in stored:
        if cell is None:
            stored[cell] = ABSENT
        elif cell not in refused and (type(cell) is not str or cell.strip()):
            try:
                stored[cell] = convert(cell)
            except (ValueError, ArithmeticError, RecursionError) as error:
                refused[cell] = (
                    str(error) if isinstance(error, ValueError) else "This cannot be read."
                )
        elif needed:
            refused.setdefault(cell, needed)
    if refused:
        problems += [
            Problem(row=number, column=target.column.name, message=refused[cell])
            for number, cell in zip(batch.numbers, cells, strict=True)
            if cell in refused
        ]
    return list(map(stored.__getitem__, cells))


def _unstorable(cells: Sequence[Cell]) -> dict[Cell, str]:
    """Halving finds the few bad cells without a call for each good one."""
    try:
        codec.check_storable("".join([cell for cell in cells if type(cell) is str]), "cell")
    except Invalid as error:
        if len(cells) == 1:
            return {cells[0]: error.fields["cell"]}
        return _unstorable(cells[: len(cells) // 2]) | _unstorable(cells[len(cells) // 2 :])
    return {}


def _repeated(
    checked: Spool,
    position: int,
    target: Target,
    values: Sequence[Any],
    numbers: Sequence[int],
    bad: set[int],
) -> list[Problem]:
    filled = [
        (value, number)
        for value, number in zip(values, numbers, strict=True)
        if value is not None and value is not ABSENT and number not in bad
    ]
    return [
        Problem(row=row, column=target.column.name, message=f"Row {first} has the same value.")
        for row, first in checked.repeats(position, filled)
    ]
