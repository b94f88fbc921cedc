"""Automatic numbers. A counter only goes up, so erasing a record never frees its number."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import lru_cache
from typing import Any

from sqlalchemy import func, insert, select, update

from myapp.core.db import db
from myapp.core.db.transactions import in_transaction, transaction
from myapp.data.catalog import Model
from myapp.data.models import LastNumber
from myapp.data.types.base import Field
from myapp.data.types.computed import first_number


def start_counter(model: Model, field: Field) -> None:
    """For a new field, once the records that were there have their numbers."""
    highest = db.session.scalar(select(func.max(model.table.c[field.column])))
    last = first_number(field) - 1 if highest is None else highest
    db.session.connection().execute(insert(LastNumber).values(field_id=field.id, last=last))


def skip_numbers(model: Model, count: int) -> None:
    """For those that a new model's draft has given out by itself."""
    counters = LastNumber.field_id.in_([field.id for field in _numbered_fields(model)])
    db.session.execute(update(LastNumber).where(counters).values(last=LastNumber.last + count))


def with_numbers(model: Model, records: Sequence[dict[str, Any]]) -> Sequence[dict[str, Any]]:
    """New records. On PostgreSQL the next writer waits for this one, so a rollback leaves no gap."""
    for field in _numbered_fields(model) if records else ():
        if field.column in records[0]:  # In the draft of a new model, which has no counter yet.
            continue
        taking = update(LastNumber).filter_by(field_id=field.id)
        taking = taking.values(last=LastNumber.last + len(records))
        with nullcontext() if in_transaction() else transaction():
            last = db.session.connection().execute(taking.returning(LastNumber.last)).scalar_one()
        numbered = enumerate(records, last - len(records) + 1)
        records = [values | {field.column: number} for number, values in numbered]
    return records


@lru_cache(maxsize=256)
def _numbered_fields(model: Model) -> list[Field]:
    """Archived ones too, so that no record lacks a number once the field is restored."""
    return [field for field in model.every_field if field.type.is_automatic]
