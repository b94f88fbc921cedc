from collections.abc import Collection, Mapping

from sqlalchemy import select

from myapp.accounts import directory
from myapp.changes.approval.policy import REQUIRED_FOR
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import lock, transaction
from myapp.core.guards import requires
from myapp.core.registry import exposed_areas, set_exposed
from myapp.data.access import known_models
from myapp.mcp.permissions import MANAGE_MCP
from myapp.oauth.models import Application
from myapp.oauth.operations.applications import is_vouched_for

APPROVAL_POLICY = "approval_policy"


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


@requires(MANAGE_MCP)
def approval_choices(actor: Actor) -> dict[str, dict[str, str]]:
    """What approval can be required for: by kind, ids with their names."""
    apps = select(Application.id, Application.name).where(is_vouched_for())
    return {
        "roles": {role.id: role.name for role in directory.roles().values()},
        "apps": {row.id: row.name for row in db.session.execute(apps.order_by(Application.name))},
        "models": {str(model.id): model.name for model in known_models(actor).values()},
    }


@requires(MANAGE_MCP)
@transaction()
def require_approval(actor: Actor, chosen: Mapping[str, Collection[str]]) -> None:
    """Replace each named kind's ids. Those that the actor is not offered stay as they are."""
    lock(APPROVAL_POLICY)
    before, offered = REQUIRED_FOR.get(), approval_choices(actor)
    after = before | {
        kind: sorted(set(before.get(kind, ())) - offered[kind].keys() | offered[kind].keys() & ids)
        for kind, ids in chosen.items()
    }
    if any(ids != before.get(kind, []) for kind, ids in after.items()):
        REQUIRED_FOR.set(after)
        activity.record(actor, Entry("approval.changed", APPROVAL_POLICY, "all", before, after))
