"""Everything that this app's areas declare, and which of it a caller gets to see."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from flask import Flask, current_app

from myapp.core.actor import Actor
from myapp.core.area import Area
from myapp.core.db.cache import cached
from myapp.core.definitions import AnyDefinition
from myapp.core.errors import Invalid, NotFound, choices, quoted
from myapp.core.guards import GATES, Gate
from myapp.core.navigation import Destination
from myapp.core.permissions import Catalog
from myapp.core.preferences import Preference
from myapp.core.resources import AnyPrompt, AnyResource
from myapp.core.tools import AnyTool, Tool

log = logging.getLogger(__name__)

D = TypeVar("D", bound=AnyDefinition)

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
        self.erasures = [erasure for area in areas for erasure in area.erasures.items()]
        self._filters = [keep for area in areas for keep in area.listing_filters]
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
        return _sound(tool for area in self.areas.values() for tool in area.tools)

    @cached_property
    def resources(self) -> dict[str, AnyResource]:
        return _sound(resource for area in self.areas.values() for resource in area.resources)

    @cached_property
    def prompts(self) -> dict[str, AnyPrompt]:
        return _sound(prompt for area in self.areas.values() for prompt in area.prompts)

    def tool(self, name: str) -> AnyTool:
        if name not in self.tools:
            raise NotFound(f"There is no tool named {quoted(name)}.")
        return self.tools[name]

    def serves(self, actor: Actor, definition: AnyDefinition) -> bool:
        """Whether it exists for this actor, whatever they hold: exposed, and kept by every filter."""
        if not reachable(actor, definition.area):
            return False
        try:
            return all(keep(actor, definition) for keep in self._filters)
        except Exception:
            log.exception("A listing filter raised, so %s is hidden", definition.name)
            return False

    def offers(self, actor: Actor, definition: AnyDefinition) -> bool:
        if actor.mode == "read" and isinstance(definition, Tool) and definition.writes:
            return False
        return definition.access.allows(actor) and self.serves(actor, definition)

    def offered(self, actor: Actor, definitions: Mapping[str, D]) -> list[D]:
        return [each for each in definitions.values() if self.offers(actor, each)]

    def tools_for(self, actor: Actor) -> list[AnyTool]:
        return self.offered(actor, self.tools)

    def destinations_for(self, actor: Actor) -> list[Destination]:
        return [place for place in self.destinations if place.access.allows(actor)]


def _sound(definitions: Iterable[D]) -> dict[str, D]:
    """By name. An unsound one is dropped and logged, and the rest go on."""
    sound: dict[str, D] = {}
    for definition in definitions:
        try:
            definition.check_sound()
            if definition.name in sound:
                raise ValueError("another has its name")
        except Exception as error:
            kind = type(definition).__name__.lower()
            log.error(
                "The %s %s of %s is dropped: %s", kind, definition.name, definition.area, error
            )
        else:
            sound[definition.name] = definition
    return sound


def registry() -> Registry:
    found: Registry = current_app.extensions["monark.registry"]
    return found


@cached
def permission_catalog() -> Catalog:
    """Every permission by key, each with the group that it is listed under."""
    return {
        permission.key: permission if permission.group else replace(permission, group=area.title)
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
