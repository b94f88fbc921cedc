"""Triggers that fire when a record comes to match: a filter, or a date that draws near.

The records that match are noted, and a run starts in the transaction that adds one to them. A write
checks its own record. What time or a linked record changes, a sweep finds within a minute.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, Select, delete, insert, literal, select, update

from myapp.automations import catalog
from myapp.automations.area import automations
from myapp.automations.catalog import Known
from myapp.automations.engine.starting import record_payload, start_live
from myapp.automations.language.references import texts_in
from myapp.automations.models import Automation, Matched
from myapp.automations.nodes.finding import among
from myapp.automations.nodes.record_triggers import DATE, MATCH, DateConfig, picked_by
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.inserts import insert_if_absent
from myapp.core.db.transactions import transaction
from myapp.core.errors import Forbidden, Invalid, NotFound, Unauthenticated
from myapp.core.jobs.queue import RunningJob
from myapp.core.util import clock
from myapp.data.query.selection import RecordQuery
from myapp.data.record_ids import record_id
from myapp.data.schemas import Condition
from myapp.data.storage import store
from myapp.data.types.base import is_relative

SWEEP_EVERY = timedelta(minutes=1)

_ROWS_A_SWEEP = 10_000
_ROWS_A_JOB = 20
_DAY = timedelta(days=1)
# Its owner hears of these from `health`.
_BROKEN = (Forbidden, Invalid, NotFound, Unauthenticated)


def check(
    automation: Known, numbers: Sequence[int], caused_by: Sequence[str], days: Sequence[str] = ()
) -> None:
    """Start a run for each of these rows that has come to match, and forget those that do not."""
    with suppress(*_BROKEN):
        query = _query(automation, days)
        model = query.access.model
        store.lock_rows(model, numbers)
        matching = among(query, numbers)
        if others := set(numbers) - matching:
            _forget(automation.id, Matched.row.in_(others))
        for number in sorted(matching):
            if insert_if_absent(Matched, automation_id=automation.id, row=number) and (
                payload := record_payload(query.access.actor, record_id(model.id, number))
            ):
                start_live(automation, payload, caused_by)


def may_start(automation: Known, number: int) -> bool:
    """For a Confirm card. The rehearsal has noted the record already, so it cannot tell for sure."""
    return bool(among(_query(automation), [number]))


def begin(automation_id: str) -> None:
    """What matches by now starts nothing, and no date that passed meanwhile is caught up on."""
    automation = catalog.known()[automation_id]
    if automation.trigger["type"] == DATE:
        _note_swept(automation_id, None)
        return
    _forget(automation_id)
    if automation.trigger["type"] == MATCH:
        with suppress(*_BROKEN):
            rows = _rows(_query(automation)).add_columns(literal(automation_id))
            db.session.execute(insert(Matched).from_select(["row", "automation_id"], rows))


@activity.recorded.connect
def _notice_quiet_changes(_actor: Actor, entries: Sequence[Entry]) -> None:
    """After an import that was not to fire automations, or a new row rule, nothing has "started"."""
    for entry in entries:
        is_import = entry.action in ("records.imported", "import.undone")
        is_quiet = is_import and not (entry.after or {}).get("automations")
        if is_quiet or entry.action == "row_rule.changed":
            for automation in catalog.listeners().get("record.created", ()):
                with suppress(*_BROKEN):
                    is_watching = automation.trigger["type"] == MATCH
                    if is_watching and str(_query(automation).access.model.id) == entry.subject_id:
                        begin(automation.id)


def needs_sweep(automation: Known) -> bool:
    """Whether its records can come to match without being written."""
    config = automation.trigger["config"]
    if automation.trigger["type"] == DATE or config.get("where"):
        return True
    with suppress(*_BROKEN):
        query = _query(automation)
        tests = (test for one in query.selection.filter for test in one.leaves())
        fields = [query.access.path(test.field, "filter") for test in tests]
        is_timed = any(is_relative(text) for _, text in texts_in(dict(config)))
        return is_timed or any(not field.is_stored or field.target for field in fields)
    return False


@automations.job("automation.sweep", concurrency=1)
def sweep(job: RunningJob) -> None:
    """It reads outside any transaction, and leaves the writing to short jobs."""
    automation = catalog.known().get(job.payload["automation"])
    if not (automation and automation.enabled and automation.trigger["type"] in (MATCH, DATE)):
        return
    with suppress(*_BROKEN):
        days, through = _days_due(automation) if automation.trigger["type"] == DATE else ((), None)
        if through and not days:
            with transaction():
                _forget(automation.id)
                _note_swept(automation.id, through)
            return
        noted = select(Matched.row).filter_by(automation_id=automation.id)
        matching = _rows(_query(automation, days))
        new, gone = (
            db.session.scalars(one.except_(other).limit(_ROWS_A_SWEEP)).all()
            for one, other in ((matching, noted), (noted, matching))
        )
        with transaction():
            rows, asked = [*new, *gone], {"automation": automation.id, "days": days}
            for start in range(0, len(rows), _ROWS_A_JOB):
                some = rows[start : start + _ROWS_A_JOB]
                _check_some.enqueue(asked | {"rows": some}, owner=automation.id)
            if through and not new:
                _note_swept(automation.id, through)


@automations.job("automation.check_rows", transactional=True, attempts=3)
def _check_some(job: RunningJob) -> None:
    automation, days = catalog.known().get(job.payload["automation"]), job.payload["days"]
    if (
        automation
        and automation.enabled
        and automation.trigger["type"] == (DATE if days else MATCH)
    ):
        check(automation, job.payload["rows"], (), days)


def _days_due(automation: Known) -> tuple[Sequence[str], date]:
    """The first and last date that is due, if any is, and the latest day whose time has come.

    Days on which no worker ran are caught up on.
    """
    config = DateConfig.parse(automation.trigger["config"])
    now = clock.now().astimezone(ZoneInfo(automation.live_actor().timezone))
    has_come = now.time() >= time.fromisoformat(config.time.zfill(5))
    last = now.date() if has_come else now.date() - _DAY
    swept = db.session.scalar(select(Automation.swept_through).filter_by(id=automation.id))
    first = min(date.fromisoformat(swept) + _DAY, now.date()) if swept else now.date()
    lead = timedelta(days=config.days if config.when == "before" else -config.days)
    return [str(first + lead), str(last + lead)] if first <= last else (), last


def _query(automation: Known, days: Sequence[str] = ()) -> RecordQuery:
    config = automation.trigger["config"]
    bounds = (
        Condition.parse({"field": config["field"], "op": op, "value": day})
        for op, day in zip(("gte", "lte"), days, strict=False)
    )
    return picked_by(automation.live_actor(), config, *bounds)


def _rows(query: RecordQuery) -> Select[int]:
    return select(query.access.model.table.c.id).where(query.access.visible, *query.conditions)


def _forget(automation_id: str, *which: ColumnElement[bool]) -> None:
    forgetting = delete(Matched).where(Matched.automation_id == automation_id, *which)
    db.session.connection().execute(forgetting)


def _note_swept(automation_id: str, day: date | None) -> None:
    """Not through the ORM: this is no change of configuration."""
    noting = update(Automation).filter_by(id=automation_id)
    db.session.connection().execute(noting.values(swept_through=day and str(day)))
