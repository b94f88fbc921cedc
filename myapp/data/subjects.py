"""Records and models in the activity log: what each viewer may see of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from sqlalchemy import select

from myapp.accounts import directory
from myapp.core.actor import Actor
from myapp.core.audit.activity import Activity, Entry
from myapp.core.audit.subjects import Change, FieldChange, Link, SubjectType, plain_changes
from myapp.core.db import db
from myapp.data import catalog
from myapp.data.access import (
    ModelAccess,
    access_to,
    known_model,
    known_models,
    knows,
)
from myapp.data.area import data
from myapp.data.catalog import Model
from myapp.data.changes import RECORD
from myapp.data.operations.bulk.merging import MERGE, note_merge_undone
from myapp.data.operations.bulk.undo_together import undo_together
from myapp.data.operations.models import MODEL
from myapp.data.operations.undo import undo
from myapp.data.permissions import MANAGE_SCHEMA, PII, READ_SCHEMA
from myapp.data.presenting import display_text, labels_for, shown_value
from myapp.data.record_events import RECORD_EVENTS
from myapp.data.record_ids import record_id, split_record_id
from myapp.data.types.base import Labels


def record_links(actor: Actor, ids: Sequence[str], *, with_trash: bool = False) -> dict[str, Link]:
    links = {}
    for access, numbers in _by_model(actor, ids):
        model, table = access.model, access.model.table
        allowed = access.rows("read") if with_trash else access.visible
        for number, stored in db.session.execute(
            select(table.c.id, model.title_column).where(table.c.id.in_(numbers), allowed)
        ):
            links[record_id(model.id, number)] = Link(
                model.title_of(stored, number), model.record_path(number)
            )
    return links


def _by_model(actor: Actor, ids: Sequence[str]) -> Iterator[tuple[ModelAccess, set[int]]]:
    numbers: dict[int, set[int]] = defaultdict(set)
    for model_id, number in filter(None, map(split_record_id, ids)):
        numbers[model_id].add(number)
    for model_id in numbers:
        if model := known_model(actor, model_id):
            yield access_to(actor, model), numbers[model_id]


def _describe_records(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    links = record_links(actor, [entry.subject_id for entry in entries], with_trash=True)
    described: list[Change | None] = [None] * len(entries)
    # A deletion among these entries speaks for itself, and may be only proposed.
    told = {entry.subject_id for entry in entries if entry.action == "record.deleted"}
    for access, _ in _by_model(actor, list(links)):
        prefix = f"rec_{access.model.id}_"
        mine = {
            n: e
            for n, e in enumerate(entries)
            if e.subject_id in links and e.subject_id.startswith(prefix)
        }
        labels = _labels(access, list(mine.values()), told)
        for position, entry in mine.items():
            fields = list(_field_changes(access, entry, labels))
            described[position] = Change(entry.action, links[entry.subject_id], fields)
    return described


def _labels(access: ModelAccess, entries: Sequence[Entry], told: set[str]) -> Labels:
    sides = [side for entry in entries for side in (entry.before, entry.after) if side]
    labels: dict[str, str] = {}
    linked: set[str] = set()
    for field in access.model.every_field:
        values = [side[field.column] for side in sides if side.get(field.column) is not None]
        labels.update(labels_for(access, field, values))
        if field.target:
            linked.update(target for stored in values for target in field.type.ids(stored))
    # Lists leave these out, but a change of one is a change, and Undo would bring it back.
    trashed = record_links(access.actor, list(linked - labels.keys()), with_trash=True)
    return labels | {
        target: link.title if target in told else f"{link.title} (in the trash)"
        for target, link in trashed.items()
    }


def _field_changes(access: ModelAccess, entry: Entry, labels: Labels) -> Iterator[FieldChange]:
    before, after = entry.before or {}, entry.after or {}
    # An archived field may hold the earlier form of one that has been made personal since.
    sees_all = len(access.fields) == len(access.model.fields)
    for field in access.model.every_field if sees_all else access.fields:
        if access.sees(field) and (field.column in before or field.column in after):
            old, new = (
                shown_value(field, side.get(field.column), labels) for side in (before, after)
            )
            if old != new:
                texts = [
                    display_text(field, value, labels, access.actor.formats) for value in (old, new)
                ]
                yield FieldChange(field.label, texts[0], texts[1], field.type.multiline)
    if before.get("slug") != after.get("slug"):
        yield FieldChange("Slug", before.get("slug"), after.get("slug"))
    if before.get("roles") != after.get("roles"):
        yield FieldChange(
            "Limited to", _role_names(before.get("roles")), _role_names(after.get("roles"))
        )


def _role_names(ids: str | None) -> str | None:
    return (
        ", ".join(role.name for role in directory.roles().values() if role.id in (ids or ""))
        or None
    )


def _describe_merges(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    """Each duplicate keeps its own history, in the trash."""
    merged = [(entry.after or {}).get("ids", []) for entry in entries]
    wanted = [*(entry.subject_id for entry in entries), *chain(*merged)]
    links = record_links(actor, wanted, with_trash=True)
    return [
        Change(
            entry.action,
            links[entry.subject_id],
            related=[links[one] for one in ids if one in links],
        )
        if entry.subject_id in links
        else None
        for entry, ids in zip(entries, merged, strict=True)
    ]


def _describe_models(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    def describe(entry: Entry) -> Change | None:
        if not (actor.can(READ_SCHEMA) or actor.can(MANAGE_SCHEMA)):
            return None
        model = catalog.every_model().get(int(entry.subject_id))
        if not _knew(actor, entry, model):
            return None
        link = (
            Link(model.name, None if model.deleted else model.path)
            if model
            else Link("An erased model")
        )
        # A rule's values may be anybody's, so only admins see them here.
        hidden = entry.action == "row_rule.changed" and not actor.is_admin
        entry = replace(
            entry,
            before=_without_hidden_target(actor, entry.before),
            after=_without_hidden_target(actor, entry.after),
        )
        if not actor.can(PII) and (not model or any(one.personal for one in model.every_field)):
            entry = replace(
                entry, before=_without_choices(entry.before), after=_without_choices(entry.after)
            )
        return Change(entry.action, link, [] if hidden else plain_changes(entry))

    return [describe(entry) for entry in entries]


def _knew(actor: Actor, entry: Entry, model: Model | None) -> bool:
    """An erased model's entries stay as limited as it was, which its last entry records."""
    if model:
        return knows(actor, model)
    erasure = select(Activity.before).filter_by(subject_id=entry.subject_id, action="model.erased")
    return actor.is_admin or not (db.session.scalar(erasure) or {}).get("limited")


def _without_hidden_target(actor: Actor, side: dict[str, Any] | None) -> dict[str, Any] | None:
    if not (side and "target" in side) or actor.is_admin or side["target"] in known_models(actor):
        return side
    return {key: value for key, value in side.items() if key != "target"}


def _without_choices(side: dict[str, Any] | None) -> dict[str, Any]:
    """An entry may be from before its field was renamed, converted or made personal."""
    return {k: v for k, v in (side or {}).items() if k not in ("choice", "choices", "default")}


data.subject_types += [
    SubjectType(
        RECORD,
        _describe_records,
        record_links,
        undo,
        undo_together=undo_together,
        links_with_trash=partial(record_links, with_trash=True),
    ),
    SubjectType(MERGE, _describe_merges, undo=note_merge_undone),
    SubjectType(MODEL, _describe_models),
]
data.events += RECORD_EVENTS
