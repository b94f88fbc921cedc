"""Forms and submissions as results. Nothing here knows of delivery."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select

from myapp.accounts import directory
from myapp.core.db import db
from myapp.core.files import StoredFile
from myapp.core.web.urls import base_url
from myapp.forms.models import Form, Submission
from myapp.forms.schemas import (
    Attachment,
    FormDefinition,
    FormSummary,
    ManagedForm,
    PublishedForm,
    SubmissionInfo,
    Submitter,
)

_LOCKED = "Nobody can open it until a password is set, under Settings at its url."


def _columns(form: Form, result: type[FormSummary], path: str) -> dict[str, Any]:
    values = {name: getattr(form, name) for name in result.model_fields if hasattr(Form, name)}
    return values | {"url": base_url() + path}


def form_summary(form: Form) -> FormSummary:
    return FormSummary(**_columns(form, FormSummary, form.path))


def published_form(form: Form) -> PublishedForm:
    result = PublishedForm(**_columns(form, PublishedForm, form.path))
    if form.availability != "open":
        result.steps, result.notice = [], "Its fields are shown only while it is open."
    return result


def managed_form(form: Form) -> ManagedForm:
    return ManagedForm(**_columns(form, ManagedForm, form.staff_path))


def form_definition(form: Form) -> FormDefinition:
    notice = _LOCKED if form.access == "password" and not form.password_hash else None
    return FormDefinition(**_columns(form, FormDefinition, form.staff_path), notice=notice)


def submissions(rows: Sequence[Submission], *, with_answers: bool) -> list[SubmissionInfo]:
    base = base_url()
    results = [
        SubmissionInfo(
            id=row.id,
            form_id=row.form_id,
            number=row.number,
            version=row.version,
            created_at=row.created_at,
            url=base + row.path,
        )
        for row in rows
    ]
    if not with_answers:
        return results
    files, people = files_of(rows), directory.people()
    for row, result in zip(rows, results, strict=True):
        if person := people.get(row.user_id or ""):
            result.submitter = Submitter(id=person.id, name=person.name, email=person.email)
        result.answers = row.answers | {key: file.name for key, file in files[row.id].items()}
        result.files = [
            Attachment(
                field=key,
                name=file.name,
                size=file.size,
                url=f"{base}/forms/manage/files/{file.id}",
            )
            for key, file in files[row.id].items()
        ]
    return results


def announcement(submission: Submission, *, with_answers: bool) -> dict[str, Any]:
    """What an automation and a webhook are told."""
    (info,) = submissions([submission], with_answers=with_answers)
    return {"form": form_summary(submission.form).model_dump(), "submission": info.model_dump()}


def files_of(rows: Sequence[Submission]) -> dict[str, dict[str, StoredFile]]:
    """By submission id, and then by question key."""
    answers = {row.id: row.answers for row in rows}
    found: dict[str, dict[str, StoredFile]] = defaultdict(dict)
    for file in db.session.scalars(select(StoredFile).where(StoredFile.owner_id.in_(answers))):
        owner = str(file.owner_id)
        found[owner] |= {key: file for key, value in answers[owner].items() if value == file.id}
    return found
