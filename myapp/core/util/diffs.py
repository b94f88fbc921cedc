"""Line differences between two texts, for people to read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from itertools import takewhile
from typing import Literal

CONTEXT_LINES = 2
# Matching is quadratic at worst. Past this many pairs of lines, all are shown as replaced.
_MAX_PAIRS = 4_000_000


@dataclass(frozen=True)
class DiffLine:
    kind: Literal["same", "added", "removed", "gap"]
    text: str


class LineMatcher(SequenceMatcher[str]):
    """Matches the lines that two texts start and end with first, and bounds the work on the rest."""

    a: Sequence[str]
    b: Sequence[str]

    def get_matching_blocks(self) -> list[Match]:
        start = _shared_start(self.a, self.b)
        end = _shared_start(self.a[start:][::-1], self.b[start:][::-1])
        old_end, new_end = len(self.a) - end, len(self.b) - end
        old, new = self.a[start:old_end], self.b[start:new_end]
        blocks = [Match(0, 0, start)]
        if len(old) * len(new) <= _MAX_PAIRS:
            between = SequenceMatcher(None, old, new).get_matching_blocks()
            blocks += [Match(start + block.a, start + block.b, block.size) for block in between]
        blocks.append(Match(old_end, new_end, end))
        return [*(block for block in blocks if block.size), Match(len(self.a), len(self.b), 0)]


def line_diff(before: str, after: str) -> Iterator[DiffLine]:
    """Every changed line, with a little of what is around it."""
    old, new = before.splitlines(), after.splitlines()
    groups = LineMatcher(None, old, new).get_grouped_opcodes(CONTEXT_LINES)
    for position, group in enumerate(groups):
        if position:
            yield DiffLine("gap", "⋯")
        for operation, old_from, old_to, new_from, new_to in group:
            if operation == "equal":
                yield from (DiffLine("same", line) for line in old[old_from:old_to])
            else:
                yield from (DiffLine("removed", line) for line in old[old_from:old_to])
                yield from (DiffLine("added", line) for line in new[new_from:new_to])


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))
