"""A result as the points of a chart. The first column is the axis, and the numbers are the series."""

from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import Any

from myapp.analysis.drawing.results import Cell, Column, Result, day_of, number_text
from myapp.analysis.periods import period_text
from myapp.core.util import clock
from myapp.core.util.formats import Formats
from myapp.data.parsing.relative_dates import STEPS, start_of

MAX_BARS = 30
MAX_POINTS = 400
# As many as there are colours that people can tell apart.
MAX_SERIES = 8
EMPTY = "Empty"


@dataclass(frozen=True)
class Chart:
    """For each series, a cell or None at each label."""

    axis: Column
    measure: Column
    labels: list[str]
    series: list[tuple[str, list[Cell | None]]]
    notes: list[str] = field(default_factory=list)
    # Whether its last point is for the period that is still running.
    is_unfinished: bool = False

    @property
    def is_over_time(self) -> bool:
        return self.axis.type in ("date", "datetime")

    def as_json(self, formats: Formats) -> dict[str, Any]:
        zero = number_text(self.measure, 0, formats)
        return {
            "labels": self.labels,
            "series": [
                {"name": name, "points": [_point(cell) for cell in cells]}
                for name, cells in self.series
            ],
            "upright": self.is_over_time or self.axis.is_label,
            "unfinished": self.is_unfinished,
            "whole": self.measure.type == "integer",
            # What stands around a figure on the axis, such as a currency's sign.
            "around": [zero.partition("0")[0], zero.rpartition("0")[2]],
            "decimal": formats.marks.decimal,
        }


def chart_of(result: Result, formats: Formats) -> Chart | None:
    """With every point. None if the result has no axis, or no number."""
    axis, *others = result.columns
    numbers = {n: column for n, column in enumerate(others, 1) if column.is_measure}
    if not numbers or not result.rows:
        return None
    lead = next((column for column in numbers.values() if column.currency), numbers[min(numbers)])
    drawn = [n for n, column in numbers.items() if column.currency == lead.currency]
    keys = [repr(row[0].value) for row in result.rows]
    is_split = 1 not in numbers and (len(set(keys)) < len(keys) or result.adds_up is not None)
    if is_split and len({(repr(r[0].value), repr(r[1].value)) for r in result.rows}) == len(keys):
        drawn = drawn[:1]
        heads, series = _split(result, drawn[0])
    else:
        heads = [row[0] for row in result.rows]
        series = [(numbers[n].label, [_plotted(row, n) for row in result.rows]) for n in drawn]
    notes = []
    if left_out := [column.label for n, column in numbers.items() if n not in drawn]:
        notes.append(f"The chart leaves out {', '.join(left_out)}. The table has everything.")
    if len(series) > MAX_SERIES:
        notes.append(f"The chart shows the {MAX_SERIES} largest of {len(series):,} series.")
        series = sorted(series, key=lambda one: -sum(abs(_size(cell)) for cell in one[1]))
    labels = [head.text or EMPTY for head in heads]
    chart = Chart(axis, lead, labels, series[:MAX_SERIES], notes)
    return _in_time_order(chart, heads, result, formats) if chart.is_over_time else chart


def limited(chart: Chart, most: int) -> Chart:
    """The first points, or over time the latest."""
    if len(chart.labels) <= most:
        return chart
    kept, which = (slice(-most, None), "last") if chart.is_over_time else (slice(most), "first")
    note = f"The chart shows the {which} {most} of {len(chart.labels):,} groups."
    series = [(name, cells[kept]) for name, cells in chart.series]
    return replace(chart, labels=chart.labels[kept], series=series, notes=[*chart.notes, note])


def as_shares(chart: Chart, result: Result, formats: Formats) -> Chart | None:
    """None unless the points are all the parts of a whole."""
    (name, cells), *others = chart.series
    whole = sum(map(_size, cells))
    is_whole = len(result.rows) == result.total and result.adds_up is not False
    if others or not is_whole or not whole or min(map(_size, cells)) < 0:
        return None
    parts = [(label, cell) for label, cell in zip(chart.labels, cells, strict=True) if cell]
    if len(parts) > MAX_SERIES:
        parts.sort(key=lambda part: -_size(part[1]))
        rest = [_size(cell) for _, cell in parts[MAX_SERIES - 1 :]]
        lumped = Cell(sum(rest), number_text(chart.measure, sum(rest), formats))
        parts[MAX_SERIES - 1 :] = [(f"{len(rest):,} others", lumped)]
    shares: list[Cell | None] = [
        replace(cell, text=f"{cell.text} ({formats.number(round(_size(cell) / whole * 100, 1))}%)")
        for _, cell in parts
    ]
    return replace(
        chart, labels=[label for label, _ in parts], series=[(name, shares)], is_unfinished=False
    )


def _split(result: Result, measure: int) -> tuple[list[Cell], list[tuple[str, list[Cell | None]]]]:
    """A series for each value of the second column."""
    heads = {repr(row[0].value): row[0] for row in result.rows}
    names = {repr(row[1].value): row[1].text or EMPTY for row in result.rows}
    cells = {
        (repr(row[0].value), repr(row[1].value)): _plotted(row, measure) for row in result.rows
    }
    series = [(name, [cells.get((head, key)) for head in heads]) for key, name in names.items()]
    return list(heads.values()), series


def _plotted(row: list[Cell], position: int) -> Cell | None:
    cell = row[position]
    return None if cell.value is None else replace(cell, href=cell.href or row[0].href)


def _in_time_order(chart: Chart, heads: list[Cell], result: Result, formats: Formats) -> Chart:
    """A period with no row keeps its place on the axis."""
    dated = sorted((str(head.value), n) for n, head in enumerate(heads) if day_of(head.value))
    places: list[tuple[str, int | None]] = [(chart.labels[n], n) for _, n in dated]
    by_day = {day: n for value, n in dated if (day := day_of(value))}
    is_unfinished = False
    if (period := chart.axis.period) and by_day and len(by_day) == len(dated):
        days = _every_period(min(by_day), max(by_day), period)
        if set(by_day) <= set(days):
            places = [(period_text(day, period, formats), by_day.get(day)) for day in days]
            is_unfinished = days[-1] == start_of(clock.today(formats.timezone), period)
    notes = ["The chart leaves out what has no date."] * (len(dated) < len(heads))
    is_zero = result.adds_up and len(result.rows) == result.total
    gap = Cell(0, number_text(chart.measure, 0, formats)) if is_zero else None
    series = [
        (name, [gap if n is None else cells[n] or gap for _, n in places])
        for name, cells in chart.series
    ]
    labels = [label for label, _ in places]
    notes = chart.notes + notes
    return replace(chart, labels=labels, series=series, notes=notes, is_unfinished=is_unfinished)


def _every_period(first: date, last: date, period: str) -> list[date]:
    """It stops at more than a chart can show."""
    days = [first]
    while days[-1] < last and days[-1].year < date.max.year and len(days) <= MAX_POINTS * 10:
        days.append(days[-1] + STEPS[period])
    return days


def _size(cell: Cell | None) -> Decimal:
    return Decimal(str(cell.value)) if cell else Decimal(0)


def _point(cell: Cell | None) -> dict[str, Any] | None:
    return {"value": float(cell.value), "text": cell.text, "href": cell.href} if cell else None
