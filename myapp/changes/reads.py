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
from myapp.data.record_ids import split_record_id

PRECISION = timedelta(minutes=10)


def note_read(actor: Actor, label: str, arguments: object) -> None:
    if actor.credential is None or not isinstance(arguments, Mapping):
        return
    kind, now = (actor.credential, label, _model_named(arguments)), clock.now()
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


def _model_named(arguments: Mapping[str, object]) -> int:
    if "key" in arguments:
        model = catalog.models().get(str(arguments["key"]))
        return model.id if model else 0
    parts = split_record_id(str(arguments.get("id")))
    return parts[0] if parts else 0
