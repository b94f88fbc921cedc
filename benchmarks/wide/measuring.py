"""Runs the cases on one workspace."""

import math
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

import click
from flask import Flask, request, request_started

from benchmarks.wide import cases
from benchmarks.wide.case import Case, Story
from benchmarks.wide.doors import Doors, chores
from benchmarks.wide.places import Place
from benchmarks.wide.stopwatch import Lap, Stopwatch
from myapp.cli import monark
from myapp.core.db.cache import configuration_changed
from myapp.core.db.transactions import transaction
from myapp.core.registry import registry
from myapp.core.tools import tool_called
from myapp.core.util.garbage import collect_garbage_rarely
from myapp.core.web.templates import compile_templates
from myapp.data.long_work import indexes
from tests.support.workspace import Workspace

_ROUNDS = 4
_REPEATS = 3
# Once a case whose job grows has taken this many milliseconds in all, it is not repeated.
_ENOUGH = 250


@dataclass(frozen=True)
class Choices:
    # A pattern for the names of the cases to run. A story runs whole if any of its steps matches.
    only: str
    reads_only: bool
    cpu: bool
    explain: bool


@dataclass(frozen=True)
class Figure:
    ms: float
    first_ms: float
    queries: int
    grows: bool


@dataclass
class Outcome:
    figures: dict[str, Figure] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    reached: set[str] = field(default_factory=set)


def measure(place: Place, choices: Choices) -> Outcome:
    collect_garbage_rarely()
    # Nobody waits for the write lock here, and building each index on a copy would take minutes.
    indexes.IN_PLACE_SECONDS = math.inf
    outcome, wanted = Outcome(), re.compile(choices.only).search
    with place.opened() as ws:
        with ws.context():
            declared = {*_routes(ws.app), *registry().tools, *_commands(monark, "monark")}
            housekeeping = [[Case("chore", name, grows=True)] for name in chores()]
        session = _Session(ws, place, choices, outcome)
        for case in cases.READS:
            if wanted(case.name):
                session.read(case)
    stories = [*cases.STORIES, *housekeeping, *cases.COMMANDS]
    stories = [story for story in stories if any(wanted(case.name) for case in story)]
    if stories and not choices.reads_only:
        with place.copied() as copy, copy.opened() as ws:
            session = _Session(ws, copy, choices, outcome)
            for story in stories:
                session.tell(story)
    if not (choices.only or choices.reads_only):
        missed = declared - outcome.reached - cases.UNTIMED.keys()
        outcome.faults += [f"No case reaches {name}." for name in sorted(missed)]
    return outcome


class _Session:
    def __init__(self, ws: Workspace, place: Place, choices: Choices, outcome: Outcome) -> None:
        self.ws, self.choices, self.outcome = ws, choices, outcome
        self.watch = Stopwatch(ws.engine, cpu=choices.cpu)
        with ws.context():
            known = place.known | {"folder": place.folder} | cases.addresses(place.known)
        self.doors = Doors(ws, known)
        ws.settings.metrics_token = place.known["tokens"]["admin"]
        self.reached = set[str]()
        compile_templates(ws.app)
        request_started.connect(self._note_route, ws.app)
        tool_called.connect(self._note_tool)

    def read(self, case: Case) -> None:
        try:
            self._forget()
            laps = [self._lap(case)]
            if self.ws.run_jobs() or not case.grows or laps[0].ms < _ENOUGH:
                laps.append(self._lap(case))
            while len(laps) <= _REPEATS and (not case.grows or _total(laps) < _ENOUGH):
                laps.append(self._lap(case))
        except Exception as error:
            self.outcome.faults.append(f"{case.name}: {error!r}"[:500])
        else:
            self._keep(case, laps)

    def tell(self, story: Story) -> None:
        laps: list[list[Lap]] = [[] for _ in story]
        self._forget()
        for number in range(1 if story[-1].door == "command" else _ROUNDS):
            self.doors.known["n"] = str(number)
            for case, own in zip(story, laps, strict=True):
                try:
                    if case.arrange:
                        self.doors.known[case.target] = case.arrange(self.ws, self.doors.known)
                    else:
                        own.append(self._lap(case))
                    self.ws.run_jobs()
                except Exception as error:
                    self.outcome.faults.append(f"{case.name}: {error!r}"[:500])
                    return
            if number and sum(own[-1].ms for own in laps if own) > _ENOUGH * 4:
                break
        for case, own in zip(story, laps, strict=True):
            if own:
                self._keep(case, own)

    def _lap(self, case: Case) -> Lap:
        action = self.doors.prepared(case)
        self.reached = {" ".join(case.name.split()[:words]) for words in (2, 3)}  # A command's.
        lap = self.watch.lap(action)
        self.outcome.reached |= self.reached
        self.doors.check(case, lap.answer)
        return lap

    def _keep(self, case: Case, laps: list[Lap]) -> None:
        if case.name in self.outcome.figures:
            self.outcome.faults.append(f"Two cases are called {case.name}.")
        # The low one leaves out the cold lap, or of two laps the one that met a garbage collection.
        ms, queries = statistics.median_low(lap.ms for lap in laps), len(laps[-1].statements)
        self.outcome.figures[case.name] = Figure(ms, laps[0].ms, queries, case.grows)
        if self.choices.explain and re.search(self.choices.only, case.name):
            print(f"\n## {case.name}: {ms:.1f} ms, {queries} queries")
            for took, statement in laps[-1].slowest(2):
                sql = " ".join(statement.sql.split())
                print(f"{took:.1f} ms: {sql[:700]}\n{self.watch.plan(statement)}", flush=True)

    def _forget(self) -> None:
        """Drop what a server does not have in memory just after its start."""
        self.ws.engine.clear_compiled_cache()
        with self.ws.context(), transaction():
            configuration_changed()

    def _note_route(self, _app: Flask) -> None:
        self.reached.add(f"{request.method} {request.endpoint}")

    def _note_tool(self, _actor: object, name: str, **_more: object) -> None:
        self.reached.add(name)


def _total(laps: list[Lap]) -> float:
    return sum(lap.ms for lap in laps)


def _routes(app: Flask) -> Iterator[str]:
    for rule in app.url_map.iter_rules():
        for method in set(rule.methods or ()) - {"HEAD", "OPTIONS"}:
            yield f"{method} {rule.endpoint}"


def _commands(command: click.Command | None, name: str) -> Iterator[str]:
    if isinstance(command, click.Group):
        context = click.Context(command)
        for one in command.list_commands(context):
            yield from _commands(command.get_command(context, one), f"{name} {one}")
    else:
        yield name
