"""An import from its plan to its end: all of it, or none."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from sqlalchemy.exc import IntegrityError

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Change, Link, SubjectType, plain_changes
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import Conflict
from myapp.core.guards import requires
from myapp.data import catalog
from myapp.data.access import ModelAccess, access_to, find_model, known_model
from myapp.data.area import data
from myapp.data.catalog import Model
from myapp.data.importing.checking import Spool, check_rows
from myapp.data.importing.converting import Converter, converter
from myapp.data.importing.formats.table import Table
from myapp.data.importing.loading import Loader
from myapp.data.importing.planning import RECORD_ID, Plan, make_plan
from myapp.data.importing.schemas import Choices, Progress, Report, Survey
from myapp.data.operations.describe import model_info
from myapp.data.operations.fields import add_field
from myapp.data.operations.models import create_model
from myapp.data.permissions import READ_SCHEMA, WRITE
from myapp.data.query import indexing
from myapp.data.schemas import AddField, CreateModel
from myapp.data.storage.counts import count_of

may_import = requires(READ_SCHEMA, WRITE)

IMPORT = "import"
# From this many rows, looking each one up is worth an index.
_INDEX_FROM_ROWS = 1000


class _TakenBack(Exception):
    pass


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
    if survey.rows >= _INDEX_FROM_ROWS and not dry_run:
        _index_look_ups(plan)
    with closing(Spool()) as checked:
        check_rows(table, survey, plan, converters, checked, report, progress)
        with transaction():
            if wanted.skip_bad_rows or not report.bad_rows:
                with suppress(_TakenBack), transaction():
                    access = _ready_model(actor, plan)
                    _load(Loader(actor, access, plan, report), checked, survey, progress)
                    if dry_run or (report.bad_rows and not wanted.skip_bad_rows):
                        raise _TakenBack
                    _finish(actor, access.model, name, report)
            before_commit(report)
    return report


def _load(loader: Loader, checked: Spool, survey: Survey, progress: Progress) -> None:
    done = 0
    try:
        for rows in checked.batches():
            loader.load(rows, has_gaps=survey.format == "JSON")
            done += len(rows)
            progress("Writing", done / checked.rows)
    except IntegrityError:
        raise Conflict("A value that must be unique has just been taken. Try again.") from None


def _index_look_ups(plan: Plan) -> None:
    """Without an index, each batch of keys and each linked title would read a whole table."""
    wanted: list[tuple[Model, indexing.Shape]] = []
    for target in plan.targets:
        related = catalog.model_by_id(target.field.target)
        if related and (title := related.title_field):
            # A title is tried as it is, and then in any letter case.
            wanted += [(related, ((title.column,), None)), (related, ((), title.column))]
    key = plan.key.field if plan.key and not plan.key.spec else None
    if plan.access and key and key is not RECORD_ID and not key.unique:
        wanted.append((plan.access.model, ((key.column,), None)))
    for model, shape in wanted:
        with transaction():
            indexing.ensure_index(catalog.locked(model), shape)


def _ready_model(actor: Actor, plan: Plan) -> ModelAccess:
    """The model with all of the plan's fields, locked."""
    specs = [target.spec for target in plan.targets if target.spec]
    if plan.access is None:
        title = plan.title and plan.title.key
        name = plan.choices.name
        create_model(
            actor, CreateModel(key=plan.model_key, name=name, fields=specs, title_field=title)
        )
    else:
        # Two imports at once could each miss the keys that the other is adding.
        lock(f"import:{plan.access.model.id}")
        model = catalog.locked(plan.access.model, for_schema_change=bool(specs))
        if model.deleted or _definition(model) != _definition(plan.access.model):
            raise Conflict(f"{model.name} was changed while the file was being read. Try again.")
        for spec in specs:
            add_field(actor, AddField(key=model.key, field=spec))
    access = access_to(actor, find_model(actor, plan.model_key))
    access.require("write")
    return access


def _definition(model: Model) -> object:
    return [field.id for field in model.fields], model_info(model).fields


def _finish(actor: Actor, model: Model, name: str, report: Report) -> None:
    report.saved = True
    if report.created >= indexing.MIN_ROWS:
        indexing.refresh_statistics(model)
        if report.created * 2 > count_of(model.id):  # Or it would cost more than the import.
            model.search.compact()
    if report.created or report.updated:
        counts = {"created": report.created, "updated": report.updated, "skipped": report.bad_rows}
        after = {"file": name, "by": actor.user_id, **counts}
        activity.record(actor, Entry("records.imported", IMPORT, str(model.id), None, after))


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
