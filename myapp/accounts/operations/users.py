from sqlalchemy import select

from myapp.accounts import directory
from myapp.accounts.access import check_grantable
from myapp.accounts.models import ADMIN, Role, User
from myapp.accounts.passwords import hash_password
from myapp.accounts.permissions import MANAGE_USERS
from myapp.accounts.schemas import NewUser
from myapp.core import activity
from myapp.core.activity import Entry
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import Forbidden, Invalid, choices, quoted
from myapp.core.guards import requires
from myapp.core.transactions import lock, transaction


@requires(MANAGE_USERS)
def add_user(actor: Actor, args: NewUser) -> User:
    password_hash = args.password and hash_password(args.password)  # Slow, so before the lock.
    with transaction():
        lock("users")
        if db.session.scalar(select(User.id).filter_by(email=args.email)):
            raise Invalid.at("email", "A user with this email exists already.")
        user = User(
            email=args.email,
            name=args.name or args.email.partition("@")[0],
            password_hash=password_hash,
            roles=_grantable_roles(actor, args.roles),
        )
        db.session.add(user)
        db.session.flush()
        after = {"name": user.name, "roles": [role.key for role in user.roles]}
        activity.record(actor, Entry("user.created", "user", user.id, after=after))
    return user


def _grantable_roles(actor: Actor, keys: list[str]) -> list[Role]:
    known = {role.key: role for role in directory.roles().values()}
    for key in keys:
        if key not in known:
            raise Invalid.at("roles", f"There is no role {quoted(key)}. Valid: {choices(known)}.")
        if key == ADMIN and not actor.is_admin:
            raise Forbidden("Only an admin can make another admin.")
        check_grantable(actor, known[key].permissions)
    return list(db.session.scalars(select(Role).where(Role.key.in_(keys)).order_by(Role.key)))
