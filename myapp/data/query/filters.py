"""Filter conditions as SQL."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Grouping,
    and_,
    false,
    func,
    or_,
    true,
    type_coerce,
)

from myapp.core.db.statement_cache import Parameter, bound_parameters
from myapp.core.errors import Invalid, choices
from myapp.data.catalog import Model
from myapp.data.schemas import Condition
from myapp.data.types.base import Context, Field, is_empty
from myapp.data.types.choices import as_list

MAX_VALUES = 200
_POSITIVE = {"eq": "in", "ne": "in", "empty": "present"}


class _Test(NamedTuple):
    field: Field
    op: str
    parameters: int


class Filter(NamedTuple):
    """A filter without its values. Equal ones have the same SQL."""

    tests: tuple[_Test, ...]
    match: str

    def sql(
        self, model: Model, context: Context, parameters: Iterator[Parameter]
    ) -> ColumnElement[bool]:
        columns = model.table.c
        parts = [
            _test_sql(columns[test.field.column], test, context, parameters) for test in self.tests
        ]
        if not parts:
            return true()
        return and_(*parts) if self.match == "all" else or_(*map(_bracketed, parts))


def read_filter(
    conditions: Sequence[tuple[Field, Condition]], match: str, context: Context
) -> tuple[Filter, list[Any]]:
    """The filter, and the values for its parameters."""
    tests, values = [], []
    for position, (field, condition) in enumerate(conditions):
        try:
            compared = compared_values(field, condition, context)
        except ValueError as error:
            raise Invalid.at(f"filter.{position} ({field.key})", str(error)) from None
        tests.append(_Test(field, condition.op, len(compared)))
        values += compared
    return Filter(tuple(tests), match), values


def filter_sql(
    model: Model, conditions: Sequence[tuple[Field, Condition]], match: str, context: Context
) -> ColumnElement[bool]:
    """With the values in it."""
    read, values = read_filter(conditions, match, context)
    return read.sql(model, context, bound_parameters(values))


def condition_sql(
    field: Field, column: Any, condition: Condition, context: Context
) -> ColumnElement[bool]:
    """One condition, with its values in it, on any expression of the field's type."""
    values = compared_values(field, condition, context)
    test = _Test(field, condition.op, len(values))
    return _test_sql(column, test, context, bound_parameters(values))


def compared_values(field: Field, condition: Condition, context: Context) -> list[Any]:
    """A `ValueError` says why the condition does not fit the field."""
    kind, op = field.type, condition.op
    if op not in kind.operators:
        raise ValueError(
            f"A {kind.name} field has no operator {op}. Valid: {choices(kind.operators)}."
        )
    operands = [kind.operand(field, value, context) for value in operands_of(condition)]
    return kind.compared(field, _POSITIVE.get(op, op), operands)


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


def operands_of(condition: Condition) -> list[Any]:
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
