from sqlalchemy import delete, update

from myapp.accounts import directory, links
from myapp.accounts.area import account
from myapp.accounts.models import EndedSession, OneTimeLink
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import NotFound, Unavailable
from myapp.core.jobs.queue import RunningJob
from myapp.core.net.mail import MailError, send_mail
from myapp.core.preferences import ORGANIZATION_NAME
from myapp.core.util import clock
from myapp.core.util.crypto import decrypt
from myapp.core.util.formats import Formats
from myapp.core.web.urls import trusted_base_url

_INVITATION = """{inviter} has invited you to {organization}. Choose a password to join:

{url}

The link works once, until {until} UTC.
"""
_WELCOME = """{inviter} has invited you to {organization}. Sign in with your work account:

{url}
"""
_RESET = """Choose a new password for {organization}:

{url}

The link works once, until {until} UTC.
If you did not ask for it, ignore this message: your password stays as it is.
"""


@account.job("account.mail_link", attempts=6)
def mail_link(job: RunningJob) -> None:
    path = decrypt(job.payload["path"])
    try:
        link = links.find(path.rpartition("/")[2], "invitation", "reset")
    except NotFound:
        return  # It was used or replaced while this job waited.
    organization, invited = ORGANIZATION_NAME.get(), link.purpose == "invitation"
    text = (_INVITATION if invited else _RESET).format(
        inviter=directory.name_of(link.issued_by),
        organization=organization,
        url=trusted_base_url() + path,
        until=Formats().moment(link.expires_at),
    )
    subject = f"Join {organization}" if invited else f"Reset your password for {organization}"
    try:
        _send(job, link.user_id or "", subject, text)
    except Unavailable as error:
        if job.is_last_attempt:
            _record_failure(link.digest, error)
        raise


@account.job("account.mail_welcome", attempts=6)
def mail_welcome(job: RunningJob) -> None:
    """The invitation where there is only single sign-on, and so no password to choose."""
    organization = ORGANIZATION_NAME.get()
    text = _WELCOME.format(
        inviter=directory.name_of(job.payload["inviter"]),
        organization=organization,
        url=trusted_base_url() + "/login",
    )
    _send(job, job.payload["user"], f"Join {organization}", text)


def _send(job: RunningJob, user_id: str, subject: str, text: str) -> None:
    try:
        send_mail([directory.people()[user_id].email], subject, text, message_id=job.id)
    except MailError as error:
        job.is_last_attempt = job.is_last_attempt or not error.retryable
        raise Unavailable(error.message) from None


@transaction()
def _record_failure(link_digest: str, error: Unavailable) -> None:
    this = update(OneTimeLink).filter_by(digest=link_digest)
    db.session.execute(this.values(mail_error=error.message))


@account.every(seconds=3600)
@transaction()
def prune_expired() -> None:
    db.session.execute(delete(OneTimeLink).where(OneTimeLink.expires_at <= clock.now()))
    db.session.execute(delete(EndedSession).where(EndedSession.expires_at <= clock.now()))
