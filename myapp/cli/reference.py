"""`make docs`: prints docs/tools.md from the tools' own declarations."""

from collections.abc import Iterator, Sequence

from myapp.core.guards import Access
from myapp.core.json_schema import Schema
from myapp.core.resources import AnyPrompt, AnyResource
from myapp.core.tools import AnyTool
from myapp.core.util import codec
from myapp.factory import built_in_areas

_INTRODUCTION = """\
# Tool reference

`make docs` writes this page from the code. The assistant has every tool; `/mcp` serves those of the
exposed areas; `monark call EMAIL TOOL JSON` runs any of them. ✎ marks a write, which the assistant
runs only after Confirm. A permission on records is also met by its form for one model. Records,
filters and paging are explained in [Writing a program](api.md).
"""
_EXPOSURE = {
    "default": "Served over MCP unless an admin hides it.",
    "optional": "Served over MCP once an admin exposes it.",
    "never": "Never served over MCP.",
}


def tool_reference() -> str:
    areas = built_in_areas()
    tools = [tool for area in areas for tool in area.tools]
    contents, sections = ["| Area | Tools |", "|---|---|"], []
    for area in areas:
        if listed := [tool for tool in tools if tool.area == area.name]:
            links = ", ".join(f"[{tool.name}](#{tool.name})" for tool in listed)
            contents.append(f"| {area.title} | {links} |")
            sections += [f"## {area.title}", "", f"Area `{area.name}`. {_EXPOSURE[area.mcp]}", ""]
            sections += [line for tool in listed for line in _section(tool)]
    sections += _table("Resources", [one for area in areas for one in area.resources])
    sections += _table("Prompts", [one for area in areas for one in area.prompts])
    return "\n".join([_INTRODUCTION, *contents, "", *sections]).rstrip()


def _table(title: str, definitions: Sequence[AnyResource | AnyPrompt]) -> Iterator[str]:
    yield from (
        f"## {title}",
        "",
        "For MCP clients, with the same access and exposure as tools.",
        "",
    )
    yield from ("| Name | Description | Arguments | Needs |", "|---|---|---|---|")
    for one in definitions:
        arguments = ", ".join(f"`{name}`" for name in one.input_schema["properties"])
        yield f"| `{one.name}` | {one.description} | {arguments} | {_needs(one.access)} |"
    yield ""


def _needs(access: Access) -> str:
    needs = [f"`{need}`".replace(" or ", "` or `") for need in access.needs]
    if access.gate:
        needs.append(f"the gate `{access.gate}`")
    return ", ".join(needs) or "a signed-in caller"


def _section(tool: AnyTool) -> Iterator[str]:
    returns = (f"`{field.alias or name}`" for name, field in tool.output.model_fields.items())
    yield from (f"### `{tool.name}`", "", "✎ " * tool.writes + tool.description, "")
    yield f"- Needs: {_needs(tool.access)}"
    if tool.rest:
        yield f"- REST: `{tool.rest}`"
    yield from (f"- Returns: {', '.join(returns)}", "")
    if arguments := list(_arguments(tool.input_schema)):
        yield from ("| Argument | Type | Notes |", "|---|---|---|", *arguments, "")


def _arguments(schema: Schema, prefix: str = "") -> Iterator[str]:
    for name, part in schema.get("properties", {}).items():
        inner = part.get("items", part)
        notes = ["Required." * (name in schema.get("required", ())), part.get("description", "")]
        if "enum" in inner:
            notes.append(f"One of {', '.join(f'`{choice}`' for choice in inner['enum'])}.")
        if "default" in part:
            notes.append(f"Default: `{codec.dumps(part['default'])}`.")
        kind = part["type"] if inner is part else f"array of {inner['type']}"
        text = " ".join(filter(None, notes)).replace("|", "\\|")
        yield f"| `{prefix}{name}` | {kind} | {text} |"
        yield from _arguments(inner, f"{prefix}{name}{'' if inner is part else '[]'}.")


if __name__ == "__main__":
    print(tool_reference())
