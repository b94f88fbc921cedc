"""What is left to do once long work is published or abandoned. It is kept in a table until done.

A blocking follow-up completes published work, and the model's lease lasts until it has. If the work
is abandoned, it is dropped. The others remove what nobody can see, once the lease has ended.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, func, insert, select, update

from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.jobs.queue import RunningJob
from myapp.core.util import clock
from myapp.data.area import data
from myapp.data.long_work.steps import Pace
from myapp.data.models import FollowUp, Lease
from myapp.data.storage import leases

State = dict[str, Any]
# Handles about that many rows, and returns the state to go on from, or None at the end.
Step = Callable[[State, int], State | None]

# Reads that began before a table was replaced have this long to finish with it.
GRACE_SECONDS = 2.0

_kinds: dict[str, "Kind"] = {}


class NotYet(Exception):
    """A step cannot be taken now. The worker tries it again."""


@dataclass(frozen=True)
class Kind:
    name: str
    step: Step
    blocking: bool

    def add(self, lease_id: int, state: State) -> None:
        due_at = clock.now() + leases.DURATION
        row = {"kind": self.name, "blocking": self.blocking, "state": state, "due_at": due_at}
        db.session.connection().execute(insert(FollowUp), row | {"lease_id": lease_id})


def follow_up(name: str, *, blocking: bool) -> Callable[[Step], Kind]:
    def declare(step: Step) -> Kind:
        _kinds[name] = Kind(name, step, blocking)
        return _kinds[name]

    return declare


def cancel_removals(lease_id: int) -> None:
    """What was to be removed if the work were abandoned is about to be published."""
    db.session.execute(delete(FollowUp).filter_by(lease_id=lease_id, blocking=False))


def finish(*lease_ids: int, grace: bool = False) -> None:
    """Take all the steps that published or ended leases have left. Several may do so at once."""
    began, ended = time.monotonic(), []
    for lease_id in lease_ids:
        _take_steps(lease_id, blocking=True)
        with transaction():
            if not _waiting(lease_id, blocking=True):  # Else another process goes on with it.
                leases.end(lease_id)
                ended.append(lease_id)
    if grace and ended:
        time.sleep(max(began + GRACE_SECONDS - time.monotonic(), 0))
    for lease_id in ended:
        for pause in (0.05, 0.2, 0):
            with suppress(NotYet):
                _take_steps(lease_id, blocking=False)
                break
            time.sleep(pause)


@data.job("data.finish_long_work", attempts=5)
def finish_later(job: RunningJob) -> None:
    finish(job.payload["lease"])


@data.every(seconds=5)
def finish_interrupted_work() -> None:
    """See to what a killed process left."""
    now = clock.now()
    # Plain values, since another process may end one of them first.
    expired = select(Lease.id, Lease.published).where(Lease.expires_at < now)
    for lease in db.session.execute(expired).all():
        with transaction():
            is_ours = lease.published or leases.end_if_abandoned(lease.id)
        if is_ours:
            finish(lease.id, grace=lease.published)
    ended = select(FollowUp.lease_id).where(FollowUp.lease_id.not_in(select(Lease.id)))
    overdue = ended.group_by(FollowUp.lease_id).having(func.max(FollowUp.due_at) < now)
    for lease_id in db.session.scalars(overdue).all():
        finish(lease_id)


def _waiting(lease_id: int, *, blocking: bool) -> bool:
    one = select(FollowUp.id).filter_by(lease_id=lease_id, blocking=blocking).limit(1)
    return db.session.scalar(one) is not None


def _take_steps(lease_id: int, *, blocking: bool) -> None:
    mine = select(FollowUp).filter_by(lease_id=lease_id, blocking=blocking)
    first = mine.order_by(FollowUp.id).limit(1).with_for_update(skip_locked=True)
    pace, paced_for = Pace(), None
    while _waiting(lease_id, blocking=blocking):
        with pace.step():
            is_abandoned = blocking and not leases.renew(lease_id)
            if (row := db.session.connection().execute(first).first()) is None:
                return
            if row.id != paced_for:  # What fits a step of one says nothing of the next.
                pace.rows, paced_for = Pace().rows, row.id
            state = None if is_abandoned else _kinds[row.kind].step(row.state, pace.rows)
            if state is None:
                db.session.execute(delete(FollowUp).filter_by(id=row.id))
            else:
                # Only its own row: with the others, two processes would wait for each other.
                rest = {"state": state, "due_at": clock.now() + leases.DURATION}
                db.session.execute(update(FollowUp).filter_by(id=row.id).values(rest))
