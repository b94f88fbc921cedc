"""What an automation is told of a record's change."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import bindparam, select

from myapp.core.actor import Actor
from myapp.core.audit.activity import Activity, Entry
from myapp.core.audit.subjects import Event
from myapp.core.db.direct import fetch_rows
from myapp.core.errors import NotFound
from myapp.data.access import ModelAccess, access_record
from myapp.data.presenting import presenter_for
from myapp.data.schemas import Record
from myapp.data.types.dates import to_micros

Values = dict[str, Any]

_PAYLOAD = {
    "record": "The record: id, model, slug, title, url, version, and its values under data.",
    "before": "For an update, the record as it was. Otherwise null.",
    "changed": "The keys of the fields that changed.",
}
_LOGGED_AT = (
    select(Activity.at)
    .where(Activity.subject_id == bindparam("record"), Activity.version == bindparam("version"))
    .order_by(Activity.id.desc())
    .limit(1)
)


def _payload(actor: Actor, entry: Entry) -> Values | None:
    return _payloads(actor, [entry])[0]


def _payloads(actor: Actor, entries: Sequence[Entry]) -> list[Values | None]:
    by_model: dict[ModelAccess, dict[int, list[Values]]] = defaultdict(dict)
    for place, entry in enumerate(entries):
        with suppress(NotFound):
            access, row = access_record(actor, entry.subject_id, "read", in_trash=None)
            by_model[access][place] = _versions(entry, row._asdict())
    payloads: list[Values | None] = [None] * len(entries)
    for access, by_place in by_model.items():
        presenter = presenter_for(access)
        every = presenter.versions([one for versions in by_place.values() for one in versions])
        shown = (Record.model_validate(one).model_dump() for one in every)
        for place, versions in by_place.items():
            payloads[place] = _told(entries[place], *[next(shown) for _ in versions])
        presenter.note_read(actor, sum(payloads[place] is not None for place in by_place))
    return payloads


def _versions(entry: Entry, stored: Values) -> list[Values]:
    """The row as the change left it, and for an update also as it was."""
    if entry.action != "record.updated":
        return [stored]
    if entry.version != stored["version"]:  # It has changed again.
        stored |= (entry.after or {}) | _stamps(entry, stored, entry.version or 1)
    return [stored, stored | (entry.before or {}) | _stamps(entry, stored, stored["version"] - 1)]


def _stamps(entry: Entry, stored: Values, version: int) -> Values:
    """The row keeps only its first and its latest time. The log has those between."""
    wanted = {"record": entry.subject_id, "version": version}
    logged = fetch_rows(_LOGGED_AT, wanted) if version > 1 else ()
    moment = to_micros(logged[0].at) if logged else stored["created_at"]
    return {"version": version, "updated_at": moment}


def _told(entry: Entry, record: Values, before: Values | None = None) -> Values | None:
    changed = []
    if before:
        changed = [key for key, value in record["data"].items() if value != before["data"][key]]
        if not changed and record["slug"] == before["slug"]:
            return None  # Nothing that this actor can see has changed.
    elif entry.action == "record.created":
        changed = [key for key, value in record["data"].items() if value is not None]
    return {"record": record, "before": before, "changed": changed}


RECORD_EVENTS = [
    Event(f"record.{verb}", f"A record is {label}", _PAYLOAD, _payload, _payloads)
    for verb, label in (
        ("created",) * 2,
        ("updated", "changed"),
        ("deleted",) * 2,
        ("restored",) * 2,
    )
]
