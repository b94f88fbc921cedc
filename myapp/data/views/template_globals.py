"""What the data area's templates can use, in macros too."""

from myapp.accounts.permissions import MANAGE_ROLES
from myapp.core.actor import Actor
from myapp.core.files import is_image_name
from myapp.core.web.session import current_actor
from myapp.core.web.urls import app_path
from myapp.data.access import known_model, knows
from myapp.data.area import data
from myapp.data.catalog import Model
from myapp.data.grid.cell_text import copied_text, row_name
from myapp.data.grid.columns import reads_links, why_read_only
from myapp.data.grid.totals import group_key
from myapp.data.permissions import MANAGE_SCHEMA
from myapp.data.query.incoming_links import fields_linking_to

for helper in (copied_text, group_key, is_image_name, reads_links, row_name, why_read_only):
    data.add_app_template_global(helper)


@data.app_template_global()
def settings_pages(actor: Actor) -> list[tuple[str, str, str]]:
    """The endpoint, label and icon of each page of a model's settings that the actor may open."""
    pages = {
        MANAGE_SCHEMA: ("data.model_settings_page", "Fields and settings", "sliders"),
        MANAGE_ROLES: ("data.model_access_page", "Access", "shield-lock"),
    }
    return [page for permission, page in pages.items() if actor.can(permission)]


@data.app_template_global()
def model_address(model_id: int) -> str | None:
    """None for a model that is in the trash, erased, or limited to other roles."""
    model = known_model(current_actor(), model_id)
    return app_path(model.path) if model else None


@data.app_template_global()
def fate_of_links(model: Model, fate: str) -> str:
    """A sentence to follow the question whether to delete a model, if others link to it."""
    linking = [
        f"{field.label} in {source.name}"
        for source, field in fields_linking_to(model.id)
        if source.id != model.id and knows(current_actor(), source)
    ]
    return f" Links to its records, from {' and '.join(linking)}, {fate}." if linking else ""
