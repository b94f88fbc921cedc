"""Renaming a choice, wherever it is kept: records, history, the default and its dependents."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Text, cast, or_, select, update

from myapp.core.actor import Actor
from myapp.core.audit.activity import Activity
from myapp.core.db import db
from myapp.core.db.paging import BATCH_ROWS
from myapp.core.db.transactions import transaction
from myapp.core.errors import Invalid, choices, quoted
from myapp.core.guards import requires
from myapp.core.schemas import Input
from myapp.core.util import codec
from myapp.data import catalog
from myapp.data.access import find_model
from myapp.data.catalog import Model
from myapp.data.dependents.copies import copies_of
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import Dependent, carry_over, checked_dependents
from myapp.data.operations.fields import field_for_change
from myapp.data.operations.models import log_columns
from myapp.data.permissions import MANAGE_SCHEMA
from myapp.data.personal_choices import check_sees_choices
from myapp.data.storage import store
from myapp.data.types.base import Context, Field, Stored, parse_value


class RenameChoice(Input):
    choice: str
    name: str


@requires(MANAGE_SCHEMA)
def preview_rename(actor: Actor, key: str, name: str, args: RenameChoice) -> list[Dependent]:
    model = find_model(actor, key)
    return checked_dependents(_edit(actor, model, model.field(name, "field"), args), "name")


@requires(MANAGE_SCHEMA)
@transaction()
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
    _rewrite_records(model, field.column, renaming.stored)
    _rewrite_history(model, field.column, renaming.stored)
    store.rebuild_search(catalog.every_model()[model.id])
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


def _rewrite_records(model: Model, column: str, renamed: Callable[[Stored], Stored]) -> None:
    for rows in store.scan(model, [column]):
        changed = {row: new for row, stored in rows if (new := renamed(stored)) != stored}
        store.rewrite(model, {row: {column: new} for row, new in changed.items()})


def _rewrite_history(model: Model, column: str, renamed: Callable[[Stored], Stored]) -> None:
    """Otherwise Revert and Undo would write a choice that no longer exists."""
    connection, last = db.session.connection(), 0
    query = select(Activity.id, Activity.before, Activity.after).where(
        Activity.subject_id.startswith(f"rec_{model.id}_", autoescape=True),
        or_(
            *(
                cast(side, Text).contains(f'"{column}"')
                for side in (Activity.before, Activity.after)
            )
        ),
    )
    query = query.order_by(Activity.id).limit(BATCH_ROWS)
    while entries := connection.execute(query.where(Activity.id > last)).all():
        for number, *sides in entries:
            before, after = (
                side | {column: renamed(side[column])} if side and column in side else side
                for side in sides
            )
            if [before, after] != sides:
                connection.execute(
                    update(Activity).filter_by(id=number).values(before=before, after=after)
                )
        last = entries[-1].id
