"""An edit of a field, and what becomes of the values that others hold for the field."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from functools import cached_property
from typing import Any

from myapp.core.actor import Actor
from myapp.data.access import ModelAccess, access_to
from myapp.data.catalog import Model
from myapp.data.presenting import labels_for, shown_value
from myapp.data.types.base import Field, Stored, is_relative, parse_value
from myapp.data.types.choices import as_list


@dataclass(frozen=True, eq=False)
class FieldEdit:
    actor: Actor
    # Both as they are before the edit.
    model: Model
    old: Field
    # After a change of type it has another column. To archive the field, set `archived`.
    new: Field
    # New names by old name.
    renamed_choices: Mapping[str, str] = dataclass_field(default_factory=dict)
    # For a change of type: the new stored value, or the `ValueError` that says why there is none.
    convert: Callable[[Stored], Any] | None = None
    # Whether a condition picks the same records, by its digest. Finding that out reads them all.
    comparisons: dict[str, bool] = dataclass_field(default_factory=dict)

    @cached_property
    def access(self) -> ModelAccess:
        return access_to(self.actor, self.model)

    @property
    def changes_values(self) -> bool:
        """Whether a value that fits the field now might not fit afterwards."""
        loses_choices = not set(self.old.choices) <= set(self.new.choices)
        return bool(self.convert or self.renamed_choices) or loses_choices

    @property
    def keeps_notation(self) -> bool:
        """Whether a value is written the same way afterwards."""
        old, new = self.old.type, self.new.type
        is_same = old is new and self.old.target == self.new.target and not old.is_number
        return is_same or (old.is_day and new.is_instant)

    def as_before(self, model: Model) -> Model:
        """The catalog may already hold the edit."""
        return self.model if model.id == self.model.id else model

    def choice(self, name: Any) -> Any:
        """What a choice, in any letter case, is called afterwards."""
        renamed = (new for old, new in self.renamed_choices.items() if _same_word(old, name))
        return next(renamed, name)

    def value(self, sent: Any) -> Any:
        """What to send afterwards, to store the same. A `ValueError` says why nothing would."""
        old, new, context = self.old, self.new, self.access.context
        if not self.changes_values or parse_value(old, sent, context) is None:
            return sent
        if self.renamed_choices:
            is_one = not old.type.is_list or sent in old.choices
            sent = self.choice(sent) if is_one else list(map(self.choice, as_list(sent)))
        elif self.convert and not self.keeps_notation:
            return self.converted(sent)
        parse_value(new, sent, context)
        return sent

    def converted(self, sent: Any) -> Any:
        """By the same conversion as the records' values."""
        old, new = self.old.type, self.new.type
        if is_relative(sent) and (old.is_person or old.periods):
            if old.periods and new.periods:
                return sent
            raise ValueError(f"{sent} means nothing in a field of this type.")
        stored = parse_value(self.old, sent, self.access.context)
        stored = self.convert(stored) if self.convert else stored
        if isinstance(stored, ValueError):
            raise stored
        return shown_value(self.new, stored, labels_for(self.access, self.new, [stored]))


def _same_word(choice: str, sent: object) -> bool:
    return str(sent).strip().casefold() == choice.casefold()
