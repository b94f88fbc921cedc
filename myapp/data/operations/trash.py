"""Emptying a model's trash."""

from datetime import datetime

from sqlalchemy import select

from myapp.accounts.actors import actor_for
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import Conflict, Unauthenticated
from myapp.core.guards import requires
from myapp.data import catalog, changes
from myapp.data.access import access_model, access_to
from myapp.data.long_work.follow_ups import State, follow_up
from myapp.data.long_work.running import then
from myapp.data.long_work.tasks import long_work
from myapp.data.permissions import DELETE, READ
from myapp.data.types.dates import to_micros

_RECORDS_A_STEP = 100


@long_work("emptying its trash")
@requires(DELETE, READ)
def empty_trash(actor: Actor, key: str, *, until: datetime) -> None:
    """Erase all that the actor could restore, if none of it was deleted after `until`."""
    model = catalog.locked(access_model(actor, key, "read").model, for_schema_change=True)
    access, deleted_at = access_to(actor, model), model.table.c.deleted_at
    access.require("delete")
    unseen = select(deleted_at).where(
        deleted_at > to_micros(until), access.rows("read"), access.rows("delete")
    )
    if db.session.scalar(unseen.limit(1)):
        raise Conflict("More has been put in the trash since. Look again before you empty it.")
    then(model, _erase_trash, {"model": model.id, "user": actor.me, "from": 0})


@follow_up("trash", blocking=True)
def _erase_trash(state: State, count: int) -> State | None:
    """Nothing can be restored or deleted meanwhile, since the lease keeps writers away."""
    try:
        actor = actor_for(state["user"], "web")
    except Unauthenticated:
        return None
    access = access_to(actor, catalog.every_model()[state["model"]])
    columns, count = access.model.table.c, min(count, _RECORDS_A_STEP)
    trashed = select(columns.id, columns.version, columns.deleted_at).where(
        columns.deleted_at >= state["from"], access.rows("read"), access.rows("delete")
    )
    rows = db.session.execute(trashed.order_by(columns.deleted_at).limit(count)).all()
    changes.erase(actor, access, *rows)
    return state | {"from": rows[-1].deleted_at} if len(rows) == count else None
