"""Event triggers. A run is queued in the change's own transaction, so both commit or neither."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from myapp.automations import catalog
from myapp.automations.access import knows_automation
from myapp.automations.area import automations
from myapp.automations.catalog import Known
from myapp.automations.engine.execution import is_database_trouble
from myapp.automations.engine.starting import note_failed_start, start_live
from myapp.automations.graph.outline import contacts_of
from myapp.automations.graph.plan import saved_plan
from myapp.automations.nodes.base import as_list
from myapp.automations.nodes.triggers import ANY_ACTIVITY
from myapp.automations.permissions import VIEW
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import on_sqlite
from myapp.core.db.cache import cached
from myapp.core.db.transactions import transaction
from myapp.core.errors import DomainError, NotFound, Unauthenticated
from myapp.core.registry import registry
from myapp.core.web.urls import links_for_others
from myapp.data import catalog as data_catalog
from myapp.data.names import field_key
from myapp.data.record_ids import split_record_id

log = logging.getLogger(__name__)

_UNREADABLE = "Its trigger could not be read. The server's log has the details."


@activity.recorded.connect
def start_runs(actor: Actor, entries: Sequence[Entry]) -> None:
    for automation, entry in _listening(entries):
        try:
            # On PostgreSQL one failed statement would otherwise take the user's write with it.
            with nullcontext() if on_sqlite() else transaction():
                if (payload := _payload(automation, entry)) is not None:
                    start_live(automation, payload, actor.caused_by)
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
    counts: Counter[str] = Counter()
    for automation, entry in _listening(entries):
        with suppress(DomainError):
            counts[automation.id] += _payload(automation, entry) is not None
    for automation_id, count in (+counts).items():
        automation = catalog.known()[automation_id]
        times = f" {count} times" if count > 1 else ""
        outside = (
            " It contacts the outside world."
            if contacts_of(saved_plan(automation.graph_id))
            else ""
        )
        is_known = knows_automation(actor, automation)
        which = f"the automation “{automation.name}”" if is_known else "an automation"
        yield f"Starts {which}{times}.{outside}"


automations.forecasts.append(forecast)


def _listening(entries: Sequence[Entry]) -> Iterator[tuple[Known, Entry]]:
    listeners = catalog.listeners()
    for entry in entries:
        for automation in (*listeners.get(entry.action, ()), *listeners.get(ANY_ACTIVITY, ())):
            model_id, _ = _watched(automation.id)
            if model_id is None or model_id == (split_record_id(entry.subject_id) or [0])[0]:
                yield automation, entry


def _payload(automation: Known, entry: Entry) -> dict[str, Any] | None:
    """As its owner may see it. None if they may not, or if no watched field changed."""
    event = registry().events[automation.trigger["config"]["event"]]
    with links_for_others():
        payload = event.payload(automation.live_actor(), entry)
    _, fields = _watched(automation.id)
    if payload is None or (fields and fields.isdisjoint(payload.get("changed") or ())):
        return None
    return payload


@cached
def _watched(automation_id: str) -> tuple[int | None, frozenset[str]]:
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
