"""The statement behind a summary. Only keys are written into it: every value is a parameter."""

from typing import Any

from sqlalchemy import select

from myapp.analysis.periods import DateRange
from myapp.analysis.questions.summary_parts import Grouping, Measure
from myapp.analysis.schemas import Query
from myapp.analysis.sql.tables import Table
from myapp.analysis.sql_text.tokens import quoted_name
from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.data.access import ModelAccess
from myapp.data.query.paths import Hop, hops_of, leaf_of
from myapp.data.query.selection import RecordQuery
from myapp.data.record_ids import record_ids
from myapp.data.schemas import Selection
from myapp.data.types.base import Field


class SummarySql:
    def __init__(self, access: ModelAccess) -> None:
        self._access = access
        self._sources = [f"{quoted_name(Table(access).name)} t0"]
        # Each table's alias, by the hops that lead to it.
        self._joined: dict[tuple[Hop, ...], tuple[str, Table]] = {(): ("t0", Table(access))}
        self._conditions: list[str] = []
        self._parameters: list[Any] = []

    def keep(self, selection: Selection) -> None:
        """The main database picks the records, so a filter means just what it does in the table."""
        access = self._access
        if conditions := RecordQuery(access, selection).conditions:
            matching = select(access.model.table.c.id).where(access.visible, *conditions)
            rows = db.session.connection().execute(matching).scalars().all()
            ids = self._bound(",".join(record_ids(access.model.id, sorted(rows))))
            record = f"t0.{Table(access).id_column}"
            self._conditions.append(f"{record} IN (SELECT unnest(string_split({ids}, ',')))")

    def keep_days(self, path: Field, dates: DateRange) -> None:
        first, last = (self._bound(str(day)) for day in (dates.first, dates.last))
        self._conditions.append(f"{self._value(path)}::DATE BETWEEN {first}::DATE AND {last}::DATE")

    def query(self, measure: Measure, groupings: list[Grouping]) -> Query:
        """It leaves this as it was, but for more joins, so it can be asked again with no groupings."""
        figure, parameters = self._figure(measure), list(self._parameters)
        values, lists, order = [], [], []
        for number, grouping in enumerate(groupings):
            value, field = self._value(grouping.path), grouping.path
            if field.multiple:
                spread = f"unnest(CASE WHEN len({value}) = 0 THEN [NULL] ELSE {value} END)"
                lists.append(f"CROSS JOIN {spread} AS u{number}(_item)")
                value = f"u{number}._item"
            elif grouping.period:
                value = f"date_trunc('{grouping.period}', {value}::DATE)::DATE"
            values.append(f"{value} AS _g{number}")
            if field.choices:
                parameters.append(list(field.choices))
                order.append(f"list_position(${len(parameters)}::VARCHAR[], _g{number})")
            elif not grouping.period:
                order.append(f"sum(_figure) OVER (PARTITION BY _g{number}) DESC")
            order.append(f"_g{number}")
        sql = f"SELECT {', '.join([*values, f'{figure} AS _figure'])} FROM "
        sql += " ".join([*self._sources, *lists])
        if self._conditions:
            sql += f" WHERE {' AND '.join(self._conditions)}"
        if groupings:
            sql = f"FROM ({sql} GROUP BY ALL) ORDER BY {', '.join(order)}"
        return Query.model_construct(sql=sql, parameters=parameters, cursor=None)

    def _figure(self, measure: Measure) -> str:
        if measure.of is None:
            return "count(*)"
        value = self._value(measure.of)
        if measure.op == "distinct":
            return f"count(DISTINCT {value})"
        if measure.times:
            widened = "::HUGEINT" * (measure.of.type.digits(measure.of) == 0)
            value = f"{value}{widened} * {self._value(measure.times)}"
        return f"coalesce(sum({value}), 0)" if measure.op == "sum" else f"{measure.op}({value})"

    def _value(self, path: Field) -> str:
        return self._column(hops_of(path), leaf_of(path))

    def _column(self, hops: tuple[Hop, ...], field: Field) -> str:
        alias, table = self._table(hops)
        for column in table.columns.values():
            if column.field is field:
                return f"{alias}.{quoted_name(column.name)}"
        raise Invalid(f"{field.label} cannot be used here, since another field has its key.")

    def _table(self, hops: tuple[Hop, ...]) -> tuple[str, Table]:
        if hops not in self._joined:
            link = self._column(hops[:-1], hops[-1].field)
            alias, table = f"t{len(self._joined)}", Table(self._access.across(hops[-1]))
            joined = f"{quoted_name(table.name)} {alias} ON {alias}.{table.id_column} = {link}"
            self._sources.append(f"LEFT JOIN {joined}")
            self._joined[hops] = alias, table
        return self._joined[hops]

    def _bound(self, value: str) -> str:
        self._parameters.append(value)
        return f"${len(self._parameters)}"
