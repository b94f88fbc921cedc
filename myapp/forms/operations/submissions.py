"""Submissions, for staff. Without `forms:pii`, nothing here depends on who answered or what."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import UTC
from functools import cache, partial
from itertools import islice
from typing import Any

from sqlalchemy import delete, select

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.paging import BATCH_ROWS, every_row, paginate
from myapp.core.db.transactions import transaction
from myapp.core.errors import NotFound, TooLarge
from myapp.core.files import StoredFile, delete_files
from myapp.core.util.spreadsheets import Cell
from myapp.core.web.urls import absolute_url
from myapp.data.exporting.cells import plain_cell
from myapp.data.types.base import Field
from myapp.forms import presenting
from myapp.forms.access import WITHHELD, access_form, access_submission, locked_form, questions_at
from myapp.forms.area import forms
from myapp.forms.models import FORM, SUBMISSION, Form, FormVersion, Submission
from myapp.forms.permissions import PII, staff_only, staff_with_pii
from myapp.forms.questions import Questions, is_file
from myapp.forms.schemas import ById, ListSubmissions, SubmissionDetail, SubmissionInfo, Submissions

MAX_ERASED_AT_ONCE = 500

# A question's key and label. An answer stands only under the label that it was given to.
_Wording = tuple[str, str]


@forms.tool("list-submissions", label="List a form's submissions")
@staff_only
def list_submissions(actor: Actor, args: ListSubmissions) -> Submissions:
    """List a form's submissions, newest first, with the total. Answers, submitters and file names
    are included only with the scope forms:pii. Money is in major units."""
    form, with_answers = access_form(actor, args.form_id), actor.can(PII)
    page = paginate(select(Submission).filter_by(form_id=form.id), args, Submission.number)
    result = Submissions(
        items=presenting.submissions(page.rows, with_answers=with_answers),
        next_cursor=page.next_cursor,
        total=form.submission_count,
        notice=None if with_answers else WITHHELD,
        url=absolute_url(f"{form.staff_path}/submissions"),
    )
    if with_answers:
        activity.note_personal_read(actor, FORM, form.id, len(result.items))
    return result


@forms.tool("get-submission", label="Read a submission")
@staff_only
def get_submission(actor: Actor, args: ById) -> SubmissionDetail:
    """Read one submission, with the questions as they were asked. Answers, the submitter and file
    names are included only with the scope forms:pii. Money is in major units."""
    submission, with_answers = access_submission(actor, args.id), actor.can(PII)
    (info,) = presenting.submissions([submission], with_answers=with_answers)
    steps = list(questions_at(submission.form_id, submission.version).steps)
    if with_answers:
        activity.note_personal_read(actor, FORM, submission.form_id)
    return SubmissionDetail(**dict(info), steps=steps, notice=None if with_answers else WITHHELD)


@staff_with_pii
def access_file(actor: Actor, file_id: str) -> StoredFile:
    file = db.session.get(StoredFile, file_id)
    submission = db.session.get(Submission, file.owner_id) if file and file.owner_id else None
    if file is None or submission is None:
        raise NotFound("There is no such file.")
    activity.note_personal_read(actor, FORM, submission.form_id)
    return file


@staff_only
def submission_table(actor: Actor, form_id: str) -> tuple[list[str], Iterator[list[Cell]]]:
    """The header and the rows of an export, oldest first."""
    form, with_answers = access_form(actor, form_id), actor.can(PII)
    columns = _columns(form) if with_answers else {}
    header = ["Number", "Submitted at", "Form version"]
    if with_answers:
        header += ["Submitter", "Submitter's email", *columns.values()]
        activity.note_personal_read(actor, FORM, form.id, form.submission_count)
    # Not those that arrive meanwhile, which may answer questions that have no column.
    so_far = select(Submission).filter_by(form_id=form.id)
    rows = every_row(so_far.where(Submission.number <= form.last_number), Submission.number)

    asked_at = cache(partial(questions_at, form.id))

    def lines() -> Iterator[list[Cell]]:
        while batch := list(islice(rows, BATCH_ROWS)):
            for info in presenting.submissions(batch, with_answers=with_answers):
                yield _line(info, columns, asked_at(info.version))

    return header, lines()


@staff_only
@transaction()
def erase_submissions(actor: Actor, form_id: str, ids: Collection[str]) -> int:
    """Remove their answers, files and deliveries for good, and count them."""
    if len(ids) > MAX_ERASED_AT_ONCE:
        raise TooLarge(f"At most {MAX_ERASED_AT_ONCE} submissions can be erased at once.")
    form = locked_form(actor, form_id)
    chosen = delete(Submission).where(Submission.form_id == form.id, Submission.id.in_(ids))
    erased = db.session.execute(chosen.returning(Submission.id, Submission.number)).all()
    delete_files(StoredFile.owner_id.in_([row.id for row in erased]))
    form.submission_count -= len(erased)
    for row in erased:
        before = {"form": form.id, "number": row.number}
        activity.record(actor, Entry("form.submission_erased", SUBMISSION, row.id, before))
    return len(erased)


def _columns(form: Form) -> dict[_Wording, str]:
    """Headings: today's questions, then each other wording that was answered, the latest first."""
    answered = select(FormVersion.steps).filter_by(form_id=form.id, is_answered=True)
    versions = (form.steps, *db.session.scalars(answered.order_by(FormVersion.version.desc())))
    wordings = dict.fromkeys(
        (key, asked.label)
        for steps in versions
        for key, asked in Questions.of(steps).fields.items()
    )
    uses = Counter(label for _, label in wordings)
    return {(key, text): f"{text} ({key})" if uses[text] > 1 else text for key, text in wordings}


def _line(info: SubmissionInfo, columns: Collection[_Wording], asked: Questions) -> list[Cell]:
    line: list[Cell] = [info.number, info.created_at, info.version]
    if info.answers is not None:
        line += [info.submitter.name, info.submitter.email] if info.submitter else [None, None]
        answers = {
            (key, one.label): _cell(one, info.answers.get(key)) for key, one in asked.fields.items()
        }
        line += [answers.get(wording) for wording in columns]
    return line


def _cell(asked: Field, answer: Any) -> Cell:
    convert = None if answer is None or is_file(asked) else plain_cell(asked, UTC)
    cell: Cell = convert(answer) if convert else answer
    return cell
