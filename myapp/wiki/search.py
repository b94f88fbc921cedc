"""Keeps the search index, and ranks what it finds."""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Row, delete, insert, select, update

from myapp.core.actor import Actor
from myapp.core.db import Base, db
from myapp.core.search.index import SearchIndex
from myapp.core.search.ranking import closeness, excerpt
from myapp.core.search.terms import frequent_terms, index_terms, query_terms
from myapp.core.web.urls import absolute_url
from myapp.wiki.access import LIVE, visible
from myapp.wiki.markdown import Document
from myapp.wiki.models import SearchRow, WikiPage, page_path
from myapp.wiki.schemas import PageHit

_COLUMNS = ("title_terms", "topic_terms", "body_terms")
INDEX = SearchIndex(Base.metadata.tables["wiki_terms"], _COLUMNS)

# How many matches of each strength are ranked. More would make common words cost more.
_CANDIDATES = 50
_TOPIC_WORDS = 24
_TOPIC_HEADINGS = 100


def search_row(page_id: str, title: str, document: Document) -> dict[str, str]:
    headings = [heading.text for heading in document.headings[:_TOPIC_HEADINGS]]
    return {
        "page_id": page_id,
        "title_terms": index_terms(title),
        "topic_terms": index_terms(*headings, *frequent_terms(document.text, _TOPIC_WORDS)),
        "body_terms": index_terms(document.text),
        "text": document.text,
    }


def add_to_index(rows: list[dict[str, str]]) -> None:
    keys = db.session.scalars(insert(SearchRow).returning(SearchRow.id), rows).all()
    INDEX.add(min(keys), max(keys))


def remove_from_index(page_id: str) -> None:
    key = db.session.execute(select(SearchRow.id).filter_by(page_id=page_id)).scalar_one()
    INDEX.remove(key, key)
    db.session.execute(delete(SearchRow).filter_by(id=key))


def set_trashed(root_id: str, trashed: bool) -> None:
    """Hide, or show again, the pages that one deletion took."""
    pages = select(WikiPage.id).filter_by(trashed_with=root_id)
    db.session.execute(
        update(SearchRow).where(SearchRow.page_id.in_(pages)).values(trashed=trashed)
    )


def find_pages(actor: Actor, query: str, limit: int) -> list[PageHit]:
    """Best first: matches in the title, then in what a page is about, then anywhere in it."""
    if not (terms := query_terms(query)):
        return []
    found: dict[int, Row[Any]] = {}
    for keys in _candidates(actor, query, max(limit, _CANDIDATES)):
        if new := set(keys) - set(found):
            found |= {row.id: row for row in _describe(new)}
        if len(found) >= limit:
            break
    best = sorted(found.values(), key=lambda row: _rank(row, terms), reverse=True)[:limit]
    texts = _texts([row.id for row in best])
    return [
        PageHit(
            id=row.page_id,
            title=row.title,
            icon=row.icon,
            snippet=excerpt(texts.get(row.id, ""), terms),
            url=absolute_url(page_path(row.page_id)),
        )
        for row in best
    ]


def pages_titled(actor: Actor, title: str) -> list[str]:
    """The ids of the pages with that title, in any case."""
    pages = select(WikiPage.id, WikiPage.title).join(SearchRow).where(LIVE, visible(actor))
    alike = pages.where(SearchRow.title_terms == index_terms(title)).limit(_CANDIDATES)
    return [row.id for row in db.session.execute(alike) if row.title.casefold() == title.casefold()]


def _candidates(actor: Actor, query: str, count: int) -> Iterator[list[int]]:
    seen = select(WikiPage.id).where(WikiPage.id == SearchRow.page_id, visible(actor))
    # Not EXISTS, which PostgreSQL may answer by reading every page.
    live = ~SearchRow.trashed & seen.scalar_subquery().is_not(None)
    # However many newer titles hold its words, a page is found by its whole title.
    named = select(SearchRow.id).where(SearchRow.title_terms == index_terms(query), live)
    exact = db.session.scalars(named.order_by(SearchRow.id.desc()).limit(count)).all()
    yield [*exact, *INDEX.newest(query, _COLUMNS[:1], count, live)]
    yield INDEX.newest(query, _COLUMNS[:2], count, live)
    yield INDEX.newest(query, _COLUMNS, count, live)


def _describe(keys: set[int]) -> Iterator[Row[Any]]:
    terms = (SearchRow.id, SearchRow.page_id, SearchRow.title_terms, SearchRow.topic_terms)
    query = select(*terms, WikiPage.title, WikiPage.icon).join_from(SearchRow, WikiPage)
    return iter(db.session.execute(query.where(SearchRow.id.in_(keys))))


def _rank(row: Row[Any], terms: list[str]) -> tuple[float, float, int]:
    return closeness(row.title_terms, terms), closeness(row.topic_terms, terms) // 1, row.id


def _texts(keys: list[int]) -> Mapping[int, str]:
    rows = db.session.execute(select(SearchRow.id, SearchRow.text).where(SearchRow.id.in_(keys)))
    return {row.id: row.text for row in rows}
