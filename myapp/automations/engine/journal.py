"""A run's steps, kept in memory while it goes on, and written together."""

import threading
from collections.abc import Iterable
from functools import partial
from typing import Any

from sqlalchemy import bindparam, insert, select, update

from myapp.automations.models import Run, Step
from myapp.core.db import Base, direct
from myapp.core.db.transactions import after_commit
from myapp.core.util import clock

StepRow = dict[str, Any]

_STEPS = Base.metadata.tables[Step.__tablename__]
_ONE = (_STEPS.c.run_id == bindparam("run"), _STEPS.c.position == bindparam("at"))
_INSERT, _SELECT, _UPDATE = insert(_STEPS), select(_STEPS).where(*_ONE), update(_STEPS).where(*_ONE)
_PAYLOAD = select(Run.payload).where(Run.id == bindparam("run"))
_PAYLOAD_AT = -1

# A long loop is put down many times a second. Reading its list again each time would take time in
# the square of its length. A step that has succeeded changes only when its run gets another graph, so
# any worker may keep it.
_MAX_LOOPING_RUNS = 16
_of_looping_runs: dict[str, dict[int, StepRow]] = {}
_keeping = threading.Lock()


def forget_looping_runs() -> None:
    """Another worker may have finished them."""
    with _keeping:
        _of_looping_runs.clear()


def _keep(name: str, rows: dict[int, StepRow]) -> None:
    with _keeping:
        _of_looping_runs.pop(name, None)
        if rows:
            _of_looping_runs[name] = rows
        if len(_of_looping_runs) > _MAX_LOOPING_RUNS:
            del _of_looping_runs[next(iter(_of_looping_runs))]


class Journal:
    def __init__(self, run_id: str, graph_id: str, payload: dict[str, Any] | None) -> None:
        self._run_id, self._name = run_id, f"{run_id} {graph_id}"
        self._rows = dict(_of_looping_runs.get(self._name, ()))
        if payload is not None:
            self._rows[_PAYLOAD_AT] = {"status": "succeeded", "output": payload}
        self._new: set[int] = set()
        self._changes: dict[int, StepRow] = {}

    def __getitem__(self, position: int) -> StepRow:
        if position not in self._rows:
            (found,) = direct.fetch_rows(_SELECT, {"run": self._run_id, "at": position})
            self._rows[position] = found._asdict()
        return self._rows[position]

    @property
    def payload(self) -> Any:
        if _PAYLOAD_AT not in self._rows:
            found = direct.fetch_rows(_PAYLOAD, {"run": self._run_id})
            payload = found[0].payload if found else None
            self._rows[_PAYLOAD_AT] = {"status": "succeeded", "output": payload}
        return self._rows[_PAYLOAD_AT]["output"]

    def keep(self, positions: Iterable[int] | None) -> None:
        """Have these in memory when the run is next taken up. With None, nothing of it."""
        wanted = () if positions is None else (_PAYLOAD_AT, *positions)
        rows = {at: self._rows[at] for at in wanted if at in self._rows}
        done = {at: row for at, row in rows.items() if row["status"] == "succeeded"}
        if done or self._name in _of_looping_runs:
            after_commit(partial(_keep, self._name, done))

    def begin(self, position: int, node_id: str, iteration: str) -> None:
        self._new.add(position)
        self._rows[position] = {
            "run_id": self._run_id,
            "position": position,
            "node_id": node_id,
            "iteration": iteration,
            "status": "running",
            "input": None,
            "output": None,
            "error": None,
            "attempts": 1,
            "started_at": clock.now(),
            "finished_at": None,
        }

    def change(self, position: int, **values: object) -> None:
        self[position].update(values)
        if position not in self._new:
            self._changes.setdefault(position, {}).update(values)

    def write(self) -> None:
        if self._new:
            direct.run(_INSERT, *(self._rows[position] for position in sorted(self._new)))
        for position, values in self._changes.items():
            direct.run(_UPDATE, values | {"run": self._run_id, "at": position})
        self._new, self._changes = set(), {}
