from flask import flash, redirect, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts.operations.organization import change_organization
from myapp.accounts.permissions import MANAGE_ORGANIZATION
from myapp.accounts.schemas import Organization
from myapp.admin.area import admin
from myapp.admin.forms import OrganizationForm
from myapp.core.actor import Actor
from myapp.core.errors import Forbidden
from myapp.core.guards import requires, signed_in
from myapp.core.preferences import ORGANIZATION_NAME, ORGANIZATION_TIMEZONE
from myapp.core.registry import registry
from myapp.core.web.urls import app_path


@admin.get("")
@signed_in
def index(actor: Actor) -> ResponseReturnValue:
    for place in registry().destinations_for(actor):
        if place.section == "admin":
            return redirect(app_path(place.path))
    raise Forbidden("None of your roles opens an admin page.")


@admin.route("/organization", methods=["GET", "POST"])
@requires(MANAGE_ORGANIZATION)
def organization(actor: Actor) -> ResponseReturnValue:
    form = OrganizationForm(name=ORGANIZATION_NAME.get(), timezone=ORGANIZATION_TIMEZONE.get())
    if form.validate_on_submit():
        with form.showing_refusals():
            change_organization(actor, Organization.parse(form.data))
            flash("Saved.")
            return redirect(url_for(".organization"))
    return form.render("admin/organization.html")
