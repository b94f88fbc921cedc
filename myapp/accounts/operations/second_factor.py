"""An authenticator app as a second factor: asking for its code, adding it and taking it away."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from myapp.accounts import codes, policy, throttle
from myapp.accounts.access import access_user, lock_accounts, second_factor_of, user_by_id
from myapp.accounts.actors import actor_for
from myapp.accounts.models import SecondFactor, User
from myapp.accounts.operations.sign_in import check_own_password, record_failure, record_sign_in
from myapp.accounts.operations.users import USER, end_sessions
from myapp.accounts.permissions import MANAGE_USERS
from myapp.accounts.schemas import Confirmation, Halfway, NewApp
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid, RateLimited, Unavailable
from myapp.core.guards import in_session, public, requires
from myapp.core.util import clock
from myapp.core.util.crypto import decrypt, encrypt

# Six digits need a limit on the account itself, from whichever network. Only someone who has
# passed the first step can set it off, and recovery codes work throughout.
TRIES_BEFORE_A_PAUSE = 5
LONGEST_PAUSE_MINUTES = 24 * 60

_WRONG = "This code is not right."


def waiting_user(halfway: Halfway) -> User | None:
    """Nobody, once anything has ended the user's sessions."""
    user = user_by_id(halfway.user_id)
    return user if user.active and user.session_key == halfway.session_key else None


@public
def sign_in_with_code(actor: Actor, halfway: Halfway, code: str, address: str) -> User:
    with _spending(_still_waiting(halfway), code, address):
        user = _still_waiting(halfway)
        used = "a recovery code" if codes.is_recovery_code(code) else "a code"
        record_sign_in(user, f"{halfway.method} and {used}", address)
    return user


@public
@transaction()
def sign_in_adding_app(
    actor: Actor, halfway: Halfway, app: NewApp, address: str
) -> tuple[User, list[str]]:
    """For someone of whom a second factor is required, and who has none yet."""
    lock_accounts()
    user = _still_waiting(halfway)
    recovery_codes = _add(actor_for(user.id, "web"), user, app)
    record_sign_in(user, f"{halfway.method} and a code", address)
    return user, recovery_codes


@in_session
def add_app(actor: Actor, app: NewApp, proof: Confirmation, address: str) -> tuple[User, list[str]]:
    """The user, whose other sessions have ended, and their recovery codes.

    An app that they have already is replaced, so that moving to a new phone leaves no gap.
    """
    user = user_by_id(actor.me)
    if second_factor_of(user.id):
        with _confirmed(user, proof, address) as old:
            db.session.delete(old)
            db.session.flush()
            return user, _add(actor, user, app, "second_factor.replaced")
    _check_password(user, proof, address)
    with transaction():
        lock_accounts()
        return user, _add(actor, user, app)


@in_session
def renew_recovery_codes(actor: Actor, proof: Confirmation, address: str) -> list[str]:
    with _confirmed(user_by_id(actor.me), proof, address) as factor:
        activity.record(actor, Entry("recovery_codes.renewed", USER, actor.me))
        return _new_recovery_codes(factor)


@in_session
def turn_off(actor: Actor, proof: Confirmation, address: str) -> None:
    user = user_by_id(actor.me)
    with _confirmed(user, proof, address) as factor:
        if is_required_of(user):
            raise Conflict("This workspace requires a second factor, so it cannot be turned off.")
        db.session.delete(factor)
        activity.record(actor, Entry("second_factor.removed", USER, user.id))


@requires(MANAGE_USERS)
@transaction()
def reset(actor: Actor, user_id: str) -> None:
    """For someone who has lost both their app and their recovery codes."""
    user = access_user(actor, user_id)
    if user.id == actor.user_id:  # Or an unattended browser could do it without a code.
        raise Conflict("Change your own second factor on your account's page.")
    factor = second_factor_of(user.id)
    if factor is None:
        raise Conflict(f"{user.name} has no second factor.")
    db.session.delete(factor)
    end_sessions(user)
    activity.record(actor, Entry("second_factor.reset", USER, user.id))


def uses_password(user: User) -> bool:
    return user.password_hash is not None and policy.passwords_allowed()


def is_required_of(user: User) -> bool:
    return policy.requires_second_factor(with_password=uses_password(user))


def _still_waiting(halfway: Halfway) -> User:
    user = waiting_user(halfway)
    if user is None:
        raise Conflict("Your account changed meanwhile. Sign in again.")
    return user


def _add(actor: Actor, user: User, app: NewApp, action: str = "second_factor.added") -> list[str]:
    if second_factor_of(user.id):
        raise Conflict("A second factor was added meanwhile. Reload this page.")
    step = codes.step_of(app.secret, app.first_code)
    if step is None:
        raise Invalid.at("first_code", f"{_WRONG} Check that your phone's clock is correct.")
    factor = SecondFactor(user_id=user.id, secret=encrypt(app.secret), last_step=step)
    recovery_codes = _new_recovery_codes(factor)
    db.session.add(factor)
    end_sessions(user)
    activity.record(actor, Entry(action, USER, user.id))
    return recovery_codes


def _new_recovery_codes(factor: SecondFactor) -> list[str]:
    fresh = [codes.new_recovery_code() for _ in range(codes.RECOVERY_CODES)]
    factor.recovery_codes = [codes.recovery_digest(factor.user_id, code) for code in fresh]
    return fresh


def _check_password(user: User, proof: Confirmation, address: str) -> None:
    if uses_password(user):
        check_own_password(user, proof.current, address)


@contextmanager
def _confirmed(user: User, proof: Confirmation, address: str) -> Iterator[SecondFactor]:
    _check_password(user, proof, address)
    with _spending(user, proof.code, address) as factor:
        yield factor


@contextmanager
def _spending(user: User, code: str, address: str) -> Iterator[SecondFactor]:
    """Run the block in the transaction that uses the code up. A wrong code is counted, and refused."""
    recovering, counted_as = codes.is_recovery_code(code), f"recovery {user.id}"
    if recovering:
        throttle.count_attempt(counted_as, address)
    with transaction():
        lock_accounts()
        factor = second_factor_of(user.id)
        if factor is None:
            raise Conflict("This account has no second factor.")
        problem = _spend_recovery_code(factor, code) if recovering else _spend_code(factor, code)
        if problem is None:
            factor.failures, factor.paused_until = 0, None
            throttle.forgive(counted_as, address)
            yield factor
            return
        record_failure(user, "a recovery code" if recovering else "a code", address)
    raise Invalid.at("code", problem)


def _spend_recovery_code(factor: SecondFactor, code: str) -> str | None:
    typed = codes.recovery_digest(factor.user_id, code)
    if typed not in factor.recovery_codes:
        return "This recovery code is not right, or has been used."
    factor.recovery_codes = [other for other in factor.recovery_codes if other != typed]
    entry = Entry("recovery_code.used", USER, factor.user_id)
    activity.record(actor_for(factor.user_id, "web"), entry)
    return None


def _spend_code(factor: SecondFactor, code: str) -> str | None:
    _refuse_while_paused(factor)
    try:
        step = codes.step_of(decrypt(factor.secret), code)
    except Unavailable:
        return (
            "Your app's codes stopped working when the server's key changed. Use a recovery code."
        )
    if step is not None and step > factor.last_step:
        factor.last_step = step
        return None
    factor.failures += 1
    if (beyond := factor.failures - TRIES_BEFORE_A_PAUSE) >= 0:
        minutes = min(2**beyond, LONGEST_PAUSE_MINUTES)
        factor.paused_until = clock.now() + timedelta(minutes=minutes)
    return _WRONG if step is None else "This code has been used. Wait for the next one."


def _refuse_while_paused(factor: SecondFactor) -> None:
    now = clock.now()
    if factor.paused_until and factor.paused_until > now:
        seconds = math.ceil((factor.paused_until - now).total_seconds())
        raise RateLimited(
            f"Too many wrong codes. Try again in {math.ceil(seconds / 60)} min, "
            "or use a recovery code.",
            retry_after=seconds,
        )
