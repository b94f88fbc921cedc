"""A date as text, by a pattern in Airtable's letters."""

import re
from collections.abc import Callable, Sequence
from functools import reduce

from sqlalchemy import case

from myapp.core.errors import choices, quoted
from myapp.data.formulas import dates, texts
from myapp.data.formulas.functions import function
from myapp.data.formulas.values import Kind, Value, written_number, written_text

Part = Callable[[Value], Value]

_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# Text in square brackets, a run of one letter, or what stands between them.
_PIECE = re.compile(r"\[(?P<kept>[^\]]*)\]|(?P<letters>([A-Za-z])\3*)|[^A-Za-z[]+|\[")


def _digits(text_of: Part, start: int, count: int) -> Part:
    return lambda moment: texts.substr(
        text_of(moment), *map(written_number, (str(start), str(count)))
    )


def _name(number_of: Part, names: Sequence[str], letters: int | None = None) -> Part:
    by_number = {number: name[:letters] for number, name in enumerate(names, 1)}
    return lambda moment: Value(Kind.TEXT, case(by_number, value=number_of(moment).sql), length=9)


def _clock(moment: Value) -> Value:
    return Value(Kind.TEXT, dates.clock_time(moment), length=5)


_PARTS: dict[str, Part] = {
    "YYYY": _digits(dates.as_day, 1, 4),
    "YY": _digits(dates.as_day, 3, 2),
    "Q": dates.quarter,
    "MMMM": _name(dates.month, _MONTHS),
    "MMM": _name(dates.month, _MONTHS, 3),
    "MM": _digits(dates.as_day, 6, 2),
    "M": dates.month,
    "W": dates.week,
    "DD": _digits(dates.as_day, 9, 2),
    "D": dates.day_of_month,
    "dddd": _name(dates.weekday, _WEEKDAYS),
    "ddd": _name(dates.weekday, _WEEKDAYS, 3),
    "HH": _digits(_clock, 1, 2),
    "mm": _digits(_clock, 4, 2),
}


@function("datetime_format(date, 'D MMM YYYY')")
def datetime_format(moment: Value, pattern: Value) -> Value:
    """As text, from YYYY, YY, Q, MMMM, MMM, MM, M, W, DD, D, dddd, ddd, HH, mm and [any words]."""
    if not pattern.written:
        raise ValueError("This needs a pattern in quotes, such as 'YYYY-MM'.")
    moment = dates.as_moment(moment)
    pieces = (_piece(moment, found) for found in _PIECE.finditer(pattern.written))
    return texts.as_text(reduce(texts.join, pieces))


def _piece(moment: Value, found: re.Match[str]) -> Value:
    if not (letters := found["letters"]):
        return written_text(found[0] if found["kept"] is None else found["kept"])
    if letters not in _PARTS:
        raise ValueError(
            f"{quoted(letters)} is no part of a date. Valid: {choices(_PARTS)}. "
            "Put words in square brackets."
        )
    return _PARTS[letters](moment)
