"""Pages in the activity log: what a viewer sees of each change, and the events they raise."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, select

from myapp.core.actor import Actor
from myapp.core.audit.activity import Activity, Entry
from myapp.core.audit.subjects import Change, Event, FieldChange, Link, SubjectType
from myapp.core.db import db
from myapp.core.errors import NotFound
from myapp.wiki.access import (
    LIVE,
    find_page,
    hidden_among,
    hidden_pages,
    revision_texts,
    saved_page,
    visible,
)
from myapp.wiki.area import wiki
from myapp.wiki.models import WikiPage, page_path
from myapp.wiki.operations.undo import undo
from myapp.wiki.permissions import READ
from myapp.wiki.store import PAGE

_ERASED = Link("An erased page")
_IDS_PER_QUERY = 10_000

_Texts = Mapping[tuple[str, int], str]


def page_links(actor: Actor, ids: Sequence[str], *, with_trash: bool = False) -> dict[str, Link]:
    wanted = list({page_id for page_id in ids if page_id.startswith("pag_")})
    pages = select(WikiPage.id, WikiPage.title).where(visible(actor))
    pages = pages if with_trash else pages.where(LIVE)
    return {
        row.id: Link(row.title, page_path(row.id))
        for start in range(0, len(wanted) if actor.can(READ) else 0, _IDS_PER_QUERY)
        for row in db.session.execute(
            pages.where(WikiPage.id.in_(wanted[start : start + _IDS_PER_QUERY]))
        )
    }


def _describe(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    if not actor.can(READ):
        return [None] * len(entries)
    sides = [side for entry in entries for side in (entry.before, entry.after) if side]
    related = [side.get(key) or "" for side in sides for key in ("parent_id", "before_id")]
    links = page_links(actor, [entry.subject_id for entry in entries] + related, with_trash=True)
    hidden = hidden_among(actor, {entry.subject_id for entry in entries} - links.keys())
    texts = _texts([entry for entry in entries if entry.subject_id in links])
    return [
        None
        if entry.subject_id in hidden
        else Change(
            entry.action, links.get(entry.subject_id, _ERASED), list(_changes(entry, links, texts))
        )
        for entry in entries
    ]


def _secret_from(actor: Actor) -> ColumnElement[bool] | None:
    hidden = hidden_pages(actor)
    return None if hidden is None else Activity.subject_id.in_(hidden)


def _edited_version(entry: Entry) -> int | None:
    return entry.version if (entry.after or {}).get("edited") else None


def _texts(entries: Sequence[Entry]) -> _Texts:
    keys = {
        (entry.subject_id, number)
        for entry in entries
        if (version := _edited_version(entry))
        for number in (version - 1, version)
    }
    return revision_texts(keys)


def _changes(entry: Entry, links: Mapping[str, Link], texts: _Texts) -> Iterator[FieldChange]:
    before, after = entry.before or {}, entry.after or {}
    for key in ("title", "icon", "access"):
        if before.get(key) != after.get(key):
            yield FieldChange(key.capitalize(), before.get(key), after.get(key))
    if (was := _place(before, links)) != (now := _place(after, links)):
        yield FieldChange("Place", was, now)
    if count := after.get("imported"):
        yield FieldChange("Pages", None, str(count))
    if version := _edited_version(entry):
        old, new = (texts.get((entry.subject_id, number)) for number in (version - 1, version))
        yield FieldChange("Text", old, new, is_text=True)


def _place(side: Mapping[str, Any], links: Mapping[str, Link]) -> str | None:
    if "parent_id" not in side:
        return None
    parent_id, sibling_id = side["parent_id"], side.get("before_id") or ""
    place = (
        f"Under {links.get(parent_id, Link('another page')).title}" if parent_id else "Top level"
    )
    return f"{place}, before {links[sibling_id].title}" if sibling_id in links else place


def _payload(actor: Actor, entry: Entry) -> dict[str, Any] | None:
    if not actor.can(READ):
        return None
    try:
        page = find_page(actor, entry.subject_id, in_trash=None)
    except NotFound:
        return None
    changed = []
    if entry.action == "page.updated":
        before, after = entry.before or {}, entry.after or {}
        changed = [key for key in ("title", "icon") if before[key] != after[key]]
        changed += ["content"] if after["edited"] else []
    return {"page": saved_page(actor, page).model_dump(), "changed": changed}


_PAYLOAD = {
    "page": "The page: id, title, icon, parentId, version and url.",
    "changed": "For an update, which of title, icon and content changed.",
}

wiki.subject_types.append(
    SubjectType(
        PAGE,
        _describe,
        page_links,
        undo,
        secret_from=_secret_from,
        links_with_trash=partial(page_links, with_trash=True),
    )
)
wiki.events += [
    Event(f"page.{verb}", f"A wiki page is {label}", _PAYLOAD, _payload)
    for verb, label in {
        "created": "created",
        "updated": "edited or renamed",
        "moved": "moved",
        "deleted": "deleted",
        "restored": "restored",
    }.items()
]
