"""The jobs table, and what an area sees of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Index, insert, text, update
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base, rows_changed
from myapp.core.db.direct import run
from myapp.core.db.transactions import after_commit, transaction
from myapp.core.jobs.broker import wake_workers
from myapp.core.util import clock
from myapp.core.util.ids import new_id

_UNFINISHED = text("due_at IS NOT NULL")
_OF_A_COMMAND = text("due_at IS NOT NULL AND origin IS NOT NULL")
_BEFORE_OWNER = "#"

_origin = ContextVar[str | None]("origin", default=None)


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "queue", "due_at", sqlite_where=_UNFINISHED, postgresql_where=_UNFINISHED),
        Index(None, "origin", sqlite_where=_OF_A_COMMAND, postgresql_where=_OF_A_COMMAND),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    payload: Mapped[dict[str, Any]]
    # The kind, or `kind#owner`. See `scheduling`.
    queue: Mapped[str]
    # The command that queued it, or queued a job that it follows from.
    origin: Mapped[str | None]
    # pending, running, succeeded or failed.
    status: Mapped[str]
    # When a worker may take it. While it runs this is the end of its lease; finished, it is null.
    due_at: Mapped[datetime | None]
    # Counts claims, so it also fences off a worker whose lease ran out.
    attempt: Mapped[int]
    result: Mapped[dict[str, Any] | None]
    error: Mapped[str | None]
    created_at: Mapped[datetime]


class LeaseLost(Exception):
    """Another worker has taken the job over, so this one must write nothing more."""


@dataclass
class RunningJob:
    id: str
    kind: str
    payload: dict[str, Any]
    attempt: int
    origin: str | None = None
    # Whether a failure now is final.
    is_last_attempt: bool = True
    settled: bool = False

    def finish(self, result: dict[str, Any] | None = None) -> None:
        """Mark the job done. Inside the handler's own transaction, the work happens exactly once."""
        with transaction():
            self.change(status="succeeded", due_at=None, result=result)
            after_commit(lambda: setattr(self, "settled", True))

    def change(self, **values: object) -> None:
        mine = (Job.id == self.id, Job.attempt == self.attempt, Job.status == "running")
        statement = update(Job).where(*mine).values(**values)
        if not rows_changed(statement.execution_options(synchronize_session=False)):
            raise LeaseLost(self.id)


Handler = Callable[[RunningJob], object]


FailureHandler = Callable[[RunningJob, str], object]


@dataclass
class JobKind:
    name: str
    handler: Handler
    attempts: int
    # A transactional job needs only the database, for some milliseconds. Its handler runs inside
    # the transaction that takes and deletes it, so it has no lease, and never calls `finish`.
    transactional: bool = False
    # How many jobs of one queue a worker runs at once, if they are not transactional.
    concurrency: int = 1
    after_failure: FailureHandler | None = None

    def when_failed(self, handler: FailureHandler) -> FailureHandler:
        """Decorate a function that hears why, in the transaction that gives a job up for good."""
        self.after_failure = handler
        return handler

    def enqueue(
        self, payload: dict[str, Any], *, at: datetime | None = None, owner: str | None = None
    ) -> str:
        """Add a job to the current transaction. The payload holds ids, not data.

        Each `owner`, such as an automation, has a queue of its own.
        """
        job_id, now = new_id("job"), clock.now()
        after_commit(wake_workers)
        row = {
            "id": job_id,
            "kind": self.name,
            "payload": payload,
            "queue": f"{self.name}{_BEFORE_OWNER}{owner}" if owner else self.name,
            "origin": _origin.get(),
        }
        run(
            _INSERT,
            row | {"status": "pending", "due_at": at or now, "attempt": 0, "created_at": now},
        )
        return job_id


def kind_of(queue: str) -> str:
    return queue.partition(_BEFORE_OWNER)[0]


@contextmanager
def from_origin(origin: str | None) -> Iterator[None]:
    """Mark the jobs that the block queues."""
    token = _origin.set(origin)
    try:
        yield
    finally:
        _origin.reset(token)


@dataclass(frozen=True)
class Routine:
    chore: Callable[[], object]
    seconds: float


_INSERT = insert(Base.metadata.tables["jobs"])
