"""Finding a form and submitting it, for members and for visitors."""

import hmac
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any

from sqlalchemy import Select, select, update

from myapp.accounts import throttle as guesses
from myapp.accounts.passwords import password_matches
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.paging import Slice, count, paginate
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid, TooLarge
from myapp.core.files import MAX_ATTACHMENT_MEGABYTES, StoredFile, delete_files, store_file
from myapp.core.guards import public
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from myapp.core.schemas import Page, PageArguments
from myapp.core.tools import Consequences
from myapp.core.util import codec
from myapp.core.util.formats import Formats
from myapp.core.util.ids import digest, new_secret
from myapp.core.web.ratelimit import throttle
from myapp.core.web.urls import absolute_url
from myapp.forms import presenting
from myapp.forms.access import (
    access_to_fill,
    listed_forms,
    lock_form,
    published_form,
    questions_at,
    signature,
    token_of,
)
from myapp.forms.area import forms
from myapp.forms.delivery.jobs import queue_deliveries
from myapp.forms.models import SUBMISSION, Form, FormVersion, Submission
from myapp.forms.permissions import submitter
from myapp.forms.questions import Questions, Verdict, is_file
from myapp.forms.schemas import BySlug, FormSummary, PublishedForm, Receipt, SubmitForm

MAX_ANSWER_BYTES = 256 * 1024
VISITOR_FILE_MEGABYTES = 10
# For one user, or for the visitors of one network: how many, in how many seconds.
LIMITS = {
    "submissions": ((20, 60), (200, 3600)),
    "files": ((60, 3600),),
    "requests": ((600, 60),),
}


@dataclass(frozen=True)
class Sitting:
    """One person filling in one version of a form. It can be submitted once."""

    form: Form
    version: int
    key: str

    @classmethod
    def begin(cls, form: Form) -> "Sitting":
        return cls(form, form.version, new_secret())

    @classmethod
    def resume(cls, form: Form, ticket: str) -> "Sitting":
        """It is signed, so nobody can pick a version that they were not shown, such as a draft."""
        version, _, rest = ticket.partition(".")
        key, _, signed = rest.partition(".")
        if not hmac.compare_digest(signed.encode(), signature(form.id, version, key).encode()):
            raise Invalid("This page is out of date. Reload it and try again.")
        return cls(form, int(version), key)

    @property
    def ticket(self) -> str:
        return f"{self.version}.{self.key}.{signature(self.form.id, self.version, self.key)}"

    @cached_property
    def questions(self) -> Questions:
        return questions_at(self.form.id, self.version)

    @property
    def uploader(self) -> str:
        return f"{self.form.id}/{self.key}"

    def uploads(self, ids: Collection[str]) -> dict[str, StoredFile]:
        """Those of the files that were sent in this sitting, and are unused."""
        unused = select(StoredFile).where(StoredFile.id.in_(ids), StoredFile.owner_id.is_(None))
        own = unused.where(StoredFile.uploaded_by == self.uploader)
        return {file.id: file for file in db.session.scalars(own.with_for_update())} if ids else {}

    def submitted(self) -> Submission | None:
        return db.session.scalar(select(Submission).filter_by(form_id=self.form.id, key=self.key))


def page_of_forms(query: Select[Form], args: PageArguments) -> tuple[Slice[Form], int]:
    return paginate(query, args, Form.id), count(query)


@forms.tool("list-forms", label="List forms")
@submitter
def list_forms(actor: Actor, args: PageArguments) -> Page[FormSummary]:
    """List the published forms that you can fill in, newest first. get-form gives the fields."""
    page, total = page_of_forms(listed_forms(actor), args)
    items = [presenting.form_summary(form) for form in page.rows]
    return Page(items=items, next_cursor=page.next_cursor, total=total)


@forms.tool("get-form", label="Read a form")
@submitter
def get_form(actor: Actor, args: BySlug) -> PublishedForm:
    """Read a published form's steps and fields. A field or step with showIf is asked only when
    that condition on an earlier answer holds."""
    return presenting.published_form(access_to_fill(actor, args.slug))


@forms.tool("submit-form", label="Submit a form", writes=True, creates=True)
@submitter
def submit_form(actor: Actor, args: SubmitForm) -> Receipt:
    """Submit a form as yourself, with the answers of all its steps. Answers to fields that showIf
    hides are dropped. A file can be added only on the form's page. Forms that need a password or
    a token are refused."""
    form = _locked(actor, args.slug, "")
    key = digest(f"{actor.user_id} {args.key}") if args.key else new_secret()
    sitting, notice = Sitting(form, form.version, key), None
    if submission := sitting.submitted():
        notice = "This key had been used, so nothing more was submitted."
    else:
        if args.version not in (None, form.version):
            _check_same_questions(form, args.version)
        submission, verdict = _submit(actor, sitting, args.answers)
        if verdict.dropped:
            notice = f"Dropped, since they are not asked: {', '.join(verdict.dropped)}."
    return Receipt(
        id=submission.id,
        form_id=form.id,
        version=submission.version,
        created_at=submission.created_at,
        confirmation=form.confirmation,
        url=absolute_url(form.path),
        notice=notice,
    )


@submit_form.preview
def _cannot_be_taken_back(actor: Actor, args: SubmitForm) -> Consequences:
    form = access_to_fill(actor, args.slug)
    effects = ["The form's staff will see these answers, with your name."]
    return Consequences(effects=effects, irreversible=True, state=f"{form.id} {form.version}")


@public
def submit_sitting(
    actor: Actor, sitting: Sitting, answers: Mapping[str, Any], *, token: str, address: str
) -> Submission:
    """For the page. Sending a sitting again gives the submission that it made."""
    if earlier := sitting.submitted():
        return earlier
    spend(actor, "submissions", address)
    with transaction():
        _locked(actor, sitting.form.id, token)
        return sitting.submitted() or _submit(actor, sitting, answers)[0]


@public
def attach(
    actor: Actor, sitting: Sitting, stream: IO[bytes], name: str, address: str
) -> StoredFile:
    """Keep a file until the sitting is submitted, or for a day."""
    spend(actor, "files", address)
    return store_file(stream, name, uploaded_by=sitting.uploader, megabytes=file_limit(actor))


@public
def unlock(actor: Actor, slug: str, password: str, address: str) -> str:
    """Exchange a form's password for its token."""
    form = published_form(slug)
    guesses.count_attempt(form.id, address)
    if form.access != "password" or not password_matches(form.password_hash, password):
        raise Invalid.at("password", "That is not the password.")
    with transaction():
        guesses.forgive(form.id, address)
    return token_of(form)


def file_limit(actor: Actor) -> int:
    return MAX_ATTACHMENT_MEGABYTES if actor.user_id else VISITOR_FILE_MEGABYTES


def spend(actor: Actor, what: str, address: str) -> None:
    who = actor.user_id or guesses.network_of(address)
    for limit, seconds in LIMITS[what]:
        period = "a minute" if seconds == 60 else "an hour"
        message = f"The limit is {limit} {what} {period}. Wait a little, and try again."
        throttle(f"forms:{what}:{who}", limit=limit, seconds=seconds, message=message)


def check_open(form: Form) -> None:
    if form.availability == "not_yet" and form.opens_at:
        opening = Formats(ORGANIZATION_TIMEZONE.get()).moment_with_zone(form.opens_at)
        raise Conflict(f"This form opens on {opening}.")
    if form.availability != "open":
        raise Conflict("This form is closed.")


def _locked(actor: Actor, slug: str, token: str) -> Form:
    form = access_to_fill(actor, slug, token)
    form_id = form.id
    lock_form(form_id)
    db.session.expire(form)
    return access_to_fill(actor, form_id, token)


def _check_same_questions(form: Form, version: int) -> None:
    if not 0 < version < form.version or questions_at(form.id, version).stored != form.steps:
        raise Conflict(f"The form is at version {form.version}, with other fields. Read it again.")


def _submit(actor: Actor, sitting: Sitting, sent: Mapping[str, Any]) -> tuple[Submission, Verdict]:
    form, fields = sitting.form, sitting.questions.fields
    check_open(form)
    verdict = sitting.questions.judge(sent, actor)
    file_ids = {key: value for key, value in verdict.answers.items() if is_file(fields[key])}
    files = sitting.uploads(list(file_ids.values()))
    for key, file_id in file_ids.items():
        if file_id not in files:
            verdict.problems[key] = "A file must be chosen on the form's page."
    if verdict.problems:
        raise Invalid.of({f"answers.{key}": text for key, text in verdict.problems.items()})
    if len(codec.dump_bytes(verdict.answers)) > MAX_ANSWER_BYTES:
        raise TooLarge(f"The answers may be at most {MAX_ANSWER_BYTES // 1024} kB in all.")
    form.submission_count += 1
    form.last_number += 1
    submission = Submission(
        form=form,
        number=form.last_number,
        key=sitting.key,
        version=sitting.version,
        access=form.access,
        user_id=actor.user_id,
        answers=verdict.answers,
    )
    db.session.add(submission)
    db.session.flush()
    for file in files.values():
        file.owner_id = submission.id
    if any(map(is_file, fields.values())):  # Those that were replaced, or whose question is hidden.
        delete_files(StoredFile.owner_id.is_(None) & (StoredFile.uploaded_by == sitting.uploader))
    asked = update(FormVersion).filter_by(form_id=form.id, version=sitting.version)
    db.session.execute(asked.filter_by(is_answered=False).values(is_answered=True))
    queue_deliveries(submission)
    # No answer goes into the log, so erasing the submission erases them all.
    after = {"form": form.id, "number": submission.number}
    activity.record(actor, Entry("form.submitted", SUBMISSION, submission.id, after=after))
    return submission, verdict
