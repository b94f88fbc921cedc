"""A title that a formula composes. It is stored with each record, so that search and links have it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import BigInteger, Select, literal, select

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.statement_cache import cached_statement
from myapp.data.catalog import Model
from myapp.data.formulas import texts
from myapp.data.formulas.compiler import Compilation
from myapp.data.formulas.rows import Rows, Subquery, given_value
from myapp.data.formulas.whole_numbers import SQL
from myapp.data.query.paths import Hop
from myapp.data.types.base import Field, Pieces
from myapp.data.types.text import MAX_TEXT_BYTES

# So that it fits a text field, whatever its letters.
MAX_TITLE_LENGTH = MAX_TEXT_BYTES // 4
OWN_FIELDS_ONLY = (
    "A title is the same for everyone, so its formula cannot use linked records, people, "
    "times of day or today()."
)


class _GivenRow:
    """A row that is not stored yet: each of its values is a parameter."""

    actor = Actor("cli")

    def column(self, field: Field | None) -> SQL:
        return given_value(field) if field else literal(0, BigInteger)

    def follow(self, hops: Sequence[Hop]) -> tuple[Sequence[Rows], Subquery]:
        raise ValueError(OWN_FIELDS_ONLY)

    def set_apart(self, value: SQL) -> SQL:
        return value


def composed_title(model: Model, values: Mapping[str, Any]) -> dict[str, str | None]:
    """By column. It is empty for a model whose title is not a formula."""
    if not (model.title_field and model.title_field.formula):
        return {}
    given = {column: values.get(column) for column in title_inputs(model)}
    title = db.session.connection().scalar(_statement(model, model.title_field), given) or ""
    if len(title := " ".join(title.split())) > MAX_TITLE_LENGTH:
        title = title[: MAX_TITLE_LENGTH - 1] + "…"
    return {model.title_field.column: title or None}


@lru_cache(maxsize=256)
def title_inputs(model: Model) -> list[str]:
    """The stored columns that the title is composed from."""
    return [field.column for field in _read_by_title(model) if not field.formula]


def composition(model: Model) -> list[tuple[str, Pieces]]:
    """Two models that have the same give each record the same title."""
    return [(one.column, one.formula.pieces) for one in _read_by_title(model) if one.formula]


def _read_by_title(model: Model) -> list[Field]:
    formula = model.title_field and model.title_field.formula
    reads = formula.reads if formula else ()
    return [model.by_column[name] for name in reads if name in model.by_column]


@cached_statement
def _statement(model: Model, title: Field) -> Select[Any]:
    value = Compilation({model.id: model}, is_checked=True).of_field(title, model, _GivenRow())
    return select(texts.as_text(value).sql)
