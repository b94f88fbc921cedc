"""Who could read a form's answers in a model, though they may not read its submissions."""

from collections.abc import Iterable
from dataclasses import dataclass

from myapp.accounts import directory
from myapp.accounts.directory import RoleInfo
from myapp.core.actor import Actor, HeldRole
from myapp.core.db.cache import cached
from myapp.data.access import ModelAccess
from myapp.data.catalog import Model
from myapp.data.permissions import PII as DATA_PII
from myapp.forms.delivery.records import REFERENCE
from myapp.forms.models import Destination
from myapp.forms.permissions import MANAGE, PII

# How far a group reads, beside the ids of its roles.
_PERSONAL, _EVERY_ROW = "personal", "every-row"


@dataclass(frozen=True)
class Readers:
    """Those who have one role, or several roles that only together reach the model."""

    roles: tuple[RoleInfo, ...]
    sees_personal: bool
    sees_every_row: bool

    @property
    def name(self) -> str:
        return " with ".join(role.name for role in self.roles)

    @property
    def people(self) -> int:
        return len(frozenset.intersection(*(directory.holders()[role.id] for role in self.roles)))

    @property
    def key(self) -> str:
        """What an admin's agreement is stored as."""
        extent = [_PERSONAL] * self.sees_personal + [_EVERY_ROW] * self.sees_every_row
        return " ".join([*(role.id for role in self.roles), *extent])

    def is_within(self, key: str) -> bool:
        """Whether they have all of its roles, and read no further than it says."""
        own, other = set(self.key.split()), set(key.split())
        extents = {_PERSONAL, _EVERY_ROW}
        return other - extents <= own and own & extents <= other


def submission_roles(actor: Actor) -> list[str]:
    """The ids of the roles that read submissions. The actor's own may do so only together."""
    roles = directory.roles().values()
    reading = [role.id for role in roles if {MANAGE, PII} <= role.permissions]
    if actor.is_among(reading):
        return reading
    return reading + [role.id for role in actor.roles if PII in role.permissions]


@cached
def outsiders(model: Model) -> list[Readers]:
    """A role counts even while nobody has it, since it could be given at any time."""
    found: list[Readers] = []
    for roles in _role_sets():
        held = frozenset().union(*(role.permissions for role in roles))
        person = Actor(
            "web",
            roles=tuple(HeldRole(role.id, role.key, role.permissions) for role in roles),
            permissions=held,
        )
        access = ModelAccess(person, model)
        if access.may("read") and not {MANAGE, PII} <= held:
            readers = Readers(roles, DATA_PII in held, not access.has_rule("read"))
            if not any(readers.is_within(other.key) for other in found):
                found.append(readers)
    return found


def _role_sets() -> list[tuple[RoleInfo, ...]]:
    """Each role alone, then each combination that somebody has, the smallest first."""
    roles, holders = directory.roles(), directory.holders()
    users = frozenset().union(*holders.values())
    sets = {tuple(one for one in roles if user in holders[one]) for user in users}
    in_order = sorted(sets | {(one,) for one in roles}, key=lambda ids: (len(ids), ids))
    return [tuple(roles[one] for one in ids) for ids in in_order]


def exposed(destination: Destination, model: Model) -> list[Readers]:
    """The outsiders who see a field that takes an answer."""
    fields = [
        model.by_column[route["column"]]
        for key, route in destination.routes.items()
        if key != REFERENCE.key and route["column"] in model.by_column
    ]
    return [
        readers
        for readers in outsiders(model)
        if any(readers.sees_personal or not field.personal for field in fields)
    ]


def awaiting_agreement(destination: Destination, model: Model) -> list[Readers]:
    return [
        readers
        for readers in exposed(destination, model)
        if not any(map(readers.is_within, destination.readers))
    ]


def agree(destination: Destination, model: Model, shown_keys: Iterable[str]) -> None:
    """Only to those that the admin was shown, and that still read as they did then."""
    present = {readers.key for readers in outsiders(model)}
    destination.readers = sorted({*destination.readers, *present.intersection(shown_keys)})
