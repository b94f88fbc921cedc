"""Runs an operation in one transaction if it is quick, and in many if it meets a long step.

An operation is written as if it were one transaction. When it comes to a `long_step`, that
transaction is rolled back, and the step is done under the model's lease. Then the operation is run
again from its start, is handed the step's result, and commits. So it must do nothing that a rollback
does not take back.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar, cast

from sqlalchemy import func, select, update

from myapp.core.db import db
from myapp.core.db.cache import configuration_changed
from myapp.core.db.transactions import after_commit, in_transaction, transaction
from myapp.core.errors import ModelBusy
from myapp.data import catalog
from myapp.data.catalog import Model
from myapp.data.long_work import follow_ups
from myapp.data.long_work.follow_ups import Kind, State
from myapp.data.long_work.steps import Pace
from myapp.data.models import Lease
from myapp.data.storage import leases, reserved_ids
from myapp.data.storage.tables import TERMS
from myapp.data.types.base import Field

log = logging.getLogger(__name__)

T = TypeVar("T")
# Told a stage's name, and how much of it is done, from 0 to 1.
Progress = Callable[[Any, float], None]

# Up to here, changing every row takes about a tenth of a second.
SMALL_ROWS = 2000
SMALL_BYTES = 2**21
# How long finished work waits for a long read that keeps it from changing a table.
_PUBLISH_PATIENCE_SECONDS = 600


class NeedsTime(Exception):
    """Raised instead of taking a long step, where the caller cannot wait. Nothing has changed."""

    def __init__(self, model: Model) -> None:
        self.model = model


class _LeaseLost(ModelBusy):
    pass


class _LongStep(Exception):
    def __init__(self, models: Sequence[Model], name: str, do: Callable[["Work"], object]) -> None:
        self.models, self.name, self.do = models, name, do


@dataclass
class Work:
    # Completes "The model is busy with …".
    label: str
    progress: Progress = lambda _stage, _fraction: None
    # False in a request, which leaves all that is long to a job.
    may_wait: bool = True
    # Inside someone else's transaction there is no way but to do all of it there.
    is_nested: bool = False
    only_reads: bool = False
    lease_id: int = 0
    # By model id, where the work holds more than one.
    other_leases: dict[int, int] = field(default_factory=dict)
    model_id: int = 0
    # The job that takes the follow-ups, where the caller cannot wait for them.
    job_id: str | None = None
    replaced_a_table: bool = False
    results: dict[str, object] = field(default_factory=dict)
    ids: reserved_ids.Reserved = field(default_factory=dict)

    @property
    def lease_ids(self) -> list[int]:
        return [self.lease_id, *self.other_leases.values()] if self.lease_id else []

    def lease_on(self, model: Model) -> int:
        return self.other_leases.get(model.id, self.lease_id)

    @contextmanager
    def step(self, pace: Pace | None = None) -> Iterator[None]:
        """A transaction that commits only while the lease is still this work's."""
        with (pace or Pace()).step():
            self.check_lease()
            yield

    def check_lease(self) -> None:
        if not all(map(leases.renew, self.lease_ids or [0])):
            raise _LeaseLost("This stood still for too long, so nothing was saved. Try again.")


_current: ContextVar[Work] = ContextVar("long_work")


def run(work: Work, operation: Callable[[], T]) -> T:
    """All of the operation's effects appear at once, or none does."""
    if _current.get(None):  # It is a part of other long work.
        with transaction():
            return operation()
    work.is_nested = in_transaction()
    if work.may_wait and not (work.is_nested or work.only_reads):
        follow_ups.finish_interrupted_work()
    token = _current.set(work)
    try:
        if work.only_reads:
            return operation()
        while True:
            try:
                return _attempt(work, operation)
            except _LongStep as step:
                with leases.holding(*work.lease_ids), leases.kept_alive(*work.lease_ids):
                    work.results[step.name] = step.do(work)
    except BaseException:
        _abandon(work)
        raise
    finally:
        _current.reset(token)


def long_step(
    model: Model, name: str, do: Callable[[Work], T], *, is_long: bool, others: Sequence[Model] = ()
) -> T | None:
    """What `do` gave, outside any transaction. None means that the caller does it here and now.

    Work on several models names the `others` at each of its steps, and holds them all.
    """
    work = _current.get(None)
    if work and name in work.results:
        return cast(T, work.results[name])
    if work is None or work.is_nested or not is_long:
        return None
    if not work.may_wait:
        raise NeedsTime(model)
    if work.only_reads:
        return do(work)
    raise _LongStep([model, *others], name, do)


def long_read(model: Model, name: str, read: Callable[[Work], T]) -> T:
    """Read all of a locked model. For a large one, that holds up nobody who writes to another."""
    found = long_step(model, name, lambda work: [read(work)], is_long=is_large(model))
    return found[0] if found else read(Work(name))


def is_large(model: Model) -> bool:
    first = select(func.length(model.table.c[TERMS]).label("size")).limit(SMALL_ROWS + 1).subquery()
    rows, size = db.session.execute(select(func.count(), func.sum(first.c.size))).one()
    return bool(rows > SMALL_ROWS or (size or 0) > SMALL_BYTES)


def then(model: Model, kind: Kind, state: State, *, closes_search: bool = False) -> None:
    """Complete the operation with a follow-up. If one step does all of it, that is taken now."""
    if (rest := kind.step(state, SMALL_ROWS + 1)) is not None:
        later(model, kind, rest, closes_search=closes_search)


def later(model: Model, kind: Kind, state: State, *, closes_search: bool = False) -> None:
    """Leave all of a follow-up until the operation has committed."""
    work = _current.get()
    work.lease_id = work.lease_id or leases.take(model.id, work.label).id
    work.model_id = model.id
    kind.add(work.lease_id, state)
    if closes_search:
        db.session.execute(update(Lease).filter_by(id=work.lease_id).values(closes_search=True))
        configuration_changed()


def _attempt(work: Work, operation: Callable[[], T]) -> T:
    deadline = time.monotonic() + _PUBLISH_PATIENCE_SECONDS
    while True:
        lease_id = work.lease_id
        try:
            with leases.holding(*work.lease_ids), reserved_ids.using(work.ids), transaction():
                step, result = _run_or_lease(work, operation)
        except BaseException as error:
            work.lease_id = lease_id  # One that was taken since has been rolled back.
            if not (lease_id and type(error) is ModelBusy and time.monotonic() < deadline):
                raise
            work.progress("Reads", 0)
            with transaction():
                work.check_lease()
            time.sleep(1)
            continue
        if step is None:
            return cast(T, result)
        if lease_id:  # Otherwise the model may have changed since the step was worked out.
            raise step


def _run_or_lease(work: Work, operation: Callable[[], T]) -> tuple[_LongStep | None, T | None]:
    lease_id = work.lease_id
    if lease_id:
        work.check_lease()
    try:
        with transaction():
            result = operation()
    except _LongStep as step:
        work.lease_id = lease_id
        if not lease_id:
            _take_leases(work, step.models)
        work.ids = {
            place: number
            for model in step.models
            for place, number in reserved_ids.reserve(
                model.id, model.key, _added_fields(model)
            ).items()
        }
        return step, None
    if work.lease_id:
        db.session.execute(update(Lease).where(Lease.id.in_(work.lease_ids)).values(published=True))
        if work.may_wait:
            after_commit(partial(follow_ups.finish, *work.lease_ids, grace=work.replaced_a_table))
        else:
            work.job_id = follow_ups.finish_later.enqueue({"lease": work.lease_id})
    return None, result


def _take_leases(work: Work, models: Sequence[Model]) -> None:
    taken = {}
    for model in sorted(models, key=lambda model: model.id):
        if stored := catalog.every_model().get(model.id):
            catalog.locked(stored, for_schema_change=True)
        taken[model.id] = leases.take(model.id, work.label).id
    work.lease_id, work.other_leases = taken.pop(models[0].id), taken


def _added_fields(model: Model) -> list[Field]:
    stored = catalog.every_model().get(model.id)
    return [one for one in model.every_field if not stored or one.column not in stored.by_column]


def _abandon(work: Work) -> None:
    """What cannot be removed now is left to the worker."""
    if not work.lease_id:
        return
    try:
        with transaction():
            # A commit may have got through although its answer did not.
            if not db.session.scalar(select(Lease.published).filter_by(id=work.lease_id)):
                for lease_id in work.lease_ids:
                    leases.end(lease_id)
        follow_ups.finish(*work.lease_ids)
    except Exception:
        log.warning("What is left of %s will be removed later", work.label, exc_info=True)
