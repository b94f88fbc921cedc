"""What a board and a calendar share: a model, the field that places its records, and their cards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, func, literal_column, select

from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import Invalid, NotFound, choices
from myapp.core.util import codec
from myapp.data.access import ModelAccess, access_to, readable_models
from myapp.data.presenting import Presenter, presenter_for
from myapp.data.query.offered_paths import value_paths
from myapp.data.query.paths import hops_of, require_one_value
from myapp.data.query.selection import RecordQuery
from myapp.data.schemas import Selection
from myapp.data.types.base import Field

Fits = Callable[[Field], bool]
Card = dict[str, Any]


def has_columns(field: Field) -> bool:
    return field.type.is_one_choice


def has_days(field: Field) -> bool:
    return bool(field.type.periods)


def placing_fields(access: ModelAccess, fits: Fits) -> list[Field]:
    return list(filter(fits, (*access.fields, *value_paths(access))))


def fitting_models(actor: Actor, fits: Fits) -> list[tuple[ModelAccess, list[Field]]]:
    accesses = (access_to(actor, model) for model in readable_models(actor))
    return [
        (access, fields) for access in accesses if (fields := list(filter(fits, access.fields)))
    ]


@dataclass(frozen=True)
class Layout:
    access: ModelAccess
    selection: Selection
    field: Field
    # Every field that could place the records.
    alternatives: Sequence[Field]

    @classmethod
    def of(cls, access: ModelAccess, selection: Selection, by: str | None, fits: Fits) -> "Layout":
        fields = placing_fields(access, fits)
        if not (fields or by):
            raise NotFound(f"{access.model.name} has no field that this view could use.")
        field = require_one_value(access.path(by, "by"), "by") if by else fields[0]
        if field not in fields and not (hops_of(field) and fits(field)):
            raise Invalid.at(
                "by", f"This view cannot use {field.key}. Valid: {choices(f.key for f in fields)}."
            )
        return cls(access, selection, field, list(dict.fromkeys([*fields, field])))

    @property
    def is_movable(self) -> bool:
        """A card that is placed by a linked or computed value moves only when that does."""
        return (
            self.field.is_stored and self.access.may_change(self.field) and self.access.may("write")
        )

    def require_movable(self) -> None:
        if not self.field.is_stored or self.field.computed:
            raise Invalid(f"A card cannot be moved here, since {self.field.label} is not its own.")

    @property
    def details(self) -> list[Field]:
        """The few short fields that a card shows under its title."""
        skipped = (self.field, self.access.model.title_field)
        return [f for f in self.access.fields if f not in skipped and not f.type.multiline][:4]

    @property
    def narrowing(self) -> dict[str, str]:
        """The search and filter as query arguments, for links that keep them."""
        chosen = self.selection.model_dump(exclude={"key"}, exclude_defaults=True)
        if self.selection.filter:
            chosen["filter"] = codec.dumps([one.as_part() for one in self.selection.filter])
        return chosen

    def presenter(self, *fields: Field) -> Presenter:
        return presenter_for(self.access, (self.field, *fields))

    def counts(self, query: RecordQuery, group: ColumnElement[Any]) -> dict[Any, int]:
        counting = (
            select(group, func.count())
            .select_from(self.access.model.table)
            .where(self.access.visible, *query.conditions)
        )
        rows = db.session.connection().execute(counting.group_by(literal_column("1")))
        return {row[0]: row[1] for row in rows}
