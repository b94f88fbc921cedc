"""The tools that one assistant has for one user. It is built anew for each step and each Confirm."""

from dataclasses import dataclass

from myapp.accounts.actors import actor_for
from myapp.assistant import catalog
from myapp.assistant.catalog import Profile, Server
from myapp.assistant.custom.definitions import Definition, offered_name
from myapp.assistant.permissions import USE_CHAT
from myapp.changes.cards import phrase
from myapp.core.actor import Actor
from myapp.core.area import Area
from myapp.core.db.cache import cached
from myapp.core.errors import Forbidden
from myapp.core.json_schema import Schema
from myapp.core.registry import permission_catalog, registry
from myapp.core.tools import AnyTool


@dataclass(frozen=True)
class CustomTool:
    name: str
    server: Server
    definition: Definition

    @property
    def label(self) -> str:
        return self.definition.title or phrase(self.definition.name)

    @property
    def description(self) -> str:
        return self.definition.description or self.label

    @property
    def input_schema(self) -> Schema:
        return self.definition.flat_schema

    @property
    def is_safe(self) -> bool:
        return self.definition.digest in self.server.safe


@dataclass(frozen=True)
class Toolbox:
    profile: Profile
    # The user on a page, for whom cards are drawn; and their agent, as whom tools run.
    person: Actor
    agent: Actor

    def offered(self) -> list[AnyTool | CustomTool]:
        own = [tool for tool in registry().tools_for(self.agent) if self._reaches(tool)]
        return [*own, *_custom_tools(self.profile.id).values()]

    def find(self, name: str) -> AnyTool | CustomTool | None:
        """None for a name that nobody registered. Permissions are the tool's own to check."""
        if (tool := registry().tools.get(name)) is None:
            return _custom_tools(self.profile.id).get(name)
        if not self._reaches(tool):
            raise Forbidden(f"{self.profile.name} has not been given the tool {name}.")
        return tool

    def has_custom(self, names: list[str]) -> bool:
        return not _custom_tools(self.profile.id).keys().isdisjoint(names)

    def _reaches(self, tool: AnyTool) -> bool:
        return self.profile.accesses(home_of(tool))


def toolbox_for(user_id: str, assistant_id: str) -> Toolbox:
    person = actor_for(user_id, "web")
    person.require(USE_CHAT)
    profile = catalog.assistants().get(assistant_id)
    if profile is None or not profile.is_open_to(person):
        raise Forbidden("This assistant is no longer open to you. Start a new conversation.")
    return toolbox_with(person, profile)


def toolbox_with(person: Actor, profile: Profile) -> Toolbox:
    agent = actor_for(person.me, "assistant", scopes=_scopes(profile.id), client=profile.name)
    return Toolbox(profile, person, agent)


def runs_unasked(tool: AnyTool | CustomTool | None) -> bool:
    """A name that nobody registered counts as a write."""
    return tool.is_safe if isinstance(tool, CustomTool) else bool(tool and not tool.writes)


def home_of(tool: AnyTool) -> Area:
    """The area that declares a tool, which a plugin cannot claim to be another."""
    return _homes()[tool]


@cached
def _homes() -> dict[AnyTool, Area]:
    return {tool: area for area in registry().areas.values() for tool in area.tools}


@cached
def _scopes(assistant_id: str) -> tuple[str, ...]:
    """Permissions go with their area, so that search shows nothing of one that is switched off."""
    profile, known = catalog.assistants()[assistant_id], permission_catalog()
    return tuple(
        permission.key
        for area in registry().areas.values()
        if profile.accesses(area)
        for permission in area.permissions
        if not known[permission.key].opt_in or permission.key in profile.opt_ins
    )


@cached
def _custom_tools(assistant_id: str) -> dict[str, CustomTool]:
    granted = catalog.assistants()[assistant_id].server_ids
    tools = (
        CustomTool(offered_name(server.name, definition.name), server, definition)
        for server in catalog.servers().values()
        if server.id in granted
        for definition in server.tools
    )
    return {tool.name: tool for tool in tools if tool.name not in registry().tools}
