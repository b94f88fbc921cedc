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
        elif (both := _side_by_side(*sides)) is not None:
            yield [both] * 3
        else:
            yield sides


def _changed_in_place(was: list[str], *edits: list[str]) -> bool:
    known = set(was)
    return all(
        len(edit) == len(was)
        and all(new == old or new not in known for old, new in zip(was, edit, strict=True))
        for edit in edits
    )


def _side_by_side(was: list[str], theirs: list[str], mine: list[str]) -> list[str] | None:
    """Both sides' edits, if they only touch, as lines added under one that the other reworded."""
    if any(line.strip() for line in set(theirs) & set(mine) - set(was)):
        return None  # Both added it, so it would come twice.
    lines: list[str] = []
    last = (-1, 0)
    for start, end, new in sorted([*_edits(was, theirs), *_edits(was, mine)]):
        if start < last[1] or (start, end) == last:
            return None
        lines += [*was[last[1] : start], *new]
        last = (start, end)
    return lines + was[last[1] :]


def _edits(was: list[str], now: list[str]) -> Iterator[tuple[int, int, list[str]]]:
    """Ranges of `was`, with what replaces each. Reworded lines are one edit each."""
    for kind, start, end, new_start, new_end in LineMatcher(None, was, now).get_opcodes():
        new = now[new_start:new_end]
        if kind == "replace" and len(new) == end - start:
            yield from ((at, at + 1, [line]) for at, line in enumerate(new, start))
        elif kind != "equal":
            yield start, end, new
