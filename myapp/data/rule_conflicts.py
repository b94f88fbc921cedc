"""How roles bear on each other's row rules. Roles add up, so one without a rule lifts the rest."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import select

from myapp.accounts import directory
from myapp.accounts.access import holds_role
from myapp.accounts.directory import RoleInfo
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.data import catalog
from myapp.data.access import access_to, knows
from myapp.data.catalog import Model
from myapp.data.permissions import ACTIONS, Action, record_permission


@dataclass(frozen=True)
class Voiding:
    """Another role that lets some of the same users act on every row."""

    role: RoleInfo
    actions: list[Action]
    user_names: list[str]


def granted_actions(role: RoleInfo, model: Model) -> list[Action]:
    return [
        action for action in ACTIONS if record_permission(action, model.key) in role.permissions
    ]


def voidings(role: RoleInfo, model: Model) -> list[Voiding]:
    """Why, and for whom, the role's rule on this model does not hold."""
    holders, limited = directory.holders(), granted_actions(role, model)
    found = []
    for other in directory.roles().values():
        shared = holders[role.id] & holders[other.id]
        if shared and other.id not in (role.id, *model.rules):
            lifted = [action for action in granted_actions(other, model) if action in limited]
            if lifted:
                found.append(Voiding(other, lifted, sorted(map(directory.name_of, shared))))
    return found


def rows_beyond(actor: Actor, role: RoleInfo) -> Iterator[str]:
    """The models in which the role may reach rows that the actor does not."""
    for model in catalog.every_model().values():
        if not knows(actor, model):
            if role.id in (model.limited_to or ()):
                yield "a model that is limited to some roles"
            continue
        ruled = any(map(access_to(actor, model).has_rule, granted_actions(role, model)))
        if ruled or (not holds_role(actor, role) and _has_records_limited_to(role, model)):
            yield f"some records of {model.name}"


def _has_records_limited_to(role: RoleInfo, model: Model) -> bool:
    if not (model.has_limited_records and role.id):
        return False
    columns = model.table.c
    limited = (columns.deleted_at.is_(None), columns.roles.is_not(None))
    theirs = select(columns.id).where(*limited, columns.roles.contains(role.id))
    return db.session.scalar(theirs.limit(1)) is not None
