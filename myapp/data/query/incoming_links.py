"""The links that other records hold to a record. Only live records and fields count."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import ColumnElement, and_, func, select

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.util.text import counted
from myapp.data import catalog
from myapp.data.access import access_to
from myapp.data.catalog import Model
from myapp.data.models import RecordLink
from myapp.data.record_ids import split_record_id
from myapp.data.types.base import Field


def relations_to(model_id: int) -> Iterator[tuple[Model, Field]]:
    """Whoever may see them."""
    for model in catalog.models().values():
        yield from ((model, field) for field in model.fields if field.target == model_id)


def links_to(source: Model, field: Field, targets: Collection[int]) -> ColumnElement[bool]:
    """The live rows of `source` whose field holds one of the targets."""
    linking = select(RecordLink.source).filter_by(link_set=field.link_set)
    columns = source.table.c
    return and_(
        columns.id.in_(linking.where(RecordLink.target.in_(targets))), columns.deleted_at.is_(None)
    )


def count_links(actor: Actor, records: Sequence[str]) -> dict[Model, int]:
    """By model, how many of the records that the actor sees link to any of these."""
    targets: dict[int, set[int]] = defaultdict(set)
    for model_id, number in filter(None, map(split_record_id, records)):
        targets[model_id].add(number)
    tests: dict[Model, ColumnElement[bool]] = {}
    for model_id, numbers in targets.items():
        for source, field in relations_to(model_id):
            access = access_to(actor, source)
            if access.may("read") and access.sees(field):
                test = links_to(source, field, numbers)
                tests[source] = tests[source] | test if source in tests else test
    counts = {}
    for source, test in tests.items():
        linking = select(func.count()).select_from(source.table).where(test)
        if count := db.session.scalar(linking.where(access_to(actor, source).visible)):
            counts[source] = count
    return counts


def linking_records(counts: dict[Model, int]) -> str:
    """Such as "5 records in Orders and 1 record in Notes"."""
    return " and ".join(
        f"{counted(count, 'record')} in {model.name}" for model, count in counts.items()
    )
