"""The list of dashboards, and a dashboard's page, whose tiles then load by themselves."""

from flask import flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from myapp.analysis.area import analysis
from myapp.analysis.dashboards import operations
from myapp.analysis.dashboards.access import (
    READERS,
    access_board,
    boards_of,
    editable_board,
    may_share,
)
from myapp.analysis.forms import DashboardForm
from myapp.analysis.views.query import sent_range
from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.web.urls import app_path
from myapp.data.access import readable_models


@analysis.get("/dashboards")
@READERS
def dashboards_page(actor: Actor) -> str:
    return render_template("analysis/dashboards.html", boards=boards_of(actor))


@analysis.route("/dashboards/new", methods=["GET", "POST"])
@READERS
def new_dashboard(actor: Actor) -> ResponseReturnValue:
    form = DashboardForm()
    form.notices_changes = False
    if not may_share(actor):
        del form.shared
    if form.validate_on_submit():
        with form.showing_refusals():
            return redirect(app_path(operations.create_dashboard(actor, form.settings(), []).path))
    return form.render("analysis/settings.html", dashboard=None)


@analysis.get("/dashboards/<dashboard_id>")
@READERS
def dashboard_page(actor: Actor, dashboard_id: str) -> ResponseReturnValue:
    board, dates, refusal = access_board(actor, dashboard_id), None, None
    try:
        dates = sent_range(actor, board.dashboard.range)
    except Invalid as error:
        refusal = error
    page = render_template(
        "analysis/dashboard.html",
        board=board,
        dates=dates,
        refusal=refusal,
        models=readable_models(actor),
    )
    return page, 400 if refusal else 200


@analysis.route("/dashboards/<dashboard_id>/settings", methods=["GET", "POST"])
@READERS
def dashboard_settings(actor: Actor, dashboard_id: str) -> ResponseReturnValue:
    dashboard = editable_board(actor, dashboard_id).dashboard
    form = DashboardForm(obj=dashboard)
    if not (dashboard.shared or may_share(actor)):
        del form.shared
    if form.validate_on_submit():
        with form.showing_refusals():
            operations.change_dashboard(actor, dashboard_id, form.settings())
            is_open = dashboard.shared or dashboard.owner_id == actor.me
            return redirect(app_path(dashboard.path if is_open else "/dashboards"))
    return form.render("analysis/settings.html", dashboard=dashboard)


@analysis.post("/dashboards/<dashboard_id>/delete")
@READERS
def delete_dashboard(actor: Actor, dashboard_id: str) -> ResponseReturnValue:
    operations.delete_dashboard(actor, dashboard_id)
    flash("The dashboard is deleted. Its records are not.")
    return redirect(url_for(".dashboards_page"))
