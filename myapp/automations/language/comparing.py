"""Conditions on a run's values. A field's value is compared just as a filter would compare it."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from myapp.automations.language.reader import Found, Reader, as_moment
from myapp.automations.language.values import as_number, as_text, is_blank, is_number
from myapp.core.errors import Invalid, quoted
from myapp.data.access import access_to
from myapp.data.query import comparing
from myapp.data.query.comparing import ORDERINGS, WITHOUT_OPERAND, folded, has_text, is_free_text
from myapp.data.schemas import Comparison
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Context, Field

_DAY = Field("value", "Value", FIELD_TYPES["date"])
_INSTANT = Field("value", "Value", FIELD_TYPES["datetime"])


def holds(reader: Reader, left: Found, op: str, right: Any, *, any_case: bool = False) -> bool:
    if op in WITHOUT_OPERAND:
        return is_blank(left.value) == (op == "empty")
    field = reader.field_of(left) if left.is_as_stored and left.parts is None else None
    context = Context(reader.actor)
    if field and left.record and field.type.has_target and (model := reader.model_of(left.record)):
        context = access_to(reader.actor, model).context
    if field is None or (field.type.is_day and isinstance(as_moment(right), datetime)):
        field = _field_for(left.value, right)
    if field and not (any_case and is_free_text(field)):
        # What a filter would refuse, such as a date that starts with 2027, is read as plain values.
        with suppress(ValueError, TypeError):
            comparison = Comparison.model_construct(field="", op=op, value=right, values=[])  # type: ignore[arg-type]
            return comparing.holds(field, left.value, comparison, context)
    return _holds_plainly(left.value, op, right, any_case)


def _field_for(left: Any, right: Any) -> Field | None:
    """Dates are dates wherever they come from."""
    moment = as_moment(left)
    if isinstance(moment, datetime) or (moment and isinstance(as_moment(right), datetime)):
        return _INSTANT
    return _DAY if moment else None


def _holds_plainly(left: Any, op: str, right: Any, any_case: bool) -> bool:
    """For values of no field. Text beside a number is read as a number."""
    if op == "ne":
        return not _holds_plainly(left, "eq", right, any_case)
    if op == "in":
        parts = [part.strip() for part in as_text(right).split(",")]
        options = right if isinstance(right, list) else parts
        return any(_holds_plainly(left, "eq", option, any_case) for option in options)
    if op == "eq" and (is_blank(left) or is_blank(right)):
        return is_blank(left) and is_blank(right)
    is_among = isinstance(left, list) and not isinstance(right, list)
    if (op == "eq" and is_among) or (op == "contains" and isinstance(left, list | dict)):
        return any(_same(item, right, any_case) for item in left)
    if op == "eq":
        return _same(left, right, any_case)
    if any_case:
        left, right = (folded(one) if isinstance(one, str) else one for one in (left, right))
    if op in ORDERINGS:
        return not (is_blank(left) or is_blank(right)) and ORDERINGS[op](*_ordered(left, right))
    return has_text(as_text(left), op, as_text(right))


def _same(left: Any, right: Any, any_case: bool) -> bool:
    if is_number(left) or is_number(right):
        return as_number(left) == as_number(right)
    first, second = as_text(left), as_text(right)
    if any_case:
        return folded(first) == folded(second)
    return bool(left == right) or first == second


def _ordered(left: Any, right: Any) -> tuple[Any, Any]:
    numbers = as_number(left), as_number(right)
    if None not in numbers:
        return numbers
    if not (isinstance(left, str) and isinstance(right, str)) or numbers != (None, None):
        raise Invalid(
            f"{quoted(as_text(left))} and {quoted(as_text(right))} cannot be put in order."
        )
    return left, right
