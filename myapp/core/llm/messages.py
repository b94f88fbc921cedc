"""What goes to a model and what comes back, in terms that no provider owns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from myapp.core.errors import DomainError, Invalid, Unavailable
from myapp.core.json_schema import Schema
from myapp.core.net.errors import ServiceError
from myapp.core.util import codec

NOT_IN_TOOL_NAMES = re.compile(r"[^a-zA-Z0-9_-]")
MAX_TOOL_NAME = 64


class ModelError(ServiceError, Unavailable):
    """The model gave no usable answer."""


class PromptTooLong(ModelError):
    pass


class RequestRefused(ModelError):
    """The provider found fault with something in the request."""


class PicturesRefused(RequestRefused):
    pass


@dataclass(frozen=True)
class Picture:
    media_type: str
    base64: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: Schema

    @cached_property
    def size(self) -> int:
        """Its bytes in a request, with the most that any API wraps around it."""
        return len(codec.dump_bytes([self.name, self.description, self.schema])) + 64


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # As the model wrote it, so perhaps not JSON at all.
    arguments: str
    result: str = ""
    failed: bool = False
    pictures: Sequence[Picture] = ()


@dataclass(frozen=True)
class Message:
    """A call carries its own result, so no way of trimming a history can part the two."""

    role: Literal["user", "assistant"]
    text: str
    calls: Sequence[ToolCall] = ()
    # What the provider attached (thinking, signatures), with the `model` that it came from.
    opaque: dict[str, Any] | None = None


@dataclass(frozen=True)
class Prompt:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()


@dataclass(frozen=True)
class Usage:
    # The whole prompt, of which `cached` is the part read from the provider's cache.
    input: int = 0
    output: int = 0
    cached: int = 0


@dataclass(frozen=True)
class Answer:
    text: str
    calls: Sequence[ToolCall] = ()
    opaque: dict[str, Any] | None = None
    usage: Usage = Usage()
    # It ran into the limit on its length.
    cut: bool = False


def parse_arguments(text: str) -> dict[str, Any]:
    """A call's arguments. Nothing at all means none, and some models encode the object twice."""
    value = codec.parse(text) if text.strip() else None
    if isinstance(value, str):
        value = codec.parse(value)
    if not isinstance(value, dict | None):
        raise Invalid("The arguments must be a JSON object.")
    return value or {}


def arguments_or_none(text: str) -> dict[str, Any]:
    """For replaying a call: providers refuse a history whose arguments are not an object."""
    try:
        return parse_arguments(text)
    except DomainError:
        return {}


def plain_name(name: str) -> str:
    """Providers refuse a history with any other name for a tool, even one that their model wrote."""
    return NOT_IN_TOOL_NAMES.sub("_", name)[:MAX_TOOL_NAME] or "unnamed"


def replayable(messages: Sequence[Message], model: str, mark: str) -> Iterator[Message]:
    """The history as `model` accepts it: with no empty message, and nothing private to another.

    One model may have been reached through two APIs. `mark` is in this one's `opaque` alone.
    """
    for position, message in enumerate(messages):
        opaque = message.opaque or {}
        own = opaque.get("model") == model and mark in opaque
        calls = [
            replace(
                call,
                id=call.id if own else f"call_{position}_{number}",
                name=plain_name(call.name),
            )
            for number, call in enumerate(message.calls)
        ]
        if calls or message.text.strip():
            yield replace(message, calls=calls, opaque=opaque if own else None)
