"""JSON values as text and as numbers, and the filters that a reference may pass them through."""

import operator
import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from myapp.core.errors import quoted
from myapp.core.util import codec
from myapp.data.types.base import is_empty

_NUMBER = re.compile(r"[+-]?[0-9]{1,40}(\.[0-9]{1,40})?")
_MAX_SEPARATOR = 20


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else codec.dumps(value)


def as_number(value: object) -> Decimal | None:
    if isinstance(value, str):
        return Decimal(value) if _NUMBER.fullmatch(value.strip()) else None
    return Decimal(str(value)) if is_number(value) else None


def is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def is_blank(value: object) -> bool:
    return is_empty(value) or value == {}


def _number(value: object) -> Decimal:
    if (number := as_number(value)) is None:
        raise ValueError(f"{quoted(as_text(value))} is not a number")
    return number


def _list(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"{quoted(as_text(value))} is not a list")
    return value


def _as_json_number(number: Decimal) -> Any:
    if abs(number.adjusted()) > 100:
        raise ValueError("the result is out of range")
    return codec.loads(f"{number.normalize():f}")


def _arithmetic(operation: Callable[[Decimal, Decimal], Decimal]) -> Callable[[Any, Any], Any]:
    return lambda value, other: _as_json_number(operation(_number(value), _number(other)))


def _round(value: object, digits: object = 0) -> Any:
    step = Decimal(1).scaleb(-_number(digits))
    return _as_json_number(_number(value).quantize(step, ROUND_HALF_UP))


def _size(value: object) -> int:
    return len(value if isinstance(value, list | dict) else as_text(value))


def _join(value: object, separator: object = ", ") -> str:
    if len(as_text(separator)) > _MAX_SEPARATOR:
        raise ValueError(f"a separator may have at most {_MAX_SEPARATOR} characters")
    return as_text(separator).join(map(as_text, _list(value)))


def _map(value: object, path: object) -> list[Any]:
    items = _list(value)
    for key in as_text(path).split(".", 32):
        if not all(isinstance(item, dict) and key in item for item in items):
            raise ValueError(f"an item has no {quoted(key)}")
        items = [item[key] for item in items]
    return items


def _end(index: int) -> Callable[[Any], Any]:
    def pick(value: object) -> Any:
        if not _list(value):
            raise ValueError("the list is empty")
        return _list(value)[index]

    return pick


def _add_days(value: object, days: object) -> str:
    text = as_text(value)
    try:
        start = date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{quoted(text)} is not a date") from None
    return (start + timedelta(days=float(_number(days)))).isoformat()


# Each takes time and memory in proportion to its input. A `ValueError` says what is wrong.
FILTERS: dict[str, Callable[..., Any]] = {
    "default": lambda value, fallback: fallback if is_blank(value) else value,
    "upcase": lambda value: as_text(value).upper(),
    "downcase": lambda value: as_text(value).lower(),
    "strip": lambda value: as_text(value).strip(),
    "truncate": lambda value, length: as_text(value)[: int(_number(length))],
    "json": codec.dumps,
    "size": _size,
    "first": _end(0),
    "last": _end(-1),
    "map": _map,
    "join": _join,
    "plus": _arithmetic(operator.add),
    "minus": _arithmetic(operator.sub),
    "times": _arithmetic(operator.mul),
    "divided_by": _arithmetic(operator.truediv),
    "round": _round,
    "add_days": _add_days,
}
