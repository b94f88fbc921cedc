"""Finishes a page's HTML for one reader: links get the app's prefix, and empty ones a title."""

import re
from html import unescape

from markupsafe import Markup, escape
from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.core.db.many_rows import among
from myapp.core.registry import registry
from myapp.core.web.urls import app_path
from myapp.wiki.access import LIVE, visible
from myapp.wiki.markdown import ANCHOR_PREFIX, PAGE_ID, Document
from myapp.wiki.models import Revision, WikiPage

# The sanitiser escapes `<` in text and `"` in attributes, so these match only real tags.
_LINK = re.compile(r'<a href="([^"]*)"((?: \w+="[^"]*")*)>(</a>)?')
_IMAGE = '<img src="/'
_SUBJECT = re.compile(r"/((?:pag|rec)_[0-9a-f_]+)/?(?:[?#]|$)")
_PLAIN_PAGE_LINK = re.compile(f'(<a href="[^"]*/wiki/({PAGE_ID})[^>]*>)([^<]+)</a>')
_UNTITLED_PAGE_LINK = re.compile(rf"\[\]\([^\s()]*/wiki/({PAGE_ID})")
# Bounds the queries that one page can cause.
_MAX_TITLES = 2000


def html_for(actor: Actor, document: Document) -> Markup:
    """`[](/data/deals/rec_…)` shows the record's title of today, and only to who may read it."""
    empty = (match[1] for match in _LINK.finditer(document.html) if match[3])
    links = _links(actor, list(dict.fromkeys(filter(None, map(_subject_id, empty)))))

    def finished(match: re.Match[str]) -> str:
        address, attributes, closing = match.groups("")
        subject_id = _subject_id(address) if closing else None
        if subject_id is None:
            return f'<a href="{_address(address)}"{attributes}>{closing and address}{closing}'
        if (link := links.get(subject_id)) and link.path:
            target = str(escape(link.path)) + "".join(address.partition("#")[1:])
            return f'<a href="{_address(target)}" class="mention">{escape(link.title)}</a>'
        return '<span class="mention muted">Deleted, or not shared with you</span>'

    html = document.html.replace(_IMAGE, f'<img loading="lazy" src="{escape(app_path("/"))}')
    return Markup(_LINK.sub(finished, _with_present_titles(actor, html)))  # noqa: S704


def linked_titles(actor: Actor, markdown: str) -> list[tuple[str, str]]:
    """The id and title of each visible page that the text links to without words of its own."""
    ids = list(dict.fromkeys(_UNTITLED_PAGE_LINK.findall(markdown)))
    links = _links(actor, ids)
    return [(page_id, links[page_id].title) for page_id in ids if page_id in links]


def _with_present_titles(actor: Actor, html: str) -> str:
    """A link whose words are a former title of its page follows the renaming."""
    if not (ids := [match[2] for match in _PLAIN_PAGE_LINK.finditer(html)][:_MAX_TITLES]):
        return html
    renamings = (
        select(WikiPage.id, Revision.title, WikiPage.title)
        .join(Revision)
        .where(among(WikiPage.id, ids), Revision.title != WikiPage.title, LIVE, visible(actor))
    )
    titles = {(one, old): new for one, old, new in db.session.execute(renamings.distinct())}

    def renamed(match: re.Match[str]) -> str:
        title = titles.get((match[2], unescape(match[3])))
        return f"{match[1]}{escape(title)}</a>" if title else match[0]

    return _PLAIN_PAGE_LINK.sub(renamed, html) if titles else html


def _subject_id(address: str) -> str | None:
    found = _SUBJECT.search(address)
    return found[1] if found else None


def _links(actor: Actor, ids: list[str]) -> dict[str, Link]:
    links: dict[str, Link] = {}
    for name in ("page", "record") if ids else ():
        if find := registry().subject_types[name].links:
            links |= find(actor, ids[:_MAX_TITLES])
    return links


def _address(address: str) -> str:
    if not address.startswith(("/", "#")) or address.startswith("//"):
        return address
    path, mark, fragment = address.partition("#")
    if fragment and (not path or path.startswith("/wiki/")):
        fragment = ANCHOR_PREFIX + fragment.removeprefix(ANCHOR_PREFIX)
    return f"{escape(app_path('')) if path else ''}{path}{mark}{fragment}"
