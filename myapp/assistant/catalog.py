"""Assistants and tool servers as cached, immutable values. Nothing here checks access."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlalchemy import select

from myapp.assistant.custom.definitions import Definition
from myapp.assistant.models import DEFAULT, Assistant, ToolServer
from myapp.core.actor import Actor
from myapp.core.area import Area
from myapp.core.db import db
from myapp.core.db.cache import cached
from myapp.core.permissions import Permission
from myapp.core.registry import permission_catalog, registry
from myapp.core.util import crypto


@dataclass(frozen=True)
class Profile:
    """An assistant, as its admin defined it."""

    key: str
    id: str
    name: str
    instructions: str
    model: str
    role_ids: list[str] | None
    areas: list[str] | None
    opt_ins: list[str]
    server_ids: list[str]
    plugins: list[str]

    def is_open_to(self, actor: Actor) -> bool:
        allowed = self.role_ids
        return allowed is None or actor.is_admin or any(role.id in allowed for role in actor.roles)

    def accesses(self, area: Area) -> bool:
        if area.is_plugin:
            return area.name in self.plugins
        return self.areas is None or area.name in self.areas


@dataclass(frozen=True)
class Server:
    id: str
    name: str
    url: str
    header_name: str
    header_value: str = field(repr=False)
    tools: tuple[Definition, ...]
    safe: frozenset[str]

    def headers(self) -> dict[str, str]:
        return {self.header_name: crypto.decrypt(self.header_value)} if self.header_name else {}


@cached
def assistants() -> Mapping[str, Profile]:
    """By id: the built-in one, then the rest in order of name."""
    rows = db.session.execute(select(*Assistant.__table__.columns))
    ordered = sorted(rows, key=lambda row: (row.key != DEFAULT, row.name.casefold()))
    return {row.id: Profile(**row._asdict()) for row in ordered}


@cached
def servers() -> Mapping[str, Server]:
    """By id, in order of name."""
    rows = db.session.execute(select(*ToolServer.__table__.columns))
    return {
        row.id: Server(
            row.id,
            row.name,
            row.url,
            row.header_name,
            row.header_value,
            tuple(Definition(**tool) for tool in row.tools),
            frozenset(row.safe),
        )
        for row in sorted(rows, key=lambda row: row.name.casefold())
    }


def areas_with_tools(*, plugins: bool) -> list[Area]:
    return [area for area in registry().areas.values() if area.tools and area.is_plugin == plugins]


def opt_in_permissions() -> list[Permission]:
    return [permission for permission in permission_catalog().values() if permission.opt_in]
