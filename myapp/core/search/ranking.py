"""How well a text answers a search, and which part of it to show. See also `terms`."""

import re
from collections.abc import Iterator, Sequence

from markupsafe import Markup

from myapp.core.search.terms import fold, index_terms, query_terms

EXCERPT_LENGTH = 160
_LEAD = 40

_PASSAGE = re.compile(r"\S.{0,119}\S{0,48}")
_WORD = re.compile(r"[^\s\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7e\u2010-\u2027\u3001\u3002]+")


def has_every_term(indexed: str, terms: Sequence[str]) -> bool:
    return all(f" {term}" in indexed for term in terms)


def closeness(indexed: str, terms: Sequence[str]) -> float:
    """Points for each term that starts a word, more for a whole word. Less else breaks a tie."""
    padded = indexed + " "
    points = sum(
        3 * len(terms) * (f" {term}" in padded) + (f" {term} " in padded) for term in terms
    )
    return points + 1 / (indexed.count(" ") + 1) if points else 0


def excerpt(text: str, terms: Sequence[str]) -> str:
    """One line from the first passage that has the most of the terms, or else from the start."""
    start, most = 0, 0
    for passage in _PASSAGE.finditer(text):
        folded = fold(passage[0])
        if sum(term in folded for term in terms) > most:  # The quick test, before the exact one.
            indexed = index_terms(passage[0])
            if (count := sum(f" {term}" in indexed for term in terms)) > most:
                start, most = passage.start() + _lead_in(passage[0], terms), count
                if most == len(terms):
                    break
    shown = " ".join(text[start : start + EXCERPT_LENGTH].split())
    if start + EXCERPT_LENGTH < len(text):
        whole_words = shown.rpartition(" ")[0]
        shown = (whole_words if len(whole_words) > EXCERPT_LENGTH * 3 // 4 else shown) + "…"
    return "…" + shown if start and text[start - 1] != "\n" else shown


def _lead_in(passage: str, terms: Sequence[str]) -> int:
    """Where to start, so that the first match comes soon but with a few words before it."""
    first = next(_matches(passage, terms), (0, 0))[0]
    if first <= _LEAD:
        return 0
    return passage.find(" ", first - _LEAD, first) + 1 or first - _LEAD


def highlighted(text: str, query: str | Sequence[str]) -> Markup:
    """A short text as HTML, with the words that the query, or its terms, match marked."""
    html, done = Markup(), 0
    for start, end in _matches(text, query_terms(query) if isinstance(query, str) else query):
        if end > done:
            match = text[max(start, done) : end]
            html += Markup("{}<mark>{}</mark>").format(text[done:start], match)
            done = end
    return html + text[done:]


def _matches(text: str, terms: Sequence[str]) -> Iterator[tuple[int, int]]:
    for word in _WORD.finditer(text):
        folded = fold(word[0])
        if not any(term in folded for term in terms):
            continue
        parts = index_terms(word[0]).split()
        hits = [term for term in terms if any(part.startswith(term) for part in parts)]
        if len(parts) > 1 and len(folded) == len(word[0]):  # A script written without spaces.
            spans = sorted((folded.find(term), len(term)) for term in hits)
            yield from ((word.start() + at, word.start() + at + size) for at, size in spans)
        elif hits:
            yield word.span()
