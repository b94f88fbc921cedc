"""The index of relation values, written in bulk."""

from collections.abc import Iterable, Sequence

from sqlalchemy import BigInteger, ColumnElement, case, cast, func, literal_column
from sqlalchemy.dialects.postgresql import BIT

from myapp.core.db import Base
from myapp.core.db.many_rows import insert_values
from myapp.core.util import codec
from myapp.data.models import RecordLink
from myapp.data.types.base import Field, Stored

# Its set, its source and its target.
Link = tuple[int, int, int]

_LINKS = Base.metadata.tables[RecordLink.__tablename__]


def of(field: Field, values: Iterable[Sequence[Stored]]) -> list[Link]:
    """From pairs of a row and what it stores."""
    prefix = f"rec_{field.target}_"
    return [
        (field.link_set, source, int(target.removeprefix(prefix), 16))
        for source, stored in values
        if stored
        for target in codec.load_texts(stored)
        if target.startswith(prefix)
    ]


def only_target(field: Field, stored: ColumnElement[str]) -> ColumnElement[int]:
    """The row that a single relation links to, from what it stores. SQLite reads no hexadecimal."""
    start = f'["rec_{field.target}_'
    digits = func.substr(stored, literal_column(str(len(start) + 1)), literal_column("16"))
    row = cast(cast(literal_column("'x'").op("||")(digits), BIT(64)), BigInteger)
    return case((func.starts_with(stored, literal_column(f"'{start}'")), row))


def insert(links: Sequence[Link]) -> None:
    if links:
        insert_values(_LINKS, links)
