"""Everything that this app's areas declare, and which of it a caller gets to see."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from flask import Flask, current_app

from myapp.core.actor import Actor
from myapp.core.area import Area
from myapp.core.cache import cached
from myapp.core.errors import Invalid, NotFound, choices, quoted
from myapp.core.guards import GATES, Gate
from myapp.core.navigation import Destination
from myapp.core.permissions import Catalog
from myapp.core.preferences import Preference
from myapp.core.tools import AnyTool

log = logging.getLogger(__name__)

# Only what an admin chose; an area that is not named follows its own default.
_EXPOSURE = Preference[dict[str, bool]]("mcp.exposure", {})


class Registry:
    def __init__(self, areas: Sequence[Area]) -> None:
        self.areas = {area.name: area for area in areas}
        self.subject_types = {kind.name: kind for area in areas for kind in area.subject_types}
        self.events = {event.name: event for area in areas for event in area.events}
        self.jobs = {kind.name: kind for area in areas for kind in area.jobs}
        self.routines = [routine for area in areas for routine in area.routines]
        self.forecasts = [forecast for area in areas for forecast in area.forecasts]
        self.destinations = sorted(
            (destination for area in areas for destination in area.destinations),
            key=lambda destination: destination.order,
        )

    def install(self, app: Flask) -> None:
        gates: dict[str, list[Gate]] = {}
        app.extensions.update({"monark.registry": self, GATES: gates})
        for area in self.areas.values():
            app.register_blueprint(area)
            for name, gate in area.gates:
                gates.setdefault(name, []).append(gate)

    @cached_property
    def tools(self) -> dict[str, AnyTool]:
        """Every sound tool by name. An unsound one is dropped and logged, and the rest go on."""
        sound: dict[str, AnyTool] = {}
        for area in self.areas.values():
            for tool in area.tools:
                try:
                    _ = tool.access, tool.input_schema, tool.output
                    if tool.name in sound:
                        raise ValueError("another tool has its name")
                except Exception as error:
                    log.error("The tool %s of %s is dropped: %s", tool.name, area.name, error)
                else:
                    sound[tool.name] = tool
        return sound

    def tool(self, name: str) -> AnyTool:
        if name not in self.tools:
            raise NotFound(f"There is no tool named {quoted(name)}.")
        return self.tools[name]

    def offers(self, actor: Actor, tool: AnyTool) -> bool:
        return reachable(actor, tool.area) and tool.access.allows(actor)

    def tools_for(self, actor: Actor) -> list[AnyTool]:
        return [tool for tool in self.tools.values() if self.offers(actor, tool)]

    def destinations_for(self, actor: Actor) -> list[Destination]:
        return [place for place in self.destinations if place.access.allows(actor)]


def registry() -> Registry:
    found: Registry = current_app.extensions["monark.registry"]
    return found


@cached
def permission_catalog() -> Catalog:
    """Every permission by key, each with the group that it is listed under."""
    return {
        permission.key: replace(permission, group=permission.group or area.title)
        for area in registry().areas.values()
        for source in (area.permissions, *(make() for make in area.permission_sources))
        for permission in source
    }


def exposable_areas() -> list[Area]:
    return [area for area in registry().areas.values() if area.mcp != "never"]


@cached
def exposed_areas() -> frozenset[str]:
    chosen = _EXPOSURE.get()
    return frozenset(
        area.name for area in exposable_areas() if chosen.get(area.name, area.mcp == "default")
    )


def reachable(actor: Actor, area: str) -> bool:
    """Over MCP only exposed areas exist. Other doors reach every area."""
    return actor.channel != "mcp" or area in exposed_areas()


def set_exposed(name: str, exposed: bool) -> None:
    valid = [area.name for area in exposable_areas()]
    if name not in valid:
        raise Invalid(
            f"{quoted(name)} cannot be served over MCP. Areas that can: {choices(valid)}."
        )
    _EXPOSURE.set({**_EXPOSURE.get(), name: exposed})
