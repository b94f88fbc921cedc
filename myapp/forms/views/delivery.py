"""The only door to a form's delivery."""

from flask import flash, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.errors import Conflict
from myapp.core.net.mail import mail_is_set_up
from myapp.core.util import crypto
from myapp.core.util.wording import for_people
from myapp.core.web.baseline import is_stale
from myapp.core.web.forms import CORRECTABLE, flashing_refusals
from myapp.core.web.responses import redirect_to_next
from myapp.data.access import access_model, access_to, known_models
from myapp.data.catalog import Model
from myapp.data.permissions import MANAGE_SCHEMA
from myapp.forms.access import access_form
from myapp.forms.area import forms
from myapp.forms.delivery import jobs, readers, records, warnings
from myapp.forms.delivery.records import REFERENCE
from myapp.forms.forms.settings import DestinationForm
from myapp.forms.models import Destination, Form
from myapp.forms.operations import destinations
from myapp.forms.operations.destinations import NEW_FIELD, Choice
from myapp.forms.permissions import delivery_admin
from myapp.forms.questions import Questions
from myapp.forms.views.staff import frame

_ADDERS = {
    "address": destinations.add_recipient,
    "url": destinations.add_webhook,
    "name": destinations.deliver_to_new_model,
}


def _to_delivery(form_id: str) -> ResponseReturnValue:
    return redirect_to_next(url_for(".delivery", form_id=form_id))


@forms.route("/forms/manage/<form_id>/delivery", methods=["GET", "POST"])
@delivery_admin
def delivery(actor: Actor, form_id: str) -> ResponseReturnValue:
    subject, form = access_form(actor, form_id), DestinationForm()
    sent = next((name for name in _ADDERS if name in request.form), None)
    if sent and form.validate_on_submit():
        try:
            _ADDERS[sent](actor, form_id, request.form[sent])
        except CORRECTABLE as error:
            form[sent].errors = [for_people(" ".join(error.fields.values()) or error.message)]
        else:
            return _to_delivery(form_id)
    listed = destinations.destinations_of(actor, form_id)
    return form.render(
        "forms/delivery.html",
        **frame(actor, subject),
        listed=[_standing(actor, subject, row) for row in listed],
        models=[one for one in known_models(actor).values() if access_to(actor, one).may("write")],
        may_add_model=actor.can(MANAGE_SCHEMA),
        mail_is_set_up=mail_is_set_up(),
    )


@forms.route("/forms/manage/<form_id>/delivery/model", methods=["GET", "POST"])
@delivery_admin
def deliver_to_model(actor: Actor, form_id: str) -> ResponseReturnValue:
    subject = access_form(actor, form_id)
    model = access_model(actor, request.args.get("model", ""), "write").model
    questions, problems = Questions.of(subject.steps), {}
    sources = {REFERENCE.key: REFERENCE, **questions.fields}
    listed = destinations.destinations_of(actor, form_id)
    saved = [row for row in listed if (row.kind, row.target) == ("record", str(model.id))]
    stored = {"delivery": [str((row.routes, row.readers)) for row in saved]}
    if request.method == "POST":
        wanted = {
            key: Choice(field, f"open.{key}" in request.form)
            for key in sources
            if (field := request.form.get(f"field.{key}"))
        }
        version, agreed = request.form.get("version", -1, type=int), request.form.getlist("readers")
        try:
            if is_stale(stored):
                raise Conflict(
                    "This delivery was changed meanwhile, so nothing was saved. "
                    "Saving again replaces it with what is below."
                )
            destinations.deliver_to_model(actor, form_id, model.key, wanted, version, agreed)
        except CORRECTABLE as error:
            placed = error.fields and error.fields.keys() <= sources.keys()
            problems = error.fields if placed else {"": error.for_people()}
        else:
            flash("Delivery saved.")
            return _to_delivery(form_id)
    else:
        wanted = _saved(saved[0], model, questions) if saved else _guessed(actor, model, questions)
        agreed = saved[0].readers if saved else []
    page = render_template(
        "forms/routes.html",
        subject=subject,
        model=model,
        sources=sources,
        reference=REFERENCE,
        wanted=wanted,
        stored=stored,
        problems=problems,
        outsiders=readers.outsiders(model),
        agreed=agreed,
        fits=records.fits,
        new_field=NEW_FIELD if actor.can(MANAGE_SCHEMA) else None,
    )
    return page, 400 if problems else 200


@forms.get("/forms/manage/destinations/<destination_id>")
@delivery_admin
def webhook(actor: Actor, destination_id: str) -> ResponseReturnValue:
    row = destinations.access_destination(actor, destination_id)
    if not row.secret:
        return _to_delivery(row.form_id)
    subject, secret = access_form(actor, row.form_id), crypto.decrypt(row.secret)
    return render_template("forms/webhook.html", subject=subject, url=row.target, secret=secret)


@forms.post(
    "/forms/manage/destinations/<destination_id>/<any(retry, approve, agree, choices, remove):action>"
)
@delivery_admin
def change_destination(actor: Actor, destination_id: str, action: str) -> ResponseReturnValue:
    form_id = destinations.access_destination(actor, destination_id).form_id
    with flashing_refusals():
        if action == "retry":
            count = destinations.retry(actor, destination_id, request.form.get("delivery"))
            flash(f"Trying {count:,} again.")
        elif action == "agree":
            destinations.agree_to_readers(actor, destination_id, request.form.getlist("readers"))
        elif action == "choices":
            count = destinations.add_lacking_choices(actor, destination_id)
            flash("The choices are added." + (f" Trying {count:,} again." if count else ""))
        elif action == "approve":
            destinations.approve_access(actor, destination_id, request.form.get("access", ""))
        else:
            destinations.remove_destination(actor, destination_id)
    return _to_delivery(form_id)


def _standing(actor: Actor, subject: Form, row: Destination) -> dict[str, object]:
    model, questions = destinations.model_for(actor, row), Questions.of(subject.steps)
    return {
        "row": row,
        "model": model,
        "title": destinations.title_of(actor, row),
        "obstacle": destinations.obstacle(actor, subject, row),
        "risks": destinations.risks(actor, subject, row),
        "lacks_choices": model and any(warnings.lacking_choices(row, model, questions)),
        "left_out": warnings.left_out(row, model, questions) if model else [],
        "exposed": readers.exposed(row, model) if model else [],
        "awaiting": readers.awaiting_agreement(row, model) if model else [],
        "held": destinations.undelivered(actor, row, "held"),
        "is_covered": jobs.covers(row, subject.access),
        "pending": destinations.undelivered(actor, row, "pending"),
        "failed": destinations.undelivered(actor, row, "failed"),
    }


def _saved(destination: Destination, model: Model, questions: Questions) -> dict[str, Choice]:
    """A question that has been reworded starts as not allowed."""
    return {
        key: Choice(
            model.by_column[route["column"]].key,
            key in questions.fields and records.wording(questions, key) in route["allowed"],
        )
        for key, route in destination.routes.items()
        if route["column"] in model.by_column
    }


def _guessed(actor: Actor, model: Model, questions: Questions) -> dict[str, Choice]:
    """A personal field with the question's key, or else a new one."""
    personal = {field.key: field for field in model.fields if field.personal}
    wanted = {REFERENCE.key: Choice(model.title_field.key)} if model.title_field else {}
    for key, asked in questions.fields.items():
        if key in personal and records.fits(asked, personal[key]):
            wanted[key] = Choice(key)
        elif actor.can(MANAGE_SCHEMA):
            wanted[key] = Choice(NEW_FIELD)
    return wanted
