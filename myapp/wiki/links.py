"""Finishes a page's HTML for one reader: links get the app's prefix, and empty ones a title."""

import re

from markupsafe import Markup, escape

from myapp.core.actor import Actor
from myapp.core.audit.subjects import Link
from myapp.core.registry import registry
from myapp.core.web.urls import app_path
from myapp.wiki.markdown import ANCHOR_PREFIX, Document

# The sanitiser escapes `<` in text and `"` in attributes, so these match only real tags.
_LINK = re.compile(r'<a href="([^"]*)"((?: \w+="[^"]*")*)>(</a>)?')
_IMAGE = '<img src="/'
_SUBJECT = re.compile(r"/((?:pag|rec)_[0-9a-f_]+)/?(?:[?#]|$)")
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
    return Markup(_LINK.sub(finished, html))  # noqa: S704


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
