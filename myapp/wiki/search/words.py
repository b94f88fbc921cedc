"""Ranks pages by those words of a question that they have, with BM25.

The index picks the likely pages, whose texts are then read. Every figure counts only the pages that
the actor may see, so a hidden page cannot change an order.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from heapq import nlargest
from math import log

from sqlalchemy import func, select

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.search.questions import Question, Word
from myapp.wiki.access import findable
from myapp.wiki.models import SearchRow, WikiPage
from myapp.wiki.search.index import COLUMNS, INDEX, IndexedPage
from myapp.wiki.search.passages import PASSAGE_LENGTH

# BM25's usual constants: how soon repeats stop counting, and how much length does.
_K1, _B = 1.2, 0.75
_TYPICAL_PAGE_LENGTH = 4000
# How many mentions one in the title is worth.
_TITLE_WEIGHT = 3
_MANY_PAGES = 1000


class Ranking:
    def __init__(self, actor: Actor, question: Question) -> None:
        self._question = question
        self._pages, closed = _open_and_closed(actor)
        self._having = {
            word: INDEX.keys_with(word.start, COLUMNS) - closed for word in question.words
        }
        self._weights = {word: self._rarity(len(keys)) for word, keys in self._having.items()}

    @property
    def some_page_has_all(self) -> bool:
        return bool(set.intersection(*self._having.values()))

    def likely(self, count: int) -> list[int]:
        """Keys of the index. A word counts twice in a page's title or topics."""
        scores: dict[int, float] = {}
        for word in sorted(self._having, key=lambda word: len(self._having[word])):
            keys, weight = self._having[word], self._weights[word]
            if len(scores) >= count and len(keys) > max(self._pages / 2, _MANY_PAGES):
                break  # Such a word tells pages too little apart to pay for its many keys.
            for key in (*keys, *keys & INDEX.keys_with(word.start, COLUMNS[:2])):
                scores[key] = scores.get(key, 0) + weight
        return [key for _, key in nlargest(count, zip(scores.values(), scores, strict=True))]

    def scores(self, pages: Collection[IndexedPage]) -> dict[str, list[float]]:
        """By page id, each passage's score: its own plus its page's. Pages with no word are left out."""
        count = self._question.count
        counted = [
            (page, count(page.title), [count(f"{one.heading} {one.text}") for one in page.passages])
            for page in pages
        ]
        totals = {
            page.id: _total([*[title] * _TITLE_WEIGHT, *parts]) for page, title, parts in counted
        }
        weights, scores = self._corrected_weights(pages, totals), {}
        for page, _, parts in counted:
            if totals[page.id]:
                whole = _bm25(totals[page.id], weights, page.length / _TYPICAL_PAGE_LENGTH)
                scores[page.id] = [
                    whole + _bm25(counts, weights, 0.5 + len(passage.text) / PASSAGE_LENGTH / 2)
                    for passage, counts in zip(page.passages, parts, strict=True)
                ]
        return scores

    def _corrected_weights(
        self, pages: Collection[IndexedPage], totals: Mapping[str, Counter[Word]]
    ) -> dict[Word, float]:
        """The index finds "career" for "car". The pages that were read say how often it errs so."""
        weights = {}
        for word, keys in self._having.items():
            found = [word in totals[page.id] for page in pages if page.key in keys]
            weights[word] = self._rarity(len(keys) * (sum(found) / len(found) if found else 1))
        return weights

    def _rarity(self, pages_with_it: float) -> float:
        return log(1 + (max(self._pages - pages_with_it, 0) + 0.5) / (pages_with_it + 0.5))


def _total(parts: Iterable[Counter[Word]]) -> Counter[Word]:
    total = Counter[Word]()
    for part in parts:
        total.update(part)
    return total


def _bm25(counts: Counter[Word], weights: Mapping[Word, float], relative_length: float) -> float:
    damping = _K1 * (1 - _B + _B * relative_length)
    return sum(
        weights[word] * times * (_K1 + 1) / (times + damping) for word, times in counts.items()
    )


def _open_and_closed(actor: Actor) -> tuple[int, set[int]]:
    """How many pages the actor may find, and the keys of all others."""
    is_open = findable(actor)
    count = db.session.execute(select(func.count(WikiPage.id)).where(is_open)).scalar_one()
    key = select(SearchRow.id).where(SearchRow.page_id == WikiPage.id).scalar_subquery()
    return count, set(db.session.scalars(select(key).select_from(WikiPage).where(~is_open)))
