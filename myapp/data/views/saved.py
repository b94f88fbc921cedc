"""Opening, saving and deleting views. What is saved is the state in the request's address."""

from flask import flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from myapp.core.actor import Actor
from myapp.core.errors import Conflict
from myapp.core.guards import requires
from myapp.core.web.baseline import is_stale, with_changes
from myapp.core.web.forms import flashing_refusals
from myapp.data import saved_views
from myapp.data.access import access_model
from myapp.data.area import data
from myapp.data.forms.listing import Listing
from myapp.data.permissions import READ, READ_SCHEMA
from myapp.data.saved_views import ViewSettings


@data.get("/data/<key>/views/<view_id>")
@requires(READ_SCHEMA, READ)
def open_view(actor: Actor, key: str, view_id: str) -> ResponseReturnValue:
    """A link that lasts, whatever its fields are called by then."""
    view = saved_views.get_view(actor, key, view_id)
    listing = Listing(access_model(actor, key, "read"), view.state, layout=view.state.layout)
    return redirect(listing.address(view=view.id))


@data.post("/data/<key>/views")
@requires(READ_SCHEMA, READ)
def save_new_view(actor: Actor, key: str) -> ResponseReturnValue:
    listing, view_id = Listing.from_request(actor, key), None
    with flashing_refusals():
        view_id = saved_views.create_view(actor, _settings(), listing.state, listing.layout)
    return redirect(listing.address(view=view_id))


@data.post("/data/<key>/views/<view_id>")
@requires(READ_SCHEMA, READ)
def save_view_state(actor: Actor, key: str, view_id: str) -> ResponseReturnValue:
    listing = Listing.from_request(actor, key)
    with flashing_refusals():
        if is_stale({"state": saved_views.get_view(actor, key, view_id).state.model_dump_json()}):
            raise Conflict("This view was changed meanwhile. Save again to replace it with yours.")
        saved_views.replace_view_state(actor, view_id, listing.state, listing.layout)
        flash("The view is saved.")
    return redirect(listing.address(view=view_id))


@data.post("/data/<key>/views/<view_id>/settings")
@requires(READ_SCHEMA, READ)
def save_view_settings(actor: Actor, key: str, view_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        stored = vars(saved_views.get_view(actor, key, view_id))
        settings = ViewSettings.parse(with_changes(stored, dict(_settings())))
        saved_views.change_view(actor, key, view_id, settings)
    return redirect(Listing.from_request(actor, key).address(view=view_id))


@data.post("/data/<key>/views/<view_id>/delete")
@requires(READ_SCHEMA, READ)
def remove_view(actor: Actor, key: str, view_id: str) -> ResponseReturnValue:
    saved_views.delete_view(actor, key, view_id)
    flash("The view is deleted. Its records are not.")
    return redirect(url_for(".table_page", key=key))


def _settings() -> ViewSettings:
    return ViewSettings.parse(
        {"name": request.form.get("name"), "shared": "shared" in request.form}
    )
