"""What kinds of read each connection makes. Noted now and then, so that reads stay reads."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta

from myapp.changes.models import ConnectionRead
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.cache import cached
from myapp.core.db.inserts import insert_if_absent
from myapp.core.db.transactions import transaction
from myapp.core.errors import Unavailable
from myapp.core.util import clock
from myapp.data import catalog
from myapp.data.catalog import Model
from myapp.data.record_ids import split_record_id

PRECISION = timedelta(minutes=10)


def note_read(actor: Actor, label: str, arguments: object) -> None:
    if actor.credential is None:
        return
    model = model_named(arguments)
    kind, now = (actor.credential, label, model.id if model else 0), clock.now()
    noted = _noted()
    if kind in noted and now - noted[kind] < PRECISION:
        return
    with suppress(Unavailable), transaction(wait=False):
        if not insert_if_absent(
            ConnectionRead, credential=kind[0], label=label, model_id=kind[2], at=now
        ):
            db.session.get_one(ConnectionRead, kind).at = now
    noted[kind] = now  # Also if writers were busy, or every read would wait for them in turn.


@cached
def _noted() -> dict[tuple[str, str, int], datetime]:
    return {}


def model_named(arguments: object) -> Model | None:
    """The one that a call is about, by its key or by a record's id."""
    if not isinstance(arguments, Mapping):
        return None
    if "key" in arguments:
        return catalog.models().get(str(arguments["key"]))
    parts = split_record_id(str(arguments.get("id")))
    return catalog.model_by_id(parts[0]) if parts else None
