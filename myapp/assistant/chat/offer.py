"""Which tools a model gets at once, and how it reaches the rest.

A provider's cache, and the signature on a model's thinking, cover the list of tools. So that list
never grows: `load_tools` gives more definitions as its result, and `use_tool` calls one of them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import shorten
from typing import Any

from pydantic import Field

from myapp.assistant.chat.toolbox import CustomTool, Toolbox, home_of
from myapp.core.errors import DomainError, Invalid, choices, quoted
from myapp.core.json_schema import flat_schema, for_models
from myapp.core.llm.messages import Message, ToolCall, ToolSpec, arguments_or_none, parse_arguments
from myapp.core.schemas import Input
from myapp.core.util import codec


@dataclass(frozen=True)
class Room:
    """How many bytes each part of a prompt may take."""

    own_tools: int
    custom_tools: int
    # The line that names an area's other tools.
    line: int
    tables: int
    # Definitions that come with the page on screen, and from one call of `load_tools`.
    page_tools: int
    loaded_tools: int
    history: int


FULL = Room(11_500, 6_000, 500, 6_000, 4_000, 30_000, 300_000)
COMPACT = Room(3_900, 0, 70, 1_200, 0, 3_500, 8_000)

# In order of need. As many as there is room for are offered at once.
_FIRST = (
    "monark_query",
    "workspace_search",
    "monark_describe_tables",
    "monark_get_record",
    "monark_create_record",
    "monark_update_record",
    "monark_read_file",
    "wiki_get_page",
    "wiki_search",
    "monark_write_records",
    "monark_create_linked_records",
    "monark_list_records",
    "monark_delete_record",
    "navigate",
    "monark_update_records",
)


class LoadTools(Input):
    names: list[str] = Field(min_length=1, max_length=50, description="Areas or tools.")


class UseTool(Input):
    name: str
    arguments: dict[str, Any] = {}


LOAD_TOOLS = ToolSpec(
    "load_tools",
    "Read the definitions of tools in <more_tools>.",
    for_models(flat_schema(LoadTools)),
)
USE_TOOL = ToolSpec(
    "use_tool", "Call a tool whose definition you have read.", for_models(flat_schema(UseTool))
)


class Offer:
    def __init__(self, box: Toolbox, room: Room, *, lists_custom_tools: bool = True) -> None:
        self._room, self._lists_custom_tools = room, lists_custom_tools
        self._specs: dict[str, ToolSpec] = {}
        # By area; and by plugin or tool server, which an admin chose for this assistant.
        self._own: dict[str, list[ToolSpec]] = defaultdict(list)
        self._custom: dict[str, list[ToolSpec]] = defaultdict(list)
        for tool in box.offered():
            schema = (
                tool.definition.offered_schema
                if isinstance(tool, CustomTool)
                else tool.input_schema
            )
            spec = ToolSpec(tool.name, tool.description, for_models(schema))
            self._specs[tool.name] = spec
            if isinstance(tool, CustomTool):
                self._custom[f"{tool.server.name} (server)"].append(spec)
            elif (home := home_of(tool)).is_plugin:
                self._custom[home.name].append(spec)
            else:
                self._own[tool.area].append(spec)

    def __contains__(self, name: str) -> bool:
        return name in self._specs

    @cached_property
    def listed(self) -> list[ToolSpec]:
        """The request's own list of tools."""
        own = [spec for group in self._own.values() for spec in group]
        if _size(own) > self._room.own_tools:
            first = [self._specs[name] for name in _FIRST if name in self._specs]
            own = _fitting(first, self._room.own_tools - _size([LOAD_TOOLS, USE_TOOL]))
        room = self._room.own_tools + self._room.custom_tools - _size([*own, LOAD_TOOLS, USE_TOOL])
        custom: list[ToolSpec] = []
        for group in self._custom.values():
            if self._lists_custom_tools and _size([*custom, *group]) <= room:
                custom += group
        has_all = len(own) + len(custom) == len(self._specs)
        return [*own, *(() if has_all else (LOAD_TOOLS, USE_TOOL)), *custom]

    @cached_property
    def _unlisted(self) -> dict[str, list[ToolSpec]]:
        listed = {spec.name for spec in self.listed}
        groups = {
            name: [spec for spec in group if spec.name not in listed]
            for name, group in (self._own | self._custom).items()
        }
        return {name: group for name, group in groups.items() if group}

    def lines(self) -> Iterator[str]:
        for name, group in self._unlisted.items():
            names = ", ".join(spec.name for spec in group)
            yield f"{name}: {shorten(names, self._room.line, placeholder=' …', break_on_hyphens=False)}"

    def for_page(self, area: str) -> list[dict[str, Any]]:
        """A record's page needs no more: the first tools are the ones for it."""
        group = [] if area == "data" else self._unlisted.get(area, [])
        return list(map(_definition, _fitting(group, self._room.page_tools)))

    def load(self, arguments: str) -> dict[str, Any]:
        wanted: dict[str, ToolSpec] = {}
        for name in LoadTools.parse(parse_arguments(arguments)).names:
            wanted |= {spec.name: spec for spec in self._named(name)}
        specs = list(wanted.values())
        given = _fitting(specs, self._room.loaded_tools) or specs[:1]
        result: dict[str, Any] = {"tools": list(map(_definition, given))}
        if rest := [spec.name for spec in specs if spec not in given]:
            result["notice"] = f"No room for these, so load them by name: {', '.join(rest)}."
        return result

    def _named(self, name: str) -> list[ToolSpec]:
        if name in self._specs:
            return [self._specs[name]]
        groups = self._own | self._custom | self._unlisted
        if group := groups.get(name) or groups.get(f"{name} (server)"):
            return group
        valid = choices(self._unlisted)
        raise Invalid.at("names", f"There is no area or tool {quoted(name)}. Areas: {valid}.")


def as_meant(box: Toolbox, asked: ToolCall) -> ToolCall:
    """A model's call, with the tool and the argument names that it stands for."""
    asked = _unwrapped(asked)
    with suppress(DomainError):
        if isinstance(tool := box.find(asked.name), CustomTool):
            written = parse_arguments(asked.arguments)
            if (own := tool.definition.with_own_names(written)) != written:
                return replace(asked, arguments=codec.dumps(own))
    return asked


def _unwrapped(asked: ToolCall) -> ToolCall:
    """The call that a `use_tool` stands for. One that cannot be read stays as it is."""
    if asked.name != USE_TOOL.name:
        return asked
    try:
        inner = read_use(asked.arguments)
    except DomainError:
        return asked
    return replace(asked, name=inner.name, arguments=codec.dumps(inner.arguments))


def read_use(arguments: str) -> UseTool:
    use = UseTool.parse(parse_arguments(arguments))
    if use.name == USE_TOOL.name:
        raise Invalid.at("name", "Name the tool that is to be called.")
    return use


def rewrapped(messages: Sequence[Message], listed: Sequence[ToolSpec]) -> list[Message]:
    """The history as the model must write it, since a model imitates its earlier calls."""
    names = {spec.name for spec in listed}

    def wrapped(call: ToolCall) -> ToolCall:
        if call.name in names or USE_TOOL.name not in names:
            return call
        use = {"name": call.name, "arguments": arguments_or_none(call.arguments)}
        return replace(call, name=USE_TOOL.name, arguments=codec.dumps(use))

    return [replace(message, calls=list(map(wrapped, message.calls))) for message in messages]


def _definition(spec: ToolSpec) -> dict[str, Any]:
    return {"name": spec.name, "description": spec.description, "arguments": spec.schema}


def _size(specs: Iterable[ToolSpec]) -> int:
    return sum(spec.size for spec in specs)


def _fitting(specs: Iterable[ToolSpec], room: int) -> list[ToolSpec]:
    kept = []
    for spec in specs:
        if spec.size <= room:
            room -= spec.size
            kept.append(spec)
    return kept
