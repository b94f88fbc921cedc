from sqlalchemy import delete, update

from myapp.accounts import directory, links
from myapp.accounts.area import account
from myapp.accounts.mailing import mail_user
from myapp.accounts.models import EndedSession, OneTimeLink
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import NotFound
from myapp.core.jobs.queue import RunningJob
from myapp.core.net.mail import MAIL_ATTEMPTS
from myapp.core.preferences import ORGANIZATION_NAME
from myapp.core.util import clock
from myapp.core.util.crypto import decrypt
from myapp.core.util.formats import Formats
from myapp.core.util.ids import digest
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


@account.job("account.mail_link", attempts=MAIL_ATTEMPTS)
def mail_link(job: RunningJob) -> None:
    path = decrypt(job.payload["path"])
    try:
        link = links.find(_secret_in(path), "invitation", "reset")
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
    mail_user(job, link.user_id or "", subject, text)


@mail_link.when_failed
def _record_failure(job: RunningJob, cause: str) -> None:
    this = update(OneTimeLink).filter_by(digest=digest(_secret_in(decrypt(job.payload["path"]))))
    db.session.execute(this.values(mail_error=cause))


def _secret_in(path: str) -> str:
    return path.rpartition("/")[2]


@account.job("account.mail_welcome", attempts=MAIL_ATTEMPTS)
def mail_welcome(job: RunningJob) -> None:
    """The invitation where there is only single sign-on, and so no password to choose."""
    organization = ORGANIZATION_NAME.get()
    text = _WELCOME.format(
        inviter=directory.name_of(job.payload["inviter"]),
        organization=organization,
        url=trusted_base_url() + "/login",
    )
    mail_user(job, job.payload["user"], f"Join {organization}", text)


@account.every(seconds=3600)
@transaction()
def prune_expired() -> None:
    db.session.execute(delete(OneTimeLink).where(OneTimeLink.expires_at <= clock.now()))
    db.session.execute(delete(EndedSession).where(EndedSession.expires_at <= clock.now()))
