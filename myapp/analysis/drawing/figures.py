"""A result in each kind of drawing that fits it. templates/analysis/figure.html draws one."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from myapp.analysis.drawing.charts import MAX_BARS, MAX_POINTS, Chart, as_shares, chart_of, limited
from myapp.analysis.drawing.results import Cell, Column, Result
from myapp.core.util.formats import Formats

Kind = Literal["number", "bars", "lines", "shares", "table"]

# Each with its label and its icon.
KINDS: dict[Kind, tuple[str, str]] = {
    "number": ("Number", "123"),
    "bars": ("Bars", "bar-chart"),
    "lines": ("Lines", "graph-up"),
    "shares": ("Shares", "pie-chart"),
    "table": ("Table", "table"),
}
_NEEDS = {
    "number": "A number needs one row with a figure in it, or one figure for each period.",
    "bars": "Bars need a column of labels, and then one of numbers.",
    "lines": "Lines need two or more rows, with a column of labels and then one of numbers.",
    "shares": "Shares need all the parts of one whole, and none below zero.",
}
_MAX_NUMBERS = 4
_MAX_COLUMNS_BY_ITSELF = 4


@dataclass(frozen=True)
class Number:
    label: str
    cell: Cell
    # The same figure for an earlier period, and that period in words.
    earlier: Cell | None = None
    since: str = ""

    @property
    def change(self) -> Decimal | None:
        """In percent. None where there is nothing to measure it against."""
        if self.cell.value is None or not (self.earlier and self.earlier.value):
            return None
        now, then = Decimal(str(self.cell.value)), Decimal(str(self.earlier.value))
        return Decimal(f"{(now - then) / abs(then) * 100:.1f}")


@dataclass(frozen=True)
class Figure:
    result: Result
    kind: Kind
    numbers: list[Number]
    charts: dict[str, Chart]
    # Why it is not of the kind that was asked for.
    misfit: str | None
    formats: Formats

    @property
    def kinds(self) -> list[Kind]:
        fitting = {*self.charts, "table", *(["number"] if self.numbers else [])}
        return [kind for kind in KINDS if kind in fitting]

    def charts_json(self, kinds: Collection[str]) -> dict[str, Any]:
        return {k: chart.as_json(self.formats) for k, chart in self.charts.items() if k in kinds}


def figure_of(
    result: Result, formats: Formats, wanted: str | None, earlier: tuple[Result, str] | None = None
) -> Figure:
    """`earlier` is the same question's result for the period before, and that period in words."""
    charts: dict[str, Chart] = {}
    if (chart := chart_of(result, formats)) and chart.labels:
        charts["bars"] = limited(chart, MAX_POINTS if chart.is_over_time else MAX_BARS)
        if len(chart.labels) > 1:
            charts["lines"] = limited(chart, MAX_POINTS)
        if shares := as_shares(chart, result, formats):
            charts["shares"] = shares
    numbers = _numbers(result, chart, earlier)
    fitting = {*charts, "table", *(["number"] if numbers else [])}
    kind = next((one for one in KINDS if one == wanted and one in fitting), None)
    misfit = _NEEDS.get(wanted or "") if result.rows and not kind else None
    return Figure(
        result, kind or _natural(result, charts, numbers), numbers, charts, misfit, formats
    )


def _natural(result: Result, charts: dict[str, Chart], numbers: list[Number]) -> Kind:
    if numbers and all(column.is_measure for column in result.columns):
        return "number"
    is_list = len(result.columns) > _MAX_COLUMNS_BY_ITSELF or result.total < 2
    if is_list or result.columns[0].is_measure or "bars" not in charts:
        return "table"
    if sum(not column.is_measure for column in result.columns) > 2:
        return "table"
    return "lines" if "lines" in charts and charts["lines"].is_over_time else "bars"


def _numbers(
    result: Result, chart: Chart | None, earlier: tuple[Result, str] | None
) -> list[Number]:
    measures = [(n, column) for n, column in enumerate(result.columns) if column.is_measure]
    if result.total == 1 == len(result.rows) and 0 < len(measures) <= _MAX_NUMBERS:
        (row,), (before, since) = result.rows, earlier or (None, "")
        about = [
            cell.text
            for cell, column in zip(row, result.columns, strict=True)
            if not column.is_measure
        ]
        then = before.rows[0] if before and before.total == 1 else None
        if then and not _are_about_the_same(result.columns, row, then):
            then = None
        return [
            Number(" · ".join([column.label, *about]), row[n], then[n] if then else None, since)
            for n, column in measures
        ]
    if not (chart and chart.axis.period and len(chart.labels) > 1):
        return []
    if len(chart.series) > _MAX_NUMBERS or len(result.rows) < result.total:
        return []
    latest = chart.labels[-1] + " so far" * chart.is_unfinished
    return [
        Number(f"{name} · {latest}", last, cells[-2], chart.labels[-2])
        for name, cells in chart.series
        if (last := cells[-1])
    ]


def _are_about_the_same(columns: list[Column], row: list[Cell], earlier: list[Cell]) -> bool:
    """One customer's figure is not set against another's. Dates and years are expected to differ."""
    cells = zip(columns, row, earlier, strict=True)
    return all(now.value == then.value for column, now, then in cells if column.type == "text")
