"""Declares long operations, and hands them to a job where a page cannot wait for them."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, get_type_hints

from pydantic import BaseModel, TypeAdapter
from sqlalchemy import delete, select

from myapp.accounts.actors import actor_for
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import NotFound
from myapp.core.jobs.queue import Job, RunningJob
from myapp.core.util import clock
from myapp.core.util.ids import new_id
from myapp.core.util.wording import for_people
from myapp.data.area import data
from myapp.data.importing.progress import publishing_progress
from myapp.data.long_work.running import NeedsTime, Work, run
from myapp.data.models import Lease, Task
from myapp.inbox.delivering import deliver

P = ParamSpec("P")
R = TypeVar("R")
Operation = Callable[Concatenate[Actor, P], R]

KEEP = timedelta(days=1)
GONE = "There is nothing here any more: how a change ended is kept for a day."


@dataclass
class _Declared:
    operation: Callable[..., Any]
    label: str
    writes: bool

    def work(self, **settings: Any) -> Work:
        return Work(self.label, only_reads=not self.writes, **settings)

    @cached_property
    def adapters(self) -> dict[str, TypeAdapter[Any]]:
        hints = get_type_hints(inspect.unwrap(self.operation))
        return {name: TypeAdapter(hints[name]) for name in hints.keys() - {"actor", "return"}}


_declared: dict[str, _Declared] = {}


@dataclass(frozen=True)
class Queued:
    task_id: str


@dataclass(frozen=True)
class TaskState:
    task: Task
    label: str
    is_working: bool
    # It has taken effect, and only its follow-ups may be left.
    is_published: bool
    # Why it changed nothing.
    error: str | None


def long_work(label: str, *, writes: bool = True) -> Callable[[Operation[P, R]], Operation[P, R]]:
    """In place of `@transaction()`, but above `@requires`, which a job must pass too.

    Called as it is, the operation returns when all is done. `label` completes "… is busy with".
    """

    def declare(operation: Operation[P, R]) -> Operation[P, R]:
        declared = _declared[operation.__name__] = _Declared(operation, label, writes)

        @wraps(operation)
        def to_its_end(actor: Actor, /, *args: P.args, **kwargs: P.kwargs) -> R:
            return run(declared.work(), partial(operation, actor, *args, **kwargs))

        return to_its_end

    return declare


def start(
    operation: Operation[P, R], actor: Actor, /, *args: P.args, **kwargs: P.kwargs
) -> R | Queued:
    """Do it now if it is quick, and else in a job. What can be refused at once is."""
    declared = _declared[operation.__name__]
    work = declared.work(may_wait=False)
    try:
        result: R = run(work, partial(declared.operation, actor, *args, **kwargs))
        if work.job_id is None:
            return result
    except NeedsTime as need:
        work.model_id = need.model.id
    given = inspect.signature(operation).bind(actor, *args, **kwargs).arguments
    task = Task(
        id=new_id("tsk"),
        user_id=actor.me,
        model_id=work.model_id,
        operation=operation.__name__,
        arguments={
            name: adapter.dump_python(given[name], mode="json", exclude_unset=True)
            for name, adapter in declared.adapters.items()
            if name in given
        },
        created_at=clock.now(),
    )
    with transaction():
        task.job_id = work.job_id or run_task.enqueue({"task": task.id})
        db.session.add(task)
    return Queued(task.id)


def task_state(actor: Actor, task_id: str) -> TaskState:
    """Only for the person who started it."""
    task = db.session.get(Task, task_id)
    if task is None or task.user_id != actor.me or not (job := db.session.get(Job, task.job_id)):
        raise NotFound(GONE)
    db.session.refresh(task)  # After the job, which may have finished since it was read.
    completing = select(Lease.id).filter_by(model_id=task.model_id, published=True)
    is_working = job.status in ("pending", "running") or bool(db.session.scalar(completing))
    # A job that only completes what is published leaves the rest to the worker if it fails.
    has_failed = job.status == "failed" and job.kind == run_task.name
    return TaskState(
        task,
        _declared[task.operation].label,
        is_working=is_working and not has_failed,
        is_published=job.status == "succeeded" or job.kind != run_task.name,
        error=job.error if has_failed else None,
    )


@data.job("data.long_work")
def run_task(job: RunningJob) -> None:
    if (task := db.session.get(Task, job.payload["task"])) is None:
        raise NotFound(GONE)
    declared, task_id, user_id = _declared[task.operation], task.id, task.user_id
    arguments = {
        name: declared.adapters[name].validate_python(value)
        for name, value in task.arguments.items()
    }

    def do_and_finish() -> None:
        # Each time anew, so that it is not published for someone who has lost the right meanwhile.
        result = declared.operation(actor_for(user_id, "web"), **arguments)
        with transaction():
            if isinstance(result, BaseModel) and (row := db.session.get(Task, task_id)):
                row.result = result.model_dump(mode="json")
            job.finish()

    with publishing_progress(job.id) as progress:
        run(declared.work(progress=progress), do_and_finish)


@run_task.when_failed
def _tell_of_failure(job: RunningJob, cause: str) -> None:
    """They may have left its page."""
    if (task := db.session.get(Task, job.payload["task"])) and _declared[task.operation].writes:
        deliver(
            task.user_id,
            sender="Data",
            source_id=task.id,
            title=f"Not done: {_declared[task.operation].label} in {task.arguments['key']}",
            message=for_people(cause),
            link=f"/data/-/tasks/{task.id}",
            about=[f"rec_{task.model_id}_"],
        )


@data.every(seconds=3600)
@transaction()
def prune_tasks() -> None:
    db.session.execute(delete(Task).where(Task.created_at < clock.now() - KEEP))
