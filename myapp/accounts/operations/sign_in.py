"""Proving who one is. What returns a user has proved it, and the view then starts the session.

What returns a `Halfway` has proved one thing of two.
"""

from datetime import datetime

from sqlalchemy import select, update

from myapp.accounts import links, policy, throttle
from myapp.accounts.access import lock_accounts, second_factor_of, user_by_id
from myapp.accounts.actors import actor_for
from myapp.accounts.models import EndedSession, User
from myapp.accounts.operations.users import USER, end_sessions, logged_values, record_update
from myapp.accounts.passwords import hash_password, password_matches
from myapp.accounts.schemas import ChangePassword, Halfway, NewPassword
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import release_connection, transaction
from myapp.core.errors import Invalid
from myapp.core.guards import in_session, public
from myapp.core.util import clock

SIGN_IN = "sign_in"
SINGLE_SIGN_ON = "single sign-on"


@public
def sign_in(actor: Actor, email: str, password: str, address: str) -> User | Halfway:
    policy.check_passwords_allowed()
    email = email.strip().lower()
    throttle.count_attempt(email, address)
    user = db.session.scalar(select(User).filter_by(email=email))
    checked_hash = user.password_hash if user else None
    release_connection()
    matches = password_matches(checked_hash, password)
    with transaction():
        lock_accounts()
        policy.check_passwords_allowed()
        # Read again here, in case the account was closed or its password changed meanwhile.
        if user and matches and user.active and user.password_hash == checked_hash:
            throttle.forgive(email, address)
            return admit(user, "password", address)
        if user:
            record_failure(user, "password", address)
    raise Invalid("The email or the password is wrong.")


@public
@transaction()
def sign_in_by_link(actor: Actor, secret: str, address: str) -> User:
    """The way back in. Only the host makes such a link, so it needs no provider and no code."""
    user = user_by_id(links.redeem(secret, "sign-in").user_id or "")
    record_sign_in(user, "one-time link", address)
    return user


@public
def choose_password(actor: Actor, secret: str, args: NewPassword, address: str) -> User | Halfway:
    """Accept an invitation, or finish a reset."""
    links.find(secret, "invitation", "reset")
    password_hash = hash_password(args.password)
    with transaction():
        link = links.redeem(secret, "invitation", "reset")
        user = user_by_id(link.user_id or "")
        owner, before = actor_for(user.id, "web"), logged_values(user)
        user.name = args.name or user.name
        record_update(owner, user, before)
        _replace_password(owner, user, password_hash)
        throttle.forgive(user.email, address)
        return admit(user, f"{link.purpose} link", address)


@in_session
def change_password(actor: Actor, args: ChangePassword, address: str) -> User:
    """Someone who has only ever signed in by link has no current password to give."""
    policy.check_passwords_allowed()
    user = user_by_id(actor.me)
    if checked_hash := user.password_hash:
        check_own_password(user, args.current, address)
    password_hash = hash_password(args.password)
    with transaction():
        lock_accounts()
        if user.password_hash != checked_hash or not user.active:
            raise _wrong_password()
        _replace_password(actor, user, password_hash)
    return user


def check_own_password(user: User, typed: str, address: str) -> None:
    """Throttled like signing in, or a stolen session could guess for ever."""
    email, stored = user.email, user.password_hash
    throttle.count_attempt(email, address)
    if not password_matches(stored, typed):
        raise _wrong_password()
    with transaction():
        throttle.forgive(email, address)


def _wrong_password() -> Invalid:
    return Invalid.at("current", "This is not your current password.")


@in_session
@transaction()
def sign_out(actor: Actor, session_id: str, expires_at: datetime) -> None:
    lock_accounts()
    db.session.merge(EndedSession(id=session_id, expires_at=expires_at))
    activity.record(actor, Entry("sign_in.ended", SIGN_IN, actor.me))


@in_session
@transaction()
def sign_out_elsewhere(actor: Actor) -> User:
    user = user_by_id(actor.me)
    end_sessions(user)
    activity.record(actor, Entry("sign_in.ended", SIGN_IN, user.id, after={"where": "everywhere"}))
    return user


def admit(user: User, method: str, address: str) -> User | Halfway:
    """Decide whether the first step is enough. Call it while holding `lock_accounts`."""
    required = policy.requires_second_factor(with_password=method != SINGLE_SIGN_ON)
    if required or second_factor_of(user.id):
        return Halfway(user.id, user.session_key, method)
    record_sign_in(user, method, address)
    return user


def record_failure(user: User, method: str, address: str) -> None:
    entry = Entry("sign_in.failed", SIGN_IN, user.id, after={"with": method, "address": address})
    activity.record(Actor("web"), entry, announce=False)


def record_sign_in(user: User, method: str, address: str) -> None:
    # Not through the object, which would clear the configuration cache.
    noting = update(User).filter_by(id=user.id).values(signed_in_at=clock.now())
    db.session.connection().execute(noting)
    entry = Entry("sign_in.succeeded", SIGN_IN, user.id, after={"with": method, "address": address})
    activity.record(actor_for(user.id, "web"), entry)


def _replace_password(actor: Actor, user: User, password_hash: str) -> None:
    user.password_hash = password_hash
    end_sessions(user)
    activity.record(actor, Entry("user.password_changed", USER, user.id))
