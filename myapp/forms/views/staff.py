"""Making and changing forms."""

from typing import get_args
from urllib.parse import parse_qsl

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from myapp.core.actor import Actor
from myapp.core.errors import Conflict
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from myapp.core.web.forms import CORRECTABLE, flashing_refusals
from myapp.core.web.responses import redirect_to_next
from myapp.core.web.urls import absolute_url
from myapp.data.parsing.moments import typed_time
from myapp.forms import editing
from myapp.forms.access import access_form, questions_at, token_of
from myapp.forms.area import forms
from myapp.forms.forms.answers import AnswerForm
from myapp.forms.forms.builder import STEP, Builder, Row
from myapp.forms.forms.settings import NameForm, SettingsForm
from myapp.forms.models import Form
from myapp.forms.operations import destinations, managing
from myapp.forms.permissions import delivery_admin, staff_only
from myapp.forms.questions import Questions
from myapp.forms.schemas import QUESTION_TYPES, ListAllForms, Status, UpdateForm


def frame(actor: Actor, subject: Form) -> dict[str, object]:
    """What the tabs around each of a form's pages need."""
    link = absolute_url(url_for(".fill", slug=subject.slug).removeprefix(request.script_root))
    may_deliver = delivery_admin.allows(actor)
    return {
        "subject": subject,
        "link": f"{link}?token={token_of(subject)}" if subject.access == "token" else link,
        "may_deliver": may_deliver,
        "needs_attention": may_deliver and destinations.needs_attention(actor, subject),
    }


@forms.get("/forms/manage")
@staff_only
def manage(actor: Actor) -> ResponseReturnValue:
    args = ListAllForms.parse({name: request.args.get(name) for name in ("cursor", "status")})
    return render_template(
        "forms/manage.html",
        page=managing.page_of_all_forms(actor, args)[0],
        status=args.status,
        statuses=get_args(Status),
        audiences=managing.WHO_CAN_FILL,
    )


@forms.route("/forms/manage/new", methods=["GET", "POST"])
@staff_only
def new_form(actor: Actor) -> ResponseReturnValue:
    form = NameForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            return redirect(url_for(".build", form_id=managing.create_form(actor, form.data).id))
    return form.render("forms/new.html")


@forms.route("/forms/manage/<form_id>", methods=["GET", "POST"])
@staff_only
def build(actor: Actor, form_id: str) -> ResponseReturnValue:
    subject = access_form(actor, form_id)
    version = request.form.get("version", subject.version, type=int)
    theirs = None
    if request.method == "GET":
        builder = Builder.of(Questions.of(subject.steps))
    elif (builder := Builder.from_page(request.form)).is_sound:
        earlier = Questions.of(subject.steps)
        began_with = questions_at(form_id, min(max(version, 1), subject.version))
        if began_with.stored == earlier.stored:  # Any newer version changed only its settings.
            version = subject.version
        try:
            managing.update_form(actor, {"id": form_id, "version": version, "steps": builder.steps})
        except CORRECTABLE as error:
            builder.show(error)
            if isinstance(error, Conflict):
                builder.problems = [
                    "Someone has changed the questions meanwhile. "
                    "Saving again replaces their questions with these."
                ]
                theirs = (began_with.outline(), earlier.outline())
                version = subject.version
        else:
            flash("Questions saved.")
            for warning in destinations.consequences(actor, subject, earlier):
                flash(warning, "danger")
            return redirect(url_for(".build", form_id=form_id))
    builder.unfold_problems()
    page = render_template(
        "forms/build.html",
        **frame(actor, subject),
        builder=builder,
        version=version,
        theirs=theirs,
        preview=AnswerForm(builder.questions, actor),
        types=QUESTION_TYPES,
        blanks={"question": Row("NEW", is_unfolded=True), "step": Row("NEW", STEP)},
        is_refused=request.method == "POST",
    )
    return page, 200 if request.method == "GET" else 400


@forms.post("/forms/manage/<form_id>/preview")
@staff_only
def preview(actor: Actor, form_id: str) -> ResponseReturnValue:
    """The parts of the builder that follow from what is typed. Nothing is saved."""
    # As one value, since a long form has more inputs than a multipart request may have parts.
    typed = MultiDict(parse_qsl(request.form.get("builder", ""), keep_blank_values=True))
    builder = Builder.from_page(typed)
    return render_template(
        "forms/live.html",
        subject=access_form(actor, form_id),
        builder=builder,
        preview=AnswerForm(builder.questions, actor),
    )


@forms.route("/forms/manage/<form_id>/settings", methods=["GET", "POST"])
@staff_only
def settings(actor: Actor, form_id: str) -> ResponseReturnValue:
    subject = access_form(actor, form_id)
    zone = ORGANIZATION_TIMEZONE.get()
    times = {name: typed_time(getattr(subject, name), zone) for name in editing.TIMES}
    form = SettingsForm(data=editing.values_of(subject) | times | {"version": subject.version})
    if form.validate_on_submit():
        with form.showing_refusals():
            args = UpdateForm.parse({"id": form_id, **form.arguments})
            managing.save_settings(actor, args, form.password.data or "")
            flash("Settings saved.")
            return redirect(url_for(".settings", form_id=form_id))
        if form.refusal_status == 409:  # They have been told, so saving again is their choice.
            form.version.data = str(subject.version)
    return form.render("forms/settings.html", **frame(actor, subject), zone=zone)


@forms.post("/forms/manage/<form_id>/status")
@staff_only
def set_status(actor: Actor, form_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        changed = managing.update_form(actor, {"id": form_id, "status": request.form.get("status")})
        audience = f"Published. {managing.WHO_CAN_FILL[changed.access]} can fill it in."
        flash(audience if changed.status == "published" else "Nobody can fill it in now.")
    return redirect_to_next(url_for(".settings", form_id=form_id))


@forms.post("/forms/manage/<form_id>/replace-link")
@staff_only
def replace_link(actor: Actor, form_id: str) -> ResponseReturnValue:
    managing.replace_link(actor, form_id)
    flash("The old link no longer works.")
    return redirect(url_for(".settings", form_id=form_id))


@forms.post("/forms/manage/<form_id>/delete")
@staff_only
def delete_form(actor: Actor, form_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        managing.delete_form(actor, form_id)
        flash("Form deleted.")
        return redirect(url_for(".manage"))
    return redirect(url_for(".settings", form_id=form_id))
