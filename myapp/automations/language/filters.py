"""The filters that a reference may pass its value through.

Each takes time and memory in proportion to its input. A `ValueError` says what is wrong.
"""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any
from zoneinfo import ZoneInfo

from myapp.automations.language.comparing import holds
from myapp.automations.language.reader import Found, Reader, derived, from_unix
from myapp.automations.language.tables import message_table
from myapp.automations.language.values import as_number, as_text, is_blank
from myapp.core.errors import choices, quoted
from myapp.core.util import codec
from myapp.data.parsing.notation import parse_moment
from myapp.data.query.comparing import OPERATOR_WORDS, WITHOUT_OPERAND

_MAX_SEPARATOR = 20
_PATTERN = re.compile(r"([^%]|%-?[aAbBdHIjmMpSuVyYzZ%]){1,60}")
_NOTHING: Any = object()


def _number(value: object) -> Decimal:
    if (number := as_number(value)) is None:
        raise ValueError(f"{quoted(as_text(value))} is not a number")
    return number


def _items(found: Found) -> Sequence[Found]:
    if not isinstance(found.value, list):
        raise ValueError(f"{quoted(as_text(found.value))} is not a list")
    return found.items


def _listing(parts: Sequence[Found]) -> Found:
    return Found([part.value for part in parts], parts=parts)


def _as_json_number(number: Decimal) -> Any:
    if abs(number.adjusted()) > 100:
        raise ValueError("the result is out of range")
    return codec.loads(f"{number.normalize():f}")


def _of_text(change: Callable[[str], Any]) -> Callable[..., Found]:
    return lambda _, found: Found(change(as_text(found.value)))


def _arithmetic(operation: Callable[[Any, Any], Any], *, keeps_unit: bool) -> Callable[..., Found]:
    def apply(_: Reader, found: Found, other: object) -> Found:
        result = derived(found, _as_json_number(operation(_number(found.value), _number(other))))
        return result if keeps_unit else replace(result, is_as_stored=False)

    return apply


def _round(_: Reader, found: Found, digits: object = 0) -> Found:
    step = Decimal(1).scaleb(-_number(digits))
    return derived(found, _as_json_number(_number(found.value).quantize(step, ROUND_HALF_UP)))


def _size(_: Reader, found: Found) -> Found:
    return Found(len(found.value if isinstance(found.value, list | dict) else as_text(found.value)))


def _join(_: Reader, found: Found, separator: object = ", ") -> Found:
    if len(between := as_text(separator)) > _MAX_SEPARATOR:
        raise ValueError(f"a separator may have at most {_MAX_SEPARATOR} characters")
    return Found(between.join(as_text(item.value) for item in _items(found)))


def _map(reader: Reader, found: Found, path: object) -> Found:
    return _listing([reader.along(item, as_text(path)) for item in _items(found)])


def _where(
    reader: Reader, found: Found, path: object, op: object, value: object = _NOTHING
) -> Found:
    if value is _NOTHING and op not in WITHOUT_OPERAND:
        op, value = "eq", op
    if not isinstance(op, str) or op not in OPERATOR_WORDS:
        raise ValueError(f"{quoted(as_text(op))} is not one of {choices(OPERATOR_WORDS)}")
    return _listing(
        [one for one in _items(found) if holds(reader, reader.along(one, as_text(path)), op, value)]
    )


def _sum(reader: Reader, found: Found, path: object = None) -> Found:
    parts = _items(found if path is None else _map(reader, found, path))
    total = sum((_number(one.value) for one in parts if one.value is not None), Decimal(0))
    return derived(parts[0] if parts else Found(0), _as_json_number(total))


def _end(index: int) -> Callable[..., Found]:
    def pick(_: Reader, found: Found) -> Found:
        if not (items := _items(found)):
            raise ValueError("the list is empty")
        return items[index]

    return pick


def _moment(reader: Reader, value: object) -> date:
    """A time is on the reader's clock."""
    zone = ZoneInfo(reader.formats.timezone)
    if instant := from_unix(value):
        return instant.astimezone(zone)
    day, time_of_day = parse_moment(as_text(value))
    if time_of_day is None:
        return day
    return datetime.combine(day, time_of_day, time_of_day.tzinfo or zone).astimezone(zone)


def _add_days(reader: Reader, found: Found, days: object) -> Found:
    """By the clock on the wall, so a change of the clocks does not move the hour."""
    later = _moment(reader, found.value) + timedelta(days=float(_number(days)))
    return Found(later.isoformat())


def _date(reader: Reader, found: Found, pattern: object = None) -> Found:
    if is_blank(found.value):
        return Found(None)
    moment = _moment(reader, found.value)
    if pattern is None:
        return Found(reader.formats.day(moment))
    if not _PATTERN.fullmatch(as_text(pattern)):
        raise ValueError(f"{quoted(as_text(pattern))} is not a pattern such as %Y-%m-%d %H:%M")
    whole = moment if isinstance(moment, datetime) else datetime.combine(moment, time.min)
    return Found(whole.strftime(as_text(pattern)), is_as_stored=False)


def _money(reader: Reader, found: Found, currency: object = None) -> Found:
    if is_blank(found.value):
        return Found(None)
    field = reader.field_of(found)
    if not (code := as_text(currency) or found.currency or (field and field.currency)):
        raise ValueError('name the currency, as in money: "EUR"')
    return Found(reader.money(_number(found.value), code))


# Each is given the step's reader, the value so far, and its own arguments.
FILTERS: dict[str, Callable[..., Found]] = {
    "default": lambda _, found, fallback: Found(fallback) if is_blank(found.value) else found,
    "upcase": _of_text(str.upper),
    "downcase": _of_text(str.lower),
    "strip": _of_text(str.strip),
    "truncate": lambda _, found, length: Found(as_text(found.value)[: int(_number(length))]),
    "json": lambda _, found: Found(codec.dumps(found.value)),
    "raw": lambda _, found: Found(as_text(found.value), is_as_stored=False),
    "markdown": lambda _, found: Found(as_text(found.value), is_markdown=True),
    "size": _size,
    "first": _end(0),
    "last": _end(-1),
    "map": _map,
    "where": _where,
    "sum": _sum,
    "join": _join,
    "table": lambda reader, found: message_table(reader, _items(found)),
    "plus": _arithmetic(operator.add, keeps_unit=True),
    "minus": _arithmetic(operator.sub, keeps_unit=True),
    "times": _arithmetic(operator.mul, keeps_unit=False),
    "divided_by": _arithmetic(operator.truediv, keeps_unit=False),
    "round": _round,
    "add_days": _add_days,
    "date": _date,
    "money": _money,
}
# In a message, these work on a value as it is read, and not as it is stored.
ON_WORDS = frozenset({"upcase", "downcase", "strip", "truncate", "join"})
