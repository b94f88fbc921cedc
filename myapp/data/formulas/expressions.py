"""Expressions that a caller gives: a condition, a value to store, and a formula field's text.

Each is checked for its caller, and counts only the linked records that they may see.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

from myapp.core.db.statement_cache import cached_statement
from myapp.core.errors import Invalid, quoted
from myapp.core.util import codec
from myapp.data import catalog
from myapp.data.access import ModelAccess
from myapp.data.formulas import dates, logic, texts
from myapp.data.formulas.compiler import Compilation, as_result
from myapp.data.formulas.references import RECORD, Reference, pieces_of, text_of
from myapp.data.formulas.rows import Rows, SeenRows
from myapp.data.formulas.syntax import MAX_LENGTH, ExpressionError, Node
from myapp.data.formulas.values import Kind, Value, kind_of
from myapp.data.formulas.whole_numbers import SQL
from myapp.data.query.paths import Hop, forward_hop, path_to, read_steps, withheld
from myapp.data.record_ids import record_id
from myapp.data.types.base import Field, Pieces
from myapp.data.types.dates import from_micros


@dataclass(frozen=True, eq=False)
class Expression:
    # For a row of the model's own table, with its values bound in it.
    sql: SQL
    # The fields and paths that it reads, also through formulas.
    reads: tuple[Field, ...]
    # What to store, so that it follows renames. `expression_text` reads it back.
    pieces: Pieces

    @property
    def personal(self) -> bool:
        return any(field.personal for field in self.reads)


@dataclass(frozen=True, eq=False)
class Assignment(Expression):
    value: Value

    def sent(self, result: Any) -> Any:
        """What `sql` gave for a row, as a caller would have sent it for the field."""
        if result is None:
            return None
        match self.value.kind:
            case Kind.EXACT:
                exact = f"{Decimal(f'{int(result)}e-{self.value.places}'):f}"
                return Decimal(exact.rstrip("0").rstrip(".") if "." in exact else exact)
            case Kind.YES_OR_NO:
                return bool(result)
            case Kind.INSTANT:
                return from_micros(result).isoformat()
            case Kind.RECORD:
                return record_id(self.value.model_id, result)
            case Kind.CHOICES:
                return codec.loads(result)
        return result


@cached_statement
def condition_of(access: ModelAccess, text: str, argument: str) -> Expression:
    """For `where`. A record for which it is empty does not match."""
    with refusing(text, argument):
        value, compilation = compiled(access, text)
        sql = logic.as_condition(value)
    return Expression(sql, _reads(compilation), pieces_of(text, compilation.named))


@cached_statement
def value_for(access: ModelAccess, field: Field, text: str, argument: str) -> Assignment:
    """For `set`. Nothing is rounded unasked: a result that the field cannot keep is refused there."""
    with refusing(text, argument):
        value, compilation = compiled(access, text)
        value = _fitted(value, field)
        return Assignment(value.sql, _reads(compilation), pieces_of(text, compilation.named), value)


def expression_text(access: ModelAccess, pieces: Pieces) -> str:
    return text_of(catalog.every_model(), access.model, pieces)


def compiled(
    access: ModelAccess, text: str, defining: Field | None = None, rows: Rows | None = None
) -> tuple[Value, Compilation]:
    """It raises `ExpressionError`, or `Forbidden` for a personal field."""
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"An expression may have at most {MAX_LENGTH:,} characters.")
    compilation = Compilation(catalog.every_model(), [defining] if defining else [])
    rows = rows or SeenRows(access, access.model.table)
    value = compilation.of_text(text, access.model, rows, partial(_stored_name, access))
    try:
        return as_result(value) if defining else value, compilation
    except ValueError as error:
        raise ExpressionError(str(error)) from None


@contextmanager
def refusing(text: str, argument: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise Invalid.at(argument, str(error)) from None
    except ExpressionError as error:
        part = text[error.start : error.end]
        place = (
            f" See {quoted(part)}, at character {error.start + 1}." if part and part != text else ""
        )
        raise Invalid.at(argument, error.problem + place) from None


def _reads(compilation: Compilation) -> tuple[Field, ...]:
    reads = compilation.reads.values()
    return tuple(path_to(one.hops, one.field or catalog.CREATED_AT) for one in reads)


def _fitted(value: Value, field: Field) -> Value:
    wanted = kind_of(field)
    if value.currency and field.currency and value.currency != field.currency:
        raise ValueError(f"This gives {value.currency}, and {field.key} is in {field.currency}.")
    if wanted is Kind.TEXT or (value.kind is Kind.RECORD and value.model_id != field.target):
        return texts.as_text(value) if wanted is Kind.TEXT else _refuse(value, field)
    if wanted is Kind.DAY and value.kind is Kind.INSTANT:
        return dates.as_day(value)
    also = {Kind.EXACT: Kind.FLOAT, Kind.FLOAT: Kind.EXACT, Kind.INSTANT: Kind.DAY}.get(wanted)
    # The field reads text as it reads what is typed.
    return value if value.kind in (wanted, also, Kind.TEXT, Kind.EMPTY) else _refuse(value, field)


def _refuse(value: Value, field: Field) -> Value:
    raise ValueError(f"This gives {value.described}, which {field.key} cannot hold.")


def _stored_name(access: ModelAccess, node: Node, rolling: Sequence[Hop]) -> str | None:
    """In a rollup, a name that the record itself lacks is one of the linked record."""
    if node.form == "quoted" and not any(one.key == node.text for one in access.model.fields):
        return None
    try:
        reference = _reference(access, node.steps)
    except Invalid as error:
        try:
            reference = _reference(access, [*map(_step_name, rolling), *node.steps])
        except Invalid:
            raise node.error(error.fields["name"]) from None
    if not all(map(access.sees, reference.fields)):
        raise withheld(path_to(reference.hops, reference.field or catalog.CREATED_AT))
    return reference.column


def _step_name(hop: Hop) -> str:
    return hop.long_key if hop.reverse else hop.key


def _reference(access: ModelAccess, steps: Sequence[str]) -> Reference:
    if steps[-1].lower() == RECORD:
        record = _reference(access, steps[:-1]) if steps[:-1] else Reference((), None)
        model = record.hops[-1].end if record.hops else access.model
        if record.field is None and not model.find_field(RECORD):
            return record
    hops, field = read_steps(access, steps, "name")
    if field is None or not field.type.has_target:
        return Reference(hops, field)
    hop = forward_hop(hops[-1].end if hops else access.model, field)
    if hop is None or not access.related(hop.end):
        raise Invalid.at("name", f"You cannot read the records that {field.key} links to.")
    return Reference((*hops, hop), None)
