"""Create the tables of events."""

import sqlalchemy as sa
from alembic import op

from myapp.core.db import Json, RowNumber, UtcDateTime

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "events",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("location", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("starts_at", UtcDateTime(), nullable=False),
        sa.Column("ends_at", UtcDateTime(), nullable=True),
        sa.Column("hold_minutes", RowNumber, nullable=True),
        sa.Column("version", RowNumber, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_events")),
        sa.UniqueConstraint("slug", name=op.f("uq_events_slug")),
    )
    op.create_index(op.f("ix_events_starts_at_id"), "events", ["starts_at", "id"], unique=False)
    op.create_table(
        "ticket_types",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("price", RowNumber, nullable=False),
        sa.Column("currency", sa.Text(), nullable=True),
        sa.Column("capacity", RowNumber, nullable=True),
        sa.Column("limit_per_person", RowNumber, nullable=False),
        sa.Column("sales_start_at", UtcDateTime(), nullable=True),
        sa.Column("sales_end_at", UtcDateTime(), nullable=True),
        sa.Column("taken", RowNumber, nullable=False),
        sa.Column("counts", Json, nullable=False),
        sa.CheckConstraint(
            "taken >= 0 AND taken <= coalesce(capacity, taken)", name=op.f("ck_ticket_types_seats")
        ),
        sa.ForeignKeyConstraint(["event_id"], ["events.id"], name=op.f("fk_ticket_types_event_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_ticket_types")),
        sa.UniqueConstraint("event_id", "key", name=op.f("uq_ticket_types_event_id_key")),
    )
    op.create_table(
        "tickets",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("ticket_type_id", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("quantity", RowNumber, nullable=False),
        sa.Column("amount", RowNumber, nullable=False),
        sa.Column("currency", sa.Text(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("is_seated", sa.Boolean(), nullable=False),
        sa.Column("held_until", UtcDateTime(), nullable=True),
        sa.Column("checked_in_at", UtcDateTime(), nullable=True),
        sa.Column("payment_id", sa.Text(), nullable=True),
        sa.Column("created_at", UtcDateTime(), nullable=False),
        sa.ForeignKeyConstraint(["event_id"], ["events.id"], name=op.f("fk_tickets_event_id")),
        sa.ForeignKeyConstraint(
            ["payment_id"], ["payments.id"], name=op.f("fk_tickets_payment_id")
        ),
        sa.ForeignKeyConstraint(
            ["ticket_type_id"], ["ticket_types.id"], name=op.f("fk_tickets_ticket_type_id")
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_tickets_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tickets")),
        sa.UniqueConstraint("code", name=op.f("uq_tickets_code")),
        sa.UniqueConstraint("user_id", "key", name=op.f("uq_tickets_user_id_key")),
    )
    op.create_index(
        op.f("ix_tickets_event_id_is_seated_created_at_id"),
        "tickets",
        ["event_id", "is_seated", "created_at", "id"],
        unique=False,
    )
    op.create_index(
        op.f("ix_tickets_event_id_status_created_at_id"),
        "tickets",
        ["event_id", "status", "created_at", "id"],
        unique=False,
    )
    op.create_index(
        op.f("ix_tickets_held_until"),
        "tickets",
        ["held_until"],
        unique=False,
        sqlite_where=sa.text("held_until IS NOT NULL"),
        postgresql_where=sa.text("held_until IS NOT NULL"),
    )
    op.create_index(
        op.f("ix_tickets_user_id_event_id"), "tickets", ["user_id", "event_id"], unique=False
    )
