"""The slow steps of an import from the browser, as jobs."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from sqlalchemy import delete, select

from myapp.accounts.actors import actor_for
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from myapp.core.files import KEEP_UNATTACHED, StoredFile, delete_files
from myapp.core.jobs.queue import RunningJob
from myapp.core.util import clock
from myapp.data.access import known_models
from myapp.data.area import data
from myapp.data.importing.files import InputFile, Part, tables_in, unzipped
from myapp.data.importing.formats import open_table
from myapp.data.importing.linking.proposals import with_proposals
from myapp.data.importing.models import Upload
from myapp.data.importing.pages.contents import Contents, UploadedTable, completed
from myapp.data.importing.planning import into_own_model
from myapp.data.importing.planning.memory import recalled_choices, recalled_reading
from myapp.data.importing.progress import publishing_progress
from myapp.data.importing.running import run_import
from myapp.data.importing.schemas import Choices, Progress, Reading, Report, Stage
from myapp.data.importing.survey import survey_table
from myapp.data.names import label_of, model_key

GONE = "This upload is gone: one is kept for a day. Choose the file again."


@data.job("data.survey_upload")
def survey_upload(job: RunningJob) -> None:
    """Reads the tables that are still to be read. Where keys are known, it counts the changes too."""
    upload = _upload(job)
    actor, contents = actor_for(upload.user_id, "web"), Contents.model_validate(upload.contents)
    with _files(contents) as files, _progress(job) as progress, ExitStack() as stack:
        contents.tables = contents.tables or _list_tables(actor, upload, contents, files)
        unread = [table for table in contents.tables if not (table.survey or table.error)]
        found = [(t, _read(actor, stack, files[t.file], t, progress)) for t in contents.included]
        read = [(table, part) for table, part in found if part]
        for table, part in read if upload.model_key is None else ():
            if any(table is one for one in unread):
                part.choices = table.choices = into_own_model(actor, part.survey, part.choices)
        proposed = with_proposals(actor, [p for _, p in read], progress, keys=len(found) > 1)
        for (table, part), choices in zip(read, proposed, strict=True):
            if any(table is one for one in unread):
                part.choices = completed(actor, table.model(actor), part.survey, choices)
                table.choose(part.choices)
        if len(read) == len(found) and contents.needs_check(actor):
            with suppress(Invalid, Forbidden, Conflict):  # The preview asks, once it is sent.
                parts = [part for _, part in read]
                _keep(contents, run_import(actor, parts, progress=progress, dry_run=True))
    with transaction():
        _upload(job, lock=True).contents = contents.model_dump(mode="json")
        job.finish()


@data.job("data.import_upload")
def import_upload(job: RunningJob) -> None:
    upload = _upload(job)
    actor, contents = actor_for(upload.user_id, "web"), Contents.model_validate(upload.contents)

    def finish(reports: Sequence[Report]) -> None:
        ended = contents.model_copy(deep=True)
        _keep(ended, reports)
        if reports[0].saved:
            for table in ended.tables:
                table.survey = None
            delete_files(StoredFile.id.in_(contents.files) & StoredFile.owner_id.is_(None))
        _upload(job, lock=True).contents = ended.model_dump(mode="json")
        job.finish()

    with _files(contents) as files, _progress(job) as progress, ExitStack() as stack:
        parts = [_read(actor, stack, files[t.file], t, progress) for t in contents.included]
        if not all(parts):
            raise Conflict("A file could not be read again.")
        dry_run = job.payload["dry_run"]
        run_import(
            actor,
            list(filter(None, parts)),
            progress=progress,
            dry_run=dry_run,
            before_commit=finish,
        )


@data.every(seconds=3600)
@transaction()
def prune_uploads() -> None:
    db.session.execute(delete(Upload).where(Upload.created_at < clock.now() - KEEP_UNATTACHED))


def _list_tables(
    actor: Actor, upload: Upload, contents: Contents, files: Sequence[InputFile]
) -> list[UploadedTable]:
    all_sheets = upload.model_key is None and (contents.all_sheets or len(files) > 1)
    found, tables = tables_in(files, Reading(), all_sheets=all_sheets), []
    if upload.model_key and len(found) > 1:
        raise Invalid("A model takes one file at a time. For several, use Import under Data.")
    for position, sheet in found:
        file = files[position]
        name = label_of(sheet or file.stem)[:200] or "Table"
        key = upload.model_key or model_key(name)
        # Of several files, each fills the model that has its name, if there is one.
        exists = upload.model_key or (len(found) > 1 and key in known_models(actor))
        reading = Reading(sheet=sheet)
        tables.append(
            UploadedTable(
                file=position,
                name=f"{file.name}, {sheet}" if sheet else file.name,
                choices=Choices(model=key, name=None if exists else name, may_add_title=True),
                reading=recalled_reading(actor, key, file, reading) if exists else reading,
            )
        )
    return tables


def _read(
    actor: Actor, stack: ExitStack, file: InputFile, table: UploadedTable, progress: Progress
) -> Part | None:
    """None for one that cannot be read, which then has the reason."""
    if table.error:
        return None
    try:
        opened = stack.enter_context(open_table(file.path, file.name, table.reading))
        if table.survey is None:
            table.survey = survey_table(opened, progress)
            recalled = (
                recalled_choices(actor, table.survey, table.choices) if table.model(actor) else None
            )
            table.choices, table.is_recalled = recalled or table.choices, recalled is not None
    except (Invalid, TooLarge) as error:
        table.error = error.for_people()
        return None
    return Part(table.name, opened, table.reading, table.survey, table.choices)


def _keep(contents: Contents, reports: Sequence[Report]) -> None:
    for table, report in zip(contents.included, reports, strict=True):
        table.report = report


def _upload(job: RunningJob, *, lock: bool = False) -> Upload:
    if (
        upload := db.session.get(Upload, job.payload["upload"], with_for_update=lock or None)
    ) is None:
        raise NotFound(GONE)
    return upload


@contextmanager
def _files(contents: Contents) -> Iterator[list[InputFile]]:
    stored = [
        db.session.get(StoredFile, file_id)
        for file_id in sorted(contents.files, key=contents.files.__getitem__)
    ]
    if not all(file and file.path.exists() for file in stored):
        raise NotFound(GONE)
    with unzipped([InputFile(file.name, file.path) for file in stored if file]) as (files, others):
        contents.other_files = others[:100]
        yield files


@contextmanager
def _progress(job: RunningJob) -> Iterator[Progress]:
    with publishing_progress(job.id) as progress:

        def unless_stopped(stage: Stage, fraction: float) -> None:
            if db.session.scalar(select(Upload.id).filter_by(id=job.payload["upload"])) is None:
                raise NotFound(GONE)
            progress(stage, fraction)

        yield unless_stopped
