"""One search over sections, named things, wiki pages, records and comments, among what the caller may see."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import get_args

from sqlalchemy import select

from myapp.accounts import directory
from myapp.comments.finding import find_comments
from myapp.comments.mentions import plain_text
from myapp.comments.presenting import comment_path
from myapp.core.actor import Actor
from myapp.core.audit.subjects import SubjectType
from myapp.core.db import db
from myapp.core.errors import Invalid, ModelBusy
from myapp.core.navigation import place_of
from myapp.core.registry import reachable, registry
from myapp.core.search.ranking import closeness, excerpt, has_every_term
from myapp.core.search.terms import index_terms, query_terms
from myapp.data.access import ModelAccess, access_to, readable_models
from myapp.data.presenting import presenter_for
from myapp.data.query.many_models import possible_matches, possible_namesakes
from myapp.data.query.selection import RecordQuery
from myapp.data.record_ids import record_id
from myapp.data.schemas import Condition, Operator, Selection
from myapp.wiki.models import page_path
from myapp.wiki.operations.reads import recent_pages
from myapp.wiki.permissions import READ as READ_WIKI
from myapp.wiki.schemas import PageHit
from myapp.wiki.search.finding import ask, find_pages
from myapp.workspace.schemas import NAMED, Kind

KINDS: tuple[Kind, ...] = get_args(Kind)
MAX_RESULTS = 25
MAX_CLOSEST = 5
MAX_COMMENTS = 10
# Names are compared in Python, so only the newest of each kind are read.
MAX_NAMES = 2000


@dataclass(frozen=True)
class Found:
    kind: Kind
    title: str
    path: str
    snippet: str
    # Where it is, such as "Wiki" or a model's name.
    context: str
    # A Bootstrap Icons name, which a page's own emoji takes the place of.
    icon: str
    emoji: str | None = None
    id: str | None = None
    model_key: str | None = None


def find(actor: Actor, query: str, kinds: Collection[str] = KINDS) -> list[Found]:
    """The closest titles first. Among equals the sources take turns, so none crowds out another."""
    if not (terms := query_terms(query)):
        return []
    sources: list[list[Found]] = []
    if "section" in kinds:
        sources.append(list(_sections(actor, query)))
    if NAMED in kinds:
        sources += [list(_named(actor, kind, terms)) for kind in registry().subject_types.values()]
    if "page" in kinds and _reads_wiki(actor):
        sources.append([_page(hit, "Wiki") for hit in find_pages(actor, query, MAX_RESULTS)])
    if "record" in kinds and reachable(actor, "data"):
        sources += _of_each_model(actor, query)
    if "comment" in kinds:
        sources.append(list(_comments(actor, query)))
    in_turns = [found for turn in zip_longest(*sources) for found in turn if found]
    in_turns.sort(key=lambda found: -closeness(index_terms(found.title), terms))
    return [
        replace(found, snippet=excerpt(found.snippet, terms))
        if found.kind in ("record", "comment")
        else found
        for found in in_turns[:MAX_RESULTS]
    ]


def all_sections(actor: Actor) -> Iterator[Found]:
    hidden = [
        place
        for area in registry().areas.values()
        if not reachable(actor, area.name)
        for place in area.destinations
    ]
    for place in registry().destinations_for(actor):
        if place in hidden:
            continue
        context = "" if place.section == "main" else place.section.capitalize()
        yield Found("section", place.label, place.path, place.description, context, place.icon)
        for child in place.children(actor) if place.children else ():
            if child.path:
                yield Found("section", child.title, child.path, "", place.label, place.icon)


def _sections(actor: Actor, query: str) -> Iterator[Found]:
    terms = query_terms(query)
    for section in all_sections(actor):
        if has_every_term(index_terms(section.title, section.snippet), terms):
            yield section


def _named(actor: Actor, kind: SubjectType, terms: Sequence[str]) -> Iterator[Found]:
    if not (kind.named_in and kind.links):
        return
    names = select(kind.named_in.id, kind.named_in.name).order_by(kind.named_in.id.desc())
    ids = [
        one
        for one, name in db.session.execute(names.limit(MAX_NAMES))
        if has_every_term(index_terms(name), terms)
    ]
    places = registry().destinations_for(actor)
    for link in kind.links(actor, ids).values() if ids else ():
        if link.path and (place := place_of(link.path, places)):
            yield Found("section", link.title, link.path, "", place.label, place.icon)


def latest_pages(actor: Actor) -> list[Found]:
    """What a picker offers before anything is typed."""
    return [
        Found("page", page.title, page.path, "", "Wiki", "file-text", page.icon, page.id)
        for page in (recent_pages(actor, MAX_RESULTS) if actor.can(READ_WIKI) else ())
    ]


def closest_pages(actor: Actor, query: str) -> list[Found]:
    """For when nothing has every word. A person's query comes key by key, so it asks no model."""
    if not _reads_wiki(actor):
        return []
    found = ask(actor, query, MAX_CLOSEST, by_meaning=actor.is_agent)
    return [_page(hit, "Wiki, a partial match") for hit in found.hits]


def _reads_wiki(actor: Actor) -> bool:
    return actor.can(READ_WIKI) and reachable(actor, "wiki")


def _page(hit: PageHit, context: str) -> Found:
    path = page_path(hit.id)
    return Found("page", hit.title, path, hit.snippet, context, "file-text", hit.icon, hit.id)


def _comments(actor: Actor, query: str) -> Iterator[Found]:
    """Under their subject's title and id."""
    for comment, subject in find_comments(actor, query, MAX_COMMENTS):
        path, text = comment_path(subject, comment), plain_text(comment.text)
        context = f"Comment by {directory.name_of(comment.user_id)}"
        yield Found(
            "comment", subject.title, path, text, context, "chat-left-text", id=comment.subject_id
        )


def _of_each_model(actor: Actor, query: str) -> Iterator[list[Found]]:
    """Once each result could be another model's title, the rest offer only a record of that very name."""
    terms, titled = query_terms(query), 0
    models = iter(possible_matches(readable_models(actor), query))
    for model in models:
        yield (records := _records(access_to(actor, model), query))
        titled += any(has_every_term(index_terms(one.title), terms) for one in records)
        if titled == MAX_RESULTS:
            break
    for model in possible_namesakes(list(models), query):
        records = _records(access_to(actor, model), query)
        yield [one for one in records if one.title.lower() == query.lower()]


def _records(access: ModelAccess, query: str) -> list[Found]:
    """With all the text that a snippet may quote, which is never a personal field's."""
    model = access.model
    quotable = tuple(
        field
        for field in access.fields
        if field.type.searchable
        and field.type.wide
        and field.is_stored
        and not field.personal
        and field is not model.title_field
    )
    presenter = presenter_for(access, quotable)

    selection, title = Selection(key=model.key, search=query), model.title_field
    try:
        rows, more = RecordQuery(access, selection).page(presenter, None, MAX_RESULTS)
    except ModelBusy as busy:
        return [Found("section", model.name, model.path, busy.message, "Data", "hourglass-split")]
    # Newer records that only mention the words must not hide the one that is named so.
    if more and title:
        op: Operator = "starts" if "starts" in title.type.operators else "eq"
        named = [Condition(field=title.key, op=op, value=query)]
        by_title = RecordQuery(access, selection, ((title, False),), named)
        with suppress(Invalid):  # The words are no value of the title's type.
            rows = by_title.page(presenter, None, MAX_RESULTS)[0] + rows
    return [
        Found(
            "record",
            model.title_of(row.title, number),
            model.record_path(number),
            "\n".join(row._mapping[field.column] or "" for field in quotable),
            model.name,
            "table",
            id=record_id(model.id, number),
            model_key=model.key,
        )
        for number, row in {row.id: row for row in rows}.items()
    ]
