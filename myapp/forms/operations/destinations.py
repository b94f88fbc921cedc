"""Delivery settings. These have pages only: none is a tool, and no agent holds their permission."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import func, select

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid, NotFound
from myapp.core.util import crypto
from myapp.core.util.emails import normalize_email
from myapp.data.access import access_model, find_model, known_model
from myapp.data.catalog import Model
from myapp.data.model_schemas import FieldSpec
from myapp.data.operations.fields import ChangeField, add_several_fields, change_field
from myapp.data.operations.models import create_model
from myapp.data.operations.rules import store_limit
from myapp.data.types import FIELD_TYPES
from myapp.data.types.base import Context, Field
from myapp.forms.access import access_form, locked_form
from myapp.forms.delivery import jobs, readers, records, warnings
from myapp.forms.delivery.messages import new_webhook_secret
from myapp.forms.delivery.records import REFERENCE, Route
from myapp.forms.models import DESTINATION, Delivery, Destination, Form, Submission
from myapp.forms.permissions import PII, delivery_admin, staff_only
from myapp.forms.questions import Questions, free_variant

MAX_DESTINATIONS = 20
# In place of a field's key: add a personal field for this question.
NEW_FIELD = "+"

# In an entry about a delivery to a model, which one. No question can have this key.
MODEL_ID = "@model"

_URL = Field("url", "Address", FIELD_TYPES["url"])


@dataclass(frozen=True)
class Choice:
    """Where one question's answers go."""

    field: str
    may_be_open: bool = False


@delivery_admin
def destinations_of(actor: Actor, form_id: str) -> Sequence[Destination]:
    query = select(Destination).filter_by(form_id=access_form(actor, form_id).id)
    return db.session.scalars(query.order_by(Destination.id)).all()


@delivery_admin
def access_destination(actor: Actor, destination_id: str) -> Destination:
    if destination := db.session.get(Destination, destination_id):
        return destination
    raise NotFound("There is no such delivery.")


def model_for(actor: Actor, destination: Destination) -> Model | None:
    return known_model(actor, int(destination.target)) if destination.kind == "record" else None


def title_of(actor: Actor, destination: Destination) -> str:
    """A webhook goes by its host, since the rest of its address is often a secret."""
    if destination.kind == "record":
        model = model_for(actor, destination)
        return model.name if model else "A model that is deleted, or not shared with you"
    is_url = destination.kind == "webhook"
    return str(urlsplit(destination.target).hostname) if is_url else destination.target


def obstacle(actor: Actor, form: Form, destination: Destination) -> str | None:
    """Why the next submission would not be delivered, where that is known already."""
    if not jobs.covers(destination, form.access):
        return jobs.WIDENED
    if destination.kind != "record":
        return None
    problem = warnings.mismatch(destination, Questions.of(form.steps))
    if problem and not model_for(actor, destination):  # It may name the model's fields.
        return "It cannot take these submissions."
    return problem or (jobs.HELD if jobs.is_held(destination) else None)


def risks(actor: Actor, form: Form, destination: Destination) -> list[str]:
    model = model_for(actor, destination)
    return warnings.risks(destination, model, Questions.of(form.steps)) if model else []


@staff_only
def consequences(actor: Actor, form: Form, earlier: Questions) -> list[str]:
    """What to tell someone who has just changed the questions in the builder."""
    told = [
        f"Delivery to {title_of(actor, destination)}: {trouble}"
        if delivery_admin.allows(actor) and model_for(actor, destination)
        else "This affects a delivery of its submissions. Whoever set that up has been told."
        for destination, trouble in warnings.caused_by_change(form, earlier)
    ]
    return list(dict.fromkeys(told))


@delivery_admin
@transaction()
def add_recipient(actor: Actor, form_id: str, address: str) -> Destination:
    try:
        return _add(actor, locked_form(actor, form_id), "mail", normalize_email(address), "address")
    except ValueError as error:
        raise Invalid.at("address", str(error)) from None


@delivery_admin
@transaction()
def add_webhook(actor: Actor, form_id: str, url: str) -> Destination:
    try:
        checked = _URL.type.parse(_URL, url, Context(actor))
    except ValueError as error:
        raise Invalid.at("url", str(error)) from None
    destination = _add(actor, locked_form(actor, form_id), "webhook", checked, "url")
    destination.secret = crypto.encrypt(new_webhook_secret())
    return destination


@delivery_admin
@transaction()
def deliver_to_new_model(actor: Actor, form_id: str, name: str) -> Destination:
    """Make a model with a personal field for each question, for those who read submissions."""
    form = locked_form(actor, form_id)
    title = {"key": "submission", "label": "Submission"}
    about = f"A record for each submission of the form {form.name}."
    model = create_model(actor, {"name": name, "description": about, "fields": [title]})
    store_limit(actor, find_model(actor, model.key), readers.submission_roles(actor))
    wanted = {key: Choice(NEW_FIELD) for key in Questions.of(form.steps).fields}
    return deliver_to_model(
        actor, form_id, model.key, {REFERENCE.key: Choice(title["key"]), **wanted}
    )


@delivery_admin
@transaction()
def deliver_to_model(
    actor: Actor,
    form_id: str,
    model_key: str,
    wanted: Mapping[str, Choice],
    version: int = 0,
    agreed: Collection[str] = (),
) -> Destination:
    """Add or change the delivery to a model. `version` is the form's, as the admin saw it.

    `agreed` holds the keys of all the readers that they let read the answers.
    """
    form = locked_form(actor, form_id)
    if version not in (0, form.version):
        raise Conflict("The form has been changed meanwhile. Check its questions, and save again.")
    access = access_model(actor, model_key, "write")
    model, questions = access.model, Questions.of(form.steps)
    destination = db.session.scalar(
        select(Destination).filter_by(form_id=form.id, kind="record", target=str(model.id))
    ) or _add(actor, form, "record", str(model.id), "model")
    sources = {REFERENCE.key: REFERENCE, **questions.fields}
    # Submissions of earlier versions may still be on their way.
    retired = {key: route for key, route in destination.routes.items() if key not in sources}
    routes: dict[str, Route] = {}
    problems = {}
    lacking = (key for key in sources if key in wanted and wanted[key].field == NEW_FIELD)
    added = _new_fields(actor, model, {key: sources[key] for key in lacking})
    for key in [key for key in sources if key in wanted]:
        asked, choice = sources[key], wanted[key]
        target = added.get(key) or model.field(choice.field, key)
        if target.column in (route["column"] for route in routes.values()):
            problems[key] = f"Another answer goes into {target.label} already."
        elif not records.fits(asked, target):
            problems[key] = f"{target.label} cannot hold this kind of answer."
        elif not access.may_change(target):
            problems[key] = f"{target.label} is read-only for you, and answers are stored as you."
        elif not (target.personal or asked is REFERENCE or choice.may_be_open):
            problems[key] = f"{target.label} is not personal. Allow that, or choose another field."
        elif warnings.may_stay_empty(asked, target, questions):
            problems[key] = (
                f"{target.label} is required, and this question can be skipped. Make the question "
                "required and always asked, or make the field optional."
            )
        routes[key] = Route(column=target.column, allowed=[])
        if choice.may_be_open and not target.personal and asked is not REFERENCE:
            earlier = destination.routes.get(key, routes[key])
            kept = earlier["allowed"] if earlier["column"] == target.column else []
            routes[key]["allowed"] = sorted({*kept, records.wording(questions, key)})
    if problems:
        raise Invalid.of(problems)
    if problem := warnings.unfilled(model, [route["column"] for route in routes.values()]):
        raise Invalid(problem)
    before = _route_summary(destination)
    destination.routes = {**retired, **routes}
    destination.user_id, destination.access = actor.me, form.access
    _log(actor, destination, "form.delivery_changed", before, _route_summary(destination))
    destination.readers = [key for key in destination.readers if key in agreed]
    agree_to_readers(actor, destination.id, agreed)
    return destination


@delivery_admin
@transaction()
def agree_to_readers(actor: Actor, destination_id: str, shown_keys: Collection[str]) -> None:
    """Let the readers that the admin was shown read the answers, and send what was held."""
    destination, model = _locked_with_model(actor, destination_id)
    waiting = readers.awaiting_agreement(destination, model)
    readers.agree(destination, model, shown_keys)
    if names := [one.name for one in waiting if one.key in destination.readers]:
        after = {**_named(actor, destination), "readers": names}
        _log(actor, destination, "form.delivery_readers_agreed", None, after)
    jobs.release(destination)


@delivery_admin
@transaction()
def add_lacking_choices(actor: Actor, destination_id: str) -> int:
    """Give the model's fields the choices that their questions offer, and retry what failed."""
    destination, model = _locked_with_model(actor, destination_id)
    questions = Questions.of(access_form(actor, destination.form_id).steps)
    for target, lacking in warnings.lacking_choices(destination, model, questions):
        change_field(actor, model.key, target.key, ChangeField(choices=[*target.choices, *lacking]))
    return retry(actor, destination_id)


def _locked_with_model(actor: Actor, destination_id: str) -> tuple[Destination, Model]:
    destination = access_destination(actor, destination_id)
    locked_form(actor, destination.form_id)
    db.session.flush()
    db.session.refresh(destination)
    if model := model_for(actor, destination):
        return destination, model
    raise NotFound("Its model has been deleted, or is not shared with you.")


@delivery_admin
@transaction()
def approve_access(actor: Actor, destination_id: str, access: str) -> None:
    """Accept submissions from whoever `access`, which the admin was shown, lets in."""
    destination = access_destination(actor, destination_id)
    if locked_form(actor, destination.form_id).access != access:
        raise Conflict("The form's access has been changed again. Check it first.")
    before, destination.access = {"access": destination.access}, access
    _log(actor, destination, "form.delivery_changed", before, {"access": access})


@delivery_admin
@transaction()
def remove_destination(actor: Actor, destination_id: str) -> None:
    """What has not been delivered there yet never will be."""
    destination = access_destination(actor, destination_id)
    locked_form(actor, destination.form_id)
    _log(actor, destination, "form.delivery_removed", _named(actor, destination), None)
    db.session.delete(destination)


@delivery_admin
@transaction()
def retry(actor: Actor, destination_id: str, delivery_id: str | None = None) -> int:
    """Start one failed delivery again, or the oldest of a destination's, and count them."""
    destination = access_destination(actor, destination_id)
    locked_form(actor, destination.form_id)
    if count := jobs.restart(destination, "failed", delivery_id):
        after = {**_named(actor, destination), "submissions": count}
        _log(actor, destination, "form.delivery_retried", None, after)
    return count


@delivery_admin
def undelivered(actor: Actor, destination: Destination, status: str) -> tuple[int, Delivery | None]:
    """How many are pending, held or failed, and the latest of them."""
    query = select(Delivery).filter_by(destination_id=destination.id, status=status)
    total = db.session.execute(query.with_only_columns(func.count(Delivery.id))).scalar_one()
    return total, db.session.scalar(query.order_by(Delivery.id.desc()).limit(1)) if total else None


@delivery_admin
def needs_attention(actor: Actor, form: Form) -> bool:
    listed = destinations_of(actor, form.id)
    failed = select(Delivery.id).filter_by(status="failed").limit(1)
    return any(
        obstacle(actor, form, one)
        or risks(actor, form, one)
        or db.session.scalar(failed.filter_by(destination_id=one.id))
        for one in listed
    )


@delivery_admin
def deliveries_of(actor: Actor, submission: Submission) -> Sequence[Delivery]:
    query = select(Delivery).filter_by(submission_id=submission.id)
    return db.session.scalars(query.order_by(Delivery.destination_id)).all()


@staff_only
def with_failed_delivery(actor: Actor, submission_ids: Collection[str]) -> set[str]:
    """Whether a delivery fails can depend on an answer, so it is withheld with the answers."""
    if not actor.can(PII):
        return set()
    query = select(Delivery.submission_id, Delivery.status)
    rows = db.session.execute(query.where(Delivery.submission_id.in_(submission_ids)))
    return {row.submission_id for row in rows if row.status == "failed"}


def _add(actor: Actor, form: Form, kind: str, target: str, argument: str) -> Destination:
    others = destinations_of(actor, form.id)
    if any((other.kind, other.target) == (kind, target) for other in others):
        raise Invalid.at(argument, "Submissions go there already.")
    if len(others) >= MAX_DESTINATIONS:
        raise Invalid.at(argument, f"A form may have at most {MAX_DESTINATIONS} deliveries.")
    destination = Destination(
        form_id=form.id, kind=kind, target=target, user_id=actor.me, access=form.access
    )
    db.session.add(destination)
    db.session.flush()
    _log(actor, destination, "form.delivery_added", None, _named(actor, destination))
    return destination


def _new_fields(actor: Actor, model: Model, questions: Mapping[str, Field]) -> dict[str, Field]:
    taken, specs = {field.key for field in model.every_field}, {}
    for name, asked in questions.items():
        taken.add(key := free_variant(asked.key, taken))
        spec = {"key": key, "label": asked.label, "type": asked.type.name, **asked.options}
        specs[name] = FieldSpec.parse(spec | {"personal": asked is not REFERENCE})
    added = add_several_fields(actor, model.key, specs) if specs else []
    return dict(zip(specs, added, strict=True))


def _named(actor: Actor, destination: Destination) -> dict[str, Any]:
    return {destination.kind: title_of(actor, destination)}


def _route_summary(destination: Destination) -> dict[str, Any]:
    fields = records.model_of(destination).by_column
    return {
        key: fields[route["column"]].label + (" (not personal)" if route["allowed"] else "")
        for key, route in destination.routes.items()
        if route["column"] in fields
    }


def _log(
    actor: Actor,
    destination: Destination,
    action: str,
    before: dict[str, Any] | None,
    after: dict[str, Any] | None,
) -> None:
    subject = f"{destination.form_id}/delivery"
    if destination.kind == "record":  # The same on both sides, so it is not shown.
        model = {MODEL_ID: int(destination.target)}
        before, after = (before or {}) | model, (after or {}) | model
    activity.record(actor, Entry(action, DESTINATION, subject, before, after))
