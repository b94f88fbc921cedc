"""Brings together two edits of one text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from merge3 import Merge3

from myapp.core.util.diffs import LineMatcher


@dataclass(frozen=True)
class Clash:
    """A passage that both changed, in different ways."""

    theirs: str
    mine: str


@dataclass(frozen=True)
class Merged:
    # Where they clash it has my words, and theirs too if both only added something.
    text: str
    clashes: Sequence[Clash]


def merge_text(base: str, theirs: str, mine: str) -> Merged:
    if theirs == base or mine in (base, theirs):
        return Merged(theirs if mine == base else mine, [])
    lines: list[str] = []
    clashes = []
    for was, their_lines, my_lines in _regions(base, theirs, mine):
        if my_lines in (was, their_lines):
            lines += their_lines
        elif their_lines == was:
            lines += my_lines
        else:
            clashes.append(Clash("\n".join(their_lines), "\n".join(my_lines)))
            lines += my_lines if was else their_lines + my_lines
    return Merged("\n".join(lines), clashes)


def _regions(*texts: str) -> Iterator[Sequence[list[str]]]:
    """Passages as they were, as they have them, and as I have them."""
    base, theirs, mine = (text.split("\n") for text in texts)
    merger = Merge3(base, theirs, mine, sequence_matcher=LineMatcher)  # type: ignore[arg-type]
    for kind, *parts in merger.merge_groups():
        sides = [list(part) for part in parts]
        if kind != "conflict":
            yield sides * 3
        elif _changed_in_place(*sides):
            # Edits to neighbouring lines, such as two items of a list, are separate edits.
            yield from ([[line] for line in row] for row in zip(*sides, strict=True))
        else:
            yield sides


def _changed_in_place(was: list[str], *edits: list[str]) -> bool:
    known = set(was)
    return all(
        len(edit) == len(was)
        and all(new == old or new not in known for old, new in zip(was, edit, strict=True))
        for edit in edits
    )
