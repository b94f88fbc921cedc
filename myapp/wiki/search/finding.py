"""Puts the ways of searching together, and says which found what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from myapp.core.actor import Actor
from myapp.core.errors import Unavailable
from myapp.core.search.questions import Question
from myapp.core.search.ranking import excerpt, has_every_term
from myapp.core.search.terms import MAX_QUERY_TERMS, fold, index_terms, query_terms
from myapp.core.web.urls import absolute_url
from myapp.wiki.models import page_path
from myapp.wiki.schemas import PageHit
from myapp.wiki.search import index, meaning
from myapp.wiki.search.index import IndexedPage
from myapp.wiki.search.settings import LANGUAGE, MODEL
from myapp.wiki.search.words import Ranking

SOME_WORDS = "No page has every word, so these are ranked by the words that they have, in any form."
BY_WORDS = "These are ranked by the words that they have, in any form. Not all have every word."
BLENDED = "These are ranked by their words and their meaning. Some may have none of the words."

_PAGES_READ = 40
# The later hits have only a snippet, which keeps a result small.
_WITH_PASSAGE = 5
_MEANING_SHARE = 0.5

# By page id, and then by a passage's number.
Scores = Mapping[str, Mapping[int, float]]


@dataclass(frozen=True)
class Results:
    hits: list[PageHit] = field(default_factory=list)
    notice: str | None = None
    # The words to mark in what is shown.
    marked: Sequence[str] = ()


def find_pages(actor: Actor, query: str, limit: int) -> list[PageHit]:
    """Only pages that have every word as it was typed, which is what a picker needs."""
    return _with_every_word(actor, query, index.keys_with_every_word(actor, query, limit)).hits


def ask(actor: Actor, query: str, limit: int, *, by_meaning: bool = True) -> Results:
    """A few words that some pages all have find just those. Anything else is ranked as a question."""
    question, notices = Question(query, LANGUAGE.get()), []
    if not question.words:
        return Results()
    near: Scores = {}
    if by_meaning and MODEL.get():
        try:
            near = meaning.nearest(actor, query)
        except Unavailable as error:
            notices.append(f"Search by meaning was left out. {error.message}")
    exact = index.keys_with_every_word(actor, query, limit, in_title=question.is_sentence)
    if exact and not question.is_sentence and not near:
        found = _with_every_word(actor, query, exact)
        return Results(found.hits, " ".join(notices) or None, found.marked)

    ranking = Ranking(actor, question)
    pages = index.read_pages(actor, [*exact, *ranking.likely(max(limit, _PAGES_READ))], near)
    by_words = {one: dict(enumerate(each)) for one, each in ranking.scores(pages).items()}
    scores, terms = _blended(by_words, near), query_terms(query)

    def rank(page: IndexedPage) -> tuple[bool, bool, float, int]:
        is_named = has_every_term(index_terms(page.title), terms)
        comes_first = page.key in exact and not question.is_sentence
        return is_named, comes_first, max(scores.get(page.id, {0: 0}).values()), page.key

    found_pages = [page for page in pages if page.id in scores or page.key in exact]
    best = sorted(found_pages, key=rank, reverse=True)[:limit]
    marked = [*question.forms_met, *(word.typed for word in question.words)]
    hits = [
        _hit(page, scores.get(page.id, {0: 0}), marked, place) for place, page in enumerate(best)
    ]
    if any(page.key not in exact for page in best):
        has_all = question.is_sentence and ranking.some_page_has_all
        notices.append(BLENDED if near else BY_WORDS if has_all else SOME_WORDS)
    if question.is_cut:
        notices.append(f"Only the first {MAX_QUERY_TERMS} words that tell pages apart were used.")
    return Results(hits, " ".join(notices) or None, marked)


def _with_every_word(actor: Actor, query: str, keys: Sequence[int]) -> Results:
    terms, hits = query_terms(query), []
    pages = sorted(index.read_pages(actor, keys), key=lambda page: keys.index(page.key))
    for place, page in enumerate(pages):
        counts: dict[int, float] = {}
        for number, passage in enumerate(page.passages):
            text = fold(f"{passage.heading} {passage.text}")
            if any(term in text for term in terms):  # The quick test, before the exact one.
                indexed = index_terms(text)
                counts[number] = sum(f" {term}" in indexed for term in terms)
                if counts[number] == len(terms):
                    break
        hits.append(_hit(page, counts or {0: 0}, terms, place))
    return Results(hits, marked=terms)


def _blended(by_words: Scores, by_meaning: Scores) -> Scores:
    """Each kind of score is scaled to run from 0 to 1, since models differ in their ranges."""
    if not by_meaning:
        return by_words
    blended: dict[str, dict[int, float]] = {}
    for scores, share in ((by_words, 1 - _MEANING_SHARE), (by_meaning, _MEANING_SHARE)):
        values = [score for page in scores.values() for score in page.values()]
        lowest = min(values) if scores is by_meaning else 0
        spread = (max(values, default=0) - lowest) or 1
        for page_id, passages in scores.items():
            sums = blended.setdefault(page_id, {})
            for number, score in passages.items():
                sums[number] = sums.get(number, 0) + share * (score - lowest) / spread
    return blended


def _hit(
    page: IndexedPage, scores: Mapping[int, float], terms: Sequence[str], place: int
) -> PageHit:
    known = range(len(page.passages))  # It may have been edited since it was scored.
    passage = page.passages[max(known, key=lambda number: scores.get(number, -1))]
    return PageHit(
        id=page.id,
        title=page.title,
        icon=page.icon,
        snippet=excerpt(passage.text or passage.heading, terms),
        heading=passage.heading or None,
        passage=passage.text if passage.text and place < _WITH_PASSAGE else None,
        url=absolute_url(page_path(page.id)) + (f"#{passage.anchor}" if passage.anchor else ""),
    )
