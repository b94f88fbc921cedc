"""Tell pending refunds from made ones, and mend the tickets and subscriptions that 0.1.0 left wrong."""

from collections import Counter

import sqlalchemy as sa
from alembic import op

from myapp.core.db import RowNumber

revision = "0026"
down_revision = "0025"

_TYPES = sa.table("ticket_types", sa.column("id"), sa.column("taken"), sa.column("counts", sa.JSON))
_PENDING = """coalesce((SELECT sum(amount) FROM refunds
    WHERE payment_id = payments.id AND status = 'pending'), 0)"""
_OVER_AT = "(SELECT coalesce(ends_at, starts_at) FROM events WHERE id = tickets.event_id)"


def upgrade() -> None:
    pending = sa.Column("refund_pending", RowNumber, server_default="0", nullable=False)
    op.add_column("payments", pending)
    op.execute(f"UPDATE payments SET refund_pending = {_PENDING} WHERE refunded > 0")  # noqa: S608
    op.execute("UPDATE payments SET refunded = refunded - refund_pending WHERE refund_pending > 0")
    op.execute("UPDATE subscriptions SET cancelled_by_staff = false WHERE NOT cancel_at_period_end")
    op.execute(f"UPDATE tickets SET held_until = {_OVER_AT} WHERE held_until > {_OVER_AT}")  # noqa: S608
    _stop_refunded_tickets()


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
