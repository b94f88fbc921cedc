"""The first pass over a file: how many rows it has, and what each column holds."""

from collections.abc import Collection

from myapp.core.errors import Invalid, choices, quoted
from myapp.data.importing import remarks
from myapp.data.importing.formats.table import Batch, Table
from myapp.data.importing.inference import Profile
from myapp.data.importing.personal import mark_by_headers
from myapp.data.importing.schemas import Progress, Survey


def survey_table(table: Table, progress: Progress) -> Survey:
    source, notes, left_out = table.source, list(table.notes), {}
    may_have_remarks = source.names is None and not table.reading.every_row
    first = next(table.batches(), None) if may_have_remarks else None
    if first and first.numbers and remarks.starts_with_units(first):
        left_out[first.numbers[0]] = "units"
    profiles, rows, last = _profiles(table, progress, left_out)
    if may_have_remarks and last and remarks.ends_with_totals_label(last):
        if rows > 2 and remarks.last_row_adds_up(table, last):
            left_out[last.numbers[-1]] = "the totals of the others"
            profiles, rows, _ = _profiles(table, progress, left_out)
        else:
            notes.append(f"Row {last.numbers[-1]} may be a row of totals. It is read as a record.")
    notes += [f"Row {row} holds {what}, so it is left out." for row, what in left_out.items()]
    if others := [name for name in source.sheets if name != table.reading.sheet]:
        notes.append(
            f"Only the sheet {quoted(table.reading.sheet)} is read, not {choices(others)}."
        )
    # A column with no name and no values is only a separator at the end of each line.
    kept = [p for n, p in enumerate(profiles) if p.count or n not in table.unnamed]
    if not kept:
        raise Invalid("The file has no columns.")
    file_marks = {mark for profile in kept for mark in profile.proven_marks()}
    columns = [profile.finding(file_marks) for profile in kept]
    mark_by_headers(columns)
    return Survey(
        format=source.format,
        reading=table.reading,
        sheets=list(source.sheets),
        rows=rows,
        columns=columns,
        left_out=list(left_out),
        notes=notes,
    )


def _profiles(
    table: Table, progress: Progress, left_out: Collection[int]
) -> tuple[list[Profile], int, Batch | None]:
    profiles = [Profile(name, table.source.numbers_in_text) for name in table.names]
    rows, last = 0, None
    for batch in table.batches(without=left_out):
        rows += len(batch.numbers) + len(batch.problems)
        for profile, cells in zip(profiles, batch.columns, strict=True):
            profile.add(batch.numbers, cells)
        last = batch if batch.numbers else last
        progress("Reading", table.source.fraction_read())
    return profiles, rows, last
