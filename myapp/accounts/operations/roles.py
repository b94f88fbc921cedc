from dataclasses import replace
from typing import Any

from sqlalchemy import select

from myapp.accounts import directory
from myapp.accounts.access import (
    check_known,
    check_may_manage,
    hidden_permissions,
    lock_accounts,
    may_give,
)
from myapp.accounts.directory import RoleInfo
from myapp.accounts.models import ADMIN, BUILT_IN_ROLES, ApiToken, Role
from myapp.accounts.permissions import MANAGE_ROLES
from myapp.accounts.schemas import SetRole
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Forbidden, Invalid
from myapp.core.guards import requires
from myapp.core.permissions import expand
from myapp.core.registry import permission_catalog

ROLE = "role"


@requires(MANAGE_ROLES)
@transaction()
def set_role(actor: Actor, args: SetRole) -> Role:
    """Create a role, or replace an existing one's permissions."""
    if args.key == ADMIN:
        raise Invalid.at("key", "The admin role always holds everything.")
    lock_accounts()
    check_known(actor, args.permissions, "permissions")
    role = db.session.scalar(select(Role).filter_by(key=args.key))
    name = args.name or (role.name if role else args.key.replace("-", " ").capitalize())
    old = _changeable(actor, args.key) if role else RoleInfo("", args.key, name, frozenset())
    added = expand(args.permissions, permission_catalog()) - old.permissions
    check_may_manage(actor, replace(old, permissions=added))
    before = _logged_values(old) if role else None
    role = role or Role(key=args.key)
    not_shown = hidden_permissions(actor).intersection(role.permissions or ())
    role.name, role.permissions = name, sorted({*args.permissions, *not_shown})
    db.session.add(role)
    db.session.flush()
    if (after := _logged_values(directory.roles()[role.id])) != before:
        action = "role.updated" if before else "role.created"
        activity.record(actor, Entry(action, ROLE, role.id, before, after))
    return role


@requires(MANAGE_ROLES)
@transaction()
def create_role(actor: Actor, args: SetRole) -> Role:
    lock_accounts()
    if any(role.key == args.key for role in directory.roles().values()):
        raise Invalid.at("key", f"A role has the key {args.key} already.")
    return set_role(actor, args)


@requires(MANAGE_ROLES)
@transaction()
def delete_role(actor: Actor, key: str) -> None:
    lock_accounts()
    role = _changeable(actor, key)
    if key in BUILT_IN_ROLES:
        raise Conflict("A built-in role cannot be deleted.")
    if directory.holders().get(role.id):
        raise Conflict(f"Some users have the role {role.name}. Give them another one first.")
    db.session.delete(db.session.get_one(Role, role.id))
    activity.record(actor, Entry("role.deleted", ROLE, role.id, before=_logged_values(role)))


def forget_permissions(keys: set[str]) -> None:
    """Take permissions that have ceased to exist out of every role and token."""
    for role in db.session.scalars(select(Role)):
        if role.permissions and not keys.isdisjoint(role.permissions):
            role.permissions = [key for key in role.permissions if key not in keys]
    for token in db.session.scalars(select(ApiToken)):
        if token.scopes and not keys.isdisjoint(token.scopes):
            token.scopes = [key for key in token.scopes if key not in keys]


def _changeable(actor: Actor, key: str) -> RoleInfo:
    role = directory.role_by_key(key)
    if not may_give(actor, role):
        raise Forbidden(f"{role.name} holds more than you do, so you cannot change it.")
    return role


def _logged_values(role: RoleInfo) -> dict[str, Any]:
    return {"name": role.name, "permissions": directory.broadest(role.permissions)}
