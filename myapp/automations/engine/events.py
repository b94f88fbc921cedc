"""Event triggers. A run is queued in the change's own transaction, so both commit or neither."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from sqlalchemy import select

from myapp.automations import catalog
from myapp.automations.access import knows_automation
from myapp.automations.area import automations
from myapp.automations.catalog import Known
from myapp.automations.engine import watching
from myapp.automations.engine.execution import is_database_trouble
from myapp.automations.engine.starting import note_failed_start, start_live
from myapp.automations.graph.outline import contacts_of
from myapp.automations.graph.plan import saved_plan
from myapp.automations.nodes.base import as_list
from myapp.automations.nodes.record_triggers import MATCH
from myapp.automations.nodes.triggers import ANY_ACTIVITY
from myapp.automations.permissions import VIEW
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import MANY_ENTRIES, Activity, Entry
from myapp.core.audit.subjects import Event
from myapp.core.db import db, on_sqlite
from myapp.core.db.cache import cached
from myapp.core.db.transactions import transaction
from myapp.core.errors import DomainError, NotFound, Unauthenticated
from myapp.core.jobs.queue import RunningJob
from myapp.core.registry import registry
from myapp.core.web.urls import links_for_others
from myapp.data import catalog as data_catalog
from myapp.data.names import field_key
from myapp.data.record_ids import split_record_id

log = logging.getLogger(__name__)

_STARTS_A_JOB = 20
_UNREADABLE = "Its trigger could not be read. The server's log has the details."


@activity.recorded.connect
def start_runs(actor: Actor, entries: Sequence[Entry]) -> None:
    if len(entries) > MANY_ENTRIES and actor.change_id:
        _start_later(actor, entries)
    else:
        _start(_listening(entries), actor.caused_by)


def _start_later(actor: Actor, entries: Sequence[Entry]) -> None:
    """Other writers would wait for thousands of runs to be queued. The job commits with the change."""
    if not (listening := count_starts(entries)):
        return
    logged = select(Activity.id).filter_by(change_id=actor.change_id)
    numbers = sorted(db.session.scalars(logged))[-len(entries) :]
    span = {"change": actor.change_id, "first": numbers[0], "last": numbers[-1]}
    for one in listening:
        _start_some.enqueue(span | {"automation": one, "caused_by": actor.caused_by}, owner=one)


@automations.job("automations.start_runs", attempts=5, transactional=True)
def _start_some(job: RunningJob) -> None:
    span = job.payload
    rest = select(Activity).where(Activity.id.between(span["first"], span["last"]))
    rows = db.session.scalars(rest.order_by(Activity.id).limit(_STARTS_A_JOB)).all()
    # Erasing a record takes the values from its entries.
    kept = (row for row in rows if row.change_id == span["change"] and (row.before or row.after))
    entries = [row.entry for row in kept]
    mine = (pair for pair in _listening(entries) if pair[0].id == span["automation"])
    _start(mine, tuple(span["caused_by"]))
    if rows and rows[-1].id < span["last"]:
        _start_some.enqueue(span | {"first": rows[-1].id + 1}, owner=span["automation"])


def _start(listening: Iterable[tuple[Known, Entry]], caused_by: Sequence[str]) -> None:
    pairs = list(listening)
    ready = _payloads_together(pairs)
    for place, (automation, entry) in enumerate(pairs):
        if place in ready and ready[place] is None:
            continue
        try:
            # On PostgreSQL one failed statement would otherwise take the user's write with it.
            with nullcontext() if on_sqlite() else transaction():
                if automation.trigger["type"] == MATCH:
                    watching.check(automation, [_row_of(entry)], caused_by)
                elif (payload := ready.get(place) or _payload(automation, entry)) is not None:
                    start_live(automation, payload, caused_by)
        except Unauthenticated:  # A deactivated owner sees nothing. The list says so.
            continue
        except Exception as error:
            if is_database_trouble(error):
                raise
            log.exception("The trigger of %s raised", automation.id)
            with suppress(Exception), transaction():
                note_failed_start(automation, _UNREADABLE)


def forecast(actor: Actor, entries: Sequence[Entry]) -> Iterator[str]:
    """For other tools' Confirm cards: the automations that a write would set off."""
    if not actor.can(VIEW):
        return
    # Reading each of thousands as its automation's owner would take too long.
    are_many = len(entries) > MANY_ENTRIES
    counts = count_starts(entries) if are_many else Counter[str]()
    for automation, entry in _listening(() if are_many else entries):
        with suppress(DomainError):
            if automation.trigger["type"] == MATCH:
                counts[automation.id] += watching.may_start(automation, _row_of(entry))
            else:
                counts[automation.id] += _payload(automation, entry) is not None
    for automation_id, count in (+counts).items():
        automation = catalog.known()[automation_id]
        times = f" {'up to ' * are_many}{count:,} times" if count > 1 else ""
        outside = (
            " It contacts the outside world."
            if contacts_of(saved_plan(automation.graph_id))
            else ""
        )
        is_known = knows_automation(actor, automation)
        which = f"the automation “{automation.name}”" if is_known else "an automation"
        verb = "May start" if automation.trigger["type"] == MATCH else "Starts"
        yield f"{verb} {which}{times}.{outside}"


automations.forecasts.append(forecast)


def count_starts(entries: Sequence[Entry]) -> Counter[str]:
    """By automation, how many entries it may fire on. One stands for all of its model and columns."""
    if not catalog.listeners():
        return Counter()
    alike: dict[object, list[Entry]] = defaultdict(list)
    for entry in entries:
        alike[entry.action, entry.subject_id.rpartition("_")[0], *(entry.after or ())].append(entry)
    counts: Counter[str] = Counter()
    for group in alike.values():
        for automation, entry in _listening(group[:1]):
            if _may_concern(automation, entry):
                counts[automation.id] += len(group)
    return counts


def _may_concern(automation: Known, entry: Entry) -> bool:
    """False if it watches only fields that the update leaves as they are."""
    model_id, keys = watched(automation.id)
    model = data_catalog.model_by_id(model_id or 0)
    if not (model and keys and entry.action == "record.updated"):
        return True
    fields = (field for field in model.fields if field.key in keys)
    return any(field.computed or field.column in (entry.after or ()) for field in fields)


def _listening(entries: Sequence[Entry]) -> Iterator[tuple[Known, Entry]]:
    for entry in entries if catalog.listeners() else ():
        model_id = (split_record_id(entry.subject_id) or [0])[0]
        for automation in _listeners_to(entry.action, model_id):
            yield automation, entry


@cached
def _listeners_to(action: str, model_id: int) -> Sequence[Known]:
    listeners = catalog.listeners()
    every = (*listeners.get(action, ()), *listeners.get(ANY_ACTIVITY, ()))
    return [one for one in every if watched(one.id)[0] in (None, model_id)]


def _payload(automation: Known, entry: Entry) -> dict[str, Any] | None:
    """As its owner may see it. None if they may not, or if no watched field changed."""
    event = _event(automation, entry)
    with links_for_others():
        return _if_watched(automation, event, event.payload(automation.live_actor(), entry))


def _payloads_together(pairs: Sequence[tuple[Known, Entry]]) -> dict[int, dict[str, Any] | None]:
    """By place, for the events that can give many at once."""
    groups, ready = defaultdict(list), {}
    for place, (automation, entry) in enumerate(pairs):
        if automation.trigger["type"] != MATCH:
            groups[automation.id, entry.action].append(place)
    for places in (group for group in groups.values() if len(group) > 1):
        automation, first = pairs[places[0]]
        try:
            if (event := _event(automation, first)).payloads:
                with transaction(), links_for_others():
                    every = event.payloads(automation.live_actor(), [pairs[n][1] for n in places])
                for place, payload in zip(places, every, strict=True):
                    ready[place] = _if_watched(automation, event, payload)
        except Exception as error:  # They are then read one by one, which finds the one at fault.
            if is_database_trouble(error):
                raise
    return ready


def _event(automation: Known, entry: Entry) -> Event:
    config = automation.trigger["config"]
    return registry().events[entry.action if config.get("events") else config["event"]]


def _if_watched(
    automation: Known, event: Event, payload: dict[str, Any] | None
) -> dict[str, Any] | None:
    _, fields = watched(automation.id)
    if payload is None or (fields and fields.isdisjoint(payload.get("changed") or ())):
        return None
    has_several = automation.trigger["config"].get("events")
    return payload | {"eventName": event.name} if has_several else payload


def _row_of(entry: Entry) -> int:
    return (split_record_id(entry.subject_id) or (0, 0))[1]


@cached
def watched(automation_id: str) -> tuple[int | None, frozenset[str]]:
    """The id of the trigger's model, if it names one, and the keys of its fields."""
    config = catalog.known()[automation_id].trigger["config"]
    names = [str(name) for name in as_list(config.get("changed") or None)]
    keys = {*names, *map(field_key, names)}
    if not config.get("model"):
        return None, frozenset(keys)
    try:
        model = data_catalog.model_by_key(str(config["model"]))
    except NotFound:
        return -1, frozenset(keys)
    for name in names:
        with suppress(DomainError):
            keys.add(model.field(name, "changed").key)
    return model.id, frozenset(keys)
