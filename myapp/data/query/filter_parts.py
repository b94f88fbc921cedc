"""Filters as they are stored: plain dictionaries, each a comparison or a group of those."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

GROUPS = ("all", "any")
# Before a stored step of a path that goes from a record to those that link to it.
BACK = "~"

Part = Mapping[str, Any]


def comparisons(parts: Iterable[Part]) -> Iterator[Part]:
    for part in parts:
        yield from next((part[match] for match in GROUPS if part.get(match)), [part])


def rewritten(parts: Iterable[Part], change: Callable[[Part], Part | None]) -> list[dict[str, Any]]:
    """With each comparison changed. None leaves one out, and a group goes with its last."""
    after = []
    for part in parts:
        if match := next((match for match in GROUPS if part.get(match)), None):
            inner = rewritten(part[match], change)
            changed: Part | None = {match: inner} if inner else None
        else:
            changed = change(part)
        if changed is not None:
            after.append(dict(changed))
    return after
