"""Times one action, and notes its statements."""

import resource
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil
from sqlalchemy import Engine, event

from tests.support.statements import on_each_statement

_PLAN_LINES = 20


@dataclass(frozen=True)
class Statement:
    sql: str
    parameters: Any
    started: float


@dataclass(frozen=True)
class Lap:
    answer: Any
    ms: float
    statements: list[Statement]
    ended: float

    def slowest(self, count: int) -> list[tuple[float, Statement]]:
        """Each with the milliseconds until the next, since SQLite works as rows are fetched."""
        ends = [statement.started for statement in self.statements[1:]] + [self.ended]
        timed = [
            ((end - one.started) * 1000, one)
            for one, end in zip(self.statements, ends, strict=False)
        ]
        return sorted(timed, key=lambda pair: -pair[0])[:count]


class Stopwatch:
    """With `cpu` it counts processor time, that of a PostgreSQL on this Linux machine included."""

    def __init__(self, engine: Engine, *, cpu: bool) -> None:
        self._engine, self._backends = engine, list[int]()
        self._counts_cpu = cpu
        self._now = self._cpu_seconds if cpu else time.perf_counter
        engine.dispose()
        if engine.dialect.name != "sqlite":
            event.listen(
                engine, "connect", lambda new, _: self._backends.append(new.info.backend_pid)
            )

    def lap(self, action: Callable[[], Any]) -> Lap:
        statements = list[Statement]()

        def note(sql: str, parameters: Any) -> None:
            statements.append(Statement(sql, parameters, self._now()))

        with on_each_statement(note, self._engine):
            elsewhere, started = self._children_seconds(), self._now()
            answer = action()
            ended = self._now()
        ms = (ended - started + self._children_seconds() - elsewhere) * 1000
        return Lap(answer, ms, statements, ended)

    def plan(self, statement: Statement) -> str:
        if not statement.sql.lstrip().startswith(("SELECT", "WITH")):
            return ""
        how = "QUERY PLAN" if self._engine.dialect.name == "sqlite" else "ANALYZE"
        given = statement.parameters
        with self._engine.connect() as connection:
            rows = connection.exec_driver_sql(
                f"EXPLAIN {how} {statement.sql}", tuple(given) if isinstance(given, list) else given
            )
            return "\n".join(f"    {row[-1]}"[:200] for row in rows.fetchmany(_PLAN_LINES))

    def _children_seconds(self) -> float:
        """Of those that stay, such as the SQL engine and the readers of files."""
        seconds = 0.0
        for child in psutil.Process().children() if self._counts_cpu else ():
            with suppress(psutil.NoSuchProcess):
                seconds += sum(child.cpu_times()[:4])
        return seconds

    def _cpu_seconds(self) -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        own = time.process_time() + children.ru_utime + children.ru_stime
        # Linux's clock of another process's time, as clock_getcpuclockid gives it.
        return own + sum(time.clock_gettime(~pid << 3 | 2) for pid in self._backends)
