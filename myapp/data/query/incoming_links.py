"""The links that other records hold to a record. Only live records and fields count."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Select, select

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.cache import cached
from myapp.core.util.text import counted
from myapp.data import catalog
from myapp.data.access import access_to
from myapp.data.catalog import Model
from myapp.data.models import RecordLink
from myapp.data.record_ids import split_record_id
from myapp.data.types.base import Field

# For each model. A deletion counts while other writers wait for it.
MAX_COUNTED = 10_000

# Under its own name, since a row rule in the same query may read the links too.
_LINKS = RecordLink.__table__.alias("incoming")


@cached
def fields_linking_to(model_id: int) -> Sequence[tuple[Model, Field]]:
    """Whoever may see them."""
    every = every_field_linking_to(model_id)
    return [(model, field) for model, field in every if not (model.deleted or field.archived)]


def every_field_linking_to(model_id: int) -> Sequence[tuple[Model, Field]]:
    """Archived ones too, and those of models in the trash."""
    models = catalog.every_model().values()
    return [(one, field) for one in models for field in one.every_field if field.target == model_id]


def linking_rows(source: Model, field: Field, targets: Collection[int]) -> Select[int]:
    """The live rows of `source`, once for each of the targets that their field holds."""
    columns = source.table.c
    return (
        select(columns.id)
        .join_from(_LINKS, source.table, columns.id == _LINKS.c.source)
        .where(_LINKS.c.link_set == field.link_set, _LINKS.c.target.in_(targets))
        .where(columns.deleted_at.is_(None))
    )


def count_links(actor: Actor, records: Sequence[str]) -> dict[Model, int]:
    """By model, how many of the records that the actor sees link to any of these."""
    targets: dict[int, set[int]] = defaultdict(set)
    for model_id, number in filter(None, map(split_record_id, records)):
        targets[model_id].add(number)
    found: dict[Model, set[int]] = defaultdict(set)
    for model_id, numbers in targets.items():
        for source, field in fields_linking_to(model_id):
            access = access_to(actor, source)
            if access.may("read") and access.sees(field):
                rows = linking_rows(source, field, numbers).where(access.visible)
                found[source].update(db.session.scalars(rows.distinct().limit(MAX_COUNTED)))
    return {source: min(len(rows), MAX_COUNTED) for source, rows in found.items() if rows}


def linking_records(counts: Mapping[Model, int]) -> str:
    """Such as "5 records in Orders and 1 record in Notes"."""
    return " and ".join(
        f"{'at least ' * (count == MAX_COUNTED)}{counted(count, 'record')} in {model.name}"
        for model, count in counts.items()
    )
