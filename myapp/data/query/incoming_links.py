"""The links that other records hold to a record. Only live records and fields count."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import ColumnElement, Select, bindparam, func, literal_column, select, union_all

from myapp.core.actor import Actor
from myapp.core.db.cache import cached
from myapp.core.db.many_rows import among, as_one_value
from myapp.core.db.scalars import statements_asking
from myapp.core.util.text import counted
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_to
from myapp.data.catalog import Model
from myapp.data.models import RecordLink
from myapp.data.query.cached_counts import cached_counts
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
    return _linking_rows(source, field).where(_LINKS.c.target.in_(targets))


def count_links(actor: Actor, records: Sequence[str]) -> dict[Model, int]:
    """By model, how many of the records that the actor sees link to any of these."""
    targets: dict[int, set[int]] = defaultdict(set)
    for model_id, number in filter(None, map(split_record_id, records)):
        targets[model_id].add(number)
    linking: dict[ModelAccess, tuple[Field, ...]] = defaultdict(tuple)
    for model_id in targets:
        for source, field in fields_linking_to(model_id):
            access = access_to(actor, source)
            if access.may("read") and access.sees(field):
                linking[access] += (field,)
    counts = count_linking(list(linking.items()), targets, MAX_COUNTED)
    return {access.model: count for access, count in zip(linking, counts, strict=True) if count}


def count_linking(
    sources: Sequence[tuple[ModelAccess, tuple[Field, ...]]],
    targets: Mapping[int, Collection[int]],
    most: int,
) -> list[int]:
    """For each source, its visible records in which one of the fields holds a target.

    `targets` has row numbers by model. It takes one query, however many sources there are.
    """
    values = {f"in_{model_id}": as_one_value(rows) for model_id, rows in targets.items()}
    statements = statements_asking(_counting, [(*source, most) for source in sources])
    return [count for one in statements for count in cached_counts(one, values)]


def _counting(access: ModelAccess, fields: tuple[Field, ...], most: int) -> ColumnElement[int]:
    each = [
        _linking_rows(access.model, field).where(
            among(_LINKS.c.target, bindparam(f"in_{field.target}")), access.visible
        )
        for field in fields
    ]
    rows = select(union_all(*each).subquery()) if len(each) > 1 else each[0]
    first = rows.distinct().limit(literal_column(str(most))).subquery()
    return select(func.count()).select_from(first).scalar_subquery()


def _linking_rows(source: Model, field: Field) -> Select[int]:
    columns = source.table.c
    return (
        select(columns.id)
        .join_from(_LINKS, source.table, columns.id == _LINKS.c.source)
        .where(_LINKS.c.link_set == field.link_set, columns.deleted_at.is_(None))
    )


def linking_records(counts: Mapping[Model, int]) -> str:
    """Such as "5 records in Orders and 1 record in Notes"."""
    return " and ".join(
        f"{'at least ' * (count == MAX_COUNTED)}{counted(count, 'record')} in {model.name}"
        for model, count in counts.items()
    )
