"""What the home page lists. It takes a few queries for each model, however large."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from heapq import nlargest
from typing import Any

from sqlalchemy import Row

from myapp.core.actor import Actor
from myapp.core.search.terms import query_terms
from myapp.data.access import ModelAccess, access_to, readable_models
from myapp.data.presenting import Presenter, display_text, presenter_for, shown_value
from myapp.data.query.selection import RecordQuery
from myapp.data.schemas import Condition, Match, Selection
from myapp.data.types import FIELD_TYPES
from myapp.data.types.dates import from_micros
from myapp.wiki.operations.reads import recent_pages
from myapp.wiki.permissions import READ as READ_WIKI

MAX_ITEMS = 12
# A query for one field gets an index. Any further person fields share a query.
_QUERIED_ALONE = 3
# A model does not say which of its states are final, so these words do: as a choice of a select
# field, as the first word of one ("Closed won"), or as the label of a ticked box.
FINISHED = (
    *("archived", "canceled", "cancelled", "closed", "complete", "completed", "declined", "done"),
    *("delivered", "finished", "fulfilled", "lost", "rejected", "resolved", "shipped", "won"),
)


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
    items = _latest_records((access, []) for access in _reaches(actor))
    if actor.can(READ_WIKI):
        items += [
            Item(page.title, page.path, "Wiki", page.updated_at, "file-text", page.icon)
            for page in recent_pages(actor, MAX_ITEMS)
        ]
    return nlargest(MAX_ITEMS, items, key=lambda item: item.changed_at)


def assigned(actor: Actor) -> list[Item]:
    """Records in which a person field that the actor can see is the actor, and that are open."""
    lists: list[tuple[ModelAccess, list[Condition]]] = []
    for access in _reaches(actor):
        people = [field for field in access.fields if field.type.is_person and field.is_stored]
        mine = [Condition(field=field.key, value="@me") for field in people]
        groups = [[condition] for condition in mine[:_QUERIED_ALONE]] + [mine[_QUERIED_ALONE:]]
        lists += [(access, group) for group in groups if group]
    return _latest_records(lists, only_open=True)


def _is_open(access: ModelAccess) -> list[Condition]:
    fields = [field for field in access.fields if field.is_stored]
    return [
        Condition(field=field.key, op="ne", value=choice)
        for field in fields
        if field.type.is_one_choice
        for choice in field.choices
        if next(iter(query_terms(choice)), "") in FINISHED
    ] + [
        Condition(field=field.key, op="ne", value="true")
        for field in fields
        if field.type is FIELD_TYPES["boolean"] and field.label.lower() in FINISHED
    ]


def _reaches(actor: Actor) -> list[ModelAccess]:
    return [access_to(actor, model) for model in readable_models(actor)]


def _latest_records(
    lists: Iterable[tuple[ModelAccess, list[Condition]]], *, only_open: bool = False
) -> list[Item]:
    """Of the records that meet any of their model's conditions. Only those shown are described."""
    found: dict[tuple[int, int], tuple[Presenter, Row[Any]]] = {}
    for access, any_of in lists:
        match: Match = "any" if len(any_of) > 1 else "all"
        selection = Selection.model_construct(key=access.model.key, filter=any_of, match=match)
        states = [field for field in access.fields if field.type.is_one_choice]
        days = [field for field in access.fields if field.type.is_day]
        presenter = presenter_for(access, (*states[:1], *days[:1]))
        query = RecordQuery(access, selection, within=_is_open(access) if only_open else ())
        for row in query.page(presenter, None, MAX_ITEMS)[0]:
            found[access.model.id, row.id] = presenter, row
    latest = nlargest(MAX_ITEMS, found.values(), key=lambda pair: pair[1].updated_at)
    return [_item(presenter, row) for presenter, row in latest]


def _item(presenter: Presenter, row: Row[Any]) -> Item:
    model, formats = presenter.access.model, presenter.access.actor.formats
    details = (
        display_text(field, shown_value(field, row._mapping[field.column], {}), {}, formats)
        for field in presenter.fields
    )
    return Item(
        model.title_of(row.title, row.id),
        model.record_path(row.id),
        model.name,
        from_micros(row.updated_at),
        "table",
        details=tuple(filter(None, details)),
    )
