"""A question that is built from lists: a measure, up to two groupings, and filters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from myapp.analysis.drawing.results import Cell, Column, Result, cells_of, day_of
from myapp.analysis.operations.querying import answer
from myapp.analysis.periods import STEPS, DateRange, range_query
from myapp.analysis.questions.base import PAGE_BYTES, Definition, Question
from myapp.analysis.questions.paths import Path, path_stored, stored_field
from myapp.analysis.questions.summary_parts import Grouping, Measure
from myapp.analysis.questions.summary_sql import SummarySql
from myapp.analysis.schemas import Query
from myapp.core.errors import Invalid
from myapp.data.access import ModelAccess
from myapp.data.forms.listing import Listing, state_query
from myapp.data.query.selection import RecordQuery
from myapp.data.schemas import Condition, ListRecords


@dataclass(frozen=True)
class Filter:
    """On the model's own records where `links` is empty, and otherwise on those that they link to."""

    links: Path
    access: ModelAccess
    state: ListRecords

    def stored(self) -> Definition:
        """Never a search, whose words could be from a personal field."""
        query = RecordQuery(self.access, self.state)
        query.conditions  # noqa: B018 - Refuses values that do not fit their fields.
        parts = [
            condition.model_dump(exclude_defaults=True) | {"field": one.column}
            for one, condition in query.filters
        ]
        model = self.access.model.id
        return {
            "links": self.links.stored,
            "model": model,
            "match": self.state.match,
            "parts": parts,
        }

    @classmethod
    def from_stored(cls, root: ModelAccess, stored: Definition) -> "Filter":
        links = path_stored(root, stored["links"])
        access = links.target() if links.steps else root
        if access.model.id != stored["model"]:
            raise Invalid(f"{links.label} now links to another model.")
        parts = [
            part | {"field": stored_field(access, part["field"]).key} for part in stored["parts"]
        ]
        state = {"key": access.model.key, "filter": parts, "match": stored["match"]}
        return cls(links, access, ListRecords.parse(state))


@dataclass
class Summary(Question):
    own: Filter
    measure: Measure
    groupings: list[Grouping]
    linked: list[Filter] = field(default_factory=list)
    # The date that a range applies to.
    dated_by: Path | None = None

    type = "summary"

    def __post_init__(self) -> None:
        self.access, self.actor = self.own.access, self.own.access.actor
        if self.dated_by and not self.dated_by.field.type.periods:
            raise Invalid.at("dateField", f"{self.dated_by.label} is not a date.")

    @classmethod
    def from_definition(cls, access: ModelAccess, stored: Definition) -> "Summary":
        paths = {name: path_stored(access, steps) for name, steps in stored["paths"].items()}
        own, *linked = (Filter.from_stored(access, one) for one in stored["filters"])
        groupings = [Grouping(paths[f"group{n}"], p) for n, p in enumerate(stored["periods"])]
        measure = Measure(stored["op"], paths.get("of"), paths.get("times"))
        return cls(own, measure, groupings, linked, paths.get("date"))

    def definition(self) -> Definition:
        if self.own.state.search:
            raise Invalid("A tile cannot keep a search. Use a filter in its place.")
        named = {"of": self.measure.of, "times": self.measure.times, "date": self.dated_by}
        named |= {f"group{n}": one.path for n, one in enumerate(self.groupings)}
        paths = {name: path for name, path in named.items() if path}
        filters = [self.own, *(one for one in self.linked if one.state.filter)]
        on_the_way = [*paths.values(), *(one.links for one in filters)]
        reached = [one.access for one in filters] + [a for p in on_the_way for a, _ in p.steps]
        return {
            "type": self.type,
            "models": list(dict.fromkeys(access.model.id for access in reached)),
            "op": self.measure.op,
            "paths": {name: path.stored for name, path in paths.items()},
            "periods": [one.period for one in self.groupings],
            "filters": [one.stored() for one in filters],
        }

    @property
    def takes_dates(self) -> bool:
        return self.dated_by is not None

    @property
    def title(self) -> str:
        what = self.measure.label if self.measure.of else self.access.model.name
        groups = " and ".join(one.period or one.path.field.label for one in self.groupings)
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
        for one in self.linked:
            query = state_query(one.state)
            settings |= {f"{name}.{one.links.key}": value for name, value in query.items()}
        return Listing(self.access, self.own.state).address(page, **settings)

    def _sql(self, dates: DateRange | None) -> SummarySql:
        sql = SummarySql(self.access)
        for one in (self.own, *self.linked):
            sql.keep(one.links, one.access, one.state)
        if dates and self.dated_by:
            sql.keep_days(self.dated_by, dates)
        return sql

    def _notes(self) -> Iterator[str]:
        for one in self.groupings:
            if one.path.field.multiple:
                yield f"A record counts under each of its {one.path.field.label}."
        measured = [path for path in (self.measure.of, self.measure.times) if path]
        if self.measure.op in ("sum", "avg", "median") and all(p.links.steps for p in measured):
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
        state, tests = self.own.state, list[tuple[Path, str, Any]]()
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
        if any(one.state.filter for one in self.linked) or any(p.links.steps for p, _, _ in tests):
            return None
        if state.match == "any" and len(state.filter) > 1:
            return None if tests else Listing(self.access, state).address()
        added = [Condition(field=path.key, op=op, value=value) for path, op, value in tests]
        narrowed = state.model_copy(update={"filter": [*state.filter, *added], "match": "all"})
        return Listing(self.access, narrowed).address()
