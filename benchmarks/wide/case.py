"""What a case is, and the words that cases are written in.

`$name` in an address, in arguments or in an expected text is something that seeding made, or that
an earlier step of the story kept. `$n` is the number of the story's round.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from string import Template
from typing import Any, Literal

Door = Literal[
    "GET", "POST", "PATCH", "DELETE", "form", "tool", "mcp", "command", "chore", "set-up"
]


@dataclass(frozen=True)
class Case:
    door: Door
    # An address, a tool's name, an MCP method or a command line.
    target: str
    # What a right answer holds.
    shows: str = ""
    # One of `seeding.people.CAST`, a "visitor" who keeps their cookies, or None for a new one.
    who: str | None = "member"
    # A form's values, which for "form" go over those that its page starts with.
    data: Mapping[str, Any] | None = None
    # A JSON body, or the arguments of a tool.
    json: Any = None
    # Names for later steps, each with a pattern to find in the answer.
    keep: Mapping[str, str] = field(default_factory=dict)
    # Whether its job itself grows with the workspace, as that of an export or a sum does.
    grows: bool = False
    # Tells apart the cases of one target.
    note: str = ""
    # For "set-up": what to call with the workspace and the names. It is not timed.
    arrange: Callable[[Any, dict[str, Any]], object] | None = None

    @property
    def name(self) -> str:
        door = {"form": "POST", "command": "monark", "tool": "", "mcp": "MCP"}.get(self.door)
        rule = self.who if self.who and self.who.startswith("by-") else ""
        notes = ", ".join(filter(None, (self.note, rule and f"row rule {rule}")))
        name = f"{self.door if door is None else door} {self.target}".strip()
        return f"{name} ({notes})" if notes else name


Story = list[Case]
# The note of a case that is slow on purpose.
HASHES = "hashes a password"


def get(path: str, shows: str = "", **more: Any) -> Case:
    return Case("GET", path, shows, **more)


def post(path: str, data: Mapping[str, Any] | None = None, **more: Any) -> Case:
    """A button, or a script's request."""
    return Case("POST", path, data=data, **more)


def submit(path: str, changes: Mapping[str, Any] | None = None, **more: Any) -> Case:
    """The form of the page at this address, as a browser sends it. Opening it is not timed."""
    return Case("form", path, data=changes, **more)


def tool(name: str, arguments: Any = None, shows: str = "", **more: Any) -> Case:
    return Case("tool", name, shows, json=arguments, **more)


def mcp(method: str, params: Any = None, shows: str = "", **more: Any) -> Case:
    return Case("mcp", method, shows, json=params, **more)


def command(line: str, shows: str = "", **more: Any) -> Case:
    return Case("command", line, shows, **more)


def set_up(name: str, arrange: Callable[[Any, dict[str, Any]], object]) -> Case:
    return Case("set-up", name, arrange=arrange)


def as_admin(*cases: Case) -> list[Case]:
    return [replace(case, who="admin") for case in cases]


def filled(value: Any, known: Mapping[str, Any]) -> Any:
    """With its `$names` replaced. A name that stands alone keeps its type."""
    if isinstance(value, str):
        alone = value.startswith("$") and value[1:] in known
        return known[value[1:]] if alone else Template(value).substitute(known)
    if isinstance(value, dict):
        return {key: filled(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, known) for item in value]
    return value
