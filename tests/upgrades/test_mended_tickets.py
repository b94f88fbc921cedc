"""0.1.0 let a ticket admit after all its money had gone back. The upgrade corrects those."""

import gzip
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import select

from myapp.core.db import db
from myapp.events.models import Ticket
from tests.support.workspace import Workspace
from tests.upgrades.keep import KEPT


def kept_copy(settings):
    settings.data_dir.mkdir(parents=True, exist_ok=True)
    copy = settings.data_dir / "monark.db"
    copy.write_bytes(gzip.decompress((KEPT / "0016" / "sqlite.db.gz").read_bytes()))
    return copy


@pytest.mark.parametrize(("ends_at", "hours"), [("2099-01-01 21:00:00.000000", 3), (None, 24)])
def test_a_hold_no_longer_outlasts_its_event(new_settings, request, ends_at, hours):
    settings = new_settings("sqlite")
    with closing(sqlite3.connect(kept_copy(settings))) as connection, connection:
        connection.execute(
            "UPDATE events SET starts_at = '2099-01-01 18:00:00.000000', ends_at = ?", [ends_at]
        )
        connection.execute("UPDATE tickets SET held_until = '2099-01-03 12:00:00.000000'")
    ws = Workspace(settings)
    request.addfinalizer(ws.engine.dispose)
    with ws.context():
        kept_for = {
            one.held_until - one.event.starts_at for one in db.session.scalars(select(Ticket))
        }
    assert kept_for == {timedelta(hours=hours)}


@pytest.mark.parametrize(
    ("refund", "ticket_status", "payment_status"),
    [("succeeded", "cancelled", "refunded"), ("pending", "refunding", "refund_pending")],
)
def test_a_refunded_ticket_stops_admitting(
    new_settings, request, refund, ticket_status, payment_status
):
    settings = new_settings("sqlite")
    with closing(sqlite3.connect(kept_copy(settings))) as connection, connection:
        ticket_id, payment_id, amount, taken = connection.execute(
            "SELECT t.id, payment_id, amount, taken FROM tickets t JOIN ticket_types k"
            " ON k.id = ticket_type_id WHERE status = 'confirmed' AND payment_id IS NOT NULL"
        ).fetchone()
        connection.execute("UPDATE payments SET refunded = amount WHERE id = ?", [payment_id])
        connection.execute(
            "UPDATE refunds SET payment_id = ?, amount = ?, status = ?",
            [payment_id, amount, refund],
        )
    ws = Workspace(settings)
    request.addfinalizer(ws.engine.dispose)
    with ws.context():
        ticket = db.session.scalar(select(Ticket).filter_by(id=ticket_id))
        assert (ticket.status, ticket.payment.status) == (ticket_status, payment_status)
        assert ticket.ticket_type.counts[ticket_status] == 1
        assert ticket.ticket_type.taken == taken - ticket.quantity * (refund == "succeeded")
