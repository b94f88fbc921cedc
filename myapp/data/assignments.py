"""Telling people that a person field has been set to them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

from sqlalchemy import func, select

from myapp.core.actor import Actor
from myapp.core.audit import previews
from myapp.core.db import db
from myapp.core.db.many_rows import among
from myapp.core.db.transactions import in_rehearsal, transaction
from myapp.core.jobs.queue import RunningJob
from myapp.core.util import clock, codec
from myapp.core.util.ids import new_id
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_to
from myapp.data.area import data
from myapp.data.catalog import Model
from myapp.data.record_ids import record_ids, split_record_id
from myapp.data.types.dates import to_micros
from myapp.inbox.delivering import deliver, deliver_about, others_than, sender_name
from myapp.inbox.items import KINDS, Item, first_few, reader
from myapp.inbox.models import Notification

ASSIGNMENT = "assignment"

# An item stays for as long as one of these is its user's, and seen by them.
_SAMPLES = 20


@lru_cache(maxsize=256)
def person_columns(model: Model) -> tuple[str, ...]:
    return tuple(one.column for one in model.fields if one.type.is_person and one.is_stored)


def tell_assignees(
    actor: Actor, model: Model, written: Iterable[tuple[int, Mapping[str, Any]]]
) -> None:
    """`written` has each row's number, and its new values. One change gives a person one item."""
    if not (columns := person_columns(model)) or in_rehearsal():
        return
    assigned: dict[tuple[str, str], list[int]] = defaultdict(list)
    for number, values in written:
        for column in columns:
            if user_id := values.get(column):
                assigned[column, user_id].append(number)
    # An automation's loop makes a change for each record.
    change = actor.client if actor.channel == "automation" else actor.change_id or new_id("chg")
    for (column, user_id), numbers in assigned.items():
        if others_than(actor, [user_id]) and (access := _access_of(user_id, model, column)):
            row = model.table.c.id
            seen = db.session.scalars(select(row).where(among(row, numbers), access.visible)).all()
            if ids := record_ids(model.id, sorted(seen)):
                topic = _topic(model.id, column, change)
                deliver_about(user_id, actor, ids, kind=ASSIGNMENT, topic=topic, keep=_SAMPLES)


class ImportedAssignments:
    """Counts what an import assigns. Its rows may be millions, so a job looks at who sees them."""

    def __init__(self) -> None:
        self._began, self._counts = clock.now(), Counter[tuple[str, str]]()

    def add(self, model: Model, records: Sequence[Mapping[str, Any]]) -> None:
        for column in person_columns(model):
            self._counts.update((column, one[column]) for one in records if one.get(column))

    def tell(self, actor: Actor, model: Model) -> None:
        common = {"model": model.id, "began": self._began, "sender": sender_name(actor)}
        for (column, user_id), count in self._counts.items():
            if others_than(actor, [user_id]):
                _tell_of_import.enqueue(common | {"column": column, "user": user_id, "most": count})


@data.job("data.tell_of_imported_assignments", attempts=5)
def _tell_of_import(job: RunningJob) -> None:
    user_id, column = job.payload["user"], job.payload["column"]
    model = catalog.model_by_id(job.payload["model"])
    if not (model and (access := _access_of(user_id, model, column))):
        return
    columns, began = model.table.c, to_micros(datetime.fromisoformat(job.payload["began"]))
    theirs = select(columns.id).where(
        access.visible, columns[column] == user_id, columns.updated_at >= began
    )
    found = db.session.execute(theirs.with_only_columns(func.count())).scalar_one()
    count = min(found, job.payload["most"])
    # A record that was theirs already may have changed too. New ones come first.
    numbers = db.session.scalars(theirs.order_by(columns.id.desc()).limit(min(count, _SAMPLES)))
    if ids := record_ids(model.id, numbers.all()):
        with transaction():
            deliver(
                user_id,
                sender=job.payload["sender"],
                source_id=_topic(model.id, column, job.id),
                about=ids,
                kind=ASSIGNMENT,
                count=count,
            )
            job.finish()


def _access_of(user_id: str, model: Model, column: str) -> ModelAccess | None:
    person = reader(user_id)
    return _access_to_field(person, model, column) if person else None


def _access_to_field(actor: Actor, model: Model, column: str) -> ModelAccess | None:
    access = access_to(actor, model)
    sees_it = column in person_columns(model) and access.sees(model.by_column[column])
    return access if sees_it and access.may("read") else None


def _topic(model_id: int, column: str, change: str | None) -> str:
    return f"{ASSIGNMENT}:{model_id}:{column}:{change}"


def _field_of(note: Notification) -> tuple[int, str]:
    _, model_id, column, _ = note.source_id.split(":", 3)
    return int(model_id), column


def _still_assigned(actor: Actor, notes: Sequence[Notification]) -> set[tuple[str, str]]:
    """Records' ids, each with its column. An assignment may have been undone or passed on."""
    rows: dict[tuple[int, str], set[int]] = defaultdict(set)
    for note in notes:
        named = filter(None, map(split_record_id, note.about.split()))
        rows[_field_of(note)].update(row for _, row in named)
    held: set[tuple[str, str]] = set()
    for (model_id, column), numbers in rows.items():
        if (model := catalog.model_by_id(model_id)) and _access_to_field(actor, model, column):
            columns = model.table.c
            theirs = select(columns.id).where(
                among(columns.id, numbers), columns[column] == actor.me
            )
            held.update(
                (one, column) for one in record_ids(model_id, db.session.scalars(theirs).all())
            )
    return held


def _items(actor: Actor, notes: Sequence[Notification]) -> Iterator[Item]:
    every_id = (one for note in notes for one in note.about.split())
    links = previews.links(actor, every_id, kinds=["record"])
    held = _still_assigned(actor, notes)
    for note in notes:
        model_id, column = _field_of(note)
        ids, model = note.about.split(), catalog.model_by_id(model_id)
        seen = [links[one] for one in ids if one in links and (one, column) in held]
        if not (seen and model):
            continue
        field, count = model.by_column[column], note.count - (len(ids) - len(seen))
        if count == 1:
            title = f"{note.sender} assigned you {seen[0].title}"
            yield Item(note, title, f"{model.name} · {field.label}", seen[0].path, "person-check")
        else:
            title = f"{note.sender} assigned you {count:,} records in {model.name}"
            mine = urlencode({"filter": codec.dumps([{"field": field.key, "value": "@me"}])})
            yield Item(note, title, first_few(seen, count), f"{model.path}?{mine}", "person-check")


KINDS[ASSIGNMENT] = _items
