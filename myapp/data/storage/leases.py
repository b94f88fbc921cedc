"""The lease that long work holds on a model. Meanwhile it is read as usual, and not written."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import timedelta

from flask import current_app
from sqlalchemy import delete, select, update

from myapp.core.db import db, rows_changed
from myapp.core.db.cache import configuration_changed
from myapp.core.db.transactions import transaction
from myapp.core.errors import ModelBusy, Outage
from myapp.core.util import clock
from myapp.data.models import Lease

# How long a killed process keeps its model busy.
DURATION = timedelta(seconds=15)

_held: ContextVar[tuple[int, ...]] = ContextVar("held_leases", default=())


def take(model_id: int, work: str) -> Lease:
    """For a model that is locked for a change of schema."""
    lease = Lease(model_id=model_id, work=work, expires_at=clock.now() + DURATION)
    db.session.add(lease)
    db.session.flush()
    return lease


@contextmanager
def holding(*lease_ids: int) -> Iterator[None]:
    """Let the block through to the models that everyone else is kept from."""
    token = _held.set(lease_ids)
    try:
        yield
    finally:
        _held.reset(token)


def renew(lease_id: int) -> bool:
    """False once it has ended. On PostgreSQL nobody can end it until this transaction does."""
    renewal = update(Lease).filter_by(id=lease_id).values(expires_at=clock.now() + DURATION)
    return db.session.connection().execute(renewal).rowcount == 1


@contextmanager
def kept_alive(*lease_ids: int) -> Iterator[None]:
    """Renew them from another thread, since one read of a large model may outlast them."""
    context, is_over = current_app.app_context(), threading.Event()

    def keep_renewing() -> None:
        with context:
            while not is_over.wait(DURATION.total_seconds() / 3):
                with suppress(Outage), transaction():
                    for lease_id in lease_ids:
                        renew(lease_id)

    threading.Thread(target=keep_renewing, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def end(lease_id: int) -> None:
    if rows_changed(delete(Lease).filter_by(id=lease_id)):
        configuration_changed()


def end_if_abandoned(lease_id: int) -> bool:
    """Nothing that unpublished work did can be seen, so anyone may take its place."""
    expired = select(Lease.id).filter_by(id=lease_id, published=False)
    expired = expired.where(Lease.expires_at < clock.now()).with_for_update(skip_locked=True)
    if db.session.scalar(expired) is None:
        return False
    end(lease_id)
    return True


def check_free(lease_id: int, model_name: str, work: str) -> None:
    if lease_id not in _held.get() and not end_if_abandoned(lease_id):
        raise ModelBusy(
            f"{model_name} is busy with {work}. Nothing was saved; try again in a moment."
        )
