"""Alphabetical order that is the same on both databases, and that an index can hold.

SQLite has no `translate`, and an index that used ours would shut other programs out of the file. So
there a row stores the keys that `lower` alone does not give, as a JSON object by column.
"""

import re
import string
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    LargeBinary,
    Text,
    case,
    cast,
    column,
    func,
    literal_column,
    table,
    update,
)

from myapp.core.db import db, on_sqlite
from myapp.core.search.terms import fold
from myapp.core.util import codec

SORT_KEYS = "sort_keys"

_LATIN_AND_GREEK = (*range(0xC0, 0x180), *range(0x218, 0x21C), *range(0x386, 0x3CF))
# Each letter, and the one that it sorts as. In Cyrillic a mark makes a letter of its own.
# A change here needs a migration that calls `fill_sort_keys`.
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
_NEEDS_KEY = re.compile(f"[{''.join(_SORTS_AS)}]")
_TO_KEY = str.maketrans(_SORTS_AS | {letter: letter.lower() for letter in string.ascii_uppercase})


def alphabetical(text: ColumnElement[Any]) -> ColumnElement[str]:
    """The text without case or accents. Most is plain ASCII, which takes the quick way."""
    lowered = func.lower(text, type_=Text)
    if on_sqlite() and isinstance(text, Column) and SORT_KEYS in text.table.c:
        return func.coalesce(
            func.json_extract(text.table.c[SORT_KEYS], _path(text.name)), lowered, type_=Text
        )
    return case((_is_ascii(text), lowered), else_=func.translate(lowered, _FROM, _TO))


def alphabetical_key(text: str) -> str:
    """What `alphabetical` gives for this text."""
    return text.translate(_TO_KEY)


def stored_sort_keys(values: Mapping[str, Any], columns: Iterable[str]) -> str | None:
    keys = {
        name: alphabetical_key(text)
        for name in columns
        if (text := values.get(name)) and not text.isascii() and _NEEDS_KEY.search(text)
    }
    return codec.dumps(keys) if keys and on_sqlite() else None


def fill_sort_keys(table_name: str, columns: Iterable[str]) -> None:
    """For rows that came without them: from an earlier version, or from PostgreSQL."""
    for name in columns if on_sqlite() else ():
        rows = table(table_name, column(SORT_KEYS), column(name))
        text, key = rows.c[name], func.translate(func.lower(rows.c[name]), _FROM, _TO)
        keys = func.json_set(func.coalesce(rows.c[SORT_KEYS], "{}"), _path(name), key)
        lacking = update(rows).where(~_is_ascii(text), key != func.lower(text))
        db.session.connection().execute(lacking.values({SORT_KEYS: keys}))


def _is_ascii(text: ColumnElement[Any]) -> ColumnElement[bool]:
    size = func.length(cast(text, LargeBinary)) if on_sqlite() else func.octet_length(text)
    return size == func.length(text)


def _path(name: str) -> ColumnElement[str]:
    return literal_column(f"'$.{name}'", Text)
