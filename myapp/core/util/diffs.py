"""Line and word differences between two texts, for people to read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from itertools import takewhile
from typing import Literal

CONTEXT_LINES = 2
# Matching is quadratic at worst. Past this many pairs of lines, all are shown as replaced.
_MAX_PAIRS = 4_000_000
_MAX_MARKED_LINES = 50
# Around a changed word in a long line.
_CONTEXT_CHARACTERS = 80
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORDS = re.compile(r"[^\W\u3040-\u9fff]+|\s+|.")


@dataclass(frozen=True)
class DiffLine:
    kind: Literal["same", "added", "removed", "gap"]
    text: str
    # Of a line that was edited rather than replaced: its runs of words, and whether each differs.
    runs: Sequence[tuple[str, bool]] = ()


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
                yield from _replaced(old[old_from:old_to], new[new_from:new_to])


def _replaced(old: Sequence[str], new: Sequence[str]) -> Iterator[DiffLine]:
    pairs = list(map(_word_runs, old[:_MAX_MARKED_LINES], new))
    for side, (kind, lines) in enumerate((("removed", old), ("added", new))):
        for number, line in enumerate(lines):
            runs = pairs[number][side] if number < len(pairs) else ()
            yield DiffLine(kind, line, runs)  # type: ignore[arg-type]


def _word_runs(before: str, after: str) -> tuple[list[tuple[str, bool]], list[tuple[str, bool]]]:
    """Both are empty where the two lines have too little in common for marks to help."""
    old, new = _WORDS.findall(before), _WORDS.findall(after)
    old_runs, new_runs, shared = [], [], 0
    for operation, old_from, old_to, new_from, new_to in LineMatcher(None, old, new).get_opcodes():
        was, now = "".join(old[old_from:old_to]), "".join(new[new_from:new_to])
        if operation == "equal":
            shared += len(was)
            is_long = len(was) > 3 * _CONTEXT_CHARACTERS
            was = now = (
                f"{was[:_CONTEXT_CHARACTERS]} ⋯ {was[-_CONTEXT_CHARACTERS:]}" if is_long else was
            )
        old_runs += [(was, operation != "equal")] if was else []
        new_runs += [(now, operation != "equal")] if now else []
    return (old_runs, new_runs) if shared * 2 >= min(len(before), len(after)) > 0 else ([], [])


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))
