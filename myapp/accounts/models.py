from datetime import datetime

from sqlalchemy import Column, ForeignKey, Table
from sqlalchemy.orm import Mapped, mapped_column, relationship

from myapp.core import clock
from myapp.core.cache import Configuration
from myapp.core.db import Base
from myapp.core.ids import new_id, new_secret

ADMIN = "admin"
BUILT_IN_ROLES = (ADMIN, "member", "viewer")

user_roles = Table(
    "user_roles",
    Base.metadata,
    Column("user_id", ForeignKey("users.id", ondelete="CASCADE"), primary_key=True),
    Column("role_id", ForeignKey("roles.id", ondelete="CASCADE"), primary_key=True),
)


class Role(Configuration, Base):
    __tablename__ = "roles"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("rol"))
    key: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    # Null for a built-in role that nobody has edited: it holds what the permissions declare.
    permissions: Mapped[list[str] | None]


class User(Configuration, Base):
    __tablename__ = "users"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("usr"))
    # In lower case.
    email: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    password_hash: Mapped[str | None]
    # Null follows the organization's.
    timezone: Mapped[str | None]
    active: Mapped[bool] = mapped_column(default=True)
    # Part of every session cookie, so that replacing it ends the user's sessions.
    session_key: Mapped[str] = mapped_column(default=lambda: new_secret())
    created_at: Mapped[datetime] = mapped_column(default=lambda: clock.now())

    roles: Mapped[list[Role]] = relationship(secondary=user_roles, order_by=Role.key)


class ApiToken(Configuration, Base):
    __tablename__ = "api_tokens"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("tok"))
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    # Null follows the owner's roles, less the opt-in permissions.
    scopes: Mapped[list[str] | None]
    expires_at: Mapped[datetime | None]
    last_used_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=lambda: clock.now())
