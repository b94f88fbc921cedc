"""A question written in SQL. `$from` and `$to` are the first and the last day of the date range."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, time
from functools import cached_property
from typing import Any

from myapp.analysis.drawing.results import NUMBERS, Column, Result, cells_of, moment_of
from myapp.analysis.operations.querying import answer, query_path
from myapp.analysis.periods import DateRange, range_query
from myapp.analysis.questions.base import PAGE_BYTES, Definition, Question
from myapp.analysis.schemas import Query, QueryResult, ResultColumn
from myapp.analysis.sql.running import check_statement
from myapp.analysis.sql.tables import table_name
from myapp.analysis.sql_text.currencies import currencies_by_name, currency_of_column
from myapp.analysis.sql_text.tokens import Token, names_in, replaced, tokens_of
from myapp.core.actor import Actor
from myapp.core.web.urls import app_path
from myapp.data.access import known_models
from myapp.data.names import label_of
from myapp.data.parsing.relative_dates import STEPS, start_of
from myapp.data.types.base import Field

_ENDS = ("$from", "$to")
_NAMES_SOMETHING = re.compile(r"(^|_)(year|quarter|month|week|day|hour|id|code|no)($|\()")


@dataclass
class Statement(Question):
    actor: Actor
    sql: str
    parameters: Sequence[Any] = ()

    type = "sql"

    def definition(self) -> Definition:
        """Refuses a statement that could not run."""
        query = self.query(None)
        needs = check_statement(self.actor, query.sql, query.parameters)
        return {
            "type": self.type,
            "models": [table.access.model.id for table in needs.columns],
            "sql": self.sql,
            "parameters": list(self.parameters),
        }

    @property
    def takes_dates(self) -> bool:
        return bool(self._ends)

    def query(self, dates: DateRange | None, cursor: str | None = None) -> Query:
        days = (dates.first, dates.last) if dates else (date.min, date.max)
        parameters, changes = list(self.parameters), dict[Token, str]()
        for end, day in zip(_ENDS, days, strict=True):
            if found := [token for token in self._ends if token.word == end]:
                parameters.append(str(day))
                changes |= dict.fromkeys(found, f"CAST(${len(parameters)} AS DATE)")
        sql = replaced(self.sql, changes)
        return Query.parse({"sql": sql, "parameters": parameters, "cursor": cursor})

    def result(self, dates: DateRange | None, rows: int, cursor: str | None = None) -> Result:
        return self.read(answer(self.actor, self.query(dates, cursor), rows, PAGE_BYTES))

    def read(self, page: QueryResult) -> Result:
        known, names = known_models(self.actor), names_in(self._tokens)
        fields: dict[str, list[Field]] = {}
        keys = [one.model for one in page.tables if table_name(one.model) in names]
        for model in (known[key] for key in keys if key in known):
            for field in model.fields:
                fields.setdefault(field.key, []).append(field)
        currencies = currencies_by_name(self.sql, {k: _currency(fs) for k, fs in fields.items()})
        groups = self._count_groups(page)
        columns = [
            self._column(
                column,
                [row[position] for row in page.rows],
                fields.get(column.name, []),
                currency_of_column(column.name, currencies),
                is_group=position < groups,
            )
            for position, column in enumerate(page.columns)
        ]
        cells = cells_of(self.actor, columns, page.rows)
        return Result(
            columns, cells, page.total, page.next_cursor, [page.notice] if page.notice else []
        )

    def address(self, dates: DateRange | None) -> str | None:
        more = range_query(dates) if self.takes_dates else {}
        path = query_path(Query(sql=self.sql, parameters=list(self.parameters)), **more)
        return app_path(path) if "?" in path else None

    @cached_property
    def _tokens(self) -> list[Token]:
        return tokens_of(self.sql)

    @cached_property
    def _ends(self) -> list[Token]:
        return [token for token in self._tokens if token.word in _ENDS]

    def _count_groups(self, page: QueryResult) -> int:
        """How many columns at the start say what a row is about: an axis, and perhaps a series."""
        if len(page.columns) < 2 or page.total < 2:
            return 0
        has_series = (
            len(page.columns) > 2
            and any(token.word == "group" for token in self._tokens)
            and len({repr(row[0]) for row in page.rows}) < len(page.rows)
            and len({repr(row[:2]) for row in page.rows}) == len(page.rows)
            and page.columns[-1].type in NUMBERS
        )
        return 1 + has_series

    def _column(
        self,
        column: ResultColumn,
        values: list[Any],
        fields: list[Field],
        currency: str | None,
        *,
        is_group: bool,
    ) -> Column:
        name, kind = column.name, column.type
        label = label_of(name) if re.fullmatch("[a-z][a-z0-9_]*", name) else name
        if len({field.label for field in fields}) == 1:
            label = fields[0].label
        if name == "count_star()":
            label = "Count"
        if kind in ("date", "datetime"):
            return Column(label, kind, period=self._period(values))
        if kind == "integer" and not currency:
            return Column(
                label, kind, is_label=is_group or bool(_NAMES_SOMETHING.search(name.lower()))
            )
        return Column(label, kind, currency if kind in ("integer", "decimal", "number") else None)

    def _period(self, values: list[Any]) -> str | None:
        """The one that the statement names, as in `date_trunc('month', …)`, if the values bear it out."""
        moments = [moment for moment in map(moment_of, values) if moment]
        if any(moment.time() != time.min for moment in moments):
            return None
        named = {token.text.lower() for token in self._tokens if token.text}
        fitting = (
            period
            for period in STEPS
            if period in named
            and all(start_of(one.date(), period) == one.date() for one in moments)
        )
        return next(fitting, "day")


def _currency(fields: list[Field]) -> str | None:
    """Of the fields that share a key."""
    currencies = {field.currency for field in fields}
    return currencies.pop() if len(currencies) == 1 else None
