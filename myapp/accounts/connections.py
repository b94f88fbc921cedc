"""A connection is an API token or an OAuth grant: one way in which an outside agent acts as a user."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from myapp.accounts.actors import actor_for
from myapp.accounts.models import ApiToken
from myapp.core.actor import Actor, Channel, Mode
from myapp.core.db import db
from myapp.core.registry import permission_catalog

MODE_NAMES: dict[Mode, str] = {
    "read": "Read only",
    "ask": "Asks first",
    "direct": "Writes directly",
}


class Stored(Protocol):
    id: str
    user_id: str
    mode: Mode
    paused: bool
    last_used_at: datetime | None
    created_at: datetime

    @property
    def scopes(self) -> list[str] | None: ...


@dataclass(frozen=True)
class Connection:
    row: Stored
    name: str
    # The page that lists its kind. It is revoked at `<id>/revoke` under that.
    listed_at: str
    application_id: str | None = None
    has_expired: bool = False

    def agent(self, channel: Channel) -> Actor:
        """With what both it and its user hold now."""
        row = self.row
        scopes = None if row.scopes is None else tuple(row.scopes)
        return actor_for(
            row.user_id, channel, scopes=scopes, credential=row.id, client=self.name, mode=row.mode
        )


def mode_name(row: Stored) -> str:
    """One whose scopes allow no write is read-only, whatever its mode."""
    catalog = permission_catalog()
    may_write = row.scopes is None or any(
        catalog[key].writes for key in row.scopes if key in catalog
    )
    return MODE_NAMES[row.mode if may_write else "read"]


def _find_token(token_id: str) -> Connection | None:
    if token := db.session.get(ApiToken, token_id, populate_existing=True):
        return Connection(token, token.name, "/account/tokens", has_expired=token.has_expired)
    return None


# An area that gives out credentials of its own adds to these.
finders: list[Callable[[str], Connection | None]] = [_find_token]


def find_connection(credential: str) -> Connection | None:
    return next(filter(None, (find(credential) for find in finders)), None)
