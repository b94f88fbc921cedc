"""What the home page lists. It reads only the models whose records may be among the latest."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from heapq import nlargest
from typing import Any

from sqlalchemy import Row

from myapp.core.actor import Actor
from myapp.core.search.terms import query_terms
from myapp.data.access import ModelAccess, access_to, readable_models
from myapp.data.catalog import Model
from myapp.data.presenting import Presenter, display_text, presenter_for, shown_value
from myapp.data.query.many_models import latest_changes, latest_changes_naming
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
    items = _latest_records(actor, latest_changes(readable_models(actor)), _every_record)
    if actor.can(READ_WIKI):
        items += [
            Item(page.title, page.path, "Wiki", page.updated_at, "file-text", page.icon)
            for page in recent_pages(actor, MAX_ITEMS)
        ]
    return nlargest(MAX_ITEMS, items, key=lambda item: item.changed_at)


def assigned(actor: Actor) -> list[Item]:
    """Records in which a person field that the actor can see is the actor, and that are open."""
    not_after = latest_changes_naming(readable_models(actor), actor.me)
    return _latest_records(actor, not_after, _open_and_mine)


def _every_record(access: ModelAccess) -> list[RecordQuery]:
    return [RecordQuery(access, Selection.model_construct(key=access.model.key))]


def _open_and_mine(access: ModelAccess) -> Iterator[RecordQuery]:
    people = [field for field in access.fields if field.type.is_person and field.is_stored]
    mine = [Condition(field=field.key, value="@me") for field in people]
    groups = [[condition] for condition in mine[:_QUERIED_ALONE]] + [mine[_QUERIED_ALONE:]]
    for any_of in filter(None, groups):
        match: Match = "any" if len(any_of) > 1 else "all"
        selection = Selection.model_construct(key=access.model.key, filter=any_of, match=match)
        yield RecordQuery(access, selection, within=_is_open(access))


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


def _latest_records(
    actor: Actor,
    not_after: Mapping[Model, float],
    queries: Callable[[ModelAccess], Iterable[RecordQuery]],
) -> list[Item]:
    """A model is read only if it may have a later record than those found. Only those shown are described."""
    latest: list[tuple[Presenter, Row[Any]]] = []
    for model in sorted(not_after, key=not_after.__getitem__, reverse=True):
        if len(latest) == MAX_ITEMS and _rank(latest[-1]) > (not_after[model], -model.id):
            continue
        access = access_to(actor, model)
        states = [field for field in access.fields if field.type.is_one_choice]
        days = [field for field in access.fields if field.type.is_day]
        presenter = presenter_for(access, (*states[:1], *days[:1]))
        rows = {
            row.id: (presenter, row)
            for query in queries(access)
            for row in query.page(presenter, None, MAX_ITEMS)[0]
        }
        latest = nlargest(MAX_ITEMS, [*latest, *rows.values()], key=_rank)
    return [_item(presenter, row) for presenter, row in latest]


def _rank(found: tuple[Presenter, Row[Any]]) -> tuple[float, int]:
    """Ties go by the model, so that the order of reading, which hidden records bear on, never shows."""
    presenter, row = found
    return row.updated_at, -presenter.access.model.id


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
