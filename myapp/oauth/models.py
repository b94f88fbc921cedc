"""None of these is `Configuration`: strangers register and tokens turn over all day, and neither
may clear the cache. Whatever ends an access token calls `configuration_changed` itself.
"""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, Text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from myapp.accounts.models import Credential
from myapp.core.db import Base
from myapp.core.util import clock
from myapp.core.util.ids import new_id

# Added by an admin, registered by itself, or described by the document at its client id.
Origin = Literal["admin", "registration", "document"]
TokenKind = Literal["code", "access", "refresh"]


class Application(Base):
    __tablename__ = "oauth_applications"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("app"))
    client_id: Mapped[str] = mapped_column(unique=True)
    origin: Mapped[Origin] = mapped_column(Text)
    name: Mapped[str]
    redirect_uris: Mapped[list[str]]
    # Null for a public client, which proves itself by PKCE alone.
    secret_digest: Mapped[str | None]
    blocked: Mapped[bool] = mapped_column(default=False)
    # Until when its document need not be fetched again.
    fresh_until: Mapped[datetime | None]
    # When it was last allowed or given a token. Null until someone consents.
    last_used_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=lambda: clock.now())


class Grant(Credential, Base):
    """One consent: what one user lets one installation of an application do."""

    __tablename__ = "oauth_grants"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("grt"))
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    application_id: Mapped[str] = mapped_column(
        ForeignKey("oauth_applications.id", ondelete="CASCADE"), index=True
    )
    scopes: Mapped[list[str]]
    # The audience of its tokens: the MCP endpoint's address at the time of consent.
    resource: Mapped[str]
    # The redirect URI that its code went to.
    sent_to: Mapped[str]
    last_used_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=lambda: clock.now())

    application: Mapped[Application] = relationship(lazy="joined", innerjoin=True)


class Token(Base):
    __tablename__ = "oauth_tokens"

    digest: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[TokenKind] = mapped_column(Text)
    grant_id: Mapped[str] = mapped_column(
        ForeignKey("oauth_grants.id", ondelete="CASCADE"), index=True
    )
    # The grant's, or fewer if a refresh asked for fewer.
    scopes: Mapped[list[str]]
    expires_at: Mapped[datetime]
    # A spent code or refresh token is kept until it expires, so that its reuse is noticed.
    spent_at: Mapped[datetime | None]
    # For a code: what the request for tokens must match.
    redirect_uri: Mapped[str | None]
    code_challenge: Mapped[str | None]

    grant: Mapped[Grant] = relationship(lazy="joined", innerjoin=True)
