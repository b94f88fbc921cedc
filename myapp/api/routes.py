"""The REST routes that tools declare."""

import re
from dataclasses import dataclass

from myapp.core.guards import access_of
from myapp.core.registry import Registry
from myapp.core.schemas import Output
from myapp.core.tools import AnyTool, Pending


@dataclass(frozen=True)
class Route:
    tool: AnyTool
    method: str
    path: str
    status: int

    @property
    def path_arguments(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.path)

    def status_of(self, result: Output) -> int:
        return 202 if isinstance(result, Pending) else self.status

    def takes_list(self, name: str) -> bool:
        return bool(self.tool.input_schema["properties"].get(name, {}).get("type") == "array")


def routes_of(registry: Registry) -> list[Route]:
    routes = []
    for area in registry.areas.values():
        for tool in area.tools:
            if tool.rest and access_of(tool.function):
                method, path = tool.rest.split()
                routes.append(Route(tool, method, path, 201 if tool.creates else 200))
    return routes
