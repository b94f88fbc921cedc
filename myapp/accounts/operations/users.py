"""Adding, changing and deactivating other people."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import selectinload

from myapp.accounts import directory, links
from myapp.accounts.access import access_user, check_may_manage, holds_role, lock_accounts
from myapp.accounts.models import ADMIN, ApiToken, OneTimeLink, Role, User
from myapp.accounts.passwords import hash_password
from myapp.accounts.permissions import MANAGE_USERS
from myapp.accounts.schemas import ChangeUser, FindUsers, NewUser
from myapp.accounts.signals import access_ended
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Activity, Entry
from myapp.core.db import db
from myapp.core.db.paging import Slice, paginate_moving
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, Invalid, choices, quoted
from myapp.core.guards import requires
from myapp.core.search.terms import fold
from myapp.core.util.ids import new_secret

USER = "user"


@requires(MANAGE_USERS)
def list_users(actor: Actor, args: FindUsers) -> Slice[User]:
    """In order of email. The search looks in names and emails."""
    query = select(User).options(selectinload(User.roles))
    if words := fold(args.search.strip()):
        everyone = directory.people().values()
        found = [one.id for one in everyone if words in fold(f"{one.name} {one.email}")]
        query = query.where(User.id.in_(found))
    if args.role:
        query = query.where(User.roles.any(key=args.role))
    return paginate_moving(
        query, args, User.email, User.id, descending=False, changed_since=_moved_since
    )


def _moved_since(moment: datetime) -> ColumnElement[bool]:
    edits = select(Activity.id).filter_by(action="user.access_changed").where(Activity.at > moment)
    return edits.where(Activity.subject_id == User.id).exists()


@requires(MANAGE_USERS)
def add_user(actor: Actor, args: NewUser) -> User:
    password_hash = args.password and hash_password(args.password)  # Slow, so before the lock.
    with transaction():
        lock_accounts()
        _check_email_free(args.email)
        user = User(
            email=args.email,
            name=args.name or args.email.partition("@")[0],
            password_hash=password_hash,
            roles=_grantable_roles(actor, args.roles),
        )
        db.session.add(user)
        db.session.flush()
        activity.record(actor, Entry("user.created", USER, user.id, after=logged_values(user)))
    return user


@requires(MANAGE_USERS)
@transaction()
def change_user(actor: Actor, user_id: str, args: ChangeUser) -> None:
    user = access_user(actor, user_id)
    before, roles = logged_values(user), _grantable_roles(actor, args.roles)
    if ADMIN not in args.roles:
        _check_not_last_admin(user)
    if args.email != user.email:
        _check_email_free(args.email)
        links.cancel_all(user.id)  # They went to the old address.
    user.name, user.email, user.roles = args.name, args.email, roles
    record_update(actor, user, before)


@requires(MANAGE_USERS)
@transaction()
def deactivate_user(actor: Actor, user_id: str) -> None:
    """End every way in. The credentials are destroyed, so reactivation revives none of them."""
    user = access_user(actor, user_id)
    if not user.active:
        return
    _check_not_last_admin(user)
    user.active = False
    end_sessions(user)
    db.session.execute(delete(ApiToken).filter_by(user_id=user.id))
    db.session.execute(delete(OneTimeLink).filter_by(issued_by=user.id))
    access_ended.send(user.id, actor=actor)
    activity.record(actor, Entry("user.deactivated", USER, user.id))


@requires(MANAGE_USERS)
@transaction()
def reactivate_user(actor: Actor, user_id: str) -> None:
    user = access_user(actor, user_id)
    if not user.active:
        user.active = True
        activity.record(actor, Entry("user.reactivated", USER, user.id))


def end_sessions(user: User) -> None:
    """Sign the user out everywhere, and cancel the links that would sign them in again."""
    user.session_key = new_secret()
    links.cancel_all(user.id)


def active_admins() -> list[User]:
    """The oldest account first."""
    admins = select(User).join(User.roles).where(Role.key == ADMIN, User.active)
    return list(db.session.scalars(admins.order_by(User.created_at)))


def logged_values(user: User) -> dict[str, Any]:
    return {
        "name": user.name,
        "email": user.email,
        "roles": [role.key for role in user.roles],
        "time_zone": user.timezone,
        "number_format": user.number_format,
        "date_format": user.date_format,
    }


def record_update(actor: Actor, user: User, before: dict[str, Any]) -> None:
    if (after := logged_values(user)) != before:
        same_access = all(before[name] == after[name] for name in ("roles", "email"))
        action = "user.updated" if same_access else "user.access_changed"
        activity.record(actor, Entry(action, USER, user.id, before, after))


def _check_email_free(email: str) -> None:
    if db.session.scalar(select(User.id).filter_by(email=email)):
        raise Invalid.at("email", "A user with this email exists already.")


def _check_not_last_admin(user: User) -> None:
    if active_admins() == [user]:
        raise Conflict(f"{user.name} is the last admin. Make someone else an admin first.")


def _grantable_roles(actor: Actor, keys: list[str]) -> list[Role]:
    known = {role.key: role for role in directory.roles().values()}
    for key in keys:
        if key not in known:
            raise Invalid.at("roles", f"There is no role {quoted(key)}. Valid: {choices(known)}.")
        if not holds_role(actor, known[key]):
            check_may_manage(actor, known[key])
    return list(db.session.scalars(select(Role).where(Role.key.in_(keys)).order_by(Role.key)))
