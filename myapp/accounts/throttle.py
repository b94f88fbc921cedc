"""Limits on guessing passwords, counted in the database so that every process shares them.

No limit is on an account alone: a network that has not guessed wrong always gets a try, so a
stranger elsewhere cannot lock anyone out.
"""

import math
from datetime import timedelta
from ipaddress import IPv6Address, ip_address, ip_network

from sqlalchemy import delete, or_, select

from myapp.accounts.models import PasswordAttempt
from myapp.core.db import db
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import RateLimited
from myapp.core.util import clock
from myapp.core.util.ids import digest

WINDOW = timedelta(minutes=5)
TRIES_AT_ONE_ACCOUNT = 5
TRIES_AT_ALL_ACCOUNTS = 50
# Past this many wrong tries from anywhere, each network gets only one.
UNDER_ATTACK_FROM = 20


def count_attempt(account: str, address: str) -> None:
    """Call it before checking a password, so that guesses sent together all count."""
    attempt = PasswordAttempt(account=digest(account), network=network_of(address), at=clock.now())
    _refuse_past_limit(attempt)  # A flood is turned away without taking the write lock.
    with transaction():
        lock("password attempts")
        _refuse_past_limit(attempt)
        db.session.execute(delete(PasswordAttempt).where(PasswordAttempt.at <= attempt.at - WINDOW))
        db.session.add(attempt)


def forgive(account: str, address: str) -> None:
    mine = delete(PasswordAttempt).filter_by(account=digest(account), network=network_of(address))
    db.session.execute(mine)


def network_of(address: str) -> str:
    """One IPv6 customer has a whole /64 to send from."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return address[:64]
    if isinstance(parsed, IPv6Address):
        return str(parsed.ipv4_mapped or ip_network((int(parsed), 64), strict=False))
    return str(parsed)


def _refuse_past_limit(attempt: PasswordAttempt) -> None:
    related = or_(
        PasswordAttempt.account == attempt.account, PasswordAttempt.network == attempt.network
    )
    recent = db.session.execute(
        select(PasswordAttempt.account, PasswordAttempt.network, PasswordAttempt.at)
        .where(related, PasswordAttempt.at > attempt.at - WINDOW)
        .order_by(PasswordAttempt.at.desc())
    ).all()
    under_attack = sum(row.account == attempt.account for row in recent) >= UNDER_ATTACK_FROM
    from_here = [row for row in recent if row.network == attempt.network]
    at_account = [row for row in from_here if row.account == attempt.account]
    limits = (
        (from_here, TRIES_AT_ALL_ACCOUNTS),
        (at_account, 1 if under_attack else TRIES_AT_ONE_ACCOUNT),
    )
    if blocking := [rows[limit - 1].at for rows, limit in limits if len(rows) >= limit]:
        seconds = math.ceil((max(blocking) + WINDOW - attempt.at).total_seconds())
        raise RateLimited(
            f"Too many attempts. Try again in {math.ceil(seconds / 60)} min.", retry_after=seconds
        )
