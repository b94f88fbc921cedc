"""Schedules, and the times of sweeps. Every worker looks each second, and a conditional update picks one."""

import logging
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import select, update

from myapp.automations import catalog
from myapp.automations.area import automations
from myapp.automations.engine import watching
from myapp.automations.engine.starting import start_live
from myapp.automations.models import Automation
from myapp.automations.nodes.record_triggers import DATE, MATCH
from myapp.automations.nodes.triggers import ScheduleConfig
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.util import clock

log = logging.getLogger(__name__)


def next_run_at(trigger: Mapping[str, Any]) -> datetime | None:
    if trigger["type"] in (MATCH, DATE):
        return clock.now()
    if trigger["type"] != "trigger.schedule":
        return None
    return ScheduleConfig.parse(trigger["config"]).next_after(clock.now())


@automations.every(seconds=1)
def start_due_schedules() -> None:
    due = select(Automation.id, Automation.next_run_at).where(Automation.next_run_at <= clock.now())
    for automation_id, moment in db.session.execute(due).all():
        try:
            _start(automation_id, moment)
        except Exception:  # One schedule must not hold up the others.
            log.exception("The schedule of %s could not be started", automation_id)


@transaction()
def _start(automation_id: str, moment: datetime | None) -> None:
    """Times that passed while no worker ran give one run between them."""
    still_due = (Automation.id == automation_id, Automation.next_run_at == moment)
    connection = db.session.connection()
    # Not through the ORM: this is no change of configuration, and must not clear the cache.
    taken = connection.execute(update(Automation).where(*still_due).values(next_run_at=None))
    if moment is None or not taken.rowcount:
        return
    automation = catalog.known()[automation_id]
    following = update(Automation).filter_by(id=automation_id)
    if automation.trigger["type"] in (MATCH, DATE):
        connection.execute(following.values(next_run_at=clock.now() + watching.SWEEP_EVERY))
        if watching.needs_sweep(automation):
            watching.sweep.enqueue({"automation": automation_id})
    else:
        connection.execute(following.values(next_run_at=next_run_at(automation.trigger)))
        start_live(
            automation, ScheduleConfig.parse(automation.trigger["config"]).payload_at(moment)
        )
