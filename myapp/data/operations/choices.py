"""Renaming a choice, wherever it is kept: records, history, the default and its dependents."""

from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import select, update

from myapp.core.actor import Actor
from myapp.core.audit.activity import Activity
from myapp.core.db import db
from myapp.core.errors import Invalid, choices, quoted
from myapp.core.guards import requires
from myapp.core.schemas import Input
from myapp.core.util import codec
from myapp.data import catalog
from myapp.data.access import access_to, find_model
from myapp.data.catalog import Model
from myapp.data.changes import check_not_read_only
from myapp.data.dependents.copies import copies_of
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import Dependent, carry_over, checked_dependents
from myapp.data.long_work.follow_ups import State, follow_up
from myapp.data.long_work.history import next_entries
from myapp.data.long_work.rewriting import NewValues, rewrite_records
from myapp.data.long_work.running import then
from myapp.data.long_work.tasks import long_work
from myapp.data.operations.fields import check_not_computed, field_for_change
from myapp.data.operations.models import log_columns
from myapp.data.permissions import MANAGE_SCHEMA
from myapp.data.personal_choices import check_sees_choices
from myapp.data.types.base import Context, Field, Stored, parse_value


class RenameChoice(Input):
    choice: str
    name: str


@requires(MANAGE_SCHEMA)
def preview_rename(actor: Actor, key: str, name: str, args: RenameChoice) -> list[Dependent]:
    model = find_model(actor, key)
    return checked_dependents(_edit(actor, model, model.field(name, "field"), args), "name")


@long_work("renaming a choice")
@requires(MANAGE_SCHEMA)
def rename_choice(actor: Actor, key: str, name: str, args: RenameChoice) -> None:
    """It is the same choice under another name, so no record gets a new version."""
    model, field, row = field_for_change(actor, key, name)
    edit = _edit(actor, model, field, args)
    renaming = _Renaming(field, args.choice, args.name.strip())
    if renaming.new == renaming.old:
        return
    carry_over(edit, "name")
    if (default := renaming.stored(parse_value(field, field.default, Context(actor)))) is not None:
        row.default = field.type.show(field, default, {})
    row.options = dict(edit.new.options)
    rewrite_records(model, NewValues(field, field, renaming.stored))
    names = {"column": field.column, "old": renaming.old, "new": renaming.new}
    then(model, _rename_in_history, {"model": model.id, **names})
    after = {"field": field.label, "choice": renaming.new}
    log_columns(actor, "field.updated", model, [field], {"choice": renaming.old}, after)


def present_name(model: Model, field: Field, choice: str) -> str:
    """What a choice is called now, for those who hold it under an earlier name."""
    if choice in field.choices:
        return choice
    columns = [[one.column] for one in (field, *copies_of(model, field))]
    changes = select(Activity).filter_by(subject_id=str(model.id), action="field.updated")
    for entry in db.session.scalars(changes.order_by(Activity.id)):
        before, after = entry.before or {}, entry.after or {}
        is_mine = before.get("columns") in columns
        if is_mine and before["choice"].casefold() == choice.casefold():
            choice = after["choice"]
    return choice


def _edit(actor: Actor, model: Model, field: Field, args: RenameChoice) -> FieldEdit:
    check_sees_choices(actor, field)
    check_not_computed(field, "choice")
    check_not_read_only(access_to(actor, model), [field.column])
    renaming = _Renaming(field, args.choice, args.name.strip())
    new = replace(field, options=renaming.options())
    return FieldEdit(actor, model, field, new, renamed_choices={renaming.old: renaming.new})


@dataclass(frozen=True)
class _Renaming:
    field: Field
    old: str
    new: str

    def options(self) -> dict[str, Any]:
        listed = self.field.choices
        if self.old not in listed:
            problem = f"{quoted(self.old)} is not a choice. Valid: {choices(listed)}."
            raise Invalid.at("choice", problem)
        if not self.new:
            raise Invalid.at("name", "This is required.")
        try:
            return self.field.type.configure({"choices": list(map(self._sent, listed))})
        except ValueError as error:
            raise Invalid.at("name", str(error)) from None

    def stored(self, value: Stored) -> Stored:
        if value is not None and self.field.type.is_list:
            return codec.dumps([self._sent(item) for item in codec.loads(value)])
        return self.new if value == self.old else value

    def _sent(self, value: Any) -> Any:
        return self.new if str(value).strip().casefold() == self.old.casefold() else value


@follow_up("choice in history", blocking=True)
def _rename_in_history(state: State, count: int) -> State | None:
    """Otherwise Revert and Undo would write a choice that no longer exists."""
    column = state["column"]
    field = catalog.every_model()[state["model"]].by_column[column]
    renamed, changed = _Renaming(field, state["old"], state["new"]).stored, []
    entries, rest = next_entries(state, count, Activity.before, Activity.after)
    for _, number, *sides in entries:
        before, after = (
            side | {column: renamed(side[column])} if side and column in side else side
            for side in sides
        )
        if [before, after] != sides:
            changed.append({"id": number, "before": before, "after": after})
    if changed:
        db.session.execute(update(Activity), changed)
    return rest
