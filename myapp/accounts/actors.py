"""Makes actors from a user's current roles. Every door comes here on every request."""

from dataclasses import replace

from sqlalchemy import select

from myapp.accounts import directory
from myapp.accounts.access import hidden_permissions
from myapp.accounts.models import User, user_roles
from myapp.core.actor import Actor, Channel, HeldRole, Mode
from myapp.core.db import db
from myapp.core.db.cache import cached
from myapp.core.errors import Unauthenticated
from myapp.core.permissions import effective
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from myapp.core.registry import permission_catalog


@cached
def actor_for(
    user_id: str,
    channel: Channel,
    *,
    scopes: tuple[str, ...] | None = None,
    opt_ins: tuple[str, ...] = (),
    credential: str | None = None,
    client: str | None = None,
    mode: Mode = "direct",
) -> Actor:
    """The user as a person on a page (channel `web`), or else as their agent.

    `scopes` narrow what the roles allow. An agent has an opt-in permission only if the user
    holds it and `scopes` or `opt_ins` name it. A deactivated user is `Unauthenticated`.
    """
    user = db.session.execute(
        select(User.name, User.timezone, User.number_format, User.date_format).where(
            User.id == user_id, User.active
        )
    ).first()
    if user is None:
        raise Unauthenticated("This account has been deactivated.")
    role_ids = set(db.session.scalars(select(user_roles.c.role_id).filter_by(user_id=user_id)))
    roles = [role for role in directory.roles().values() if role.id in role_ids]
    held = frozenset().union(*(role.permissions for role in roles))
    catalog, agent = permission_catalog(), channel != "web"
    actor = Actor(
        channel,
        user_id,
        name=user.name,
        timezone=user.timezone or ORGANIZATION_TIMEZONE.get(),
        roles=tuple(HeldRole(role.id, role.key, role.permissions) for role in roles),
        is_agent=agent,
        credential=credential,
        client=client,
        mode=mode,
        number_format=user.number_format,
        date_format=user.date_format,
    )
    held -= hidden_permissions(actor)
    permissions = effective(held, catalog, agent=agent, scopes=scopes, opt_ins=opt_ins)
    partly = frozenset(broader for key in permissions if (broader := catalog[key].within))
    return replace(actor, permissions=permissions, partly=partly)


def host_actor(channel: Channel = "cli") -> Actor:
    """The host at the command line, or the system itself. It holds everything."""
    return Actor(
        channel,
        name="System",
        timezone=ORGANIZATION_TIMEZONE.get(),
        permissions=frozenset(permission_catalog()),
        is_host=True,
    )
