"""The table of operators, and a condition on one value that is already at hand.

Forms and automations ask here. A field's type reads the operands, as it does for a filter's SQL.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from myapp.data.query.filters import compared_values, operands_of
from myapp.data.schemas import Comparison
from myapp.data.types.base import OPERATOR_LABELS, Context, Field, is_empty
from myapp.data.types.text import each_lowered

OPERATOR_WORDS = OPERATOR_LABELS | {"contains": "contains", "starts": "starts with"}
WITHOUT_OPERAND = ("empty", "present")
ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "lt": operator.lt,
    "lte": operator.le,
    "gt": operator.gt,
    "gte": operator.ge,
}


class _Span(NamedTuple):
    first: Any
    last: Any


def holds(field: Field, shown: Any, comparison: Comparison, context: Context) -> bool:
    """Whether a filter would pick a record with this value. A `ValueError` if it would refuse."""
    op, kind = comparison.op, field.type
    bounds = compared_values(field, comparison, context)
    if op in WITHOUT_OPERAND:
        return is_empty(shown) == (op == "empty")
    if kind.is_yes_or_no:  # A box that was never touched is not ticked either.
        shown = shown or False
    values = [] if is_empty(shown) else shown if isinstance(shown, list) else [shown]
    if op in ("contains", "starts") and not kind.is_list:
        return any(has_text(str(one), op, str(comparison.value)) for one in values)
    keys = [_key(field, one, context) for one in values]
    if op in ORDERINGS:
        return any(ORDERINGS[op](key, bounds[0]) for key in keys)
    spans = [_span(field, one, context) for one in operands_of(comparison)]
    found = any(
        first <= key <= last if kind.periods else key == first
        for key in keys
        for first, last in spans
    )
    return found != (op == "ne")


def is_free_text(field: Field) -> bool:
    """Whether letter case can matter. A choice is known in any."""
    return field.type.searchable and not field.choices


def folded(text: str) -> str:
    """What a condition with `anyCase` compares."""
    return text.strip().casefold()


def has_text(text: str, op: str, part: str) -> bool:
    """`contains` or `starts`, in any letter case."""
    text, part = each_lowered(text), each_lowered(part)
    return part in text if op == "contains" else text.startswith(part)


def _span(field: Field, value: Any, context: Context) -> _Span:
    """What the database would be given for being equal to this value."""
    ends = field.type.compared(field, "in", [field.type.operand(field, value, context)])
    return _Span(ends[0], ends[0] if field.type.is_list else ends[-1])


def _key(field: Field, shown: Any, context: Context) -> Any:
    if field.type.is_yes_or_no:
        return field.type.parse(field, shown, context)
    if not field.type.searchable:
        return _span(field, shown, context).first
    with suppress(ValueError):  # A text too long for an operand, or a choice that is gone.
        return _span(field, shown, context).first
    return shown
