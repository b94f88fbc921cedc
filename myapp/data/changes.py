"""One record's create, update, delete and restore: the rules, the write and its activity entry."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from sqlalchemy import Row, select, update
from sqlalchemy.exc import IntegrityError

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Activity, Entry
from myapp.core.db import db
from myapp.core.errors import Conflict, Forbidden, Invalid, quoted
from myapp.core.util import clock
from myapp.data.access import ModelAccess
from myapp.data.assignments import tell_assignees
from myapp.data.catalog import Model
from myapp.data.names import default_slugs, slugify
from myapp.data.parsed_ahead import parsed_in
from myapp.data.permissions import PII
from myapp.data.personal_choices import hides_choices, may_fill_in
from myapp.data.record_ids import record_id
from myapp.data.storage import store
from myapp.data.storage.store import Columns
from myapp.data.types.base import Field, Stored, is_empty, parse_value
from myapp.data.types.dates import to_micros

RECORD = "record"
OUTSIDE_RULE = "These values would put the record outside what your row rule lets you write."
READ_ONLY = "This is read-only for you."
TAKEN = "This must be unique, and that value is taken."


def new_values(access: ModelAccess, data: Mapping[str, Any], slug: str | None) -> Columns:
    """What a new record would store, with defaults filled in."""
    sent = _by_field(access, data)
    for field in sent:
        if field.personal and not may_fill_in(access.actor, field):
            raise _needs_pii(field)
    if access.read_only:
        given = (field.column for field, value in sent.items() if not is_empty(value))
        check_not_read_only(access, given)
        sent = {field: value for field, value in sent.items() if access.may_change(field)}
    values = _parsed(access, _defaults(access.model) | sent, {}, parsed_in(data))
    if slug and slug.strip():
        values["slug"] = _slug(slug)
    return {column: stored for column, stored in values.items() if stored is not None}


@lru_cache(maxsize=256)
def _defaults(model: Model) -> dict[Field, Any]:
    return {field: field.default for field in model.fields if not field.computed}


def changed_values(
    access: ModelAccess, old: Mapping[Any, Any], data: Mapping[str, Any], slug: str | None
) -> Columns:
    """Only those columns whose value would differ."""
    values = _parsed(access, changed_fields(access, data), old, parsed_in(data))
    # A blank one is a model's placeholder, and the one that follows the title is no choice.
    if slug and slug.strip() and slug != old["slug"]:
        title, record = title_of(access, old), record_id(access.model.id, old["id"])
        chosen = slug.strip() not in default_slugs([title], [record])
        values["slug"] = _slug(slug) if chosen else None
    return {column: stored for column, stored in values.items() if stored != old[column]}


def changed_fields(
    access: ModelAccess, data: Mapping[str, Any], argument: str = "data"
) -> dict[Field, Any]:
    """What is sent for an existing record, by field."""
    sent = _by_field(access, data, argument)
    for field in sent:
        if not access.sees(field):
            raise _needs_pii(field)
    if not access.may("read"):  # Others may send a value back as it is. Here that confirms a guess.
        check_not_read_only(access, (field.column for field in sent))
    return sent


def check_not_read_only(access: ModelAccess, columns: Iterable[str]) -> None:
    for column in sorted(access.read_only.intersection(columns)):
        field = access.model.by_column[column]
        raise Forbidden(
            f"{field.label} is read-only for you.", fields={f"data.{field.key}": READ_ONLY}
        )


def title_of(access: ModelAccess, row: Mapping[Any, Any]) -> str:
    """For a write's result. To a caller who may not read, every record is untitled."""
    field = access.model.title_field
    return access.model.title_of(
        row[field.column] if field and access.may("read") else None, row["id"]
    )


def create(actor: Actor, access: ModelAccess, values: Columns) -> Columns:
    with _keeping_unique(access, values):
        (row,) = store.insert_rows(access.model, [values], access.context)
    check_within_rule(access, row["id"])
    _log(actor, access, "record.created", row, None, values)
    tell_assignees(actor, access.model, [(row["id"], values)])
    return row


def change(actor: Actor, access: ModelAccess, row: Row[Any], changes: Columns) -> Mapping[Any, Any]:
    """A save that changes nothing is not a change, unless that would confirm a guess."""
    old = row._mapping
    if not changes and access.may("read"):
        return old
    check_not_read_only(access, changes)
    with _keeping_unique(access, changes):
        new = store.update_row(access.model, old, changes, access.context)
    check_within_rule(access, row.id)
    _log(actor, access, "record.updated", new, {column: old[column] for column in changes}, changes)
    tell_assignees(actor, access.model, [(row.id, changes)])
    return new


def move_to_trash(actor: Actor, access: ModelAccess, *rows: Row[Any]) -> None:
    deleted = {"deleted_at": to_micros(clock.now())}
    new = store.update_rows(access.model, [(row._mapping, deleted) for row in rows], access.context)
    entries = (
        _entry(access, "record.deleted", one, values_of(access, old), None)
        for old, one in zip(rows, new, strict=True)
    )
    activity.record(actor, *entries, texts=long_text_columns(access.model))


def restore(actor: Actor, access: ModelAccess, *rows: Row[Any]) -> list[Columns]:
    values = [values_of(access, row) for row in rows]
    with _keeping_unique(access, *values):
        edits = [(row._mapping, {"deleted_at": None}) for row in rows]
        new = store.update_rows(access.model, edits, access.context)
    entries = (
        _entry(access, "record.restored", one, {}, held)
        for one, held in zip(new, values, strict=True)
    )
    activity.record(actor, *entries, texts=long_text_columns(access.model))
    return new


def erase(actor: Actor, access: ModelAccess, *rows: Row[*tuple[Any, ...]]) -> None:
    """Remove rows and their values in history. Who did what, and when, is kept."""
    if not rows:
        return
    versions = {record_id(access.model.id, row.id): row.version for row in rows}
    store.erase_rows(access.model, rows)
    history = update(Activity).where(Activity.subject_id.in_(versions))
    db.session.connection().execute(history.values(before=None, after=None))
    entries = (Entry("record.erased", RECORD, one, {}, None, n) for one, n in versions.items())
    activity.record(actor, *entries)


def values_of(access: ModelAccess, row: Row[Any]) -> Columns:
    columns = ("slug", *(field.column for field in access.model.fields if not field.formula))
    return {column: stored for column in columns if (stored := row._mapping[column]) is not None}


@lru_cache(maxsize=256)
def long_text_columns(model: Model) -> tuple[str, ...]:
    return tuple(field.column for field in model.fields if field.type.multiline)


def check_within_rule(access: ModelAccess, number: int) -> None:
    """A row rule bounds what a write leaves behind, too."""
    if access.has_rule("write") and not ((row := access.fetch(number)) and row.may_write):
        raise Forbidden(OUTSIDE_RULE)


def _by_field(
    access: ModelAccess, data: Mapping[str, Any], argument: str = "data"
) -> dict[Field, Any]:
    sent: dict[Field, Any] = {}
    for name, value in data.items():
        field = access.model.field(name, place := f"{argument}.{name}")
        if field.computed:
            raise Invalid.at(place, f"{field.key} is worked out, so it cannot be set.")
        if field in sent:
            raise Invalid.at(place, f"The field {field.key} is given twice.")
        sent[field] = value
    return sent


def _parsed(
    access: ModelAccess,
    sent: Mapping[Field, Any],
    old: Mapping[Any, Any],
    ready: Mapping[Field, Stored],
) -> Columns:
    values, problems = {}, {}
    for field, value in sent.items():
        try:
            stored = ready[field] if field in ready else parse_value(field, value, access.context)
        except ValueError as error:
            problems[f"data.{field.key}"] = str(error)
            continue
        values[field.column] = field.type.merged(
            field, old.get(field.column), stored, access.context
        )
        if (
            field.required
            and values[field.column] is None
            and not hides_choices(access.actor, field)
            and access.may_change(field)
        ):
            problems[f"data.{field.key}"] = "This is required."
    if problems:
        raise Invalid.of(problems)
    return values


def _slug(text: str) -> str:
    if slug := slugify(text):
        return slug
    raise Invalid.at("slug", f"{quoted(text)} has no letters or digits.")


def _needs_pii(field: Field) -> Forbidden:
    return Forbidden(f"{field.key} is a personal field. Setting it here needs the scope {PII}.")


@contextmanager
def _keeping_unique(access: ModelAccess, *records: Columns) -> Iterator[None]:
    """Name the field that clashes. The index has the last word, where two writes race."""
    table = access.model.table
    for column in unique_columns(access.model):
        if wanted := [one[column] for one in records if one.get(column) is not None]:
            same = select(table.c.id).where(
                table.c[column].in_(wanted), table.c.deleted_at.is_(None)
            )
            if len(set(wanted)) < len(wanted) or db.session.scalar(same.limit(1)) is not None:
                raise taken(access.model, column)
    with refusing_races():
        yield


def unique_columns(model: Model) -> list[str]:
    return [*(field.column for field in model.fields if field.unique), "slug"]


def taken(model: Model, column: str) -> Conflict:
    field = model.by_column.get(column)
    argument, label = (f"data.{field.key}", field.label) if field else ("slug", "Slug")
    return Conflict.at(argument, f"{label} must be unique, and that value is taken.")


@contextmanager
def refusing_races() -> Iterator[None]:
    try:
        yield
    except IntegrityError:
        raise Conflict("A value that must be unique has just been taken.") from None


def _log(
    actor: Actor,
    access: ModelAccess,
    action: str,
    row: Mapping[Any, Any],
    before: Columns | None,
    after: Columns | None,
) -> None:
    entry = _entry(access, action, row, before, after)
    activity.record(actor, entry, texts=long_text_columns(access.model))


def _entry(
    access: ModelAccess,
    action: str,
    row: Mapping[Any, Any],
    before: Columns | None,
    after: Columns | None,
) -> Entry:
    subject = record_id(access.model.id, row["id"])
    return Entry(action, RECORD, subject, before, after, row["version"])
