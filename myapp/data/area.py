from collections.abc import Iterator

from myapp.core.actor import Actor
from myapp.core.area import Area
from myapp.core.guards import requires
from myapp.core.navigation import Destination
from myapp.core.permissions import Permission
from myapp.core.subjects import Link
from myapp.data import catalog
from myapp.data.access import readable_models
from myapp.data.permissions import PERMISSIONS, READ_SCHEMA, model_permissions


def _model_links(actor: Actor) -> list[Link]:
    return [Link(model.name, model.path) for model in readable_models(actor)]


def _per_model_permissions() -> Iterator[Permission]:
    # Models in the trash too, so that editing a role meanwhile does not drop their grants.
    for model in catalog.every_model().values():
        yield from model_permissions(model.key, model.name)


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
    ],
)
data.permission_sources.append(_per_model_permissions)
