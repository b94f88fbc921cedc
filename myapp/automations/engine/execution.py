"""One run in memory: it takes steps, and says what the run needs next."""

import logging
import math
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

from sqlalchemy import Row, bindparam, case, select, update
from sqlalchemy.exc import OperationalError

from myapp.accounts.actors import actor_for
from myapp.automations import catalog
from myapp.automations.engine import mending
from myapp.automations.engine.journal import Journal
from myapp.automations.engine.progress import Frame, Progress
from myapp.automations.engine.refreshing import Refreshed
from myapp.automations.graph.outline import title_of
from myapp.automations.graph.plan import saved_plan
from myapp.automations.graph.spans import saved_spans
from myapp.automations.graph.successors import last_successor
from myapp.automations.language.filling import Filler, Unresolved
from myapp.automations.language.reader import Reader
from myapp.automations.models import LINKED, Run, RunStatus
from myapp.automations.nodes import node_types
from myapp.automations.nodes.base import Call, StepFailed
from myapp.automations.nodes.finding import Recheck
from myapp.automations.nodes.linked import traces_behind
from myapp.automations.renames import renames_since
from myapp.automations.schemas import Node
from myapp.core.actor import Actor
from myapp.core.db import Base, direct
from myapp.core.db.outages import outage_behind
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import DomainError, Invalid, ModelBusy, Outage, TooLarge, Unavailable
from myapp.core.util import clock, codec
from myapp.core.util.ids import digest

log = logging.getLogger(__name__)

MAX_STEPS = 200_000
MAX_RECORDED_BYTES = 256 * 2**20
# How long a loop between a read and its write may keep other writers waiting.
UNBROKEN_SECONDS = 0.25

_RUNS = Base.metadata.tables[Run.__tablename__]
_THIS_RUN = _RUNS.c.id == bindparam("run")
# A run that has begun reads its payload only if a step asks for it.
_FIRST_PAYLOAD = case((_RUNS.c.progress.is_(None), _RUNS.c.payload)).label("payload")
_COLUMNS = [column for column in _RUNS.c if column.name != "payload"]
_LOAD = select(*_COLUMNS, _FIRST_PAYLOAD).where(_THIS_RUN).with_for_update(key_share=True)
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
    def __init__(self, run: Row[*tuple[Any, ...]]) -> None:
        self.run = run
        self.plan = saved_plan(run.graph_id)
        self.spans = saved_spans(run.graph_id)
        self.journal = Journal(run.id, run.graph_id, run.payload)
        # The step that failed it, for the word to its owner.
        self.failed_at: int | None = None
        # The reads that this transaction holds, and the loops whose present item it does.
        self._held: set[str] = set()
        self._rechecks: dict[int, Recheck] = {}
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
        run = _stored(run_id)
        if run and run.finished_at is None and last_successor(run.graph_id) != run.graph_id:
            with transaction():
                if run := _stored(run_id):
                    cls(run)._follow_renames()
            run = _stored(run_id)
        return cls(run) if run else None

    def _follow_renames(self) -> None:
        """A field has been edited since the run was saved. Its steps and its data both follow."""
        graph_id, renames = last_successor(self.run.graph_id), renames_since(self.run)
        mending.rename(self.progress, self.journal, self.plan, saved_plan(graph_id), renames)
        values = {
            "graph_id": graph_id,
            "payload": renames.applied(self.journal.payload),
            "progress": self.progress.as_json(),
        }
        direct.run(_SAVE, values | {"run": self.run.id})

    def save(self) -> None:
        over = self.status in ("succeeded", "failed")
        self.journal.write()
        is_looping = len(self.progress.frames) > 1 and not over
        self.journal.keep(self.progress.positions.values() if is_looping else None)
        remarks = " ".join(self.progress.remarks) if self.status == "succeeded" else ""
        values = {
            "status": self.status,
            "reason": self.reason or remarks or None,
            "progress": None if self.status == "succeeded" else self.progress.as_json(),
            "started_at": self.started_at,
            "finished_at": clock.now() if over else None,
        }
        direct.run(_SAVE, values | {"run": self.run.id})

    def save_progress(self) -> None:
        """Its status stays as it is."""
        self.journal.write()
        values = {"progress": self.progress.as_json(), "run": self.run.id}
        direct.run(_SAVE, values)

    def waiting_at(self, position: int, node_type: str) -> Frame | None:
        """The frame in which this step sleeps. A run that has failed may yet be retried."""
        for frame in self.progress.frames if self.run.status != "cancelled" else ():
            for node_id in frame.asleep:
                if self.progress.positions[node_id] == position:
                    return frame if self.plan.nodes[node_id].type == node_type else None
        return None

    @property
    def wakes_at(self) -> datetime:
        return datetime.fromtimestamp(min(self.progress.frame.asleep.values()), UTC)

    def advance(self, seconds: float) -> int | None:
        """Take steps until the run stops, or a loop's pass ends after the time is up.

        A slow step is begun, and its position given.
        """
        began, has_moved = time.monotonic(), False
        progress = self.progress
        while self.status == "running":
            last = self.spans.slow - self.spans.held if self._held else ()
            node_id = progress.next_node(self.plan, clock.now().timestamp(), last)
            if node_id is None:
                self.status = "waiting" if progress.frame.todo else "succeeded"
            elif has_moved and time.monotonic() - began > max(seconds, self._unbroken_for()):
                break
            elif not progress.frame.begun:
                self._begin_pass()
            elif node_id in progress.frame.asleep:
                self._wake(node_id)
            elif progress.steps >= MAX_STEPS:
                self.fail(f"A run may take at most {MAX_STEPS:,} steps.")
            else:
                position = self._begin(node_id)
                if node_id in self.spans.held:
                    self._hold(node_id)
                elif node_id in self.spans.slow and not self.dry:
                    return position
                self.settle(position, self.attempt(position))
            has_moved = True
        return None

    def _unbroken_for(self) -> float:
        """The seconds before it may pause. That commits, and then others may change what was read."""
        frames = self.progress.frames
        if self.dry:
            return 0
        if frames[-1].begun:
            return math.inf
        is_between = self._held and any(frame.loop in self.spans.unbroken for frame in frames)
        return UNBROKEN_SECONDS if is_between else 0

    def _hold(self, node_id: str) -> None:
        """Runs that read in order to write take turns, or their locks would cross."""
        lock("automations:holding")
        self._held.add(node_id)

    def _begin_pass(self) -> None:
        """The Find may be long ago, so its record is read again, and held."""
        frame = self.progress.frame
        if find := self.spans.rechecked.get(frame.loop):
            self._hold(frame.loop)
            found_at, item = self.progress.positions[find], self._item()
            try:
                if found_at not in self._rechecks:
                    self._rechecks[found_at] = Recheck(self.actor, self.journal[found_at]["input"])
                current = self._rechecks[found_at].as_it_is_now(item)
            except DomainError as error:
                if isinstance(error, Outage):
                    raise
                self.fail(f"The loop {frame.loop} could not read its next record again.")
                return
            if current is None:
                frame.todo = []
                self._remark(frame.loop, "skipped records that no longer matched at their turn")
            elif current is not item:
                frame.item = current
        frame.begun = True

    def _wake(self, node_id: str) -> None:
        position = self.progress.positions[node_id]
        step, kind = self.journal[position], node_types()[self.plan.nodes[node_id].type]
        del self.progress.frame.asleep[node_id]
        if problem := kind.woken(self.run.id, position, step["output"]):
            self.settle(position, failure(problem, step["input"]))
        else:
            self.journal.change(position, status="succeeded", finished_at=clock.now())
            self.progress.follow(self.plan, node_id, kind.handle_for(step["output"]))

    def _remark(self, node_id: str, words: str) -> None:
        remark = f"The step “{title_of(self.plan.nodes[node_id])}” ({node_id}) {words}."
        if remark not in self.progress.remarks:
            self.progress.remarks.append(remark)

    def only_waits_at(self, position: int) -> bool:
        return node_types()[self._node_at(position).type].only_waits

    def attempt(self, position: int) -> Outcome:
        """Do a step's work. Only trouble with the database itself is raised."""
        node, filled, reader = self._node_at(position), None, None
        try:
            if (kind := node_types().get(node.type)) is None:
                raise Invalid(f"This workspace no longer has the step type {node.type}.")
            reader = Reader(self.actor, locking=node.id in self.spans.locking)
            if kind.is_trigger:  # Its output is the payload, which the run holds already.
                if kind.is_about_records(node.config):
                    reader.traces += traces_behind(reader, self.journal.payload)
                return Outcome("succeeded", _noted(None, reader))
            call = self._call(node, position, reader)
            filled = _within_limit(kind.fill(call), kind.max_bytes)
            config = kind.parsed(filled)
            if self.dry and kind.irreversible:
                return Outcome("skipped", _noted(filled, reader))
            output = kind.run(call, config)
            return Outcome("succeeded", _noted(filled, reader), output)
        except _NotKnown:
            return Outcome("skipped", error="It needs the output of a step that was left out.")
        except StepFailed as error:
            output = {**error.output, "error": error.message}
            return Outcome("failed", _noted(filled, reader), output, error.message, error.retryable)
        except DomainError as error:
            # It is not the step's fault. The run waits, and goes on.
            if isinstance(error, Outage) and not (self.dry and isinstance(error, ModelBusy)):
                raise
            is_passing = isinstance(error, Unavailable)
            return failure(error.message, _noted(filled, reader), retryable=is_passing)
        except Exception as error:
            if is_database_trouble(error):
                raise
            log.exception("The step %s of the run %s raised", node.id, self.run.id)
            return failure("Something went wrong on the server. Its log has the details.", filled)

    def _call(self, node: Node, position: int, reader: Reader) -> Call:
        key = digest(f"{self.run.id}/{node.id}/{self.progress.iteration}")[:32]
        stale = [one for one in self.spans.refreshed.get(node.id, ()) if one.read not in self._held]
        values = Refreshed(self.plan, self._lookup, reader)
        filler = Filler(values.lookup if stale else self._lookup, reader)
        holding, positions = node.id in self.spans.held, self.progress.positions
        call = Call(self.actor, self.run.id, position, key, filler, node.config, self.dry, holding)
        for back in stale:
            written = (self.journal[positions[one]] for one in back.rivals if one in positions)
            values.refresh(back, call, "".join(codec.dumps(step["input"]) for step in written))
        if values.changed:
            self._remark(node.id, "read a value again, which had changed since it was first read")
        return call

    def settle(self, position: int, outcome: Outcome) -> None:
        """Record how a step ended, and follow the edges that this calls for."""
        node, progress = self._node_at(position), self.progress
        self.note(position, outcome, status=outcome.status, finished_at=clock.now())
        if outcome.status == "failed":
            if not self.plan.targets(node.id, "error"):
                item = f" at item {progress.frame.index + 1:,}" if progress.frame.loop else ""
                self.fail(f"The step “{title_of(node)}” ({node.id}) failed{item}.")
                self.failed_at = position
                return
            progress.follow(self.plan, node.id, "error")
        elif outcome.status == "skipped":
            progress.follow(self.plan, node.id, "done" if node.type == "for_each" else "out")
        elif node.type == "for_each":
            progress.enter_loop(node.id, outcome.output["count"])
        elif node_types()[node.type].sleeps and not self.dry:
            until = datetime.fromisoformat(outcome.output["until"])
            progress.frame.asleep[node.id] = until.timestamp()
            self.journal.change(position, status="waiting", finished_at=None)
        else:
            kind = node_types()[node.type]
            progress.follow(self.plan, node.id, kind.handle_for(outcome.output))
            if remark := kind.remark(outcome.output):
                self._remark(node.id, remark)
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

    def _item(self) -> Any:
        frame = self.progress.frame
        return self.journal[self.progress.positions[frame.loop]]["input"]["items"][frame.index]

    def _lookup(self, root: tuple[str, ...]) -> Any:
        frame, positions = self.progress.frame, self.progress.positions
        match root:
            case ("trigger",):
                return self.journal.payload
            case ("steps", node_id) if node_id == self.plan.triggers[0].id:
                return self.journal.payload
            case ("steps", node_id) if node_id in positions:
                step = self.journal[positions[node_id]]
                if step["status"] == "skipped":
                    raise _NotKnown
                return step["output"]
            case ("item",):
                return frame.item or self._item()
            case ("index",):
                return frame.index
            case ("now",):
                return clock.now().isoformat(timespec="seconds")
            case ("today",):
                return clock.today(self.actor.timezone).isoformat()
        raise Unresolved(f"{{{{ {'.'.join(root)} }}}} does not resolve: that step did not run.")


def _stored(run_id: str) -> direct.AnyRow | None:
    return next(iter(direct.fetch_rows(_LOAD, {"run": run_id})), None)


def is_database_trouble(error: Exception) -> bool:
    """A full disk or a deadlock, which ends the whole transaction. A faulty statement does not."""
    return outage_behind(error) is not None or (
        isinstance(error, OperationalError)
        and getattr(error.orig, "sqlite_errorname", "") != "SQLITE_ERROR"
    )


def failure(message: str, filled: Any = None, *, retryable: bool = False) -> Outcome:
    return Outcome("failed", filled, {"error": message}, message, retryable)


def _noted(filled: dict[str, Any] | None, reader: Reader | None) -> Any:
    """A step's input, with the linked records that it read, so that erasure finds the run."""
    if reader is None:
        return filled
    linked: list[Any] = [{"id": one, "data": data} for one, data in reader.followed.items()]
    linked += reader.traces
    return {**(filled or {}), LINKED: linked} if linked else filled


def _within_limit(filled: dict[str, Any], max_bytes: int) -> dict[str, Any]:
    if len(codec.dump_bytes(filled)) > max_bytes:
        raise TooLarge(f"A step's config may come to at most {max_bytes // 2**20} MB.")
    return filled
