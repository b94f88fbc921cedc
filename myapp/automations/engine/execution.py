"""One run in memory: it takes steps, and says what the run needs next."""

import logging
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

from sqlalchemy import Row, bindparam, select, update
from sqlalchemy.exc import OperationalError

from myapp.accounts.actors import actor_for
from myapp.automations import catalog
from myapp.automations.engine.journal import Journal
from myapp.automations.engine.progress import Frame, Progress
from myapp.automations.filling import Filler, Unresolved
from myapp.automations.graph.outline import title_of
from myapp.automations.graph.plan import saved_plan
from myapp.automations.models import Run, RunStatus
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import Call, StepFailed
from myapp.automations.schemas import Node
from myapp.core.actor import Actor
from myapp.core.db import Base, db
from myapp.core.db.outages import outage_behind
from myapp.core.errors import DomainError, Invalid, ModelBusy, TooLarge, Unavailable
from myapp.core.util import clock, codec
from myapp.core.util.ids import digest

log = logging.getLogger(__name__)

MAX_STEPS = 50_000
MAX_RECORDED_BYTES = 64 * 2**20

_RUNS = Base.metadata.tables[Run.__tablename__]
_THIS_RUN = _RUNS.c.id == bindparam("run")
_LOAD = select(_RUNS).where(_THIS_RUN).with_for_update(key_share=True)
_SAVE = update(_RUNS).where(_THIS_RUN)


@dataclass(frozen=True)
class Outcome:
    status: str
    input: Any = None
    output: Any = None
    error: str | None = None
    retryable: bool = False


class _NotKnown(Exception):
    """In a dry run, a reference to the output of a step that was left out."""


class Execution:
    def __init__(self, run: Row[Any]) -> None:
        self.run = run
        self.plan = saved_plan(run.graph_id)
        self.journal = Journal(run.id)
        self.status: RunStatus = "running"
        self.reason: str | None = None
        self.started_at = run.started_at or clock.now()
        self.dry = run.mode == "dry"
        self.progress = (
            Progress.from_json(run.progress)
            if run.progress
            else Progress([Frame([self.plan.triggers[0].id])])
        )

    @classmethod
    def load(cls, run_id: str) -> Self | None:
        """Inside a transaction, the run stays locked until it ends."""
        run = db.session.connection().execute(_LOAD, {"run": run_id}).first()
        return cls(run) if run else None

    def save(self) -> None:
        over = self.status in ("succeeded", "failed")
        self.journal.write()
        values = {
            "status": self.status,
            "reason": self.reason,
            "progress": None if self.status == "succeeded" else self.progress.as_json(),
            "started_at": self.started_at,
            "finished_at": clock.now() if over else None,
        }
        db.session.connection().execute(_SAVE, values | {"run": self.run.id})

    @property
    def wakes_at(self) -> datetime:
        return datetime.fromtimestamp(min(self.progress.frame.asleep.values()), UTC)

    def advance(self, seconds: float) -> int | None:
        """Take steps until time is up or the run stops. A slow step is begun, and its position given."""
        deadline, steps_before = time.monotonic() + seconds, self.progress.steps
        while self.status == "running":
            node_id = self.progress.next_node(self.plan, clock.now().timestamp())
            if node_id is None:
                self.status = "waiting" if self.progress.frame.todo else "succeeded"
            elif self.progress.steps > steps_before and time.monotonic() > deadline:
                break
            elif node_id in self.progress.frame.asleep:
                position = self.progress.positions[node_id]
                self.journal.change(position, status="succeeded", finished_at=clock.now())
                self.progress.follow(self.plan, node_id, "out")
            elif self.progress.steps >= MAX_STEPS:
                self.fail(f"A run may take at most {MAX_STEPS:,} steps.")
            else:
                position = self._begin(node_id)
                kind = node_types().get(self.plan.nodes[node_id].type)
                if kind and kind.slow and not self.dry:
                    return position
                self.settle(position, self.attempt(position))
        return None

    def only_waits_at(self, position: int) -> bool:
        return node_types()[self._node_at(position).type].only_waits

    def attempt(self, position: int) -> Outcome:
        """Do a step's work. Only trouble with the database itself is raised."""
        node, filled = self._node_at(position), None
        try:
            if (kind := node_types().get(node.type)) is None:
                raise Invalid(f"This workspace no longer has the step type {node.type}.")
            key = digest(f"{self.run.id}/{node.id}/{self.progress.iteration}")[:32]
            call = Call(self.actor, self.run.id, key, Filler(self._lookup), node.config, self.dry)
            if kind.is_trigger:  # Its output is the payload, which the run holds already.
                return Outcome("succeeded")
            filled = _within_limit(kind.fill(call))
            config = kind.config.parse(filled)
            if self.dry and kind.outside:
                return Outcome("skipped", filled)
            return Outcome("succeeded", filled, kind.run(call, config))
        except _NotKnown:
            return Outcome("skipped", error="It needs the output of a step that was left out.")
        except StepFailed as error:
            output = {**error.output, "error": error.message}
            return Outcome("failed", filled, output, error.message, error.retryable)
        except DomainError as error:
            if isinstance(error, ModelBusy) and not self.dry:  # The run waits, and goes on.
                raise
            return failure(error.message, filled, retryable=isinstance(error, Unavailable))
        except Exception as error:
            if is_database_trouble(error):
                raise
            log.exception("The step %s of the run %s raised", node.id, self.run.id)
            return failure("Something went wrong on the server. Its log has the details.", filled)

    def settle(self, position: int, outcome: Outcome) -> None:
        """Record how a step ended, and follow the edges that this calls for."""
        node, progress = self._node_at(position), self.progress
        self.note(position, outcome, status=outcome.status, finished_at=clock.now())
        if outcome.status == "failed":
            if not self.plan.targets(node.id, "error"):
                self.fail(f"The step “{title_of(node)}” ({node.id}) failed.")
                return
            progress.follow(self.plan, node.id, "error")
        elif outcome.status == "skipped":
            progress.follow(self.plan, node.id, "done" if node.type == "for_each" else "out")
        elif node.type == "for_each":
            progress.enter_loop(node.id, outcome.output["count"])
        elif node.type == "delay" and not self.dry:
            until = datetime.fromisoformat(outcome.output["until"])
            progress.frame.asleep[node.id] = until.timestamp()
            self.journal.change(position, status="waiting", finished_at=None)
        else:
            progress.follow(self.plan, node.id, node_types()[node.type].handle_for(outcome.output))
        progress.bytes += len(codec.dump_bytes([outcome.input, outcome.output]))
        if progress.bytes > MAX_RECORDED_BYTES:
            self.fail(f"A run may record at most {MAX_RECORDED_BYTES // 2**20} MB of step data.")

    def note(self, position: int, outcome: Outcome, **more: object) -> None:
        self.journal.change(
            position, input=outcome.input, output=outcome.output, error=outcome.error, **more
        )

    def fail(self, reason: str) -> None:
        self.status, self.reason = "failed", reason

    @cached_property
    def actor(self) -> Actor:
        """From the user's roles as they are now. An opt-in that was unticked since is gone too."""
        run, automation = self.run, catalog.known()[self.run.automation_id]
        opt_ins = tuple(key for key in run.opt_ins if key in automation.opt_ins)
        actor = actor_for(run.user_id, "automation", opt_ins=opt_ins, client=automation.name)
        if run.mode != "live":
            held = actor_for(run.user_id, "automation", scopes=tuple(run.permissions))
            actor = replace(
                actor,
                permissions=actor.permissions & held.permissions,
                partly=actor.partly & held.partly,
            )
        return replace(actor, caused_by=(*run.caused_by, automation.id))

    def _begin(self, node_id: str) -> int:
        position = self.progress.positions[node_id] = self.progress.steps
        self.progress.steps += 1
        self.journal.begin(position, node_id, self.progress.iteration)
        return position

    def _node_at(self, position: int) -> Node:
        return self.plan.nodes[self.journal[position]["node_id"]]

    def _lookup(self, root: tuple[str, ...]) -> Any:
        frame, positions = self.progress.frame, self.progress.positions
        match root:
            case ("trigger",):
                return self.run.payload
            case ("steps", node_id) if node_id == self.plan.triggers[0].id:
                return self.run.payload
            case ("steps", node_id) if node_id in positions:
                step = self.journal[positions[node_id]]
                if step["status"] == "skipped":
                    raise _NotKnown
                return step["output"]
            case ("item",):
                return self.journal[positions[frame.loop]]["input"]["items"][frame.index]
            case ("index",):
                return frame.index
            case ("now",):
                return clock.now().isoformat(timespec="seconds")
            case ("today",):
                return clock.today(self.actor.timezone).isoformat()
        raise Unresolved(f"{{{{ {'.'.join(root)} }}}} does not resolve: that step did not run.")


def is_database_trouble(error: Exception) -> bool:
    """A full disk or a deadlock, which ends the whole transaction. A faulty statement does not."""
    return outage_behind(error) is not None or (
        isinstance(error, OperationalError)
        and getattr(error.orig, "sqlite_errorname", "") != "SQLITE_ERROR"
    )


def failure(message: str, filled: Any = None, *, retryable: bool = False) -> Outcome:
    return Outcome("failed", filled, {"error": message}, message, retryable)


def _within_limit(filled: dict[str, Any]) -> dict[str, Any]:
    if len(codec.dump_bytes(filled)) > codec.MAX_JSON_BYTES:
        raise TooLarge(f"A step's config may come to at most {codec.MAX_JSON_BYTES // 2**20} MB.")
    return filled
