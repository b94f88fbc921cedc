"""Tell pending refunds from made ones, and mend the tickets and subscriptions that 0.1.0 left wrong."""

from collections import Counter
from datetime import timedelta

import sqlalchemy as sa
from alembic import op

from myapp.core.db import RowNumber, UtcDateTime

revision = "0026"
down_revision = "0025"

_TYPES = sa.table("ticket_types", sa.column("id"), sa.column("taken"), sa.column("counts", sa.JSON))
_PENDING = """coalesce((SELECT sum(amount) FROM refunds
    WHERE payment_id = payments.id AND status = 'pending'), 0)"""
_EVENTS = sa.table(
    "events",
    sa.column("id"),
    sa.column("starts_at", UtcDateTime),
    sa.column("ends_at", UtcDateTime),
)
_HOLDS = sa.table("tickets", sa.column("event_id"), sa.column("held_until", UtcDateTime))


def upgrade() -> None:
    pending = sa.Column("refund_pending", RowNumber, server_default="0", nullable=False)
    op.add_column("payments", pending)
    op.execute(f"UPDATE payments SET refund_pending = {_PENDING} WHERE refunded > 0")  # noqa: S608
    op.execute("UPDATE payments SET refunded = refunded - refund_pending WHERE refund_pending > 0")
    op.execute("UPDATE subscriptions SET cancelled_by_staff = false WHERE NOT cancel_at_period_end")
    _shorten_holds()
    _stop_refunded_tickets()


def _shorten_holds() -> None:
    run = op.get_bind().execute
    holding = sa.select(_HOLDS.c.event_id).where(_HOLDS.c.held_until.is_not(None))
    for event in run(sa.select(_EVENTS).where(_EVENTS.c.id.in_(holding))).all():
        last = event.ends_at or event.starts_at + timedelta(days=1)
        outlasting = (_HOLDS.c.event_id == event.id, _HOLDS.c.held_until > last)
        run(sa.update(_HOLDS).where(*outlasting).values(held_until=last))


def _stop_refunded_tickets() -> None:
    run = op.get_bind().execute
    refunded = """SELECT t.id, t.ticket_type_id, t.quantity, p.refunded >= p.amount AS is_back
        FROM tickets t JOIN payments p ON p.id = t.payment_id
        WHERE t.status = 'confirmed' AND p.refunded + p.refund_pending >= p.amount"""
    for ticket in run(sa.text(refunded)).all():
        status = "cancelled" if ticket.is_back else "refunding"
        run(
            sa.text("UPDATE tickets SET status = :status, is_seated = :seated WHERE id = :id"),
            {"status": status, "seated": not ticket.is_back, "id": ticket.id},
        )
        its_type = _TYPES.c.id == ticket.ticket_type_id
        kind = run(sa.select(_TYPES).where(its_type)).one()
        counts = Counter(kind.counts) + Counter([status]) - Counter(["confirmed"])
        taken = kind.taken - ticket.quantity * bool(ticket.is_back)
        run(sa.update(_TYPES).where(its_type).values(taken=taken, counts=dict(counts)))
