from sqlalchemy import select

from myapp.accounts import directory
from myapp.accounts.access import check_grantable, check_known, lock_accounts
from myapp.accounts.models import ADMIN, Role
from myapp.accounts.permissions import MANAGE_ROLES
from myapp.accounts.schemas import SetRole
from myapp.core import activity
from myapp.core.activity import Entry
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.core.guards import requires
from myapp.core.transactions import transaction


@requires(MANAGE_ROLES)
@transaction()
def set_role(actor: Actor, args: SetRole) -> Role:
    """Create a role, or replace an existing one's permissions."""
    if args.key == ADMIN:
        raise Invalid.at("key", "The admin role always holds everything.")
    lock_accounts()
    check_known(args.permissions, "permissions")
    role = db.session.scalar(select(Role).filter_by(key=args.key))
    held = directory.roles()[role.id].permissions if role else frozenset()
    check_grantable(actor, set(args.permissions) - held)
    before = {"name": role.name, "permissions": sorted(held)} if role else None
    role = role or Role(key=args.key, name=args.key.replace("-", " ").capitalize())
    role.name = args.name or role.name
    role.permissions = sorted(set(args.permissions))
    db.session.add(role)
    db.session.flush()
    after = {"name": role.name, "permissions": sorted(directory.roles()[role.id].permissions)}
    if after != before:
        action = "role.updated" if before else "role.created"
        activity.record(actor, Entry(action, "role", role.id, before, after))
    return role


def forget_permissions(keys: set[str]) -> None:
    """Take permissions that have ceased to exist out of every role."""
    for role in db.session.scalars(select(Role)):
        if role.permissions and not keys.isdisjoint(role.permissions):
            role.permissions = [key for key in role.permissions if key not in keys]
