"""Saved views: a table's filter, sort, columns and layout under a name, for one person or for all."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ForeignKey, select
from sqlalchemy.orm import Mapped, mapped_column

from myapp.core.actor import Actor
from myapp.core.db import Base, db, paging
from myapp.core.db.transactions import transaction
from myapp.core.errors import Forbidden, NotFound, TooLarge
from myapp.core.guards import requires
from myapp.core.schemas import Input
from myapp.core.util.ids import new_id
from myapp.data.access import ModelAccess, access_model
from myapp.data.grid.layout import GridLayout
from myapp.data.model_schemas import Label
from myapp.data.operations.models import log_model
from myapp.data.permissions import MANAGE_SCHEMA, READ, READ_SCHEMA
from myapp.data.query.paths import column_field, reaches_many, stored_field
from myapp.data.query.selection import LATEST_FIRST, RecordQuery, parse_sort, sort_text
from myapp.data.query.stored_names import filtered_fields, named_filter, stored_filter
from myapp.data.schemas import ListRecords
from myapp.data.types.base import Field

MAX_VIEWS = 50
_PLAIN_LAYOUT = GridLayout()


class SavedViewRow(Base):
    __tablename__ = "data_saved_views"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: new_id("viw"))
    model_id: Mapped[int] = mapped_column(
        ForeignKey("data_models.id", ondelete="CASCADE"), index=True
    )
    owner_id: Mapped[str] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    name: Mapped[str]
    shared: Mapped[bool]
    # Names fields by column, so that a rename leaves it whole. It never holds a search, whose
    # words could be from a personal field.
    state: Mapped[dict[str, Any]]


class ViewSettings(Input):
    name: Label
    shared: bool = False


class ViewState(ListRecords):
    layout: GridLayout = _PLAIN_LAYOUT


@dataclass(frozen=True)
class SavedView:
    """A view as one actor may see it."""

    id: str
    name: str
    shared: bool
    editable: bool
    state: ViewState
    # The labels of archived fields that it would filter on.
    filters_left_out: list[str]
    # And of those that it would sort by.
    sorts_left_out: list[str]


@requires(READ_SCHEMA, READ)
def list_views(actor: Actor, key: str) -> list[SavedView]:
    access = access_model(actor, key, "read")
    offered = SavedViewRow.shared | (SavedViewRow.owner_id == actor.me)
    rows = db.session.scalars(
        select(SavedViewRow).filter_by(model_id=access.model.id).where(offered)
    )
    views = [view for row in rows if (view := _as_seen(access, row))]
    return sorted(views, key=lambda view: (view.name.casefold(), view.id))


@requires(READ_SCHEMA, READ)
def get_view(actor: Actor, key: str, view_id: str) -> SavedView:
    for view in list_views(actor, key):
        if view.id == view_id:
            return view
    raise NotFound("There is no such view.")


@requires(READ_SCHEMA, READ)
@transaction()
def create_view(
    actor: Actor, settings: ViewSettings, state: ListRecords, layout: GridLayout = _PLAIN_LAYOUT
) -> str:
    access = access_model(actor, state.key, "read")
    whose = {"model_id": access.model.id, "owner_id": actor.me}
    if paging.count(select(SavedViewRow).filter_by(**whose)) >= MAX_VIEWS:
        raise TooLarge(f"You may have at most {MAX_VIEWS} views of one model.")
    row = SavedViewRow(**whose, state=_stored(access, state, layout))
    _apply(access, row, settings)
    db.session.add(row)
    db.session.flush()
    _log(access, "view.created", row)
    return row.id


@requires(READ_SCHEMA, READ)
@transaction()
def change_view(actor: Actor, key: str, view_id: str, settings: ViewSettings) -> None:
    access, row = _for_change(actor, key, view_id)
    _apply(access, row, settings)
    _log(access, "view.updated", row)


@requires(READ_SCHEMA, READ)
@transaction()
def replace_view_state(
    actor: Actor, view_id: str, state: ListRecords, layout: GridLayout = _PLAIN_LAYOUT
) -> None:
    access, row = _for_change(actor, state.key, view_id)
    row.state = _stored(access, state, layout)
    _log(access, "view.updated", row)


@requires(READ_SCHEMA, READ)
@transaction()
def delete_view(actor: Actor, key: str, view_id: str) -> None:
    access, row = _for_change(actor, key, view_id)
    db.session.delete(row)
    _log(access, "view.deleted", row)


def may_share(access: ModelAccess) -> bool:
    return access.may("write") or access.actor.can(MANAGE_SCHEMA)


def is_offered(access: ModelAccess, row: SavedViewRow) -> bool:
    return (row.shared or row.owner_id == access.actor.me) and _as_seen(access, row) is not None


def _apply(access: ModelAccess, row: SavedViewRow, settings: ViewSettings) -> None:
    if settings.shared and not may_share(access):
        raise Forbidden("Only those who may change this model's records can share a view of it.")
    row.name, row.shared = settings.name, settings.shared


def _for_change(actor: Actor, key: str, view_id: str) -> tuple[ModelAccess, SavedViewRow]:
    if not get_view(actor, key, view_id).editable:
        raise Forbidden("A view is changed by whoever saved it, or by those who manage the models.")
    return access_model(actor, key, "read"), db.session.get_one(SavedViewRow, view_id)


def _stored(access: ModelAccess, state: ListRecords, layout: GridLayout) -> dict[str, Any]:
    query, order = RecordQuery(access, state), parse_sort(access, state.sort)
    query.conditions  # noqa: B018 - Refuses values that do not fit their fields.

    def column(name: str) -> str:
        return access.path(column_field(access, name).key, "fields").column

    return {
        "filter": stored_filter(access, state.filter),
        "match": state.match,
        "sort": [] if order is LATEST_FIRST else [[field.column, down] for field, down in order],
        "fields": list(map(column, state.fields)),
        "layout": layout.renamed(column).query,
    }


def _as_seen(access: ModelAccess, row: SavedViewRow) -> SavedView | None:
    """None if it filters on a field that the actor cannot see: even its name could tell."""
    model, state = access.model, row.state
    filtered = filtered_fields(model, state["filter"])
    if not all(access.reaches(field) for field in filtered if field):
        return None
    layout = GridLayout.from_query(state.get("layout", {}))
    usable = {
        name: field
        for name in (*state["fields"], *(name for name, _ in state["sort"]), *layout.names)
        if (field := stored_field(model, name))
        and access.reaches(field)
        and not (field.archived or reaches_many(field))
    }
    arguments = {
        "key": model.key,
        "filter": named_filter(model, state["filter"]),
        "match": state["match"],
        "sort": sort_text([(usable[name], down) for name, down in state["sort"] if name in usable]),
        "fields": [usable[name].key for name in state["fields"] if name in usable],
    }
    layout = layout.renamed(lambda name: usable[name].key if name in usable else None)
    return SavedView(
        row.id,
        row.name,
        row.shared,
        editable=row.owner_id == access.actor.me or access.actor.can(MANAGE_SCHEMA),
        state=ViewState.parse(arguments).model_copy(update={"layout": layout}),
        filters_left_out=_left_out(access, filtered),
        sorts_left_out=_left_out(access, [stored_field(model, name) for name, _ in state["sort"]]),
    )


def _left_out(access: ModelAccess, fields: list[Field | None]) -> list[str]:
    return [
        field.label
        if field and (field.is_stored or access.reaches(field))
        else "a field of another model"
        for field in fields
        if field is None or field.archived
    ]


def _log(access: ModelAccess, action: str, row: SavedViewRow) -> None:
    """With no name or filter, since everyone who reads the schema can see a model's entries."""
    log_model(access.actor, action, access.model, None, {"shared": row.shared})
