"""One job for each submission and destination, tried until it succeeds or is shown as failed."""

from sqlalchemy import select, update

from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, DomainError, Unavailable
from myapp.core.jobs.queue import RunningJob
from myapp.core.net.mail import MailError
from myapp.core.net.outbound import OutboundError
from myapp.forms.access import lock_form
from myapp.forms.area import forms
from myapp.forms.delivery import messages, records
from myapp.forms.models import Delivery, Destination, Submission

# With the queue's growing pauses, this covers nearly six hours.
ATTEMPTS = 12
WIDENED = (
    "The form has been opened to more people since this delivery was set up. "
    "Approve that on its Delivery page."
)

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


@forms.job("forms.deliver", attempts=ATTEMPTS)
def deliver(job: RunningJob) -> None:
    delivery = db.session.get(Delivery, job.payload["delivery"])
    if delivery is None:  # The submission has been erased, or the destination removed.
        return
    try:
        _attempt(job, delivery)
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
    form_id = submission.form_id
    with records.copied_files(destination, submission) as files, transaction():
        lock_form(form_id)
        if db.session.scalar(select(Delivery.id).filter_by(id=job.payload["delivery"])):
            record_id = records.write(destination, submission, files)
            _note(job, status="delivered", error=None, record_id=record_id)
        job.finish()


def _note(job: RunningJob, **values: str | None) -> None:
    db.session.execute(update(Delivery).filter_by(id=job.payload["delivery"]).values(**values))
