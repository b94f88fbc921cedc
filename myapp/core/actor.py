"""Who is acting, through which door, and what they may do."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from myapp.core.errors import Forbidden, Unauthenticated
from myapp.core.util.formats import Formats

Channel = Literal["web", "assistant", "api", "mcp", "automation", "cli"]
# What a token or a grant does with a write: refuse it, hold it for approval, or make it.
Mode = Literal["read", "ask", "direct"]


@dataclass(frozen=True)
class HeldRole:
    id: str
    key: str
    permissions: frozenset[str]


@dataclass(frozen=True)
class Actor:
    """The first argument of every operation. With no `user_id` it is a visitor, or the host."""

    channel: Channel
    user_id: str | None = None
    name: str = ""
    timezone: str = "UTC"
    roles: tuple[HeldRole, ...] = ()
    # Already narrowed by the credential's scopes and the opt-in rule.
    permissions: frozenset[str] = frozenset()
    # Broad permissions of which at least one narrower part is held.
    partly: frozenset[str] = frozenset()
    # Anything but a person on a page, or the host at the command line.
    is_agent: bool = False
    # The host itself: a command, or the system's own housekeeping. It sees everything.
    is_host: bool = False
    # The id of the token or grant in use; None for a browser session.
    credential: str | None = None
    mode: Mode = "direct"
    # The name of the token, app, assistant or automation, for the activity log.
    client: str | None = None
    # Groups the activity of one call, so that it can be shown and undone together.
    change_id: str | None = None
    # The automations whose runs led here, oldest first, so that loops can be stopped.
    caused_by: tuple[str, ...] = ()
    # From the user's profile. They bear on what people see and type, never on a tool's arguments.
    number_format: str | None = None
    date_format: str | None = None

    @cached_property
    def formats(self) -> Formats:
        return Formats(self.timezone, self.number_format, self.date_format)

    @property
    def apart_from_call(self) -> "Actor":
        """Without what differs for each call and does not bear on access, as a key for caches."""
        if not (self.change_id or self.caused_by):
            return self
        return self._copy(change_id=None, caused_by=())

    def in_change(self, change_id: str) -> "Actor":
        return self._copy(change_id=change_id)

    def _copy(self, **changes: object) -> "Actor":
        """Every write needs two, and `dataclasses.replace` takes six times as long."""
        actor = object.__new__(type(self))
        vars(actor).update(vars(self), **changes)
        return actor

    @property
    def is_signed_in(self) -> bool:
        return self.user_id is not None or self.is_host

    @property
    def is_admin(self) -> bool:
        return self.is_host or any(role.key == "admin" for role in self.roles)

    @property
    def me(self) -> str:
        """The user's id, for operations that make sense only for a user."""
        if self.user_id is None:
            raise Unauthenticated("Sign in to do this.")
        return self.user_id

    def is_among(self, role_ids: Collection[str] | None) -> bool:
        """Whether what is limited to these roles is open to the actor. None is no limit."""
        return role_ids is None or self.is_admin or any(role.id in role_ids for role in self.roles)

    def can(self, permission: str) -> bool:
        return permission in self.permissions

    def require(self, permission: str) -> None:
        """For a need that depends on the arguments. Fixed needs belong in `@requires`."""
        if permission not in self.permissions:
            raise Forbidden(f"This needs the permission {permission}.")
