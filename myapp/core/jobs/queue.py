"""The jobs table, and what an area sees of it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Index, insert, text, update
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base, db, rows_changed
from myapp.core.db.transactions import after_commit, transaction
from myapp.core.jobs.broker import wake_workers
from myapp.core.util import clock
from myapp.core.util.ids import new_id

_UNFINISHED = text("due_at IS NOT NULL")


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "brief", "due_at", sqlite_where=_UNFINISHED, postgresql_where=_UNFINISHED),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    payload: Mapped[dict[str, Any]]
    brief: Mapped[bool]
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
    # A brief job needs only the database, for some milliseconds. Its handler runs inside the
    # transaction that takes and deletes it, so it has no lease, and never calls `finish`.
    brief: bool = False
    after_failure: FailureHandler | None = None

    def when_failed(self, handler: FailureHandler) -> FailureHandler:
        """Decorate a function that hears why, in the transaction that gives a job up for good."""
        self.after_failure = handler
        return handler

    def enqueue(self, payload: dict[str, Any], *, at: datetime | None = None) -> str:
        """Add a job to the current transaction. The payload holds ids, not data."""
        job_id, now = new_id("job"), clock.now()
        after_commit(wake_workers)
        row = {"id": job_id, "kind": self.name, "payload": payload, "brief": self.brief}
        db.session.connection().execute(
            _INSERT,
            row | {"status": "pending", "due_at": at or now, "attempt": 0, "created_at": now},
        )
        return job_id


@dataclass(frozen=True)
class Routine:
    chore: Callable[[], object]
    seconds: float


_INSERT = insert(Base.metadata.tables["jobs"])
