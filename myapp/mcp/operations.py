from collections.abc import Mapping

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db.transactions import lock, transaction
from myapp.core.guards import requires
from myapp.core.registry import exposed_areas, set_exposed
from myapp.mcp.permissions import MANAGE_MCP


@requires(MANAGE_MCP)
@transaction()
def change_exposure(actor: Actor, chosen: Mapping[str, bool]) -> None:
    """Expose or hide each named area, and leave the others as they are."""
    lock("mcp.exposure")
    before = exposed_areas()
    for name, exposed in chosen.items():
        set_exposed(name, exposed)
    if (after := exposed_areas()) != before:
        old, new = ({"exposed_areas": sorted(names)} for names in (before, after))
        activity.record(actor, Entry("exposure.changed", "exposure", "mcp", old, new))
