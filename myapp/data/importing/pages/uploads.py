"""An import from the browser, step by step. Only the person who uploaded a file ever sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid, NotFound
from myapp.core.files import StoredFile, delete_files, store_file
from myapp.core.jobs.queue import Job
from myapp.core.util import clock
from myapp.core.util.ids import new_id
from myapp.data.importing.files import check_count
from myapp.data.importing.models import Upload
from myapp.data.importing.pages.contents import Contents, UploadedTable, linked_key
from myapp.data.importing.planning import destination
from myapp.data.importing.running import may_import, plan_one, prepare
from myapp.data.importing.schemas import MAX_MEGABYTES, Choices, Reading
from myapp.data.importing.tasks import GONE, import_upload, survey_upload
from myapp.data.names import model_key


@dataclass(frozen=True)
class UploadState:
    upload: Upload
    contents: Contents
    # The work under way, such as "Reading".
    activity: str | None
    # Why the latest job failed.
    error: str | None

    def table(self, position: int) -> UploadedTable:
        if position >= len(self.contents.tables):
            raise NotFound(GONE)
        return self.contents.tables[position]

    def save(self) -> None:
        self.upload.contents = self.contents.model_dump(mode="json")


@may_import
def add_upload(actor: Actor, sent: Sequence[tuple[IO[bytes], str]], key: str | None) -> str:
    access = destination(actor, key)
    check_count(len(sent))
    files = [store_file(*file, uploaded_by=actor.me, megabytes=MAX_MEGABYTES) for file in sent]
    upload = Upload(
        id=new_id("imp"),
        user_id=actor.me,
        model_key=access.model.key if access else None,
        contents=Contents(
            files={file.id: file.name for file in files}, all_sheets=False
        ).model_dump(),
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
    job, activity = db.session.get(Job, upload.job_id), None
    db.session.refresh(upload)  # After the job, which may have finished since it was read.
    if job and job.status in ("pending", "running"):
        activity = {None: "Reading", True: "Checking", False: "Importing"}[
            job.payload.get("dry_run")
        ]
    error = job.error if job and job.status == "failed" else None
    return UploadState(upload, Contents.model_validate(upload.contents), activity, error)


@may_import
@transaction()
def read_again(
    actor: Actor, upload_id: str, position: int | None, changes: Mapping[str, object]
) -> None:
    """One table, or all. `changes` are to the reading. What was chosen for its columns is dropped."""
    state = _idle(actor, upload_id)
    for table in state.contents.tables if position is None else [state.table(position)]:
        kept = table.choices.model_dump(include={"model", "name", "may_add_title"})
        table.reading = Reading.parse(table.reading.model_dump() | dict(changes))
        table.choices, table.links, table.is_left_out = Choices.parse(kept), {}, False
        table.survey = table.error = None
    _start_reading(state)


@may_import
@transaction()
def read_all_sheets(actor: Actor, upload_id: str) -> None:
    state = _idle(actor, upload_id)
    state.contents.all_sheets, state.contents.tables = True, []
    _start_reading(state)


@may_import
@transaction()
def choose(actor: Actor, upload_id: str, position: int, wanted: Choices) -> None:
    """For one of several tables. The others' links follow its key."""
    state = _idle(actor, upload_id)
    table = state.table(position)
    earlier, key = f"relation:{table.key}", f"relation:{model_key(wanted.model)}"
    table.choose(wanted)
    for other in state.contents.tables:
        other.report = None
        for choice in (*other.choices.columns.values(), *other.links.values()):
            if linked_key(choice) and (named := (choice.type or "").partition("."))[0] == earlier:
                choice.type = key + named[1] + named[2]
    if table.survey:
        plan_one(actor, table.survey, table.choices, [one.key for one in state.contents.tables])
    state.save()


@may_import
@transaction()
def start_import(actor: Actor, upload_id: str, wanted: Sequence[Choices | None]) -> None:
    """With choices for each table, or None to leave it out. It only counts, if that is still due."""
    state = _idle(actor, upload_id)
    contents, is_as_checked = state.contents, state.contents.is_checked
    for table, choices in zip(contents.tables, wanted, strict=True):
        is_as_checked &= _bearing_on_counts(choices) == _bearing_on_counts(
            None if table.is_left_out else table.choices
        )
        table.is_left_out = choices is None
        table.choose(choices or table.choices)
    if not contents.included:
        raise Invalid("Every file is left out.")
    if unread := next((table for table in contents.included if table.survey is None), None):
        raise Conflict(f"{unread.name} has not been read. Read it another way, or leave it out.")
    prepare(actor, [(t.name, t.survey, t.choices) for t in contents.included if t.survey])
    dry_run = contents.needs_check(actor) and not is_as_checked
    state.save()
    state.upload.job_id = import_upload.enqueue({"upload": upload_id, "dry_run": dry_run})


@may_import
@transaction()
def discard_upload(actor: Actor, upload_id: str) -> None:
    """A job that is under way then finds it gone, and keeps nothing."""
    state = _unfinished(actor, upload_id)
    delete_files(StoredFile.id.in_(state.contents.files) & StoredFile.owner_id.is_(None))
    db.session.delete(state.upload)


def _bearing_on_counts(choices: Choices | None) -> object:
    return choices and choices.model_dump(exclude={"fire_automations"}) | {
        "key": sorted(choices.key)
    }


def _start_reading(state: UploadState) -> None:
    for table in state.contents.tables:
        table.report = None
    state.save()
    state.upload.job_id = survey_upload.enqueue({"upload": state.upload.id})


def _idle(actor: Actor, upload_id: str) -> UploadState:
    if (state := _unfinished(actor, upload_id)).activity:
        raise Conflict("This import has been started already.")
    return state


def _unfinished(actor: Actor, upload_id: str) -> UploadState:
    state = upload_state(actor, upload_id, lock=True)
    if (total := state.contents.total) and total.saved:
        raise Conflict("This import has finished already.")
    return state
