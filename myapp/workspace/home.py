"""What the home page lists. It takes a few queries for each model, however large."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from myapp.core.actor import Actor
from myapp.data.access import Reach, reach_of, readable_models
from myapp.data.presenting import display_text, presenter_for, shown_value
from myapp.data.queries import RecordQuery
from myapp.data.schemas import Condition, Match, Selection
from myapp.data.types.dates import from_micros
from myapp.wiki.operations.reads import recent_pages
from myapp.wiki.permissions import READ as READ_WIKI

MAX_ITEMS = 12
# A query for one field gets an index. Any further person fields share a query.
_QUERIED_ALONE = 3


@dataclass(frozen=True)
class Item:
    title: str
    path: str
    # "Wiki", or a model's name.
    context: str
    changed_at: datetime
    icon: str
    emoji: str | None = None
    # A record's first choice and first date, such as its stage and when it is due.
    details: tuple[str, ...] = ()


def recent(actor: Actor) -> list[Item]:
    items = [item for reach in _reaches(actor) for item in _records(reach)]
    if actor.can(READ_WIKI):
        items += [
            Item(page.title, page.path, "Wiki", page.updated_at, "file-text", page.icon)
            for page in recent_pages(actor, MAX_ITEMS)
        ]
    return _latest(items)


def assigned(actor: Actor) -> list[Item]:
    """Records in which a person field that the actor can see is the actor."""
    items: list[Item] = []
    for reach in _reaches(actor):
        people = [field for field in reach.fields if field.type.name == "user"]
        mine = [Condition(field=field.key, value="@me") for field in people]
        groups = [[condition] for condition in mine[:_QUERIED_ALONE]] + [mine[_QUERIED_ALONE:]]
        items += [item for group in groups if group for item in _records(reach, *group)]
    return _latest(list(dict.fromkeys(items)))


def _reaches(actor: Actor) -> list[Reach]:
    return [reach_of(actor, model) for model in readable_models(actor)]


def _latest(items: list[Item]) -> list[Item]:
    return sorted(items, key=lambda item: item.changed_at, reverse=True)[:MAX_ITEMS]


def _records(reach: Reach, *any_of: Condition) -> Iterator[Item]:
    model, timezone = reach.model, reach.actor.timezone
    first_of_type = {field.type.name: field for field in reversed(reach.fields)}
    fields = tuple(first_of_type[kind] for kind in ("select", "date") if kind in first_of_type)
    match: Match = "any" if len(any_of) > 1 else "all"
    query = RecordQuery(
        reach, Selection.model_construct(key=model.key, filter=list(any_of), match=match)
    )
    for row in query.page(presenter_for(reach, fields), None, MAX_ITEMS)[0]:
        details = (
            display_text(field, shown_value(field, row._mapping[field.column], {}), {}, timezone)
            for field in fields
        )
        yield Item(
            model.title_of(row.title, row.id),
            model.record_path(row.id),
            model.name,
            from_micros(row.updated_at),
            "table",
            details=tuple(filter(None, details)),
        )
