"""Saved views' filters, sorts and columns follow a field. What cannot stays with the old column."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from sqlalchemy import select

from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.data.dependents.conditions import CarriedFilter, carry_filter
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import Dependent, finds_dependents
from myapp.data.saved_views import SavedViewRow, is_offered


@finds_dependents
def _saved_views(edit: FieldEdit) -> Iterator[Dependent]:
    old, new = edit.old.column, edit.new.column
    sorted_by = new if edit.new.type.sortable else old
    for view in db.session.scalars(select(SavedViewRow).filter_by(model_id=edit.model.id)).all():
        state, after = view.state, carry_filter(edit, view.state["filter"])
        sorts = any(name == old for name, _ in state["sort"])
        if not (after.carried or sorts or old in state["fields"]):
            continue
        followed = state | {
            "filter": after.parts,
            "sort": [[sorted_by if name == old else name, down] for name, down in state["sort"]],
            "fields": [new if name == old else name for name in state["fields"]],
        }
        link = Link("Someone else’s view")
        if is_offered(edit.access, view):
            link = Link(view.name, f"{edit.model.path}/views/{view.id}")
        problem = " ".join(_problems(edit, after, sorts)) or None
        yield Dependent("Saved view", link, problem, follow=partial(_save, view, followed))


def _problems(edit: FieldEdit, after: CarriedFilter, sorts: bool) -> Iterator[str]:
    """They quote no filter, since the view may be private."""
    if after.carried and edit.new.archived:
        yield "Its filter on this field is left out while the field is archived."
    elif after.misfit and edit.convert:
        yield "Its filter on this field does not fit this type, and is left out."
    elif after.misfit:
        yield "It filters by a choice that you removed, and shows nothing until that is changed."
    elif not all(one.same_records for one in after.carried):
        yield "Its filter is kept, but may pick other records."
    if sorts and (edit.new.archived or not edit.new.type.sortable):
        yield "It is no longer sorted by this field."


def _save(view: SavedViewRow, state: dict[str, Any]) -> None:
    view.state = state
