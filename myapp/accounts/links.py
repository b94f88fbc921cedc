"""One-time links. Only a digest is stored, and each works once."""

from base64 import urlsafe_b64encode
from datetime import timedelta
from typing import Literal

from sqlalchemy import delete, select

from myapp.accounts import directory, policy
from myapp.accounts.access import lock_accounts, may_manage
from myapp.accounts.actors import actor_for
from myapp.accounts.models import OneTimeLink
from myapp.accounts.permissions import MANAGE_USERS
from myapp.core.db import db
from myapp.core.errors import NotFound, Unauthenticated
from myapp.core.preferences import ORGANIZATION_ID
from myapp.core.util import clock
from myapp.core.util.crypto import keyed_digest
from myapp.core.util.ids import digest, new_secret

Purpose = Literal["setup", "sign-in", "invitation", "reset"]

LIFETIMES: dict[Purpose, timedelta] = {
    "setup": timedelta(hours=24),
    "sign-in": timedelta(hours=1),
    "invitation": timedelta(days=7),
    "reset": timedelta(hours=24),
}
_TOGETHER = timedelta(minutes=10)
_PATHS: dict[Purpose, str] = {
    "setup": "/setup",
    "sign-in": "/login",
    "invitation": "/password",
    "reset": "/password",
}


def issue(purpose: Purpose, user_id: str | None = None, *, issued_by: str | None = None) -> str:
    """Add a link to the current transaction, and return its path."""
    secret = new_secret()
    db.session.add(
        OneTimeLink(
            digest=digest(secret),
            purpose=purpose,
            user_id=user_id,
            issued_by=issued_by,
            expires_at=clock.now() + LIFETIMES[purpose],
        )
    )
    return f"{_PATHS[purpose]}/{secret}"


def issue_for_setup() -> str:
    """Servers that start within a few minutes of each other all give the same link."""
    expires_at = clock.now() + LIFETIMES["setup"]
    fresh = (OneTimeLink.purpose == "setup", OneTimeLink.expires_at > expires_at - _TOGETHER)
    expires_at = db.session.scalar(select(OneTimeLink.expires_at).where(*fresh)) or expires_at
    # Only a digest is stored, so each server works the secret out from the key that they share.
    made = keyed_digest(f"setup {ORGANIZATION_ID.get()} {expires_at.isoformat()}")
    secret = urlsafe_b64encode(made).decode().rstrip("=")
    db.session.merge(OneTimeLink(digest=digest(secret), purpose="setup", expires_at=expires_at))
    return f"{_PATHS['setup']}/{secret}"


def find(secret: str, *purposes: Purpose) -> OneTimeLink:
    """The link, if it would work now. Looking does not use it up."""
    link = db.session.get(OneTimeLink, digest(secret), populate_existing=True)
    if link is None or link.purpose not in purposes or not _still_holds(link):
        raise NotFound("This link has expired or has been used.")
    return link


def redeem(secret: str, *purposes: Purpose) -> OneTimeLink:
    lock_accounts()
    link = find(secret, *purposes)
    db.session.delete(link)
    db.session.flush()
    return link


def latest_for_password(user_id: str) -> OneTimeLink | None:
    """The user's newest invitation or reset link, if it would work now."""
    theirs = select(OneTimeLink).where(
        OneTimeLink.user_id == user_id, OneTimeLink.purpose != "sign-in"
    )
    link = db.session.scalar(theirs.order_by(OneTimeLink.expires_at.desc()).limit(1))
    return link if link and _still_holds(link) else None


def cancel_all(user_id: str) -> None:
    db.session.execute(delete(OneTimeLink).filter_by(user_id=user_id))


def _still_holds(link: OneTimeLink) -> bool:
    if link.expires_at <= clock.now():
        return False
    if link.user_id is None:
        return not directory.people()
    if link.purpose != "sign-in" and not policy.passwords_allowed():
        return False
    if link.issued_by is None:
        return True
    # Whoever made it may have kept a copy, so it is good only while they could make it again.
    try:
        issuer = actor_for(link.issued_by, "web")
    except Unauthenticated:
        return False
    return issuer.can(MANAGE_USERS) and may_manage(issuer, link.user_id)
