"""A run's steps, kept in memory while it goes on, and written together."""

from typing import Any

from sqlalchemy import bindparam, insert, select, update

from myapp.automations.models import Step
from myapp.core.db import Base, db
from myapp.core.util import clock

StepRow = dict[str, Any]

_STEPS = Base.metadata.tables[Step.__tablename__]
_ONE = (_STEPS.c.run_id == bindparam("run"), _STEPS.c.position == bindparam("at"))
_INSERT, _SELECT, _UPDATE = insert(_STEPS), select(_STEPS).where(*_ONE), update(_STEPS).where(*_ONE)


class Journal:
    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._rows: dict[int, StepRow] = {}
        self._new: set[int] = set()
        self._changes: dict[int, StepRow] = {}

    def __getitem__(self, position: int) -> StepRow:
        if position not in self._rows:
            found = db.session.connection().execute(_SELECT, {"run": self._run_id, "at": position})
            self._rows[position] = found.one()._asdict()
        return self._rows[position]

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
        connection = db.session.connection()
        if self._new:
            connection.execute(_INSERT, [self._rows[position] for position in sorted(self._new)])
        for position, values in self._changes.items():
            connection.execute(_UPDATE, values | {"run": self._run_id, "at": position})
        self._new, self._changes = set(), {}
