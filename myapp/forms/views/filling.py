"""Filling a form in. The server decides what is shown and which step comes next."""

from flask import redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.errors import Conflict, Forbidden
from myapp.core.files import MAX_ATTACHMENT_MEGABYTES
from myapp.core.guards import public
from myapp.core.schemas import PageArguments
from myapp.core.web.errors import wants_json
from myapp.core.web.forms import CORRECTABLE
from myapp.core.web.responses import json_response
from myapp.core.web.security import accepts_uploads, client_address
from myapp.forms.access import (
    PasswordNeeded,
    access_form,
    access_to_fill,
    listed_forms,
    published_form,
)
from myapp.forms.area import forms, member_or_staff
from myapp.forms.forms.answers import AnswerForm
from myapp.forms.forms.settings import UnlockForm
from myapp.forms.operations import filling
from myapp.forms.operations.filling import Sitting
from myapp.forms.permissions import staff_only, submitter

_UNLOCKED = "form_token"


@forms.get("/forms")
@member_or_staff
def index(actor: Actor) -> ResponseReturnValue:
    if staff_only.allows(actor) or not submitter.allows(actor):
        return redirect(url_for(".manage"))
    args = PageArguments.parse({"cursor": request.args.get("cursor")})
    page, _ = filling.page_of_forms(listed_forms(actor), args)
    return render_template("forms/index.html", page=page)


@forms.route("/forms/<slug>", methods=["GET", "POST"])
@accepts_uploads(MAX_ATTACHMENT_MEGABYTES)
@public
def fill(actor: Actor, slug: str) -> ResponseReturnValue:
    token = request.values.get("token") or session.get(_UNLOCKED, "")
    try:
        subject = access_to_fill(actor, slug, token)
    except PasswordNeeded:
        if wants_json():
            raise Forbidden(
                "The form's password has changed. Reload it, and enter the new one."
            ) from None
        return UnlockForm(formdata=None).render("forms/unlock.html", subject=published_form(slug))
    if not submitter.allows(actor):  # They have no more right to it than anyone has.
        actor = Actor("web", timezone=actor.timezone, client="A visitor")
    if request.method == "GET":
        try:
            filling.check_open(subject)
        except Conflict as closed:
            return render_template("forms/closed.html", subject=subject, reason=closed.message)
        return _step(actor, Sitting.begin(subject), token)
    filling.spend(actor, "requests", client_address())
    return _step(actor, Sitting.resume(subject, request.form.get("ticket", "")), token)


@forms.post("/forms/<slug>/unlock")
@public
def unlock(actor: Actor, slug: str) -> ResponseReturnValue:
    form, subject = UnlockForm(), published_form(slug)
    if subject.access != "password":
        return redirect(url_for(".fill", slug=access_to_fill(actor, slug).slug))
    if form.validate_on_submit():
        with form.showing_refusals():
            session[_UNLOCKED] = filling.unlock(
                actor, slug, form.password.data or "", client_address()
            )
            return redirect(url_for(".fill", slug=slug))
    return form.render("forms/unlock.html", subject=subject)


@forms.route("/forms/manage/<form_id>/try", methods=["GET", "POST"])
@accepts_uploads(MAX_ATTACHMENT_MEGABYTES)
@staff_only
def try_out(actor: Actor, form_id: str) -> ResponseReturnValue:
    subject = access_form(actor, form_id)
    if request.method == "GET":
        return _step(actor, Sitting.begin(subject), "", is_trial=True)
    return _step(actor, Sitting.resume(subject, request.form.get("ticket", "")), "", is_trial=True)


def _step(
    actor: Actor, sitting: Sitting, token: str, *, is_trial: bool = False
) -> ResponseReturnValue:
    form, button = AnswerForm(sitting.questions, actor), request.form.get("go", "")
    page = {"subject": sitting.form, "is_trial": is_trial}
    if request.method == "GET":
        form.start()
    else:
        form.step = request.form.get("step", 0, type=int)
        if button == "ask":
            return json_response({"shown": list(form.verdict.shown), "last": not form.later_steps})
        if sitting.submitted():
            return render_template("forms/done.html", **page)
        _take_files(actor, sitting, form)
        if form.move(button) and (is_trial or _submit(actor, sitting, form, token)):
            return render_template("forms/done.html", **page)
    html, status = form.render(
        "forms/fill.html",
        **page,
        ticket=sitting.ticket,
        token=token if sitting.form.access in ("password", "token") else "",
        respondent=actor,
        megabytes=filling.file_limit(actor),
    )
    # The page's script draws the step again, and would take any other status for a failure.
    return html, 200 if wants_json() else status


def _take_files(actor: Actor, sitting: Sitting, form: AnswerForm) -> None:
    """Store the files that came with this step. From then on the page holds their ids."""
    held = {key: form[key].data for key in form.file_keys if isinstance(form[key].data, str)}
    known = sitting.uploads(list(held.values()))
    for key in form.file_keys:
        file = known.get(held.get(key, ""))
        if upload := request.files.get(f"file.{key}"):
            try:
                file = filling.attach(
                    actor, sitting, upload.stream, upload.filename or "", client_address()
                )
            except CORRECTABLE as error:
                form[key].errors = [error.for_people()]
        elif held.get(key) and file is None:
            form[key].errors = ["A file is kept for only a day. Choose it again."]
        form[key].data = file and file.id
        if file:
            form.file_names[key] = file.name


def _submit(actor: Actor, sitting: Sitting, form: AnswerForm, token: str) -> bool:
    with form.showing_refusals():
        filling.submit_sitting(actor, sitting, form.values, token=token, address=client_address())
        return True
    return False
