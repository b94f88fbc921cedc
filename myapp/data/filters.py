"""Filter conditions as SQL."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Boolean, ColumnElement, Grouping, and_, false, func, or_, true, type_coerce

from myapp.core.errors import Invalid, choices
from myapp.data.catalog import Model
from myapp.data.schemas import Condition
from myapp.data.types.base import Context, Field, is_empty
from myapp.data.types.choices import as_list

MAX_VALUES = 200


def filter_sql(
    model: Model, conditions: Sequence[tuple[Field, Condition]], match: str, context: Context
) -> ColumnElement[bool]:
    parts = []
    for position, (field, condition) in enumerate(conditions):
        try:
            parts.append(_condition_sql(model, field, condition, context))
        except ValueError as error:
            raise Invalid.at(f"filter.{position} ({field.key})", str(error)) from None
    if not parts:
        return true()
    return and_(*parts) if match == "all" else or_(*map(_bracketed, parts))


def _bracketed(test: ColumnElement[bool]) -> ColumnElement[bool]:
    """Left alone, nested ORs are joined into one chain, which SQLite allows 1,000 links."""
    return Grouping(type_coerce(test, Boolean()))


def _condition_sql(
    model: Model, field: Field, condition: Condition, context: Context
) -> ColumnElement[bool]:
    kind, op = field.type, condition.op
    if op not in kind.operators:
        raise ValueError(
            f"A {kind.name} field has no operator {op}. Valid: {choices(kind.operators)}."
        )
    operands = [kind.operand(field, value, context) for value in _values(condition)]
    positive = {"eq": "in", "ne": "in", "empty": "present"}.get(op, op)
    column = model.table.c[field.column]
    test = kind.condition(field, column, positive, operands, context)
    if op == "ne":  # An empty value differs from any other, which SQL would leave unknown.
        return ~func.coalesce(test, false())
    return ~test if op == "empty" else test


def _values(condition: Condition) -> list[Any]:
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
