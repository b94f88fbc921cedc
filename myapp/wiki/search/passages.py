"""A page's plain text in pieces that can each answer a question. None crosses a heading."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

PASSAGE_LENGTH = 700

# As much as fits, up to the end of a line, or else of a sentence, or else of a word.
_PIECE = re.compile(
    rf"\S(?:.{{0,{PASSAGE_LENGTH - 1}}}$"
    rf"|.{{{PASSAGE_LENGTH // 3},{PASSAGE_LENGTH - 1}}}(?=\n)"
    rf"|.{{{PASSAGE_LENGTH // 3},{PASSAGE_LENGTH - 1}}}(?<=[.!?。])(?=\s|(?<=。))"
    rf"|.{{{PASSAGE_LENGTH // 3},{PASSAGE_LENGTH - 1}}}(?=\s)"
    rf"|.{{0,{PASSAGE_LENGTH - 1}}})",
    re.DOTALL,
)


@dataclass(frozen=True)
class Passage:
    text: str
    heading: str = ""
    anchor: str = ""


def passages_of(text: str, headings: Sequence[dict[str, Any]]) -> list[Passage]:
    """At least one. A heading with nothing under it is a passage with no text."""
    return list(_passages(text, headings)) or [Passage("")]


def _passages(text: str, headings: Sequence[dict[str, Any]]) -> Iterator[Passage]:
    ends = [*(heading["start"] for heading in headings), len(text)]
    yield from map(Passage, _pieces(text[: ends[0]]))
    for heading, end in zip(headings, ends[1:], strict=True):
        words = text[heading["start"] : heading["end"]]
        for piece in _pieces(text[heading["end"] : end]) or [""]:
            yield Passage(piece, words[:PASSAGE_LENGTH], heading["anchor"])


def _pieces(text: str) -> list[str]:
    return [piece.strip() for piece in _PIECE.findall(text.strip())]
