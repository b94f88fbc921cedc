"""Keeps the search index, and finds the pages that have every word."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, delete, insert, select, update

from myapp.core.actor import Actor
from myapp.core.db import Base, db
from myapp.core.db.many_rows import among
from myapp.core.search.index import SearchIndex
from myapp.core.search.ranking import closeness
from myapp.core.search.terms import frequent_terms, index_terms, query_terms
from myapp.wiki.access import LIVE, visible
from myapp.wiki.markdown import Document
from myapp.wiki.models import PageSigns, Revision, SearchRow, WikiPage
from myapp.wiki.search.passages import Passage, passages_of

COLUMNS = ("title_terms", "topic_terms", "body_terms")
INDEX = SearchIndex(Base.metadata.tables["wiki_terms"], COLUMNS)

# How many matches of each strength are ranked. More would make common words cost more.
_CANDIDATES = 50
_TOPIC_WORDS = 24
_TOPIC_HEADINGS = 100


@dataclass(frozen=True)
class IndexedPage:
    id: str
    key: int
    version: int
    title: str
    icon: str | None
    length: int
    passages: list[Passage]


def search_row(page_id: str, title: str, document: Document) -> dict[str, Any]:
    headings = [heading.text for heading in document.headings[:_TOPIC_HEADINGS]]
    return {
        "page_id": page_id,
        "title_terms": index_terms(title),
        "topic_terms": index_terms(*headings, *frequent_terms(document.text, _TOPIC_WORDS)),
        "body_terms": index_terms(document.text),
        "text": document.text,
        "headings": document.heading_places,
    }


def add_to_index(rows: list[dict[str, Any]]) -> None:
    keys = db.session.scalars(insert(SearchRow).returning(SearchRow.id), rows).all()
    INDEX.add(min(keys), max(keys))


def remove_from_index(page_id: str) -> None:
    key = db.session.execute(select(SearchRow.id).filter_by(page_id=page_id)).scalar_one()
    INDEX.remove(key, key)
    db.session.execute(delete(SearchRow).filter_by(id=key))
    db.session.execute(delete(PageSigns).filter_by(page_id=page_id))


def set_trashed(root_id: str, trashed: bool) -> None:
    """Hide, or show again, the pages that one deletion took."""
    pages = select(WikiPage.id).filter_by(trashed_with=root_id)
    db.session.execute(
        update(SearchRow).where(SearchRow.page_id.in_(pages)).values(trashed=trashed)
    )


def keys_with_every_word(
    actor: Actor, query: str, limit: int, *, in_title: bool = False
) -> list[int]:
    """Best first: matches in the title, then in what a page is about, then anywhere in it."""
    if not (terms := query_terms(query)):
        return []
    found: dict[int, Row[Any]] = {}
    for keys in _candidates(actor, query, max(limit, _CANDIDATES)):
        if new := set(keys) - set(found):
            found |= {row.id: row for row in _describe(new)}
        if in_title or len(found) >= limit:
            break
    return sorted(found, key=lambda key: _rank(found[key], terms), reverse=True)[:limit]


def pages_titled(actor: Actor, title: str) -> list[str]:
    """The ids of the pages with that title, in any case; or else of those that once had it."""
    alike = SearchRow.title_terms == index_terms(title)
    today = select(WikiPage.id, WikiPage.title).join(SearchRow).where(alike).limit(_CANDIDATES)
    once = (
        select(WikiPage.id, Revision.title).join(Revision).where(Revision.title != WikiPage.title)
    )
    for titles in (today, once.distinct()):
        rows = db.session.execute(titles.where(LIVE, visible(actor)))
        if found := {row.id for row in rows if row.title.casefold() == title.casefold()}:
            return sorted(found)
    return []


def _candidates(actor: Actor, query: str, count: int) -> Iterator[list[int]]:
    seen = select(WikiPage.id).where(WikiPage.id == SearchRow.page_id, visible(actor))
    # Not EXISTS, which PostgreSQL may answer by reading every page.
    live = ~SearchRow.trashed & seen.scalar_subquery().is_not(None)
    # However many newer titles hold its words, a page is found by its whole title.
    named = select(SearchRow.id).where(SearchRow.title_terms == index_terms(query), live)
    exact = db.session.scalars(named.order_by(SearchRow.id.desc()).limit(count)).all()
    yield [*exact, *INDEX.newest(query, COLUMNS[:1], count, live)]
    yield INDEX.newest(query, COLUMNS[:2], count, live)
    yield INDEX.newest(query, COLUMNS, count, live)


def _describe(keys: set[int]) -> Iterator[Row[Any]]:
    terms = (SearchRow.id, SearchRow.title_terms, SearchRow.topic_terms)
    return iter(db.session.execute(select(*terms).where(SearchRow.id.in_(keys))))


def _rank(row: Row[Any], terms: list[str]) -> tuple[float, float, int]:
    return closeness(row.title_terms, terms), closeness(row.topic_terms, terms) // 1, row.id


def read_pages(
    actor: Actor, keys: Collection[int] = (), page_ids: Collection[str] = ()
) -> list[IndexedPage]:
    """Those with one of the keys or one of the ids."""
    named = WikiPage.id, SearchRow.id, WikiPage.version, WikiPage.title, WikiPage.icon
    pages = select(*named, SearchRow.text, SearchRow.headings).join_from(SearchRow, WikiPage)
    rows = {
        row[0]: row
        for column, values in ((SearchRow.id, keys), (SearchRow.page_id, page_ids))
        if values
        for row in db.session.execute(pages.where(among(column, values), LIVE, visible(actor)))
    }
    return [
        IndexedPage(
            page_id, key, version, title, icon, len(text), passages_of(text, headings or ())
        )
        for page_id, key, version, title, icon, text, headings in rows.values()
    ]
