"""What describes the models. Their records live in tables made at run time: see `tables`."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.db import Base, Json
from myapp.core.db.cache import Configuration

# Ids name tables and columns, and appear in history, so one is never used twice.
_NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


class ModelRow(Configuration, Base):
    __tablename__ = "data_models"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    description: Mapped[str] = mapped_column(default="")
    title_field_id: Mapped[int | None]
    # The ids of the roles that, beside admins, it exists for. Null where it is not limited.
    limited_to: Mapped[list[str] | None] = mapped_column(Json, nullable=True)
    # Set once any record is limited to some roles. Until then, queries skip that check.
    has_limited_records: Mapped[bool] = mapped_column(default=False)
    deleted_at: Mapped[datetime | None]
    # Names its table, which long work replaces.
    generation: Mapped[int] = mapped_column(default=0, server_default="0")


class FieldRow(Configuration, Base):
    __tablename__ = "data_fields"
    __table_args__ = (UniqueConstraint("model_id", "key"), _NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    model_id: Mapped[int] = mapped_column(ForeignKey("data_models.id", ondelete="CASCADE"))
    key: Mapped[str]
    label: Mapped[str]
    type: Mapped[str]
    options: Mapped[dict[str, Any]]
    required: Mapped[bool]
    unique: Mapped[bool]
    personal: Mapped[bool]
    default: Mapped[Any] = mapped_column(Json, nullable=True)
    help: Mapped[str]
    position: Mapped[int]
    archived: Mapped[bool] = mapped_column(default=False)
    # Which rows of `RecordLink` are its own, once long work has replaced those under its id.
    link_set: Mapped[int | None]
    # The ids of the roles that may not change its values.
    read_only_for: Mapped[list[str] | None] = mapped_column(Json, nullable=True)


class RuleRow(Configuration, Base):
    """The rows of one model that one role reaches."""

    __tablename__ = "data_row_rules"

    model_id: Mapped[int] = mapped_column(
        ForeignKey("data_models.id", ondelete="CASCADE"), primary_key=True
    )
    role_id: Mapped[str] = mapped_column(
        ForeignKey("roles.id", ondelete="CASCADE"), primary_key=True
    )
    # Filter conditions that name their field by column, so that a rename leaves them whole.
    conditions: Mapped[list[dict[str, Any]]]
    match: Mapped[str]


class RecordCount(Base):
    """A part of a model's count. See `counts`."""

    __tablename__ = "data_record_counts"

    model_id: Mapped[int] = mapped_column(
        ForeignKey("data_models.id", ondelete="CASCADE"), primary_key=True
    )
    part: Mapped[int] = mapped_column(primary_key=True)
    live: Mapped[int]
    writes: Mapped[int] = mapped_column(server_default="0")


class LastNumber(Base):
    """The last automatic number that a field has given. See `numbering`."""

    __tablename__ = "data_last_numbers"

    field_id: Mapped[int] = mapped_column(
        ForeignKey("data_fields.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
    )
    last: Mapped[int]


class IndexUse(Base):
    """When a query last wanted an automatic index, which may not exist yet. See `indexing`."""

    __tablename__ = "data_index_uses"

    model_id: Mapped[int] = mapped_column(
        ForeignKey("data_models.id", ondelete="CASCADE"), primary_key=True
    )
    name: Mapped[str] = mapped_column(primary_key=True)
    used_at: Mapped[datetime]


class RecordLink(Base):
    """An index of relation values, for filters and for the reverse direction."""

    __tablename__ = "data_record_links"
    __table_args__ = (Index(None, "link_set", "target", "source"), {"sqlite_with_rowid": False})

    # A field's `link_set`, or one that long work is filling or removing.
    link_set: Mapped[int] = mapped_column(primary_key=True)
    source: Mapped[int] = mapped_column(primary_key=True)
    target: Mapped[int] = mapped_column(primary_key=True)


class Lease(Configuration, Base):
    """Long work on a model, which may be one that it is making or has erased. See `leases`."""

    __tablename__ = "data_leases"
    __table_args__ = _NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    model_id: Mapped[int] = mapped_column(unique=True)
    work: Mapped[str]
    expires_at: Mapped[datetime]
    # From then on the work is completed, by whoever finds it, and no longer abandoned.
    published: Mapped[bool] = mapped_column(default=False)
    # Personal text may still be among the open search terms.
    closes_search: Mapped[bool] = mapped_column(default=False)


class FollowUp(Base):
    """See `long_work.follow_ups`."""

    __tablename__ = "data_follow_ups"
    __table_args__ = (Index(None, "lease_id", "blocking", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    lease_id: Mapped[int]
    kind: Mapped[str]
    blocking: Mapped[bool]
    # Once all of an ended lease's are past this, the worker takes them over.
    due_at: Mapped[datetime]
    state: Mapped[dict[str, Any]]


class Task(Base):
    """A long operation that a page has handed to a job. It may name values, so it lasts a day."""

    __tablename__ = "data_tasks"

    id: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    model_id: Mapped[int]
    operation: Mapped[str]
    arguments: Mapped[dict[str, Any]]
    result: Mapped[dict[str, Any] | None]
    job_id: Mapped[str]
    created_at: Mapped[datetime]
