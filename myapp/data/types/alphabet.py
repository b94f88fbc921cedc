"""Alphabetical order that is the same on both databases, and that an index can hold."""

from typing import Any

from sqlalchemy import ColumnElement, LargeBinary, Text, case, cast, func, literal_column

from myapp.core.db import on_sqlite
from myapp.core.search.terms import fold

_LATIN_AND_GREEK = (*range(0xC0, 0x180), *range(0x218, 0x21C), *range(0x386, 0x3CF))
# Each letter, and the one that it sorts as. In Cyrillic a mark makes a letter of its own.
_SORTS_AS = {
    letter: plain
    for letter, plain in (
        {chr(code): fold(chr(code))[0] for code in _LATIN_AND_GREEK if chr(code).isalpha()}
        | {chr(code): chr(code).lower() for code in range(0x400, 0x430)}
        | dict.fromkeys("Ёё", "е")
    ).items()
    if plain != letter and plain.isalpha()
}
# Written into the SQL, or a query would not match the index.
_FROM, _TO = (
    literal_column(f"'{''.join(side)}'", Text) for side in (_SORTS_AS, _SORTS_AS.values())
)


def alphabetical(text: ColumnElement[Any]) -> ColumnElement[str]:
    """The text without case or accents. Most is plain ASCII, which takes the quick way."""
    size = func.length(cast(text, LargeBinary)) if on_sqlite() else func.octet_length(text)
    lowered = func.lower(text, type_=Text)
    return case((size == func.length(text), lowered), else_=func.translate(lowered, _FROM, _TO))
