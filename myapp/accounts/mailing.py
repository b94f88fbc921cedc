"""Mail to a user, from a job."""

from myapp.accounts import directory
from myapp.core.jobs.queue import RunningJob
from myapp.core.net.mail import send_mail


def mail_user(job: RunningJob, user_id: str, subject: str, *paragraphs: str) -> None:
    """Send a job's one message, unless the user has been deactivated. See `MAIL_ATTEMPTS`."""
    if (person := directory.people()[user_id]).active:
        send_mail([person.email], subject, "\n\n".join(filter(None, paragraphs)), message_id=job.id)
