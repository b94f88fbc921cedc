"""Giving someone a way in: an invitation, a password reset or a sign-in link."""

from sqlalchemy import func, select

from myapp.accounts import links, policy, throttle
from myapp.accounts.access import access_user, lock_accounts
from myapp.accounts.links import Purpose
from myapp.accounts.models import OneTimeLink, User
from myapp.accounts.operations.users import USER, add_user
from myapp.accounts.permissions import MANAGE_USERS
from myapp.accounts.schemas import NewUser
from myapp.accounts.tasks import mail_link, mail_welcome
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden
from myapp.core.guards import public, requires
from myapp.core.net.mail import mail_is_set_up
from myapp.core.util import clock
from myapp.core.util.crypto import encrypt

# So that a stranger cannot fill someone's inbox.
MAX_REQUESTED_RESETS = 3


@requires(MANAGE_USERS)
@transaction()
def invite_user(actor: Actor, args: NewUser) -> tuple[User, str | None]:
    """The new user, and the path of their link unless it goes by mail or they need none."""
    user = add_user(actor, args)
    if not policy.passwords_allowed():
        if mail_is_set_up():
            mail_welcome.enqueue({"user": user.id, "inviter": actor.user_id})
        return user, None
    if mail_is_set_up():
        mail_password_link(actor, user.id)
        return user, None
    return user, issue_password_link(actor, user.id)


@requires(MANAGE_USERS)
@transaction()
def issue_password_link(actor: Actor, user_id: str) -> str:
    """The path at which the user chooses a password. It replaces their earlier links."""
    policy.check_passwords_allowed()
    user = _active_user(actor, user_id)
    links.cancel_all(user.id)
    return _issue(actor, user, "reset" if user.password_hash else "invitation")


@requires(MANAGE_USERS)
@transaction()
def mail_password_link(actor: Actor, user_id: str) -> None:
    if not mail_is_set_up():
        raise Conflict("No mail server is set up. Copy a link instead.")
    _queue_mail(issue_password_link(actor, user_id))


@requires(MANAGE_USERS)
@transaction()
def issue_sign_in_link(actor: Actor, user_id: str) -> str:
    if not actor.is_host:
        raise Forbidden("Only the host makes a sign-in link, since it skips the second factor.")
    return _issue(actor, _active_user(actor, user_id), "sign-in")


@public
def request_reset(actor: Actor, email: str, address: str) -> None:
    """Mail a link if there is such an account. The caller never learns whether there is."""
    policy.check_passwords_allowed()
    email = email.strip().lower()
    throttle.count_attempt(f"reset {email}", address)
    with transaction():
        lock_accounts()
        user = db.session.scalar(select(User).filter_by(email=email, active=True))
        if user and mail_is_set_up() and _open_resets(user) < MAX_REQUESTED_RESETS:
            _queue_mail(_issue(Actor(actor.channel), user, "reset"))


def _open_resets(user: User) -> int:
    theirs = select(func.count()).where(
        OneTimeLink.user_id == user.id,
        OneTimeLink.purpose == "reset",
        OneTimeLink.expires_at > clock.now(),
    )
    return db.session.execute(theirs).scalar_one()


def _active_user(actor: Actor, user_id: str) -> User:
    user = access_user(actor, user_id)
    if not user.active:
        raise Conflict(f"{user.name} is deactivated. Reactivate them first.")
    return user


def _issue(actor: Actor, user: User, purpose: Purpose) -> str:
    activity.record(actor, Entry("user.link_created", USER, user.id, after={"link": purpose}))
    return links.issue(purpose, user.id, issued_by=actor.user_id)


def _queue_mail(path: str) -> None:
    mail_link.enqueue({"path": encrypt(path)})
