"""Reads the `{{ path | filter: argument }}` in config text. There are no tags, loops or calls."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from myapp.automations.language.filters import FILTERS
from myapp.core.errors import Invalid, choices, quoted
from myapp.core.util import codec

MAX_FILTERS = 10

_MAX_CACHED_LENGTH = 4000
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'[^']*+'"""
_REFERENCE = re.compile(rf"""\{{\{{((?:{_QUOTED}|[^{{}}"'])*+)\}}\}}""")
_SEGMENT = rf"\.([\w-]++)|\[\s*+([0-9]{{1,9}}|{_QUOTED})\s*+\]"
_OPERAND = re.compile(
    rf"\s*+(?:(?P<text>{_QUOTED})"
    r"|(?P<json>(?:-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]{1,30})?|true|false|null)\b)"
    rf"|(?P<root>\w++)(?P<rest>(?:{_SEGMENT})*+))\s*+"
)
_FILTER = re.compile(r"\|\s*+(\w++)\s*+(:)?")


@dataclass(frozen=True)
class Path:
    keys: tuple[str, ...]

    def __str__(self) -> str:
        return ".".join(self.keys)


@dataclass(frozen=True)
class Reference:
    # A `Path`, or a literal value. So is each argument of a filter.
    head: Any
    filters: tuple[tuple[str, tuple[Any, ...]], ...]

    @property
    def paths(self) -> list[Path]:
        operands = [self.head, *(one for _, arguments in self.filters for one in arguments)]
        return [operand for operand in operands if isinstance(operand, Path)]

    def __str__(self) -> str:
        filters = (
            f" | {name}{': ' if arguments else ''}{', '.join(map(_written, arguments))}"
            for name, arguments in self.filters
        )
        return f"{{{{ {_written(self.head)}{''.join(filters)} }}}}"


def is_template(value: object) -> bool:
    return isinstance(value, str) and "{{" in value


def parse(text: str) -> tuple[str | Reference, ...]:
    """The text's plain parts and references in order, or `Invalid` with what is wrong."""
    return _parse(text) if len(text) <= _MAX_CACHED_LENGTH else _parse.__wrapped__(text)


@lru_cache(maxsize=2048)
def _parse(text: str) -> tuple[str | Reference, ...]:
    parts: list[str | Reference] = []
    position = 0
    while (start := text.find("{{", position)) >= 0:
        if (match := _REFERENCE.match(text, start)) is None:
            raise Invalid(f"{quoted(text[start:])} is not closed with }}}}.")
        parts += [text[position:start], _reference(match[1])]
        position = match.end()
    parts = [part for part in (*parts, text[position:]) if part != ""]
    solid = [part for part in parts if not (isinstance(part, str) and part.isspace())]
    return tuple(solid if len(solid) == 1 and isinstance(solid[0], Reference) else parts)


def references_in(text: str) -> list[Reference]:
    return [part for part in parse(text) if isinstance(part, Reference)]


def every_reference(config: object) -> Iterator[Reference]:
    """Text that cannot be read has none."""
    for _, text in texts_in(config):
        with suppress(Invalid):
            yield from references_in(text) if is_template(text) else ()


def with_references(text: str, change: Callable[[Reference], Reference]) -> str:
    """The text with its references changed. Those that stay the same stay as they were written."""

    def changed(match: re.Match[str]) -> str:
        after = change(before := _reference(match[1]))
        return match[0] if after == before else str(after)

    return _REFERENCE.sub(changed, text)


def lone_reference(value: object) -> Reference | None:
    """The reference, where the value is nothing but one that starts with a path."""
    if isinstance(value, str):
        with suppress(Invalid):
            match parse(value):
                case (Reference(Path()) as lone,):
                    return lone
    return None


def lone_path(value: object) -> Path | None:
    """The path, where the value is nothing but one plain reference."""
    lone = lone_reference(value)
    return lone.head if lone and not lone.filters else None


def texts_in(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Every text in a config, with where it is, such as `filter.0.value`."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(item, f"{path}.{key}" if path else str(key))


def _reference(source: str) -> Reference:
    head, position = _operand(source, 0)
    filters = []
    while match := _FILTER.match(source, position):
        arguments: list[Any] = []
        position, more = match.end(), bool(match[2])
        while more:
            argument, position = _operand(source, position)
            arguments.append(argument)
            position += (more := source.startswith(",", position))
        _check_filter(match[1], arguments)
        filters.append((match[1], tuple(arguments)))
    if position < len(source):
        raise _unreadable(source)
    if len(filters) > MAX_FILTERS:
        raise Invalid(f"A reference may have at most {MAX_FILTERS} filters.")
    return Reference(head, tuple(filters))


def _operand(source: str, position: int) -> tuple[Any, int]:
    if (match := _OPERAND.match(source, position)) is None:
        raise _unreadable(source)
    if match["root"]:
        rest = (key or _unquoted(index) for key, index in re.findall(_SEGMENT, match["rest"]))
        return Path((match["root"], *rest)), match.end()
    return _unquoted(match["text"]) if match["text"] else codec.loads(match["json"]), match.end()


def _written(operand: Any) -> str:
    if not isinstance(operand, Path):
        return codec.dumps(operand)
    root, *rest = operand.keys
    return root + "".join(
        f".{key}" if re.fullmatch(r"[\w-]+", key) else f"[{codec.dumps(key)}]" for key in rest
    )


def _unquoted(text: str) -> str:
    return str(codec.parse(text)) if text[0] == '"' else text.strip("'")


def _check_filter(name: str, arguments: list[Any]) -> None:
    if name not in FILTERS:
        raise Invalid(f"There is no filter {quoted(name)}. Valid: {choices(FILTERS)}.")
    signature = inspect.signature(FILTERS[name])
    try:
        signature.bind(None, None, *arguments)
    except TypeError:
        wanted = ", ".join(list(signature.parameters)[2:])
        raise Invalid(f"Write this filter as {name}{': ' if wanted else ''}{wanted}.") from None


def _unreadable(source: str) -> Invalid:
    return Invalid(
        f"{quoted('{{' + source + '}}')} is not a reference. "
        "Write a path and any filters, such as {{ trigger.record.data.amount | times: 2 }}."
    )
