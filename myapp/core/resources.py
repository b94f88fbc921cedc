"""Resources and prompts: what an MCP client attaches to a chat, or offers as a command."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from myapp.core.actor import Actor
from myapp.core.definitions import Definition, In
from myapp.core.schemas import Output

# The values that an actor can give for one argument, each with its title.
Choices = Callable[[Actor], Mapping[str, str]]
# An output model is sent as JSON.
Body = Output | str | bytes


@dataclass(frozen=True)
class Attachment:
    """A document, an image or a sound, beside a tool's JSON or a prompt's text."""

    uri: str
    mime_type: str
    body: Body


class WithAttachments(Output):
    """A tool result that MCP clients get with more than its JSON. Other doors send the JSON only."""

    attachments: list[Attachment] = Field(default=[], exclude=True)


@dataclass(eq=False)
class Resource(Definition[In, Body]):
    """Its name is its URI, in which each `{argument}` stands for one path segment."""

    mime_type: str = "application/json"
    # A resource with one argument, and choices for it, is listed once for each choice.
    choices: Mapping[str, Choices] = field(default_factory=dict)
    when_cut: str = "Open it in the app to see all of it."

    @property
    def variables(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.name)

    def check_sound(self) -> None:
        super().check_sound()
        if not re.fullmatch(r"[a-z][a-z0-9+.-]*:([^\s{}]|\{\w+\}(?!\{))+", self.name):
            raise ValueError("its name is not a URI like monark://things/{id}")
        if sorted(self.variables) != sorted(self.input_schema["properties"]):
            raise ValueError("its arguments are not those of its URI")


@dataclass(eq=False)
class Prompt(Definition[In, Sequence[str | Attachment] | str]):
    """Each text or attachment that it returns is one message from the user."""

    choices: Mapping[str, Choices] = field(default_factory=dict)


AnyResource = Resource[Any]
AnyPrompt = Prompt[Any]
