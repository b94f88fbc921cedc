from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base, Json, RowNumber
from myapp.core.db.cache import Configuration

RunStatus = Literal["pending", "running", "waiting", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[RunStatus, ...] = ("pending", "running", "waiting")
Mode = Literal["live", "test", "dry"]
# In a step's input: the linked records that it read, which no output names.
LINKED = "linkedRecords"

_DELIVERED = text("delivery IS NOT NULL")


def automation_path(automation_id: str) -> str:
    return f"/automation/{automation_id}"


def run_path(run_id: str) -> str:
    return f"/automation/runs/{run_id}"


def answer_path(run_id: str, position: int) -> str:
    return f"{run_path(run_id)}/answer/{position}"


class Automation(Configuration, Base):
    __tablename__ = "automations"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    description: Mapped[str]
    enabled: Mapped[bool]
    # Counts every change, so that a stale editor or Confirm card is noticed.
    version: Mapped[int]
    graph_id: Mapped[str]
    # A copy of the graph's trigger node, for lists and for matching events.
    trigger: Mapped[dict[str, Any]]
    # Whoever last saved or enabled the graph. Live runs act as them.
    owner_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    opt_ins: Mapped[list[str]]
    webhook_digest: Mapped[str | None]
    # Encrypted. The other side chooses it, and a signature is checked against it.
    signing_secret: Mapped[str | None]
    # Set only while a schedule, or a trigger that needs sweeps, is switched on.
    next_run_at: Mapped[datetime | None]
    # For a trigger on a date: the last day whose records have all had their run.
    swept_through: Mapped[str | None]
    # A digest of what was wrong with it when its owner was last told.
    told_of: Mapped[str | None]
    updated_at: Mapped[datetime]


class SavedGraph(Configuration, Base):
    """It never changes, so a run keeps its steps when the automation is edited."""

    __tablename__ = "automation_graphs"

    id: Mapped[str] = mapped_column(primary_key=True)
    automation_id: Mapped[str] = mapped_column(
        ForeignKey("automations.id", ondelete="CASCADE"), index=True
    )
    graph: Mapped[dict[str, Any]]


class Run(Base):
    __tablename__ = "automation_runs"
    __table_args__ = (
        Index(None, "automation_id", "id"),
        Index(None, "automation_id", "status", "id"),
        Index(
            None, "automation_id", "delivery", sqlite_where=_DELIVERED, postgresql_where=_DELIVERED
        ),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    automation_id: Mapped[str] = mapped_column(ForeignKey("automations.id", ondelete="CASCADE"))
    graph_id: Mapped[str]
    mode: Mapped[str]
    status: Mapped[str]
    # Everyone who sees the status sees this, so it never holds a step's data.
    reason: Mapped[str | None]
    user_id: Mapped[str]
    opt_ins: Mapped[list[str]]
    # What it could do as it started: the ceiling of a test, and what seeing its data takes.
    permissions: Mapped[list[str]]
    caused_by: Mapped[list[str]]
    # A digest of the id that a webhook's sender gave the call.
    delivery: Mapped[str | None]
    # Null once the run's data has been erased.
    payload: Mapped[dict[str, Any] | None]
    # Where it stands, while it can still go on. See `engine.progress`.
    progress: Mapped[dict[str, Any] | None]
    created_at: Mapped[datetime]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class Step(Base):
    __tablename__ = "automation_steps"

    run_id: Mapped[str] = mapped_column(
        ForeignKey("automation_runs.id", ondelete="CASCADE"), primary_key=True
    )
    position: Mapped[int] = mapped_column(primary_key=True)
    node_id: Mapped[str]
    # The item of each loop around it, counted from 0, such as "2" or "2.0".
    iteration: Mapped[str]
    # A run's statuses, or `skipped` in a dry run.
    status: Mapped[str]
    input: Mapped[Any] = mapped_column(Json, nullable=True)
    output: Mapped[Any] = mapped_column(Json, nullable=True)
    error: Mapped[str | None]
    attempts: Mapped[int]
    started_at: Mapped[datetime]
    finished_at: Mapped[datetime | None]


class Matched(Base):
    """A record that an automation's filter or date picks at present. See `engine.watching`."""

    __tablename__ = "automation_matches"

    automation_id: Mapped[str] = mapped_column(
        ForeignKey("automations.id", ondelete="CASCADE"), primary_key=True
    )
    row: Mapped[int] = mapped_column(RowNumber, primary_key=True, autoincrement=False)


class Secret(Base):
    __tablename__ = "automation_secrets"

    name: Mapped[str] = mapped_column(primary_key=True)
    encrypted: Mapped[str]
    # Origins such as https://api.example.com.
    origins: Mapped[list[str]]
    updated_at: Mapped[datetime]
