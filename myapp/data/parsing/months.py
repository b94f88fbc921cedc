"""Dates whose month is a word, in the languages that spreadsheets are most often set to."""

import re
from collections import defaultdict
from functools import cache

from babel.dates import get_day_names, get_month_names

from myapp.core.search.terms import fold

_LANGUAGES = "ca cs da de el en es fi fr hu id it nb nl pl pt ro ru sk sv tr uk".split()  # noqa: SIM905
_MONTH = r"(?P<month>[^\W\d]{3,12})\.?"
_DAY = r"(?P<day>\d{1,2})(?:er|º|\.)?"
_END = r"(?: ?[гр]\.| r\.)?(?![\d:])"
_ORDERS = [
    re.compile(pattern)
    for pattern in (
        rf"{_DAY}(?: de | |[-/])?{_MONTH}(?: del? |,? |[-/])(?P<year>\d{{4}}|\d\d){_END}",
        rf"{_MONTH} {_DAY},? (?P<year>\d{{4}}){_END}",
        rf"(?P<year>\d{{4}})\.? {_MONTH} {_DAY}{_END}",
    )
]
_FIRST_WORD = re.compile(r"([^\W\d]+(?:-feira)?)\.?,? (?:den )?")
_AT = re.compile(r"^[ ,]*(?:at|um|à|a las|às|alle|om|kl\.?|в) (?=\d)| Uhr$")


def with_month_named(text: str) -> tuple[str, int, int, str] | None:
    """The year as it is written, the month, the day, and what follows them."""
    weekday = _FIRST_WORD.match(text)
    starts = [0, weekday.end()] if weekday and fold(weekday[1]) in _weekdays() else [0]
    for match in (order.match(text, start) for start in starts for order in _ORDERS):
        if match and (month := _months().get(fold(match["month"]))):
            return match["year"], month, int(match["day"]), _AT.sub("", text[match.end() :])
    return None


@cache
def _months() -> dict[str, int]:
    """Without any word that names two months."""
    numbers = defaultdict(set, {"mrz": {3}, "sept": {9}})  # As Excel shortens them.
    for language in _LANGUAGES:
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, language).items():
                    numbers[fold(name).rstrip(".")].add(number)
    return {name: min(meant) for name, meant in numbers.items() if len(meant) == 1}


@cache
def _weekdays() -> set[str]:
    return {
        fold(name).rstrip(".")
        for language in _LANGUAGES
        for width in ("wide", "abbreviated")
        for name in get_day_names(width, locale=language).values()
    }
