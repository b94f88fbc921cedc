"""An import from its plan to its end: all of it, or none."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from sqlalchemy.exc import IntegrityError

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Change, Link, SubjectType, plain_changes
from myapp.core.db import db
from myapp.core.db.transactions import lock, rehearsal, transaction
from myapp.core.errors import Conflict
from myapp.core.guards import requires
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_to, find_model, known_model
from myapp.data.area import data
from myapp.data.catalog import Model
from myapp.data.importing.checking import Spool, check_rows
from myapp.data.importing.converting import Converter, converter
from myapp.data.importing.formats.table import Table
from myapp.data.importing.loading import Writes, is_long, write_draft, write_in_place
from myapp.data.importing.matching import Matcher, changed_meanwhile
from myapp.data.importing.planning import Plan, make_plan
from myapp.data.importing.schemas import Choices, Progress, Report, Survey
from myapp.data.long_work.running import Work, long_step, run
from myapp.data.models import ModelRow
from myapp.data.operations.describe import model_info
from myapp.data.operations.fields import add_field
from myapp.data.operations.models import create_model
from myapp.data.permissions import READ_SCHEMA, WRITE
from myapp.data.schemas import AddField, CreateModel, FieldSpec

may_import = requires(READ_SCHEMA, WRITE)

IMPORT = "import"


class _NotSaved(Exception):
    def __init__(self, report: Report) -> None:
        self.report = report


@may_import
def prepare(actor: Actor, survey: Survey, wanted: Choices) -> tuple[Plan, list[Converter]]:
    """It raises whatever can be known to stop the import without reading the file again."""
    plan = make_plan(actor, survey, wanted)
    return plan, [converter(actor, survey, plan, target) for target in plan.targets]


@may_import
def run_import(
    actor: Actor,
    table: Table,
    survey: Survey,
    wanted: Choices,
    *,
    name: str,
    progress: Progress,
    dry_run: bool = False,
    before_commit: Callable[[Report], None] = lambda _report: None,
) -> Report:
    """Bad rows are not raised but reported, and `saved` says whether anything was kept."""
    plan, converters = prepare(actor, survey, wanted)
    report = Report(model=plan.model_key)
    with closing(Spool()) as checked:
        check_rows(table, survey, plan, converters, checked, report, progress)
        attempt = _Import(actor, plan, checked, report, name)
        work = Work("an import", progress)
        try:
            if report.bad_rows and not wanted.skip_bad_rows:
                raise _NotSaved(report)
            if dry_run:
                raise _NotSaved(attempt.dry_run(work))
            return run(work, partial(attempt.save, before_commit))
        except _NotSaved as outcome:
            with transaction():
                before_commit(outcome.report)
            return outcome.report
        except IntegrityError:
            raise Conflict("A value that must be unique has just been taken. Try again.") from None


@dataclass(frozen=True)
class _Import:
    actor: Actor
    plan: Plan
    checked: Spool
    # What the check found.
    report: Report
    file_name: str

    def dry_run(self, work: Work) -> Report:
        """It takes no lease, so the model's writers go on."""
        with rehearsal():
            live, access = _ready_model(self.actor, self.plan)
        return self._match(live, access, work, keep=False)[1]

    def save(self, before_commit: Callable[[Report], None]) -> Report:
        actor, checked, choices = self.actor, self.checked, self.plan.choices
        live, access = _ready_model(actor, self.plan)
        model, announce = access.model, choices.fire_automations
        match = partial(self._match, live, access, keep=True)
        may_update = checked.rows if self.plan.key else 0
        is_big_file = is_long(
            checked.rows - may_update, may_update, checked.bytes, announced=announce
        )
        writes, report = long_step(model, "match", match, is_long=is_big_file) or match(Work(""))
        if report.bad_rows and not choices.skip_bad_rows:
            raise _NotSaved(report)
        fill = partial(
            write_draft, actor, live.model if live else None, access, writes, announce=announce
        )
        if draft := long_step(model, "write", fill, is_long=writes.are_many(announced=announce)):
            draft.publish(created=writes.created)
        else:
            write_in_place(actor, access, writes, announce=announce)
        report.saved = True
        if report.created or report.updated:
            counts = {"created": report.created, "updated": report.updated}
            after = {
                "file": self.file_name,
                "by": actor.user_id,
                **counts,
                "skipped": report.bad_rows,
                **({"automations": True} if announce else {}),
            }
            activity.record(actor, Entry("records.imported", IMPORT, str(model.id), None, after))
        before_commit(report)
        return report

    def _match(
        self, live: ModelAccess | None, access: ModelAccess, work: Work, *, keep: bool
    ) -> tuple[Writes, Report]:
        report = self.report.model_copy(deep=True)
        writes = Writes(Matcher(live, access, self.plan, report), self.checked, work, keep=keep)
        report.created, report.updated = writes.created, writes.updated
        return writes, report


def _ready_model(actor: Actor, plan: Plan) -> tuple[ModelAccess | None, ModelAccess]:
    """The model as it was, and locked with all of the plan's fields."""
    live = None
    specs = [target.spec for target in plan.targets if target.spec]
    if plan.access is None:
        title = plan.title and plan.title.key
        name = plan.choices.name
        specs += [plan.title] if isinstance(plan.title, FieldSpec) else []
        create_model(
            actor, CreateModel(key=plan.model_key, name=name, fields=specs, title_field=title)
        )
        if title is None:  # Better none than the first that can be one, which may be a price.
            db.session.get_one(ModelRow, find_model(actor, plan.model_key).id).title_field_id = None
            db.session.flush()
    else:
        # Two imports at once could each miss the keys that the other is adding.
        lock(f"import:{plan.access.model.id}")
        model = catalog.locked(plan.access.model, for_schema_change=bool(specs))
        if model.deleted or _definition(model) != _definition(plan.access.model):
            raise changed_meanwhile(model.name)
        live = access_to(actor, model)
        for spec in specs:
            add_field(actor, AddField(key=model.key, field=spec))
    access = access_to(actor, find_model(actor, plan.model_key))
    access.require("write")
    return live, access


def _definition(model: Model) -> object:
    return [field.id for field in model.fields], model_info(model).fields


def _describe(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    """The counts include rows that others may not see, so they are for the importer and admins."""

    def describe(entry: Entry) -> Change | None:
        model = known_model(actor, int(entry.subject_id))
        if not (model and (actor.is_admin or (entry.after or {}).get("by") == actor.user_id)):
            return None
        fields = [change for change in plain_changes(entry) if change.label != "By"]
        return Change(entry.action, Link(model.name, model.path), fields)

    return [describe(entry) for entry in entries]


data.subject_types.append(SubjectType(IMPORT, _describe))
