"""The rules for a form's definition. Callers authorise, and hold the form's lock."""

from typing import Any

from sqlalchemy import update

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.errors import Conflict, Invalid
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from myapp.core.util.ids import digest, new_secret
from myapp.data.link_names import free_slug
from myapp.data.parsing.moments import changed_instant
from myapp.forms.delivery import warnings
from myapp.forms.models import FORM, Destination, Form, FormVersion
from myapp.forms.permissions import delivery_admin
from myapp.forms.questions import Questions, review
from myapp.forms.schemas import CreateForm, UpdateForm

TIMES = ("opens_at", "closes_at")
_RESERVED_SLUGS = ("manage",)
_TEXTS = ("description", "confirmation")


def values_of(form: Form) -> dict[str, Any]:
    """What the log keeps: the arguments that would make it as it is."""
    values = {name: getattr(form, name) for name in ("name", "slug", "status", "access", *_TEXTS)}
    times = {name: (moment := getattr(form, name)) and moment.isoformat() for name in TIMES}
    return values | times | {"steps": form.steps}


def define(actor: Actor, form: Form, args: CreateForm | UpdateForm) -> None:
    """Every change is a new version. One that changes nothing is not."""
    before = values_of(form) if form.id else None
    zone = ORGANIZATION_TIMEZONE.get()
    opens_at = changed_instant(args, "opens_at", form.opens_at, zone, end_of_day=False)
    closes_at = changed_instant(args, "closes_at", form.closes_at, zone, end_of_day=True)
    if opens_at and closes_at and closes_at <= opens_at:
        raise Invalid.at("closesAt", "It must close after it opens.")
    questions, problems = review(args.steps)
    if problems:
        raise Invalid.of(problems)
    steps = questions.stored if args.steps or not before else form.steps
    status = args.status or form.status
    if status == "published" and not any(step["fields"] for step in steps):
        raise Invalid.at("steps", "A published form needs at least one question.")
    if args.slug or not before:
        form.slug = free_slug(form, FORM, args.slug or args.name or "", _RESERVED_SLUGS)
    form.name, form.status, form.steps = args.name or form.name, status, steps
    form.access, form.opens_at, form.closes_at = args.access or form.access, opens_at, closes_at
    for name in _TEXTS:
        if (text := getattr(args, name)) is not None:
            setattr(form, name, text.replace("\r\n", "\n"))
    if before == values_of(form):
        return
    if before:
        form.version += 1
    if before and before["access"] != form.access and delivery_admin.allows(actor):
        approved = update(Destination).filter_by(form_id=form.id, access=before["access"])
        db.session.execute(approved.values(access=form.access))
    db.session.add(form)
    db.session.flush()
    db.session.add(FormVersion(form_id=form.id, version=form.version, steps=steps))
    if before and before["steps"] != steps:
        # In the inbox, since no tool's result tells of delivery.
        for destination, trouble in warnings.caused_by_change(form, Questions.of(before["steps"])):
            warnings.tell_admin(form, destination, digest(trouble)[:16], trouble)
    action = "form.updated" if before else "form.created"
    activity.record(actor, Entry(action, FORM, form.id, before, values_of(form), form.version))


def change_secret(actor: Actor, form: Form, action: str) -> None:
    form.salt = new_secret()
    activity.record(actor, Entry(action, FORM, form.id, {}, {}))


def remove(actor: Actor, form: Form) -> None:
    if form.submission_count:
        raise Conflict("This form has submissions. Archive it, or erase them first.")
    activity.record(actor, Entry("form.deleted", FORM, form.id, values_of(form)))
    db.session.delete(form)
