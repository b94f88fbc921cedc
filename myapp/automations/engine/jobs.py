"""The jobs that carry a run. It has one at a time, and each is queued as the last one commits."""

from collections.abc import Sequence

from myapp.accounts import directory
from myapp.accounts.mailing import mail_user
from myapp.accounts.operations.users import active_admins
from myapp.automations import catalog
from myapp.automations.area import automations
from myapp.automations.engine.execution import Execution, failure
from myapp.automations.models import run_path
from myapp.automations.nodes.messages import subject_of
from myapp.core.db import on_sqlite
from myapp.core.db.private_copy import on_private_copy
from myapp.core.db.transactions import rehearsal, transaction
from myapp.core.errors import Unavailable
from myapp.core.jobs.queue import RunningJob
from myapp.core.jobs.runner import BATCH_SECONDS
from myapp.core.net.mail import MAIL_ATTEMPTS
from myapp.core.util.ids import ids_in, new_id
from myapp.core.util.wording import for_people
from myapp.core.web.urls import links_for_others, trusted_base_url
from myapp.inbox.delivering import deliver
from myapp.inbox.mailing import wants_mail_at_once

ATTEMPTS = 4
DRY_RUN_SECONDS = 10
# How long a dry run may hold SQLite's write lock. A longer one starts again on a copy.
_IN_PLACE_SECONDS = 0.1


def _unfinished(job: RunningJob) -> Execution | None:
    execution = Execution.load(job.payload["run"])
    return execution if execution and execution.run.finished_at is None else None


@automations.job("automation.advance", transactional=True, attempts=2)
def advance(job: RunningJob) -> None:
    """Database steps commit with their results and with this job's end, so each happens once."""
    # An answer may have woken the run before its alarm.
    if (execution := _unfinished(job)) and execution.progress.alarm == job.payload.get("alarm"):
        if execution.dry:
            dry_run.enqueue(job.payload)
        else:
            _hand_on(execution, execution.advance(BATCH_SECONDS))


def take_first_steps(run_id: str) -> None:
    if execution := Execution.load(run_id):
        with links_for_others():
            _hand_on(execution, execution.advance(BATCH_SECONDS))


def wake(execution: Execution) -> None:
    """Save a run in which something is no longer asleep. One that has no alarm has a job already."""
    run, has_alarm = execution.run, execution.progress.alarm is not None
    execution.progress.alarm = None
    execution.save_progress()
    if has_alarm:
        advance.enqueue({"run": run.id}, owner=run.automation_id)


@automations.job("automation.dry_run", attempts=2, concurrency=2)
def dry_run(job: RunningJob) -> None:
    """Later steps see what earlier ones wrote, so it is one transaction, which is rolled back."""
    execution = _rehearsed(job, _IN_PLACE_SECONDS if on_sqlite() else DRY_RUN_SECONDS)
    if on_sqlite() and execution and execution.status == "running":
        with on_private_copy():
            execution = _rehearsed(job, DRY_RUN_SECONDS)
    if execution and execution.status == "running":
        execution.fail(f"A dry run may take at most {DRY_RUN_SECONDS} seconds. Try fewer items.")
    with transaction():
        job.finish()
        if execution and _unfinished(job):
            _hand_on(execution)


def _rehearsed(job: RunningJob, seconds: float) -> Execution | None:
    if execution := _unfinished(job):
        with rehearsal():
            execution.advance(seconds)
    return execution


def _take_slow_step(job: RunningJob) -> None:
    """If its worker dies, another does it again, with the same idempotency key."""
    position = job.payload["position"]
    if (before := _unfinished(job)) is None:
        return
    outcome = before.attempt(position)
    again = outcome.retryable and not job.is_last_attempt
    with transaction():
        job.change(error=None)  # Only the worker that holds the lease may go on.
        execution = Execution.load(before.run.id)
        if execution is None:
            return
        execution.journal.change(position, attempts=job.attempt)
        if execution.run.finished_at:  # Cancelled meanwhile, but what was done is still recorded.
            execution.settle(position, outcome)
            execution.journal.write()
            return
        if not again:
            execution.settle(position, outcome)
            job.finish()
            _hand_on(execution)
            return
        execution.note(position, outcome, status="waiting")
        execution.status = "waiting"
        execution.save()
    raise Unavailable("The step will be tried again.")


slow_step = automations.job("automation.slow_step", attempts=ATTEMPTS)(_take_slow_step)
# These only wait for an answer, so many can run at once.
request_step = automations.job("automation.request_step", attempts=ATTEMPTS, concurrency=64)(
    _take_slow_step
)


@advance.when_failed
@dry_run.when_failed
@request_step.when_failed
@slow_step.when_failed
def _give_up(job: RunningJob, message: str) -> None:
    if execution := _unfinished(job):
        if "position" in job.payload:
            execution.settle(job.payload["position"], failure(message))
        else:
            execution.fail("The worker could not go on with it. The server's log has the details.")
        _hand_on(execution)


def _hand_on(execution: Execution, slow_position: int | None = None) -> None:
    execution.progress.alarm = new_id("alarm") if execution.status == "waiting" else None
    execution.save()
    run, owner = {"run": execution.run.id}, execution.run.automation_id
    if slow_position is not None:
        kind = request_step if execution.only_waits_at(slow_position) else slow_step
        kind.enqueue(run | {"position": slow_position}, owner=owner)
    elif execution.status == "running":
        advance.enqueue(run, owner=owner)
    elif execution.status == "waiting":
        advance.enqueue(
            run | {"alarm": execution.progress.alarm}, at=execution.wakes_at, owner=owner
        )
    elif execution.status == "failed" and execution.run.mode == "live":
        reason = execution.reason or ""
        owner_id = catalog.known()[owner].owner_id
        # The cause may quote the run's data, which is for whom it acted as.
        is_theirs = owner_id == execution.run.user_id and directory.people()[owner_id].active
        if execution.failed_at is not None and is_theirs:
            reason += f" {for_people(execution.journal[execution.failed_at]['error'])[:500]}"
        quotes = [*subject_of(execution.journal.payload), *ids_in(reason)] if is_theirs else []
        tell_owner(owner, execution.run.id, reason, quotes)


def failure_topic(automation_id: str) -> str:
    return f"failed:{automation_id}"


def tell_owner(automation_id: str, run_id: str, reason: str, quotes: Sequence[str] = ()) -> None:
    """In the inbox and by mail, once until they have read it. Admins stand in for one who left."""
    automation = catalog.known()[automation_id]
    owner = directory.people()[automation.owner_id]
    title = f"“{automation.name}” failed"
    for user_id in [owner.id] if owner.active else [admin.id for admin in active_admins()]:
        is_news = deliver(
            user_id,
            sender=automation.name,
            source_id=run_id,
            title=title,
            message=reason,
            link=run_path(run_id),
            topic=failure_topic(automation_id),
            quotes=quotes,
            has_own_mail=True,
        )
        if is_news and wants_mail_at_once(user_id):
            mail_failure.enqueue({"user": user_id, "automation": automation_id, "run": run_id})


@automations.job("automation.mail_failure", attempts=MAIL_ATTEMPTS)
def mail_failure(job: RunningJob) -> None:
    if (automation := catalog.known().get(job.payload["automation"])) is None:
        return
    text = (
        f"A run of “{automation.name}” failed:\n\n{trusted_base_url()}{run_path(job.payload['run'])}\n\n"
        "Further failures are counted in your inbox, and not mailed until you have read it."
    )
    mail_user(job, job.payload["user"], f"“{automation.name}” failed", text)
