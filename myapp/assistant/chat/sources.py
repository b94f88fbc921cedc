"""Where an answer's facts came from: what our tools returned, and what custom tools cite."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from myapp.core.actor import Actor
from myapp.core.audit import previews
from myapp.core.audit.subjects import Link
from myapp.core.util import codec
from myapp.core.web.urls import app_path

Source = dict[str, Any]

MAX_SOURCES = 200
_CITATIONS = ("sitevision", "assistant", "sources")


def links_to(actor: Actor, ids: Iterable[str]) -> dict[str, Link]:
    """The records, pages and tables among the ids that the actor may open."""
    return previews.links(actor, ids, kinds=("record", "page", "table"))


def returned_ids(result: dict[str, Any]) -> list[str]:
    """The id of the thing that a result is, or of each that it lists."""
    lists = (result.get(key) for key in ("items", "created", "updated", "tables"))
    things = [result, *(item for items in lists if isinstance(items, list) for item in items)]
    ids = (thing.get("id") for thing in things if isinstance(thing, dict))
    return [one for one in ids if isinstance(one, str)]


def internal(subject_id: str) -> Source:
    return {"id": subject_id, "type": "internal"}


def with_headings(subject_ids: Sequence[str], result: dict[str, Any]) -> Iterator[Source]:
    """A listed item with a `heading` is cited by that, and by the place that its `url` names."""
    items = result["items"] if isinstance(result.get("items"), list) else []
    places = {
        item.get("id"): {"heading": _text(item["heading"]), "anchor": item["url"].partition("#")[2]}
        for item in items
        if isinstance(item, dict) and "heading" in item and isinstance(item.get("url"), str)
    }
    return (internal(one) | places.get(one, {}) for one in subject_ids)


def cited(meta: Any) -> list[Source]:
    """The well-formed sources in a result's `_meta`."""
    found = meta.get(".".join(_CITATIONS)) if isinstance(meta, dict) else None
    if found is None:
        found = meta
        for key in _CITATIONS:
            found = found.get(key) if isinstance(found, dict) else None
    entries = found[:MAX_SOURCES] if isinstance(found, list) else []
    return [source for entry in entries if (source := _well_formed(entry))]


def merged(*groups: Iterable[Source]) -> list[Source]:
    """In order, without duplicates. When there are too many, the latest are kept."""
    kept: list[Source] = []
    seen: set[object] = set()
    for source in (source for group in groups for source in group):
        keys = {(source["type"], source.get("source"), source["id"]), source.get("url")} - {None}
        if seen.isdisjoint(keys):
            kept.append(source)
        seen |= keys
    return kept[-MAX_SOURCES:]


def links_of(actor: Actor, sources: Sequence[Source]) -> dict[str, Link]:
    return links_to(actor, (source["id"] for source in sources if source["type"] == "internal"))


def shown(sources: Sequence[Source], links: dict[str, Link]) -> Iterator[Source]:
    """With today's names and addresses. An internal one with no link is left out."""
    for source in sources:
        if source["type"] == "external":
            yield source
        elif (link := links.get(source["id"])) and link.path:
            place = f"#{source['anchor']}" if source.get("anchor") else ""
            yield source | {"name": link.title, "url": app_path(link.path) + place}


def _well_formed(entry: Any) -> Source | None:
    if not isinstance(entry, dict) or not (source_id := _text(entry.get("id"))):
        return None
    if entry.get("type") == "internal":
        return internal(source_id)
    origin, name = _text(entry.get("source")), _text(entry.get("name"))
    if entry.get("type") != "external" or not origin or not name:
        return None
    source = {"id": source_id, "type": "external", "source": origin, "name": name}
    return source | {"url": entry["url"]} if _is_web_address(entry.get("url")) else source


def _text(value: object) -> str:
    return codec.storable(str(value).strip()[:200]) if type(value) in (str, int) else ""


def _is_web_address(url: object) -> bool:
    if not isinstance(url, str) or len(url) > 2000 or not url.isprintable():
        return False
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)
