"""JSON in and out, with the limits on input and with numbers kept exact."""

import json
import re
from decimal import Decimal
from itertools import repeat
from typing import Any, TypeVar, cast

import orjson

from myapp.core.errors import Invalid, TooLarge

T = TypeVar("T")

MAX_JSON_BYTES = 4 * 1024 * 1024
MAX_JSON_DEPTH = 32
# Python's own limit for integers. Making one of 1e999999999 would stop the process for hours.
MAX_NUMBER_DIGITS = 4300

_TOO_LONG = f"A number may have at most {MAX_NUMBER_DIGITS:,} digits."
TOO_DEEP = f"JSON may be nested at most {MAX_JSON_DEPTH} levels deep."
# PostgreSQL cannot store NUL, and UTF-8 cannot hold half of a surrogate pair.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_NESTING = (dict, list)


def _exact_number(literal: str) -> float | Decimal:
    """A float where that loses nothing, so that decimal fields see what the caller wrote."""
    number, exact = float(literal), Decimal(literal)
    if max(len(literal), abs(exact.adjusted())) > MAX_NUMBER_DIGITS:
        raise Invalid(_TOO_LONG)
    return number if Decimal(repr(number)) == exact else exact


def _not_a_number(literal: str) -> None:
    raise ValueError(f"{literal} is not a JSON value")


def _encode_other(value: object) -> object:
    if isinstance(value, Decimal):
        return orjson.Fragment(str(value))
    raise TypeError(f"{type(value).__name__} has no JSON form")


_decoder = json.JSONDecoder(parse_float=_exact_number, parse_constant=_not_a_number)


def loads(text: str | bytes) -> Any:
    """Read JSON that we wrote ourselves."""
    return _decoder.decode(text if isinstance(text, str) else text.decode("utf-8-sig"))


def load_texts(text: str) -> list[str]:
    """Read a list of texts that we wrote. With no numbers to keep exact, a faster parser will do."""
    texts: list[str] = orjson.loads(text)
    return texts


def dump_bytes(value: object) -> bytes:
    try:
        return orjson.dumps(value, default=_encode_other, option=orjson.OPT_UTC_Z)
    except orjson.JSONEncodeError as error:
        if "64-bit" not in str(error):
            raise
        return dump_bytes(_with_long_integers_as_decimals(value))


def _with_long_integers_as_decimals(value: object) -> object:
    if isinstance(value, dict):
        return {key: _with_long_integers_as_decimals(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_long_integers_as_decimals(item) for item in value]
    return Decimal(value) if type(value) is int else value


def dumps(value: object) -> str:
    return dump_bytes(value).decode()


def parse(text: str | bytes, *, mending: bool = False) -> Any:
    """Read a caller's JSON, or refuse it with the cause. `mending` makes its text `storable`."""
    if len(text) > MAX_JSON_BYTES:
        raise TooLarge(f"JSON may be at most {MAX_JSON_BYTES // 2**20} MB.")
    try:
        value = storable(loads(text)) if mending else loads(text)
    except RecursionError:
        raise Invalid(TOO_DEEP) from None
    except (ValueError, ArithmeticError) as error:
        if isinstance(error, ArithmeticError) or "int_max_str_digits" in str(error):
            raise Invalid(_TOO_LONG) from None
        raise Invalid(f"That is not valid JSON: {error}.") from None
    check_storable(value)
    return value


def storable(value: T) -> T:
    """Text or JSON from a model or another server, which cannot be refused, made fit for a database."""
    mended: Any = value
    if isinstance(value, str) and _UNSTORABLE.search(value):
        # Through UTF-16, which joins the halves of a pair that were streamed apart.
        joined = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        mended = joined.replace("\0", "\ufffd")
    elif isinstance(value, list):
        mended = list(map(storable, value))
    elif isinstance(value, dict):
        mended = {storable(key): storable(item) for key, item in value.items()}
    return cast(T, mended)


def check_storable(value: object, name: str = "input", depth: int = 1) -> None:
    """Refuse nesting past the limit, and characters that a database cannot keep."""
    if isinstance(value, str):
        if _UNSTORABLE.search(value):
            raise Invalid.at(name, "Text may not hold NUL characters or broken Unicode.")
    elif isinstance(value, _NESTING):
        if depth > MAX_JSON_DEPTH:
            raise Invalid(TOO_DEEP)
        for key, item in value.items() if isinstance(value, dict) else zip(repeat(name), value):
            # Printable text, as most is, has neither kind of character.
            if not (type(key) is str and key.isprintable()):
                check_storable(key, name)
            if not (type(item) is str and item.isprintable()):
                check_storable(item, key, depth + 1)
