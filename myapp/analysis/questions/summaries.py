"""A question that is built from lists: a measure, up to two groupings, and filters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from myapp.analysis.drawing.results import Cell, Column, Result, cells_of, day_of
from myapp.analysis.operations.querying import answer
from myapp.analysis.periods import DateRange, range_query
from myapp.analysis.questions.base import PAGE_BYTES, Definition, Question
from myapp.analysis.questions.summary_parts import Grouping, Measure, summary_path
from myapp.analysis.questions.summary_sql import SummarySql
from myapp.analysis.schemas import Query
from myapp.core.errors import Invalid, quoted
from myapp.data.access import ModelAccess
from myapp.data.catalog import Model
from myapp.data.forms.listing import Listing
from myapp.data.parsing.relative_dates import STEPS
from myapp.data.query.paths import hops_of, leaf_of, stored_field
from myapp.data.query.selection import RecordQuery
from myapp.data.query.stored_names import filtered_fields, named_filter, stored_filter
from myapp.data.schemas import Condition, ListRecords
from myapp.data.types.base import Field


@dataclass
class Summary(Question):
    access: ModelAccess
    state: ListRecords
    measure: Measure
    groupings: list[Grouping]
    # The date that a range applies to.
    dated_by: Field | None = None

    type = "summary"

    def __post_init__(self) -> None:
        self.actor = self.access.actor
        if self.dated_by and not self.dated_by.type.periods:
            raise Invalid.at("dateField", f"{self.dated_by.label} is not a date.")

    @classmethod
    def from_definition(cls, access: ModelAccess, stored: Definition) -> "Summary":
        """Unlike a view, it stops for a filter that is lost: a figure shows no sign of that."""
        model = access.model
        for used in summary_fields(model, stored):
            if used is None:
                raise Invalid("It uses a field that is no longer there.")
            if used.archived:
                raise Invalid(f"It uses the field {quoted(used.label)}, which is archived.")
        paths = {
            role: summary_path(access, path.key, role)
            for role, column in stored["paths"].items()
            if (path := stored_field(model, column))
        }
        state = {"filter": named_filter(model, stored["filter"]), "match": stored["match"]}
        return cls(
            access,
            ListRecords.parse({"key": model.key, **state}),
            Measure(stored["op"], paths.get("of"), paths.get("times")),
            [Grouping(paths[f"group{n}"], period) for n, period in enumerate(stored["periods"])],
            paths.get("date"),
        )

    def definition(self) -> Definition:
        if self.state.search:  # Its words could be from a personal field.
            raise Invalid("A tile cannot keep a search. Use a filter in its place.")
        RecordQuery(self.access, self.state).conditions  # noqa: B018 - Refuses values that do not fit.
        paths = {"of": self.measure.of, "times": self.measure.times, "date": self.dated_by}
        paths |= {f"group{n}": one.path for n, one in enumerate(self.groupings)}
        stored = {
            "type": self.type,
            "op": self.measure.op,
            "paths": {role: path.column for role, path in paths.items() if path},
            "periods": [one.period for one in self.groupings],
            "filter": stored_filter(self.access, self.state.filter),
            "match": self.state.match,
        }
        used = filter(None, summary_fields(self.access.model, stored))
        models = [self.access.model.id, *(hop.end.id for path in used for hop in hops_of(path))]
        return stored | {"models": list(dict.fromkeys(models))}

    @property
    def takes_dates(self) -> bool:
        return self.dated_by is not None

    @property
    def title(self) -> str:
        what = self.measure.label if self.measure.of else self.access.model.name
        groups = " and ".join(one.period or leaf_of(one.path).label for one in self.groupings)
        return f"{what} by {groups}" if groups else what

    @property
    def header(self) -> list[str]:
        return [*(one.label for one in self.groupings), self.measure.label]

    def query(self, dates: DateRange | None) -> Query:
        return self._sql(dates).query(self.measure, self.groupings)

    def result(self, dates: DateRange | None, rows: int, cursor: str | None = None) -> Result:
        sql, measure = self._sql(dates), self.measure
        query = sql.query(measure, self.groupings).model_copy(update={"cursor": cursor})
        page = answer(self.actor, query, rows, PAGE_BYTES)
        *groups, figure = page.columns
        columns = [one.column(c.type) for one, c in zip(self.groupings, groups, strict=True)]
        columns.append(Column(measure.label, figure.type, measure.currency))
        cells = [self._linked(row, dates) for row in cells_of(self.actor, columns, page.rows)]
        result = Result(columns, cells, page.total, page.next_cursor, list(self._notes()))
        result.adds_up = measure.op in ("count", "sum")
        if self.groupings and cells:
            whole = answer(self.actor, sql.query(measure, []), 1, PAGE_BYTES)
            ((result.overall,),) = cells_of(self.actor, columns[-1:], whole.rows)
        return result

    def address(self, dates: DateRange | None, page: str = "/summary") -> str:
        first, second = [*(one.key for one in self.groupings), None, None][:2]
        settings = {
            "metric": self.measure.key,
            "times": self.measure.times.key if self.measure.times else None,
            "groupBy": first or "-",
            "series": second,
            "dateField": self.dated_by.key if self.dated_by else "-",
            **range_query(dates if self.dated_by else None),
        }
        return Listing(self.access, self.state).address(page, **settings)

    def _sql(self, dates: DateRange | None) -> SummarySql:
        sql = SummarySql(self.access)
        sql.keep(self.state)
        if dates and self.dated_by:
            sql.keep_days(self.dated_by, dates)
        return sql

    def _notes(self) -> Iterator[str]:
        for one in self.groupings:
            if one.path.multiple:
                yield f"A record counts under each of its {one.path.label}."
        for hop in dict.fromkeys(hop for one in self.groupings for hop in hops_of(one.path)):
            if self.access.across(hop).has_rule("read"):
                yield f"A record counts as Empty if you may not see its {hop.label}."
        measured = [path for path in (self.measure.of, self.measure.times) if path]
        if self.measure.op in ("sum", "avg", "median") and all(map(hops_of, measured)):
            yield f"A linked record counts once for each record of {self.access.model.name}."

    def _linked(self, row: list[Cell], dates: DateRange | None) -> list[Cell]:
        """The figure leads to its records, and so does a label that leads nowhere else."""
        if (href := self._records([cell.value for cell in row[:-1]], dates)) is None:
            return row
        last = len(row) - 1
        leading = {last, 0} if last == 1 else {last}
        return [replace(cell, href=href) if n in leading else cell for n, cell in enumerate(row)]

    def _records(self, values: Sequence[Any], dates: DateRange | None) -> str | None:
        """The table of a group's records, where the table's own filter can pick them."""
        state, tests = self.state, list[tuple[Field, str, Any]]()
        for one, value in zip(self.groupings, values, strict=True):
            if one.period and (day := day_of(value)) and day.year < 9999:
                last = day + STEPS[one.period] - timedelta(1)
                tests += [(one.path, "gte", str(day)), (one.path, "lte", str(last))]
            else:
                tests.append((one.path, "empty" if value is None else "eq", value))
        if dates and self.dated_by:
            tests += [
                (self.dated_by, "gte", str(dates.first)),
                (self.dated_by, "lte", str(dates.last)),
            ]
        kept = state.filter
        if state.match == "any" and len(kept) > 1:
            if not tests:
                return Listing(self.access, state).address()
            if any(one.all for one in kept):  # Groups go only one deep.
                return None
            leaves = [
                leaf.model_dump(exclude_defaults=True) for one in kept for leaf in one.leaves()
            ]
            kept = [Condition.parse({"any": leaves})]
        added = [Condition(field=path.key, op=op, value=value) for path, op, value in tests]
        narrowed = state.model_copy(update={"filter": [*kept, *added], "match": "all"})
        return Listing(self.access, narrowed).address()


def summary_fields(model: Model, stored: Definition) -> list[Field | None]:
    """All that a stored summary uses, whoever may see it. None is a path that leads nowhere now."""
    paths = [stored_field(model, column) for column in stored["paths"].values()]
    return paths + filtered_fields(model, stored["filter"])
