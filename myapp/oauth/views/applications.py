from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory
from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.registry import permission_catalog
from myapp.core.schemas import PageArguments
from myapp.core.web.shown_once import redirect_with_secret, take_secret
from myapp.oauth.area import oauth
from myapp.oauth.forms import ApplicationForm, NewApplicationForm
from myapp.oauth.operations import applications as operations
from myapp.oauth.permissions import MANAGE_APPS


@oauth.get("/admin/oauth")
@requires(MANAGE_APPS)
def applications(actor: Actor) -> ResponseReturnValue:
    page = PageArguments(limit=50, cursor=request.args.get("cursor"))
    return render_template(
        "oauth/applications.html",
        page=operations.list_applications(actor, page),
        counts=operations.connection_counts(actor),
        is_open=operations.OPEN_TO_NEW_APPS.get(),
        offers_documents=operations.OFFERS_DOCUMENTS.get(),
    )


@oauth.post("/admin/oauth")
@requires(MANAGE_APPS)
def set_policy(actor: Actor) -> ResponseReturnValue:
    operations.set_open_to_new_apps(actor, "open" in request.form)
    return _to_list("Saved")


@oauth.post("/admin/oauth/documents")
@requires(MANAGE_APPS)
def set_documents(actor: Actor) -> ResponseReturnValue:
    operations.set_offers_documents(actor, "documents" in request.form)
    return _to_list("Saved")


@oauth.route("/admin/oauth/new", methods=["GET", "POST"])
@requires(MANAGE_APPS)
def new_application(actor: Actor) -> ResponseReturnValue:
    form = NewApplicationForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            added, secret = operations.add_application(
                actor, form.details(), confidential=form.confidential.data
            )
            return _to_secret(added.id, secret) if secret else _to_page(added.id, "Added")
    return form.render("oauth/new_application.html")


@oauth.route("/admin/oauth/<application_id>", methods=["GET", "POST"])
@requires(MANAGE_APPS)
def application(actor: Actor, application_id: str) -> ResponseReturnValue:
    shown = operations.get_application(actor, application_id)
    form = ApplicationForm(name=shown.name, redirect_uris="\n".join(shown.redirect_uris))
    if form.validate_on_submit():
        with form.showing_refusals():
            operations.change_application(actor, application_id, form.details())
            return _to_page(application_id, "Saved")
    return form.render(
        "oauth/application.html",
        application=shown,
        secret=take_secret(),
        grants=operations.connections_of(actor, application_id),
        name_of=directory.name_of,
        catalog=permission_catalog(),
    )


@oauth.post("/admin/oauth/<application_id>/secret")
@requires(MANAGE_APPS)
def replace_secret(actor: Actor, application_id: str) -> ResponseReturnValue:
    return _to_secret(application_id, operations.replace_secret(actor, application_id))


@oauth.post("/admin/oauth/<application_id>/block")
@requires(MANAGE_APPS)
def block_application(actor: Actor, application_id: str) -> ResponseReturnValue:
    blocked = request.form.get("blocked") == "yes"
    operations.set_blocked(actor, application_id, blocked)
    return _to_page(application_id, "Blocked and disconnected" if blocked else "Unblocked")


@oauth.post("/admin/oauth/<application_id>/delete")
@requires(MANAGE_APPS)
def delete_application(actor: Actor, application_id: str) -> ResponseReturnValue:
    operations.delete_application(actor, application_id)
    return _to_list("Deleted")


def _to_secret(application_id: str, secret: str) -> ResponseReturnValue:
    return redirect_with_secret(url_for(".application", application_id=application_id), secret)


def _to_page(application_id: str, message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(".application", application_id=application_id))


def _to_list(message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(".applications"))
