"""Reading, exporting and erasing submissions."""

from functools import cache, partial

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.files import download
from myapp.core.util.spreadsheets import download_table
from myapp.core.web.forms import flashing_refusals
from myapp.forms.access import access_form, access_submission, questions_at
from myapp.forms.area import forms
from myapp.forms.operations import destinations
from myapp.forms.operations.submissions import (
    access_file,
    erase_submissions,
    get_submission,
    list_submissions,
    submission_table,
)
from myapp.forms.permissions import PII, delivery_admin, staff_only, staff_with_pii
from myapp.forms.questions import Questions, is_file
from myapp.forms.views.staff import frame

LISTED_ANSWERS = 4


@forms.get("/forms/manage/<form_id>/submissions")
@staff_only
def submissions(actor: Actor, form_id: str) -> ResponseReturnValue:
    subject, with_answers = access_form(actor, form_id), actor.can(PII)
    cursor = request.args.get("cursor")
    page = list_submissions(actor, {"formId": form_id, "limit": 50, "cursor": cursor})
    listable = [
        asked for asked in Questions.of(subject.steps).fields.values() if not is_file(asked)
    ]
    return render_template(
        "forms/submissions.html",
        **frame(actor, subject),
        page=page,
        with_answers=with_answers,
        columns=listable[:LISTED_ANSWERS] if with_answers else [],
        asked_at=cache(partial(questions_at, form_id)),
        failed=destinations.with_failed_delivery(actor, [item.id for item in page.items]),
    )


@forms.get("/forms/manage/<form_id>/submissions.<any(csv, xlsx):kind>")
@staff_only
def export(actor: Actor, form_id: str, kind: str) -> ResponseReturnValue:
    return download_table(f"submissions.{kind}", *submission_table(actor, form_id), actor.formats)


@forms.get("/forms/manage/submissions/<submission_id>")
@staff_only
def submission(actor: Actor, submission_id: str) -> ResponseReturnValue:
    row = access_submission(actor, submission_id)
    detail = get_submission(actor, {"id": submission_id})
    may_deliver = delivery_admin.allows(actor)
    return render_template(
        "forms/submission.html",
        subject=row.form,
        detail=detail,
        questions=Questions(detail.steps),
        files={file.field: file for file in detail.files or ()},
        deliveries=destinations.deliveries_of(actor, row) if may_deliver else (),
        has_failed=bool(destinations.with_failed_delivery(actor, [row.id])),
        title_of=partial(destinations.title_of, actor),
    )


@forms.get("/forms/manage/files/<file_id>")
@staff_with_pii
def file(actor: Actor, file_id: str) -> ResponseReturnValue:
    return download(access_file(actor, file_id))


@forms.post("/forms/manage/<form_id>/submissions/erase")
@staff_only
def erase(actor: Actor, form_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        count = erase_submissions(actor, form_id, request.form.getlist("id"))
        flash(f"{count} submission{'' if count == 1 else 's'} erased.")
    return redirect(url_for(".submissions", form_id=form_id))
