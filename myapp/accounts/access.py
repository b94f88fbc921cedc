"""Nobody grants more than they hold, or takes over someone who holds more."""

from collections.abc import Callable, Iterable

from sqlalchemy import select

from myapp.accounts import directory
from myapp.accounts.directory import RoleInfo
from myapp.accounts.models import ADMIN, SecondFactor, User, user_roles
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import lock
from myapp.core.errors import Forbidden, Invalid, NotFound, choices, quoted
from myapp.core.registry import permission_catalog

# Permissions are not all that a role holds. An area with finer limits, such as row rules, adds a
# function that names what the role reaches and the actor does not.
finer_limits: list[Callable[[Actor, RoleInfo], Iterable[str]]] = []
# Whether an area gives a person, by id, something of their own that the actor lacks.
personal_grants: list[Callable[[Actor, str], bool]] = []


def hidden_permissions(actor: Actor) -> frozenset[str]:
    """Those of things that are limited to other roles. For the actor, they do not exist."""
    catalog = permission_catalog()
    return frozenset(key for key, known in catalog.items() if not actor.is_among(known.limited_to))


def check_known(actor: Actor, permissions: Iterable[str], argument: str) -> None:
    catalog, hidden = permission_catalog(), hidden_permissions(actor)
    for key in permissions:
        if key not in catalog or key in hidden:
            broad = (known.key for known in catalog.values() if not known.within)
            raise Invalid.at(argument, f"There is no {quoted(key)}. Valid: {choices(broad)}.")


def check_grantable(actor: Actor, permissions: Iterable[str]) -> None:
    if beyond := sorted(set(permissions) - actor.permissions):
        raise _cannot_grant(beyond)


def check_may_manage(actor: Actor, role: RoleInfo) -> None:
    if beyond := held_beyond(actor, role):
        raise _cannot_grant(beyond)


def _cannot_grant(beyond: list[str]) -> Forbidden:
    return Forbidden(f"You cannot grant what you do not hold: {choices(beyond)}.")


def held_beyond(actor: Actor, role: RoleInfo) -> list[str]:
    """What the role holds and the actor does not."""
    if actor.is_admin:
        return []
    if role.key == ADMIN:
        return ["the admin role"]
    return sorted(role.permissions - actor.permissions - hidden_permissions(actor)) or [
        name for limit in finer_limits for name in limit(actor, role)
    ]


def holds_role(actor: Actor, role: RoleInfo) -> bool:
    return any(held.id == role.id for held in actor.roles)


def may_give(actor: Actor, role: RoleInfo) -> bool:
    return holds_role(actor, role) or not held_beyond(actor, role)


def may_manage(actor: Actor, user_id: str) -> bool:
    if user_id == actor.user_id:
        return True
    if any(gives_more(actor, user_id) for gives_more in personal_grants):
        return False
    role_ids = db.session.scalars(select(user_roles.c.role_id).filter_by(user_id=user_id)).all()
    return not any(held_beyond(actor, directory.roles()[role_id]) for role_id in role_ids)


def lock_accounts() -> None:
    """Users and roles change one at a time, since each change is judged by the others."""
    lock("accounts")


def user_by_id(user_id: str) -> User:
    user = db.session.get(User, user_id, populate_existing=True)
    if user is None:
        raise NotFound("There is no such user.")
    return user


def second_factor_of(user_id: str) -> SecondFactor | None:
    return db.session.get(SecondFactor, user_id, populate_existing=True)


def access_user(actor: Actor, user_id: str) -> User:
    """A user whom the actor may change, and who stays as they are until the transaction ends."""
    lock_accounts()
    user = user_by_id(user_id)
    if not may_manage(actor, user_id):
        raise Forbidden(f"{user.name} holds more than you do, so you cannot change their account.")
    return user
