"""Fetch and authorise in one step. What a caller may not see is not found."""

import hmac

from sqlalchemy import Select, select

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import lock
from myapp.core.errors import Forbidden, NotFound, quoted
from myapp.core.util.crypto import keyed_digest
from myapp.forms.models import Form, FormVersion, Submission
from myapp.forms.permissions import PII, staff_only, submitter
from myapp.forms.questions import Questions

WITHHELD = f"Answers, submitters and file names were withheld. The scope {PII} shows them."
NEEDS_NO_SECRET = ("public", "signed-in")


class PasswordNeeded(Forbidden):
    """The page answers this by asking for the password."""


@submitter
def listed_forms(actor: Actor) -> Select[Form]:
    return select(Form).where(Form.status == "published", Form.access.in_(NEEDS_NO_SECRET))


def published_form(slug: str) -> Form:
    """Not yet authorised: see `access_to_fill`. An id works too, and outlasts a change of slug."""
    named = (Form.slug == slug.strip().lower()) | (Form.id == slug)
    form = db.session.scalar(select(Form).where(named, Form.status == "published"))
    if form is None:
        raise _no_form(slug)
    return form


def access_to_fill(actor: Actor, slug: str, token: str = "") -> Form:
    """`token` is the one in the form's link, or the one that its password earned."""
    form = published_form(slug)
    if form.access == "signed-in":
        submitter.check(actor)
    if form.access in NEEDS_NO_SECRET or hmac.compare_digest(
        token.encode(), token_of(form).encode()
    ):
        return form
    if form.access == "password":
        raise PasswordNeeded("This form needs a password, so it can be used only in a browser.")
    raise _no_form(slug)


def token_of(form: Form) -> str:
    return signature("access", form.id, form.access, form.salt)


def signature(*parts: object) -> str:
    message = " ".join(map(str, ("monark forms", *parts)))
    return keyed_digest(message).hex()[:40]


@staff_only
def access_form(actor: Actor, form_id: str) -> Form:
    if form := db.session.get(Form, form_id, populate_existing=True):
        return form
    raise NotFound(f"There is no form with the id {quoted(form_id)}.")


def locked_form(actor: Actor, form_id: str) -> Form:
    lock_form(form_id)
    return access_form(actor, form_id)


def lock_form(form_id: str) -> None:
    """It covers the form's definition, its counts, its submissions and their deliveries."""
    lock(f"form:{form_id}")


@staff_only
def access_submission(actor: Actor, submission_id: str) -> Submission:
    if submission := db.session.get(Submission, submission_id):
        return submission
    raise NotFound(f"There is no submission with the id {quoted(submission_id)}.")


def questions_at(form_id: str, version: int) -> Questions:
    return Questions.of(db.session.get_one(FormVersion, (form_id, version)).steps)


def _no_form(slug: str) -> NotFound:
    return NotFound(
        f"There is no published form {quoted(slug)}. A form with token access opens only in a "
        "browser, from its whole link."
    )
