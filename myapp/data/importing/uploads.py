"""An import from the browser, step by step. Only the person who uploaded a file ever sees it."""

from dataclasses import dataclass
from typing import IO

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, NotFound
from myapp.core.files import StoredFile, delete_files, store_file
from myapp.core.jobs.queue import Job
from myapp.core.util import clock
from myapp.core.util.ids import new_id
from myapp.data.importing.models import Upload
from myapp.data.importing.planning import destination
from myapp.data.importing.running import may_import, prepare
from myapp.data.importing.schemas import MAX_MEGABYTES, Choices, Reading, Report, Survey
from myapp.data.importing.tasks import GONE, import_upload, survey_upload


@dataclass(frozen=True)
class UploadState:
    upload: Upload
    survey: Survey | None
    report: Report | None
    is_working: bool
    # Why the latest job failed.
    error: str | None


@may_import
def add_upload(actor: Actor, stream: IO[bytes], name: str, model_key: str | None) -> str:
    access = destination(actor, model_key)
    file = store_file(stream, name, uploaded_by=actor.me, megabytes=MAX_MEGABYTES)
    upload = Upload(
        id=new_id("imp"),
        user_id=actor.me,
        model_key=access.model.key if access else None,
        file_id=file.id,
        file_name=file.name,
        reading={},
        created_at=clock.now(),
    )
    with transaction():
        upload.job_id = survey_upload.enqueue({"upload": upload.id})
        db.session.add(upload)
    return upload.id


@may_import
def upload_state(actor: Actor, upload_id: str, *, lock: bool = False) -> UploadState:
    upload = db.session.get(Upload, upload_id, with_for_update=lock or None)
    if upload is None or upload.user_id != actor.me:
        raise NotFound(GONE)
    job = db.session.get(Job, upload.job_id)
    db.session.refresh(upload)  # After the job, which may have finished since it was read.
    return UploadState(
        upload,
        Survey.model_validate(upload.survey) if upload.survey else None,
        Report.model_validate(upload.report) if upload.report else None,
        is_working=job is not None and job.status in ("pending", "running"),
        error=job.error if job and job.status == "failed" else None,
    )


@may_import
@transaction()
def read_again(actor: Actor, upload_id: str, reading: Reading) -> None:
    upload = _idle(actor, upload_id).upload
    upload.reading = reading.model_dump()
    upload.survey = upload.choices = upload.report = None
    upload.job_id = survey_upload.enqueue({"upload": upload.id})


@may_import
@transaction()
def start_import(actor: Actor, upload_id: str, wanted: Choices) -> None:
    state = _idle(actor, upload_id)
    if state.survey is None:
        raise Conflict("The file has not been read yet.")
    prepare(actor, state.survey, wanted)
    state.upload.choices, state.upload.report = wanted.model_dump(), None
    state.upload.job_id = import_upload.enqueue({"upload": upload_id})


@may_import
@transaction()
def discard_upload(actor: Actor, upload_id: str) -> None:
    """A job that is under way then finds it gone, and keeps nothing."""
    upload = _unfinished(actor, upload_id).upload
    delete_files((StoredFile.id == upload.file_id) & StoredFile.owner_id.is_(None))
    db.session.delete(upload)


def _idle(actor: Actor, upload_id: str) -> UploadState:
    if (state := _unfinished(actor, upload_id)).is_working:
        raise Conflict("This import has been started already.")
    return state


def _unfinished(actor: Actor, upload_id: str) -> UploadState:
    state = upload_state(actor, upload_id, lock=True)
    if state.report and state.report.saved:
        raise Conflict("This import has finished already.")
    return state
