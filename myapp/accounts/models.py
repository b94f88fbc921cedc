from datetime import datetime

from sqlalchemy import Column, ForeignKey, Table, Text, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from myapp.core.actor import Mode
from myapp.core.db import Base
from myapp.core.db.cache import Configuration
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from myapp.core.util import clock
from myapp.core.util.formats import Formats
from myapp.core.util.ids import new_id, new_secret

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
    # Keys of `NUMBER_FORMATS` and `DATE_FORMATS`. Null until the user chooses.
    number_format: Mapped[str | None]
    date_format: Mapped[str | None]
    active: Mapped[bool] = mapped_column(default=True)
    # Part of every session cookie, so that replacing it ends the user's sessions.
    session_key: Mapped[str] = mapped_column(default=lambda: new_secret())
    created_at: Mapped[datetime] = mapped_column(default=lambda: clock.now())
    signed_in_at: Mapped[datetime | None]

    roles: Mapped[list[Role]] = relationship(secondary=user_roles, order_by=Role.key)

    @property
    def formats(self) -> Formats:
        """For what is written to them while they are not the actor, such as mail."""
        zone = self.timezone or ORGANIZATION_TIMEZONE.get()
        return Formats(zone, self.number_format, self.date_format)


class Credential:
    """What a user can set on each token and each grant of theirs."""

    mode: Mapped[Mode] = mapped_column(Text, server_default="direct")
    paused: Mapped[bool] = mapped_column(default=False, server_default=false())


class ApiToken(Credential, Configuration, Base):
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

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= clock.now()


class Identity(Base):
    """Who a user is at a single sign-on provider. Unlike an email, a subject is never reassigned."""

    __tablename__ = "identities"
    __table_args__ = (UniqueConstraint("user_id", "issuer"),)

    issuer: Mapped[str] = mapped_column(primary_key=True)
    subject: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    created_at: Mapped[datetime] = mapped_column(default=lambda: clock.now())


class SecondFactor(Base):
    """A user's authenticator app. The row exists only once a code has confirmed it."""

    __tablename__ = "second_factors"

    user_id: Mapped[str] = mapped_column(
        ForeignKey("users.id", ondelete="CASCADE"), primary_key=True
    )
    # Encrypted.
    secret: Mapped[str]
    # The 30-second step of the last accepted code. Only a later one is accepted.
    last_step: Mapped[int]
    # Digests of those that are still unused.
    recovery_codes: Mapped[list[str]]
    # Wrong codes since the last right one.
    failures: Mapped[int] = mapped_column(default=0)
    paused_until: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=lambda: clock.now())


class OneTimeLink(Base):
    __tablename__ = "one_time_links"

    digest: Mapped[str] = mapped_column(primary_key=True)
    # A `links.Purpose`.
    purpose: Mapped[str]
    # Null for the link that creates the first admin.
    user_id: Mapped[str | None] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    # Null where the host, or the user, asked for it.
    issued_by: Mapped[str | None]
    # Why it could not be mailed, for the admin who is waiting for it to arrive.
    mail_error: Mapped[str | None]
    expires_at: Mapped[datetime]


class EndedSession(Configuration, Base):
    """A session that was signed out of, kept until its cookie would have run out anyway."""

    __tablename__ = "ended_sessions"

    id: Mapped[str] = mapped_column(primary_key=True)
    expires_at: Mapped[datetime]


class PasswordAttempt(Base):
    """A try at a password that is wrong, or is still being checked."""

    __tablename__ = "password_attempts"

    id: Mapped[int] = mapped_column(primary_key=True)
    # A digest of the email as typed, which now and then is a password in the wrong box.
    account: Mapped[str] = mapped_column(index=True)
    network: Mapped[str] = mapped_column(index=True)
    at: Mapped[datetime] = mapped_column(index=True)
