"""The first pass over a file: how many rows it has, and what each column holds."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from myapp.core.errors import Invalid, quoted
from myapp.core.util import clock
from myapp.data.importing.formats.cells import cell_text
from myapp.data.importing.formats.table import Table
from myapp.data.importing.inference import Profile
from myapp.data.importing.personal import mark_by_headers
from myapp.data.importing.personal.headers import BIRTH_DATES
from myapp.data.importing.planning.plans import RECORD_VERSION
from myapp.data.importing.remarks.totals import Totals
from myapp.data.importing.remarks.units import starts_with_units
from myapp.data.importing.schemas import Finding, LeftOut, Progress, Survey

_SHOWN_ROWS = 200
_NAMED_ROWS = 1000
# A date that is further ahead may as well be of the last century.
_YEARS_AHEAD = 10
# Such as Ł1,000.00, where one code page has a letter and another a currency's sign.
_LETTER_AS_SIGN = re.compile(
    r"-?[^\W\d\x00-\x7f] ?\d[\d,.]*[.,]\d\d|-?[\d,.]+[.,]\d\d ?[^\W\d\x00-\x7f]"
)
_LIST_OR_DECIMAL = re.compile(r"[1-9]\d*,[1-9]\d*")


def survey_table(table: Table, progress: Progress) -> Survey:
    source, keeps = table.source, table.reading.keeps
    left_out = {row: "a total" for row in source.totals if row > table.header_row}
    first = next(table.batches(), None) if source.names is None else None
    if first and starts_with_units(first):
        left_out[first.numbers[0]] = "units"
    is_plain = table.reading.every_row or RECORD_VERSION.key in table.names
    totals = Totals(first) if first and not is_plain else None
    profiles, rows = _profiles(table, progress, left_out, totals)
    sure, doubtful = totals.result() if totals else ([], [])
    earlier = left_out
    left_out = left_out | dict.fromkeys(sure, "a total")
    left_out = {row: holds for row, holds in left_out.items() if not keeps(row)}
    ranges = [profile.name for profile in profiles if profile.has_ranges]
    if ranges or left_out != earlier:
        table.split_ranges(ranges)
        profiles, rows = _profiles(table, progress, left_out)
    # A column with no name and no values is only a separator at the end of each line.
    kept = [p for n, p in enumerate(profiles) if p.count or n not in table.unnamed]
    if not kept:
        raise Invalid("The file has no columns.")
    file_marks = {mark for profile in kept for mark in profile.proven_marks()}
    columns = [profile.finding(file_marks) for profile in kept]
    mark_by_headers(columns)
    for column in columns if table.reading.separator == "," else ():
        column.note = column.note or _list_note(column)
    texts = _texts(table, sorted(left_out)[:_SHOWN_ROWS])
    left_out |= dict.fromkeys(table.repeats, "the column names again")
    notes = [*table.notes, *_encoding_notes(table, kept), *_workbook_notes(table)]
    notes += [*_century_notes(columns), *_footer_notes(columns)]
    if doubtful := [row for row in doubtful if not keeps(row)]:
        notes.append(
            f"{_rows(doubtful)} may hold a total, but that is not sure. It is read as a record."
        )
    return Survey(
        format=source.format,
        reading=table.reading,
        sheets=list(source.sheets),
        header=table.header,
        rows=rows,
        columns=columns,
        left_out=[
            LeftOut(row=row, holds=holds, text=texts.get(row, ""))
            for row, holds in sorted(left_out.items())
        ],
        ranges=ranges,
        markers=sorted({marker for profile in kept for marker in profile.markers}),
        notes=notes,
    )


def left_out_notes(survey: Survey) -> Iterator[str]:
    for holds in dict.fromkeys(one.holds for one in survey.left_out):
        rows = [one.row for one in survey.left_out if one.holds == holds]
        verbs = ("each hold", "they are") if len(rows) > 1 else ("holds", "it is")
        yield f"{_rows(rows)} {verbs[0]} {holds}, so {verbs[1]} left out."


def _rows(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - _NAMED_ROWS:,} more" * (len(numbers) > _NAMED_ROWS)
    return f"Row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_NAMED_ROWS]))}{more}"


def _profiles(
    table: Table, progress: Progress, left_out: Collection[int], totals: Totals | None = None
) -> tuple[list[Profile], int]:
    profiles = [
        Profile(name, table.source.numbers_in_text, table.formats.get(position, ()))
        for position, name in enumerate(table.names)
    ]
    rows = 0
    for batch in table.batches(without=left_out):
        rows += len(batch.numbers) + len(batch.problems)
        for profile, cells in zip(profiles, batch.columns, strict=True):
            profile.add(batch.numbers, cells)
        if totals:
            totals.add(batch)
        progress("Reading", table.source.fraction_read())
    return profiles, rows


def _texts(table: Table, numbers: Sequence[int]) -> dict[int, str]:
    wanted = set(numbers)
    rows = islice((row for row in table.source.rows() if row[0] in wanted), len(wanted))
    return {n: " · ".join(filter(None, map(cell_text, cells)))[:200] for n, cells in rows}


def _encoding_notes(table: Table, profiles: Sequence[Profile]) -> Iterator[str]:
    encoding = table.reading.encoding
    if not encoding or encoding.lower().startswith("utf"):
        return
    names = [name for name in table.names if not name.isascii()]
    values = [text for profile in profiles for text in profile.non_ascii]
    if table.source.has_guessed_encoding and (
        odd := next(filter(_LETTER_AS_SIGN.fullmatch, values), None)
    ):
        raise Invalid.at(
            "encoding",
            f"The file seems to be {encoding}, which gives {quoted(odd)}. If that should have a sign "
            f"such as £ or €, name the encoding windows-1252. If it is right, name {encoding}.",
        )
    firsts = [text for profile in profiles for text in profile.non_ascii[:1]]
    if shown := list(dict.fromkeys([*firsts, *names[:2], *values]))[:4]:
        yield (
            f"The file is read as {encoding}, which gives {', '.join(map(_excerpt, shown))}. "
            "If that looks wrong, name its encoding."
        )


def _excerpt(text: str) -> str:
    first = next(n for n, letter in enumerate(text) if not letter.isascii())
    return quoted(text[max(first - 15, 0) : first + 25])


def _workbook_notes(table: Table) -> Iterator[str]:
    if table.source.lacks_formats:
        yield (
            "Its number formats could not be read, so currencies, percentages, leading zeros and "
            "links are missing. Save it as XLSX to keep them."
        )


def _century_notes(columns: Sequence[Finding]) -> Iterator[str]:
    for column in columns:
        if not (column.short_year and column.type in ("date", "datetime")):
            continue
        text, year = column.short_year
        read = f"{quoted(text)} in the column {quoted(column.name)} is read as a day in"
        if column.seems_to_hold == BIRTH_DATES:
            yield f"{read} {year - 100}, since no birth lies in the future."
        elif year > clock.now().year + _YEARS_AHEAD:
            yield f"{read} {year}. If it is {year - 100}, save the file with four-digit years."


def _footer_notes(columns: Sequence[Finding]) -> Iterator[str]:
    rows = zip(*(column.last_samples for column in columns), strict=True)
    filled = [[text for text in row if text.strip()] for row in rows]
    if len(filled) > 1 and len(filled[-1]) == 1 and min(map(len, filled[:-1])) > 2:
        yield (
            f"The last row holds only {quoted(filled[-1][0])}. It is read as a record: "
            "if it is a footer, take it out of the file."
        )


def _list_note(column: Finding) -> str | None:
    if column.type != "decimal" or column.currency or column.percent:
        return None
    samples = list(filter(None, column.samples + column.last_samples))
    listed = list(filter(_LIST_OR_DECIMAL.fullmatch, samples))
    if column.marks == [","] and listed and all(s in listed or s.isdigit() for s in samples):
        return f"{quoted(listed[0])} is read as one number. If it is a list, give it the type text."
    return None
