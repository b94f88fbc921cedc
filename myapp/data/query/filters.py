"""Filter conditions as SQL.

A condition on a path holds if any record that it reaches passes; `ne` and `empty` hold if none does.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    FromClause,
    Grouping,
    and_,
    bindparam,
    false,
    func,
    or_,
    true,
    type_coerce,
)

from myapp.core.db import on_sqlite
from myapp.core.db.statement_cache import Parameter, bound_parameters
from myapp.core.errors import Invalid, choices
from myapp.data.parsing.relative_dates import is_now
from myapp.data.query.joins import follow, reaches_from_each_row, rows_reaching
from myapp.data.query.paths import FieldPath
from myapp.data.schemas import Comparison, Condition
from myapp.data.types.base import Context, Field, is_empty
from myapp.data.types.choices import as_list

if TYPE_CHECKING:
    from myapp.data.access import ModelAccess

# From a name and the argument that gave it.
FieldNamed = Callable[[str, str], Field]

MAX_VALUES = 200
# The operators whose matches an index lists in the order of its next column.
BY_VALUE = ("eq", "in", "empty")
_POSITIVE = {"eq": "in", "ne": "in", "empty": "present"}


class _Test(NamedTuple):
    field: Field
    op: str
    parameters: int


class How(NamedTuple):
    """How a filter is to be written."""

    # An alias of the model's table, if not the table itself.
    table: FromClause | None = None
    # Follow paths from each row in turn, which is quicker where few rows are asked about.
    row_by_row: bool = False
    # For a rule: the access by which `ne` and `empty` look along a path. They then also need a link.
    excluding: "ModelAccess | None" = None
    # Whether `row_by_row` also binds PostgreSQL, which cannot tell that the rows are few.
    is_forced: bool = False


_USUAL = How()


class Filter(NamedTuple):
    """A filter without its values. Equal ones have the same SQL."""

    parts: tuple["_Test | Filter", ...]
    match: str

    def sql(
        self, access: "ModelAccess", parameters: Iterator[Parameter], how: How = _USUAL
    ) -> ColumnElement[bool]:
        parts = [
            part.sql(access, parameters, how)
            if isinstance(part, Filter)
            else _part_sql(access, part, parameters, how)
            for part in self.parts
        ]
        if not parts:
            return true()
        return and_(*parts) if self.match == "all" else or_(*map(_bracketed, parts))

    def indexed_sql(
        self, access: "ModelAccess", parameters: Iterator[Parameter], sort: Field
    ) -> Iterator[ColumnElement[bool]]:
        """Of the tests that every match passes, those that the index of a sort can answer."""
        for part in self.parts:
            its_parameters = iter(list(islice(parameters, part.parameters)))
            if self.match == "all" and isinstance(part, _Test) and part.field.is_stored:
                field = part.field
                if field is sort or (part.op in BY_VALUE and field.type.indexable):
                    yield _part_sql(access, part, its_parameters, _USUAL)

    @property
    def parameters(self) -> int:
        return sum(part.parameters for part in self.parts)

    @property
    def fields(self) -> list[Field]:
        return [
            field
            for part in self.parts
            for field in (part.fields if isinstance(part, Filter) else [part.field])
        ]


def read_filter(
    conditions: Sequence[Condition],
    match: str,
    field_named: FieldNamed,
    context: Context,
    *,
    kept: bool = False,
) -> tuple[Filter, list[Any]]:
    """The filter, and the values for its parameters. If `kept`, they go to `kept_parameters`."""
    values: list[Any] = []

    def test(one: Comparison, place: str) -> _Test:
        field = field_named(one.field, f"{place}.field")
        try:
            compared = compared_values(field, one, context)
        except ValueError as error:
            raise Invalid.at(f"{place} ({field.key})", str(error)) from None
        if kept and field.type.is_instant and any(map(is_now, operands_of(one))):
            compared = [partial(_value_now, field, one, context, n) for n in range(len(compared))]
        values.extend(compared)
        return _Test(field, one.op, len(compared))

    def part(condition: Condition, place: str) -> _Test | Filter:
        if not condition.group:
            return test(condition, place)
        inner = (
            test(one, f"{place}.{condition.match}.{n}") for n, one in enumerate(condition.group)
        )
        return Filter(tuple(inner), condition.match)

    parts = tuple([part(one, f"filter.{n}") for n, one in enumerate(conditions)])
    return Filter(parts, match), values


def kept_parameters(values: Sequence[Any]) -> Iterator[Parameter]:
    """For SQL that is cached with its values. `@now` is worked out each time that it runs."""
    for value, bound in zip(values, bound_parameters(values), strict=True):
        yield bindparam(None, callable_=value, type_=BigInteger) if callable(value) else bound


def _value_now(field: Field, comparison: Comparison, context: Context, position: int) -> Any:
    return compared_values(field, comparison, context)[position]


def condition_sql(
    field: Field, column: Any, condition: Comparison, context: Context
) -> ColumnElement[bool]:
    """One condition, with its values in it, on any expression of the field's type."""
    values = compared_values(field, condition, context)
    test = _Test(field, condition.op, len(values))
    return _test_sql(column, test, context, bound_parameters(values))


def compared_values(field: Field, condition: Comparison, context: Context) -> list[Any]:
    """A `ValueError` says why the condition does not fit the field."""
    kind, op = field.type, condition.op
    if op not in kind.operators:
        raise ValueError(
            f"A {kind.name} field has no operator {op}. Valid: {choices(kind.operators)}."
        )
    operands = [kind.operand(field, value, context) for value in operands_of(condition)]
    return kind.compared(field, _POSITIVE.get(op, op), operands)


def _part_sql(
    access: "ModelAccess", test: _Test, parameters: Iterator[Parameter], how: How
) -> ColumnElement[bool]:
    field, table = test.field, access.model.table if how.table is None else how.table
    if not isinstance(field, FieldPath):
        return _test_sql(access.expression(field, table), test, access.context, parameters)
    positive = _Test(field.leaf, _POSITIVE.get(test.op, test.op), test.parameters)

    def passes(end: "ModelAccess", rows: FromClause) -> ColumnElement[bool]:
        return _test_sql(end.expression(field.leaf, rows), positive, end.context, parameters)

    is_negative = test.op in ("ne", "empty")
    looking = (how.excluding if is_negative else None) or access
    if how.is_forced and not on_sqlite():
        found = reaches_from_each_row(looking, table, field.hops, passes)
    # PostgreSQL finds the better direction by itself, but only in an EXISTS.
    elif how.row_by_row or not on_sqlite():
        linked = follow(looking, table, field.hops)
        found = linked.exists(passes(linked.access, linked.table))
    else:
        is_deep = not field.leaf.is_stored
        found = table.c.id.in_(rows_reaching(looking, field.hops, passes, is_deep=is_deep))
    if not is_negative:
        return found
    return and_(~found, follow(access, table, field.hops).exists()) if how.excluding else ~found


def _test_sql(
    column: Column[Any], test: _Test, context: Context, parameters: Iterator[Parameter]
) -> ColumnElement[bool]:
    field, op, count = test
    its_parameters = list(islice(parameters, count))
    sql = field.type.condition(field, column, _POSITIVE.get(op, op), its_parameters, context)
    if op == "ne":  # An empty value differs from any other, which SQL would leave unknown.
        return ~func.coalesce(sql, false())
    return ~sql if op == "empty" else sql


def _bracketed(test: ColumnElement[bool]) -> ColumnElement[bool]:
    """Left alone, nested ORs are joined into one chain, which SQLite allows 1,000 links."""
    return Grouping(type_coerce(test, Boolean()))


def operands_of(condition: Comparison) -> list[Any]:
    if condition.op in ("empty", "present"):
        if condition.value not in (None, "", True, "true") or condition.values:
            raise ValueError(f"{condition.op} takes no value.")
        return []
    if condition.op == "in":
        values = as_list(condition.values or condition.value)
        if not 0 < len(values) <= MAX_VALUES:
            raise ValueError(f"in needs from 1 to {MAX_VALUES} values.")
        return values
    if is_empty(condition.value) or condition.values:
        raise ValueError(f"{condition.op} needs one value. To find empty fields, use the op empty.")
    return [condition.value]
