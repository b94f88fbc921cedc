"""An import from its plans to its end: all of it, or none."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy.exc import IntegrityError

from myapp.core.actor import Actor
from myapp.core.db.transactions import rehearsal, transaction
from myapp.core.errors import Conflict, Forbidden, Invalid, choices, quoted
from myapp.core.guards import requires
from myapp.core.util.ids import new_id
from myapp.data.assignments import person_columns
from myapp.data.importing.checking import Spool, check_rows
from myapp.data.importing.converting import Converter, converter
from myapp.data.importing.files import Part
from myapp.data.importing.history import log_import
from myapp.data.importing.linking.order import targets_first
from myapp.data.importing.linking.resolving import Links
from myapp.data.importing.loading import Load, Writes, is_long, write_all
from myapp.data.importing.matching import Matcher
from myapp.data.importing.planning import make_plan
from myapp.data.importing.planning.memory import remember
from myapp.data.importing.planning.plans import Plan, naming
from myapp.data.importing.readying import Ready, ready_models
from myapp.data.importing.schemas import MAX_ROWS, Choices, Progress, Report, Survey, too_many_rows
from myapp.data.long_work.running import Work, long_step, run
from myapp.data.names import field_key, model_key
from myapp.data.permissions import READ_SCHEMA, WRITE
from myapp.data.record_ids import new_rows

may_import = requires(READ_SCHEMA, WRITE)

# How often skipping rows may make bad rows of others that link to them.
_MAX_ROUNDS = 25

Matched = list[tuple[Writes, Report]]


class _NotSaved(Exception):
    def __init__(self, reports: Sequence[Report]) -> None:
        self.reports = reports


@may_import
def prepare(
    actor: Actor, tables: Sequence[tuple[str, Survey, Choices]]
) -> list[tuple[Plan, list[Converter]]]:
    """It raises whatever can be known to stop the import without reading the files again."""
    keys, prepared = Counter(model_key(wanted.model) for _, _, wanted in tables), []
    if twice := next((key for key, count in keys.items() if count > 1), None):
        raise Invalid.at("model", f"Two files would fill {quoted(twice)}. Import them one by one.")
    if sum(survey.rows for _, survey, _ in tables) > MAX_ROWS:
        raise too_many_rows()
    for name, survey, wanted in tables:
        with naming(name, is_needed=len(tables) > 1):
            prepared.append(plan_one(actor, survey, wanted, keys))
    plans = {plan.model_key: plan for plan, _ in prepared}
    for (name, _, _), plan in zip(tables, plans.values(), strict=True):
        with naming(name, is_needed=len(tables) > 1):
            _check_links(plan, plans)
    return prepared


def plan_one(
    actor: Actor, survey: Survey, wanted: Choices, upcoming: Collection[str]
) -> tuple[Plan, list[Converter]]:
    plan = make_plan(actor, survey, wanted, upcoming)
    return plan, [converter(actor, survey, plan, target) for target in plan.targets]


def _check_links(plan: Plan, plans: dict[str, Plan]) -> None:
    others = {one.access.model.id for one in plans.values() if one.access and one is not plan}
    if plan.access and plan.access.has_rule("write") and others & plan.access.model.read_by_rules:
        raise Forbidden("Your row rule depends on another of these files. Import them one by one.")
    for target in plan.targets:
        if target.link and target.link.by and target.is_deferred:
            related = plans[target.link.model_key]
            fields = [one.field for one in related.targets if not one.link]
            fields += related.access.fields if related.access else ()
            if field_key(target.link.by) not in {
                field_key(n) for f in fields for n in (f.key, f.label)
            }:
                valid = choices(dict.fromkeys(field.key for field in fields))
                problem = (
                    f"{related.model_key} has no field {quoted(target.link.by)}. Valid: {valid}."
                )
                raise Invalid.at(target.argument, problem)


@may_import
def run_import(
    actor: Actor,
    parts: Sequence[Part],
    *,
    progress: Progress,
    dry_run: bool = False,
    before_commit: Callable[[Sequence[Report]], None] = lambda _reports: None,
) -> Sequence[Report]:
    """A report for each part. Bad rows are not raised, and `saved` says whether anything was kept."""
    prepared = prepare(actor, [(part.name, part.survey, part.choices) for part in parts])
    with ExitStack() as spools:
        tables = []
        for part, (plan, converters) in zip(parts, prepared, strict=True):
            checked, report = spools.enter_context(closing(Spool())), Report(model=plan.model_key)
            with naming(part.name, is_needed=len(parts) > 1):
                check_rows(part.table, part.survey, plan, converters, checked, report, progress)
            tables.append(_Checked(part, plan, checked, report))
        attempt, work = (
            _Import(replace(actor, change_id=new_id("chg")), tables),
            Work("an import", progress),
        )
        try:
            attempt.stop_at_bad_rows([table.report for table in attempt.tables])
            if dry_run:
                raise _NotSaved(attempt.dry_run(work))
            return run(work, partial(attempt.save, before_commit))
        except _NotSaved as outcome:
            with transaction():
                before_commit(outcome.reports)
            return outcome.reports
        except IntegrityError:
            raise Conflict("A value that must be unique has just been taken. Try again.") from None


@dataclass(frozen=True)
class _Checked:
    part: Part
    plan: Plan
    rows: Spool
    # What the check found.
    report: Report


class _Import:
    def __init__(self, actor: Actor, tables: Sequence[_Checked]) -> None:
        by_key = {table.plan.model_key: table for table in tables}
        order = targets_first({key: table.plan.linked_keys for key, table in by_key.items()})
        self.actor, self.tables, self._given_order = (
            actor,
            [by_key[key] for key in order],
            list(by_key),
        )

    def stop_at_bad_rows(self, reports: Sequence[Report]) -> None:
        if self._is_stopped(reports):
            raise _NotSaved(self._as_given(reports))

    def dry_run(self, work: Work) -> list[Report]:
        """It takes no lease, so the models' writers go on."""
        with rehearsal():
            parts = ready_models(self.actor, [table.plan for table in self.tables])
        return self._as_given([report for _, report in self._match(parts, work, keep=False)])

    def save(self, before_commit: Callable[[Sequence[Report]], None]) -> list[Report]:
        parts = ready_models(self.actor, [table.plan for table in self.tables])
        announce = any(part.plan.choices.fire_automations for part in parts)
        rows = sum(table.rows.rows for table in self.tables)
        may_update = sum(
            table.rows.rows for table in self.tables if table.plan.key and table.plan.access
        )
        size = sum(table.rows.bytes for table in self.tables)
        is_big = is_long(rows - may_update, may_update, size, announced=announce)
        first, *others = [part.access.model for part in parts]
        match = partial(self._match, parts, keep=True)
        matched = long_step(first, "match", match, is_long=is_big, others=others) or match(Work(""))
        reports = [report for _, report in matched]
        self.stop_at_bad_rows(reports)
        loads = [
            Load(part.live.model if part.live else None, part.access, writes, announce)
            for part, (writes, _) in zip(parts, matched, strict=True)
        ]
        write_all(self.actor, loads)
        for table, load, report in zip(self.tables, loads, reports, strict=True):
            report.saved, report.change_id = True, self.actor.change_id
            remember(load.access.model, table.part, table.plan)
            log_import(self.actor, table.part.name, load, report)
            load.writes.assignments.tell(self.actor, load.access.model)
        before_commit(self._as_given(reports))
        return self._as_given(reports)

    def _is_stopped(self, reports: Sequence[Report]) -> bool:
        pairs = zip(self.tables, reports, strict=True)
        return any(
            report.bad_rows and not table.plan.choices.skip_bad_rows for table, report in pairs
        )

    def _as_given(self, reports: Sequence[Report]) -> list[Report]:
        return sorted(reports, key=lambda report: self._given_order.index(report.model))

    def _match(self, parts: Sequence[Ready], work: Work, *, keep: bool) -> Matched:
        """A skipped row makes no record, so whatever links to it is matched again."""
        numbers = [new_rows(table.rows.last_number + 1) for table in self.tables]
        skipped: list[set[int]] = [set() for _ in parts]
        for _ in range(_MAX_ROUNDS):
            links, known = Links(parts), sum(map(len, skipped))
            each = list(zip(self.tables, parts, numbers, skipped, strict=True))
            for table, part, rows, left_out in each:
                if links.is_target(part):
                    _introduce(table, part, rows, left_out, links, work)
            matched = [_match_table(*one, links, work, keep=keep) for one in each]
            if sum(map(len, skipped)) == known or self._is_stopped(
                [report for _, report in matched]
            ):
                return matched
        raise Invalid("Too many rows link, one through another, to a bad row. Correct that one.")


def _introduce(
    table: _Checked, part: Ready, rows: range, skipped: set[int], links: Links, work: Work
) -> None:
    """Let a table's rows be linked to, before any of them is written."""
    matcher = Matcher(part, links.parsers(part), Report(model=""))
    for writes in matcher.identify(table.rows.batches()):
        kept = (write for write in writes if write.number not in skipped)
        links.add(part, [(w.old["id"] if w.old else rows[w.number], w.values) for w in kept])
        work.progress("Matching", matcher.rows_done / table.rows.rows)


def _match_table(
    table: _Checked,
    part: Ready,
    rows: range,
    skipped: set[int],
    links: Links,
    work: Work,
    *,
    keep: bool,
) -> tuple[Writes, Report]:
    report, writes = table.report.model_copy(deep=True), Writes(rows)
    matcher = Matcher(part, links.parsers(part), report, with_samples=not keep and bool(part.live))
    if not matcher.is_needed:
        writes.take_whole(table.rows, matcher.columns)
    for some in matcher.match(table.rows.batches() if matcher.is_needed else ()):
        writes.add(some, keep=keep)
        skipped.update(matcher.refused if links.is_target(part) else ())
        work.progress("Matching", matcher.rows_done / table.rows.rows)
    report.created, report.updated = writes.created, writes.updated
    if keep and person_columns(part.access.model):
        writes.count_assignments(part.access.model)
    return writes, report
