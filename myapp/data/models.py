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


class RecordLink(Base):
    """An index of relation values, for filters and for the reverse direction."""

    __tablename__ = "data_record_links"
    __table_args__ = (Index(None, "field_id", "target", "source"), {"sqlite_with_rowid": False})

    field_id: Mapped[int] = mapped_column(
        ForeignKey("data_fields.id", ondelete="CASCADE"), primary_key=True
    )
    source: Mapped[int] = mapped_column(primary_key=True)
    target: Mapped[int] = mapped_column(primary_key=True)
