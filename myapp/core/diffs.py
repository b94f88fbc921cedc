"""Line differences between two texts, for people to read."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Literal

CONTEXT_LINES = 2
# Matching is quadratic at worst. Past this many pairs of lines, all are shown as replaced.
_MAX_PAIRS = 4_000_000


@dataclass(frozen=True)
class DiffLine:
    kind: Literal["same", "added", "removed", "gap"]
    text: str


def line_diff(before: str, after: str) -> Iterator[DiffLine]:
    """Every changed line, with a little of what is around it."""
    old, new = before.splitlines(), after.splitlines()
    start = max(_shared_start(old, new) - CONTEXT_LINES, 0)
    old, new = old[start:], new[start:]
    end = max(_shared_start(old[::-1], new[::-1]) - CONTEXT_LINES, 0)
    old, new = old[: len(old) - end], new[: len(new) - end]
    if len(old) * len(new) > _MAX_PAIRS:
        groups = [[("replace", 0, len(old), 0, len(new))]]
    else:
        groups = [
            list(group)
            for group in SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT_LINES)
        ]
    for position, group in enumerate(groups):
        if position:
            yield DiffLine("gap", "⋯")
        for operation, old_from, old_to, new_from, new_to in group:
            if operation == "equal":
                yield from (DiffLine("same", line) for line in old[old_from:old_to])
            else:
                yield from (DiffLine("removed", line) for line in old[old_from:old_to])
                yield from (DiffLine("added", line) for line in new[new_from:new_to])


def _shared_start(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))
