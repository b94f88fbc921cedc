"""Forms and submissions in the activity log: who may see what, Undo, and what automations get."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Change, Event, FieldChange, Link, SubjectType, plain_changes
from myapp.core.db import db
from myapp.core.errors import Conflict
from myapp.core.util.formats import Formats
from myapp.data import catalog
from myapp.data.access import knows
from myapp.forms import editing, presenting
from myapp.forms.access import NEEDS_NO_SECRET, WITHHELD, locked_form, questions_at
from myapp.forms.area import forms
from myapp.forms.models import DESTINATION, FORM, SUBMISSION, Form, Submission
from myapp.forms.operations.destinations import MODEL_ID
from myapp.forms.operations.managing import update_form
from myapp.forms.permissions import PII, delivery_admin, staff_only, staff_with_pii, submitter
from myapp.forms.questions import Questions

_LONG_TEXTS = ("Description", "Confirmation", "Questions")
_DELETED = Link("A deleted form")


def _form_links(actor: Actor, ids: Sequence[str]) -> dict[str, Link]:
    is_staff, is_member = staff_only.allows(actor), submitter.allows(actor)
    return {
        form.id: Link(form.name, form.staff_path if is_staff else form.path)
        for form in db.session.scalars(select(Form).where(Form.id.in_(ids)))
        if is_staff or (is_member and form.status == "published" and form.access in NEEDS_NO_SECRET)
    }


def _describe_forms(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    if not staff_only.allows(actor):
        return [None] * len(entries)
    links = _form_links(actor, [entry.subject_id for entry in entries])
    return [
        Change(entry.action, links.get(entry.subject_id, _DELETED), _changes(entry, actor.formats))
        for entry in entries
    ]


def _changes(entry: Entry, formats: Formats) -> list[FieldChange]:
    def readable(values: dict[str, Any] | None) -> dict[str, Any]:
        shown = {name: value for name, value in (values or {}).items() if value}
        for name in shown.keys() & editing.TIMES:
            shown[name] = formats.moment(datetime.fromisoformat(shown[name]))
        if steps := shown.pop("steps", None):
            shown["questions"] = Questions.of(steps).outline()
        return shown

    plain = plain_changes(
        replace(entry, before=readable(entry.before), after=readable(entry.after))
    )
    return [replace(change, is_text=change.label in _LONG_TEXTS) for change in plain]


def _undo(actor: Actor, entry: Entry) -> None:
    if not entry.after:
        raise Conflict("A deleted form, an old password or an old link cannot be brought back.")
    form, before = locked_form(actor, entry.subject_id), entry.before or {}
    changed = [name for name, value in entry.after.items() if before.get(name) != value]
    present = editing.values_of(form)
    if any(present[name] != entry.after[name] for name in changed):
        raise Conflict(f"{form.name} has been changed again since.")
    if entry.before is None:
        editing.remove(actor, form)
        return
    restored = {name: before[name] for name in changed}
    if restored.get("steps") == []:  # To the tool, no steps means "leave them".
        restored["steps"] = [{}]
    update_form(actor, {"id": form.id, **restored})


def _describe_submissions(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    """Answers are read from the submission, so they show only for as long as it exists."""
    sees_all = staff_with_pii.allows(actor)
    query = select(Submission).where(Submission.id.in_([entry.subject_id for entry in entries]))
    rows = [
        row
        for row in db.session.scalars(query.options(joinedload(Submission.form)))
        if sees_all or (actor.user_id and row.user_id == actor.user_id)
    ]
    asked, files, changes = cache(questions_at), presenting.files_of(rows), {}
    for row in rows:
        names = {file.id: file.name for file in files[row.id].values()}
        answers = asked(row.form_id, row.version).readable(row.answers, names, actor.formats)
        link = (
            Link(f"{row.form.name} #{row.number}", row.path)
            if sees_all
            else Link(row.form.name, row.form.path)
        )
        changes[row.id] = link, [FieldChange(field.label, None, text) for field, text in answers]
    erased = (Link("An erased submission"), ()) if sees_all else None
    return [
        Change(entry.action, *found) if (found := changes.get(entry.subject_id, erased)) else None
        for entry in entries
    ]


def _submission_links(actor: Actor, ids: Sequence[str]) -> dict[str, Link]:
    query = select(Submission).options(joinedload(Submission.form)).where(Submission.id.in_(ids))
    return {
        row.id: Link(f"{row.form.name} #{row.number}", row.path)
        for row in (db.session.scalars(query) if staff_only.allows(actor) else ())
    }


def _is_of_hidden_model(actor: Actor, entry: Entry) -> bool:
    model = catalog.every_model().get((entry.after or {}).get(MODEL_ID, 0))
    return model is not None and not knows(actor, model)


def _describe_destinations(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    if not delivery_admin.allows(actor):
        return [None] * len(entries)
    links = _form_links(actor, [entry.subject_id.removesuffix("/delivery") for entry in entries])
    return [
        Change(
            entry.action,
            links.get(entry.subject_id.removesuffix("/delivery"), _DELETED),
            [] if _is_of_hidden_model(actor, entry) else plain_changes(entry),
        )
        for entry in entries
    ]


def _payload(actor: Actor, entry: Entry) -> dict[str, Any] | None:
    """The owner's own submission gets no exception, since others can see that the automation ran."""
    if not staff_only.allows(actor):
        return None
    submission, with_answers = db.session.get_one(Submission, entry.subject_id), actor.can(PII)
    if with_answers:
        activity.note_personal_read(actor, FORM, submission.form_id)
    payload = presenting.announcement(submission, with_answers=with_answers)
    return payload if with_answers else {**payload, "notice": WITHHELD}


forms.subject_types += [
    SubjectType(FORM, _describe_forms, _form_links, _undo, named_in=Form),
    SubjectType(
        SUBMISSION, _describe_submissions, _submission_links, shows_who=staff_with_pii.allows
    ),
    SubjectType(DESTINATION, _describe_destinations, shows_who=delivery_admin.allows),
]
forms.events.append(
    Event(
        "form.submitted",
        "Someone submits a form",
        {
            "form": "id, slug, name, access, url.",
            "submission": f"id, number, version, createdAt, url; with {PII}, answers, submitter and files.",
        },
        _payload,
    )
)
