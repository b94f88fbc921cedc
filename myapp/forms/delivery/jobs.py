"""One job for each submission and destination, tried until it succeeds or is shown as failed."""

from sqlalchemy import select, update

from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, DomainError, ModelBusy, Unavailable
from myapp.core.jobs.queue import RunningJob
from myapp.core.net.mail import MailError
from myapp.core.net.outbound import OutboundError
from myapp.data import catalog
from myapp.forms.access import lock_form
from myapp.forms.area import forms
from myapp.forms.delivery import messages, readers, records, warnings
from myapp.forms.models import Delivery, Destination, Submission

# With the queue's growing pauses, this covers nearly six hours.
ATTEMPTS = 12
WIDENED = (
    "The form has been opened to more people since this delivery was set up. "
    "Approve that on its Delivery page."
)
HELD = (
    "Submissions are held, because people who may not read them could read their answers in the "
    "model. Agree to that, or limit the model."
)
MAX_RESTARTED_AT_ONCE = 1000

_OPENNESS = {"signed-in": 0, "password": 1, "token": 1, "public": 2}


def covers(destination: Destination, access: str) -> bool:
    """A tool can make a form public, but that must not let strangers write to a destination."""
    return _OPENNESS[access] <= _OPENNESS[destination.access]


def queue_deliveries(submission: Submission) -> None:
    destinations = select(Destination.id).filter_by(form_id=submission.form_id)
    deliveries = [
        Delivery(submission_id=submission.id, destination_id=destination_id)
        for destination_id in db.session.scalars(destinations)
    ]
    db.session.add_all(deliveries)
    db.session.flush()
    for delivery in deliveries:
        deliver.enqueue({"delivery": delivery.id})


def restart(destination: Destination, status: str, delivery_id: str | None = None) -> int:
    """Under the form's lock: queue one delivery of that status again, or the oldest, and count."""
    waiting = select(Delivery.id).filter_by(destination_id=destination.id, status=status)
    waiting = waiting.filter_by(id=delivery_id) if delivery_id else waiting
    ids = db.session.scalars(waiting.order_by(Delivery.id).limit(MAX_RESTARTED_AT_ONCE)).all()
    again = update(Delivery).where(Delivery.id.in_(ids)).values(status="pending", error=None)
    db.session.execute(again)
    for one in ids:
        deliver.enqueue({"delivery": one})
    return len(ids)


def is_held(destination: Destination) -> bool:
    model = catalog.model_by_id(int(destination.target)) if destination.kind == "record" else None
    return bool(model and readers.awaiting_agreement(destination, model))


def release(destination: Destination) -> None:
    """Under the form's lock."""
    if not is_held(destination):
        restart(destination, "held")


@forms.every(seconds=30)
def release_held() -> None:
    """A hold also ends when the model is limited, or when a role loses its grant."""
    held = select(Delivery.id).filter_by(destination_id=Destination.id, status="held")
    for destination in db.session.scalars(select(Destination).where(held.exists())).all():
        if not is_held(destination):
            with transaction():
                lock_form(destination.form_id)
                release(destination)


@forms.job("forms.deliver", attempts=ATTEMPTS)
def deliver(job: RunningJob) -> None:
    delivery = db.session.get(Delivery, job.payload["delivery"])
    if delivery is None:  # The submission has been erased, or the destination removed.
        return
    try:
        _attempt(job, delivery)
    except ModelBusy:  # The job waits, and uses up no attempt.
        raise
    except (DomainError, MailError, OutboundError) as error:
        may_pass = (
            isinstance(error, Unavailable) if isinstance(error, DomainError) else error.retryable
        )
        with transaction():
            _note(job, status="pending" if may_pass else "failed", error=error.message)
            if not may_pass:
                job.finish()
        if may_pass:
            raise Unavailable(error.message) from None


@deliver.when_failed
def _give_up(job: RunningJob, cause: str) -> None:
    _note(job, status="failed", error=cause)


def _attempt(job: RunningJob, delivery: Delivery) -> None:
    submission, destination = delivery.submission, delivery.destination
    if not covers(destination, submission.access):
        raise Conflict(WIDENED)
    if destination.kind != "record":
        messages.SENDERS[destination.kind](delivery)
        with transaction():
            _note(job, status="delivered", error=None)
            job.finish()
        return
    if is_held(destination):
        with transaction():
            _note(job, status="held", error=None)
            warnings.tell_admin(submission.form, destination, "held", HELD)
            job.finish()
        return
    form_id = submission.form_id
    with records.copied_files(destination, submission) as files, transaction():
        lock_form(form_id)
        if db.session.scalar(select(Delivery.id).filter_by(id=job.payload["delivery"])):
            record_id = records.write(destination, submission, files)
            _note(job, status="delivered", error=None, record_id=record_id)
        job.finish()


def _note(job: RunningJob, **values: str | None) -> None:
    db.session.execute(update(Delivery).filter_by(id=job.payload["delivery"]).values(**values))
