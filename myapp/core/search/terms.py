"""Text as the terms that search works on. They are made here, so both databases find the same."""

import re
import unicodedata
from collections import Counter
from typing import Annotated

from pydantic import AfterValidator, Field

MAX_TERM_LENGTH = 48
MAX_QUERY_TERMS = 12
# Of one row's distinct words. Past 1 MB, PostgreSQL's tsvector garbles them.
MAX_TERMS_BYTES = 1_000_000

# Scripts written without spaces are indexed as overlapping pairs of characters.
_UNSPACED = (
    "\u0e01-\u0eff\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
)
# Python's \w leaves out the vowel signs of Indic scripts, which belong inside words.
_WORD = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+)")
_ASCII_WORD = re.compile(f"([a-z0-9]{{1,{MAX_TERM_LENGTH}}})[a-z0-9]*")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_UNDECOMPOSED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"}
)


def fold(text: str) -> str:
    """The text without case, accents or width."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_UNDECOMPOSED)


def _terms(text: str, *, indexing: bool) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    terms = []
    for run, word in _WORD.findall(fold(text)):
        if word:
            terms.append(word[:MAX_TERM_LENGTH])
            continue
        terms.extend(run[start : start + 2] for start in range(len(run) - 1))
        if indexing or len(run) == 1:
            terms.append(run[-1])
    return terms


def index_terms(*texts: str | None) -> str:
    """What to store in a terms column: each distinct term, after a space."""
    terms = dict.fromkeys(_terms(" ".join(filter(None, texts)), indexing=True))
    joined = " " + " ".join(terms) if terms else ""
    if len(joined) * 4 > MAX_TERMS_BYTES:
        return joined.encode()[:MAX_TERMS_BYTES].decode(errors="ignore").rstrip()
    return joined


def query_terms(query: str, most: int | None = MAX_QUERY_TERMS) -> list[str]:
    """The word starts that a row must all have. They hold no wildcard and no quote."""
    return list(dict.fromkeys(_terms(query, indexing=False)))[:most]


def is_unspaced(term: str) -> bool:
    """Whether it is of a script written without spaces, and so may stand anywhere in a text."""
    return bool((found := _WORD.match(term)) and found[1])


def frequent_terms(text: str, count: int) -> list[str]:
    """The terms that a text repeats most."""
    counted = Counter(_terms(text, indexing=True)).most_common(count)
    return [term for term, times in counted if times > 1]


def _long_enough(query: str) -> str:
    if len(query := query.strip()) < 2:
        raise ValueError("Type at least 2 characters")
    return query


SearchQuery = Annotated[
    str, Field(max_length=500, description="2 characters or more."), AfterValidator(_long_enough)
]
