from collections.abc import Iterator

from myapp.core.actor import Actor
from myapp.core.area import Area
from myapp.core.audit.subjects import Link
from myapp.core.db.cache import cached
from myapp.core.guards import requires
from myapp.core.navigation import Destination
from myapp.core.permissions import Permission
from myapp.data import catalog
from myapp.data.access import readable_models
from myapp.data.permissions import PERMISSIONS, READ, READ_SCHEMA, model_permissions


@cached
def _model_links(actor: Actor) -> tuple[Link, ...]:
    return tuple(Link(model.name, model.path) for model in readable_models(actor))


def _per_model_permissions() -> Iterator[Permission]:
    # Models in the trash too, so that editing a role meanwhile does not drop their grants.
    for model in catalog.every_model().values():
        yield from model_permissions(model.key, model.name, model.limited_to)


data = Area(
    "data",
    __name__,
    title="Data",
    mcp="default",
    permissions=PERMISSIONS,
    destinations=[
        Destination(
            "Data",
            "/data",
            "table",
            "Models and their records, as tables.",
            requires(READ_SCHEMA),
            order=10,
            children=_model_links,
        ),
        Destination(
            "Kanban",
            "/kanban",
            "kanban",
            "Records as cards, in columns by a select field.",
            requires(READ_SCHEMA, READ),
            order=12,
        ),
        Destination(
            "Calendar",
            "/calendar",
            "calendar3",
            "Records by date, as a month, a week or an agenda.",
            requires(READ_SCHEMA, READ),
            order=14,
        ),
    ],
)
data.permission_sources.append(_per_model_permissions)
data.erasures["record.erased"] = lambda entry: [entry.subject_id]
data.erasures["model.erased"] = lambda entry: [f"rec_{entry.subject_id}_"]
