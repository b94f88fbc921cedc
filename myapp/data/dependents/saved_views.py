"""Saved views' filters, sorts and columns follow a field. What cannot stays with the old column."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sqlalchemy import Text, cast, select

from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.data.access import access_to, known_model
from myapp.data.dependents.conditions import CarriedFilter, carry_filter
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.paths import Followed, follow_stored
from myapp.data.dependents.registry import Dependent, finds_dependents
from myapp.data.grid.columns import can_group_by
from myapp.data.grid.layout import GridLayout
from myapp.data.saved_views import SavedViewRow, is_offered


@finds_dependents
def _saved_views(edit: FieldEdit) -> Iterator[Dependent]:
    # A path can lead here from a view of any model.
    mentions = cast(SavedViewRow.state, Text).contains(edit.old.column)
    for view in db.session.scalars(select(SavedViewRow).where(mentions)).all():
        state, after = view.state, carry_filter(edit, view.state["filter"])
        sorts = list(filter(None, (follow_stored(edit, name) for name, _ in state["sort"])))
        columns = list(filter(None, (follow_stored(edit, name) for name in state["fields"])))
        layout = GridLayout.from_query(state.get("layout", {}))
        is_laid_out = any(follow_stored(edit, name) for name in layout.names)
        if not (after.carried or sorts or columns or is_laid_out):
            continue
        followed = state | {
            "filter": after.parts,
            "sort": [[_name(edit, name, _can_sort), down] for name, down in state["sort"]],
            "fields": [_name(edit, name, _can_show) for name in state["fields"]],
            "layout": layout.renamed(lambda name: _name(edit, name, _can_show)).query,
        }
        group = follow_stored(edit, layout.grouped) if layout.grouped else None
        problem = " ".join(_problems(edit, after, sorts, columns, group)) or None
        yield Dependent(
            "Saved view", _link(edit, view), problem, follow=partial(_save, view, followed)
        )


def _name(edit: FieldEdit, name: str, fits: Callable[[FieldEdit, Followed], bool]) -> str:
    followed = follow_stored(edit, name)
    return followed.name if followed and fits(edit, followed) else name


def _can_show(edit: FieldEdit, followed: Followed) -> bool:
    return followed.ends_in_field or not (followed.leads_elsewhere or edit.new.multiple)


def _can_sort(edit: FieldEdit, followed: Followed) -> bool:
    return edit.new.type.sortable and _can_show(edit, followed)


def _link(edit: FieldEdit, view: SavedViewRow) -> Link:
    model = known_model(edit.actor, view.model_id)
    access = model and access_to(edit.actor, model)
    if access and (model is edit.model or access.may("read")) and is_offered(access, view):
        return Link(view.name, f"{access.model.path}/views/{view.id}")
    return Link("Someone else’s view")


def _problems(
    edit: FieldEdit,
    after: CarriedFilter,
    sorts: list[Followed],
    columns: list[Followed],
    group: Followed | None,
) -> Iterator[str]:
    """They quote no filter, since the view may be private."""
    if after.carried and edit.new.archived:
        yield "Its filter on this field is left out while the field is archived."
    elif after.misfit and edit.convert:
        yield "Its filter on this field does not fit this type, and is left out."
    elif after.misfit:
        yield "It filters by a choice that you removed, and shows nothing until that is changed."
    elif not all(one.same_records for one in after.carried):
        yield "Its filter is kept, but may pick other records."
    if sorts and (edit.new.archived or not all(_can_sort(edit, one) for one in sorts)):
        yield "It is no longer sorted by this field."
    if group and (edit.new.archived or not can_group_by(edit.new)):
        yield "It is no longer grouped by this field."
    if not all(_can_show(edit, one) for one in columns):
        yield "Its columns that go through this field are left out."


def _save(view: SavedViewRow, state: dict[str, Any]) -> None:
    view.state = state
