"""JSON values as text and as numbers."""

import re
from decimal import Decimal

from myapp.core.util import codec
from myapp.data.types.base import is_empty

_NUMBER = re.compile(r"[+-]?[0-9]{1,40}(\.[0-9]{1,40})?")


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
