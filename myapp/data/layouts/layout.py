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
from myapp.data.query.selection import RecordQuery
from myapp.data.schemas import Selection
from myapp.data.types.base import Field

Fits = Callable[[Field], bool]
Card = dict[str, Any]


def has_columns(field: Field) -> bool:
    return field.type.is_one_choice


def has_days(field: Field) -> bool:
    return bool(field.type.periods)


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
        fields = list(filter(fits, access.fields))
        if not fields:
            raise NotFound(f"{access.model.name} has no field that this view could use.")
        field = access.field(by, "by") if by else fields[0]
        if field not in fields:
            raise Invalid.at(
                "by", f"This view cannot use {field.key}. Valid: {choices(f.key for f in fields)}."
            )
        return cls(access, selection, field, fields)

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
            chosen["filter"] = codec.dumps(chosen["filter"])
        return chosen

    def presenter(self, *fields: Field) -> Presenter:
        return presenter_for(self.access, (self.field, *fields))

    def counts(self, query: RecordQuery, group: ColumnElement[Any]) -> dict[Any, int]:
        counting = select(group, func.count()).where(self.access.visible, *query.conditions)
        rows = db.session.connection().execute(counting.group_by(literal_column("1")))
        return {row[0]: row[1] for row in rows}
