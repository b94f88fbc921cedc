"""The two slow steps of an import from the browser, as jobs."""

from contextlib import AbstractContextManager

from sqlalchemy import delete, select

from myapp.accounts.actors import actor_for
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import NotFound
from myapp.core.files import KEEP_UNATTACHED, StoredFile, delete_files
from myapp.core.jobs.queue import RunningJob
from myapp.core.util import clock
from myapp.data.area import data
from myapp.data.importing.formats import open_table
from myapp.data.importing.formats.table import Table
from myapp.data.importing.models import Upload
from myapp.data.importing.progress import publishing_progress
from myapp.data.importing.running import run_import
from myapp.data.importing.schemas import Choices, Reading, Report, Stage, Survey
from myapp.data.importing.survey import survey_table

GONE = "This upload is gone: one is kept for a day. Choose the file again."


@data.job("data.survey_upload")
def survey_upload(job: RunningJob) -> None:
    upload = _upload(job)
    with _opened(upload) as table, publishing_progress(job.id) as progress:
        survey = survey_table(table, progress)
    with transaction():
        _upload(job, lock=True).survey = survey.model_dump()
        job.finish()


@data.job("data.import_upload")
def import_upload(job: RunningJob) -> None:
    upload = _upload(job)
    actor = actor_for(upload.user_id, "web")

    def finish(report: Report) -> None:
        upload = _upload(job, lock=True)
        upload.report = report.model_dump()
        if report.saved:
            upload.survey = None
            delete_files((StoredFile.id == upload.file_id) & StoredFile.owner_id.is_(None))
        job.finish()

    with _opened(upload) as table, publishing_progress(job.id) as progress:

        def unless_stopped(stage: Stage, fraction: float) -> None:
            if db.session.scalar(select(Upload.id).filter_by(id=job.payload["upload"])) is None:
                raise NotFound(GONE)
            progress(stage, fraction)

        run_import(
            actor,
            table,
            Survey.model_validate(upload.survey),
            Choices.model_validate(upload.choices),
            name=upload.file_name,
            progress=unless_stopped,
            before_commit=finish,
        )


@data.every(seconds=3600)
@transaction()
def prune_uploads() -> None:
    db.session.execute(delete(Upload).where(Upload.created_at < clock.now() - KEEP_UNATTACHED))


def _upload(job: RunningJob, *, lock: bool = False) -> Upload:
    if (
        upload := db.session.get(Upload, job.payload["upload"], with_for_update=lock or None)
    ) is None:
        raise NotFound(GONE)
    return upload


def _opened(upload: Upload) -> AbstractContextManager[Table]:
    file = db.session.get(StoredFile, upload.file_id)
    if file is None or not file.path.exists():
        raise NotFound(GONE)
    return open_table(file.path, file.name, Reading.model_validate(upload.reading))
