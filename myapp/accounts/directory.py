"""Who is in the workspace and what roles exist, as cached plain values for every area."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy import select

from myapp.accounts.models import ADMIN, Role, User, user_roles
from myapp.core.db import db
from myapp.core.db.cache import cached
from myapp.core.errors import NotFound, quoted
from myapp.core.permissions import Catalog, expand_each
from myapp.core.registry import permission_catalog
from myapp.core.util import codec


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    # Personal data: an agent gets someone else's only with the area's `*:pii`.
    email: str
    active: bool


@dataclass(frozen=True)
class RoleInfo:
    id: str
    key: str
    name: str
    permissions: frozenset[str]


@cached
def people() -> Mapping[str, Person]:
    """Everyone by id, in order of name."""
    rows = db.session.execute(select(User.id, User.name, User.email, User.active))
    ordered = sorted(rows, key=lambda row: row.name.casefold())
    return {row.id: Person(row.id, row.name, row.email, row.active) for row in ordered}


def name_of(user_id: str | None) -> str:
    person = people().get(user_id or "")
    return person.name if person else "System"


def person_by_email(email: str) -> Person:
    codec.check_storable(email, "email")
    user_id = db.session.scalar(select(User.id).where(User.email == email.strip().lower()))
    if user_id is None:
        raise NotFound(f"There is no user with the email {quoted(email)}.")
    return people()[user_id]


@cached
def roles() -> Mapping[str, RoleInfo]:
    """Every role by id, with all that it holds."""
    stored = select(Role.id, Role.key, Role.name, Role.permissions).order_by(Role.key)
    rows, catalog = db.session.execute(stored).all(), permission_catalog()
    held = expand_each((_chosen(row.key, row.permissions, catalog) for row in rows), catalog)
    return {
        row.id: RoleInfo(row.id, row.key, row.name, its)
        for row, its in zip(rows, held, strict=True)
    }


def _chosen(role_key: str, stored: list[str] | None, catalog: Catalog) -> Iterable[str]:
    if role_key == ADMIN:
        return catalog
    if stored is None:
        return [key for key, permission in catalog.items() if role_key in permission.roles]
    return stored


def role_by_key(key: str) -> RoleInfo:
    for role in roles().values():
        if role.key == key:
            return role
    raise NotFound(f"There is no role {quoted(key)}.")


@cached
def holders() -> Mapping[str, frozenset[str]]:
    """For each role's id, the ids of the active users who have it."""
    pairs = select(user_roles.c.role_id, user_roles.c.user_id).join(User).where(User.active)
    users = defaultdict(set)
    for role_id, user_id in db.session.execute(pairs):
        users[role_id].add(user_id)
    return {role_id: frozenset(users[role_id]) for role_id in roles()}


def broadest(permissions: frozenset[str]) -> list[str]:
    """Without those that another of them includes."""
    catalog = permission_catalog()
    return sorted(key for key in permissions if catalog[key].within not in permissions)
