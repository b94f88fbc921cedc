"""A data tool's arguments that are kept for later, as they must be after an edit of a field."""

import re
from contextlib import suppress
from typing import Any

from myapp.core.errors import DomainError, Invalid
from myapp.core.util import codec
from myapp.data.catalog import Model
from myapp.data.dependents.conditions import carry_condition
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.expressions import follow_expression
from myapp.data.dependents.paths import Followed, follow_named
from myapp.data.formulas.syntax import ExpressionError
from myapp.data.schemas import GROUP_NAMES

# One of a list such as `-amount, due:month, sum(amount), sum_amount desc`.
_DIRECTED = r"(?P<name>.+?)(?P<after>\)?(?::\w+)?(?:\s+(?:asc|desc))?\s*)"
_LISTED = re.compile(rf"(?P<before>\s*[+-]?){_DIRECTED}", re.IGNORECASE)
_METRIC = re.compile(
    rf"(?P<before>\s*[+-]?(?:count_distinct|count|sum|avg|min|max)[:(_]){_DIRECTED}", re.IGNORECASE
)
NAME_LISTS = (
    "changed",
    "field",
    "fields",
    "sort",
    "groupBy",
    "group_by",
    "metrics",
    "matchOn",
    "match_on",
)
FIELD_ARGUMENTS = (*NAME_LISTS, "data", "set", "filter", "create", "update")


class ArgumentEditor:
    """What it cannot carry over stays as it is. A subclass may report that, by the `_note` methods."""

    def __init__(self, edit: FieldEdit, model: Model) -> None:
        self.edit = edit
        self.uses_field = False
        # The one that the arguments are about. Another than the field's may have paths to it.
        self._model = edit.as_before(model)
        self._is_renamed = (edit.old.key, edit.old.label) != (edit.new.key, edit.new.label)

    def arguments(self, sent: dict[str, Any]) -> dict[str, Any]:
        return {name: self._argument(name, value) for name, value in sent.items()}

    def _argument(self, name: str, value: Any) -> Any:
        if name == "where" and isinstance(value, str):
            return self._expression(value)
        if name not in FIELD_ARGUMENTS:
            return value
        if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
            with suppress(DomainError):  # Tools take JSON in a string too.
                after = self._argument(name, parsed := codec.parse(value))
                return value if after == parsed else after
        if isinstance(value, list):
            return [self._argument(name, item) for item in value]
        if isinstance(value, str) and name in NAME_LISTS:
            return ",".join(map(self._listed_name, value.split(",")))
        if not isinstance(value, dict):
            return value
        if name == "filter":
            return self._condition(value)
        if name == "set":
            return {
                self._name(key) if self._names_field(key) else key: self._argument("where", text)
                for key, text in value.items()
            }
        if name == "metrics" or (name != "data" and ("data" in value or "set" in value)):
            return self.arguments(value)
        return dict(self._entry(key, item) for key, item in value.items())

    def _expression(self, text: str) -> str:
        try:
            followed = follow_expression(self.edit, self._model, text)
        except ExpressionError:
            return text
        self.uses_field |= followed is not None
        return followed.name if followed else text

    def _names_field(self, name: object) -> bool:
        is_it = self._model.find_field(str(name).strip(), built_in=True) is self.edit.old
        self.uses_field |= is_it
        return is_it

    def _followed(self, model: Model, name: object) -> Followed | None:
        """The name of this field, or of a path that uses it, afterwards."""
        followed = follow_named(self.edit, model, str(name).strip())
        if followed is None and model is self._model and self._names_field(name):
            return Followed(self._name(str(name)), ends_in_field=True, leads_elsewhere=False)
        if followed:
            self.uses_field = True
            if followed.leads_elsewhere:
                self._note_misfit()
        return followed

    def _name(self, name: str) -> str:
        """For a name of this field, which may be its label or just `title`."""
        is_alias = name == "title" != self.edit.old.key
        return self.edit.new.key if self._is_renamed and not is_alias else name

    def _listed_name(self, text: str) -> str:
        for pattern in (_LISTED, _METRIC):
            match = pattern.fullmatch(text)
            if match and (followed := self._followed(self._model, match["name"])):
                self._note_type()
                return f"{match['before']}{followed.name}{match['after']}"
        return text

    def _entry(self, name: str, value: Any) -> tuple[str, Any]:
        return (self._name(name), self._value(value)) if self._names_field(name) else (name, value)

    def _value(self, value: Any) -> Any:
        try:
            return self.edit.value(value)
        except ValueError:
            self._note_misfit()
            return value

    def _condition(self, part: dict[str, Any]) -> dict[str, Any]:
        if groups := {
            name: self._argument("filter", part[name]) for name in GROUP_NAMES if part.get(name)
        }:
            return part | groups
        if (followed := self._followed(self._model, part.get("field", ""))) is None:
            return part
        return (self._operands(part) if followed.ends_in_field else part) | {"field": followed.name}

    def _operands(self, part: dict[str, Any]) -> dict[str, Any]:
        """A condition on this field, with what it must compare to afterwards."""
        try:
            carried = carry_condition(self.edit, part)
        except Invalid:  # It fails as it is.
            return part
        if carried.misfit:
            self._note_misfit()
        elif not carried.same_records:
            self._note_other_matches()
        return carried.part

    def _note_misfit(self) -> None:
        """A value or a condition would be refused afterwards."""

    def _note_other_matches(self) -> None:
        """A condition is kept, but may pick other records."""

    def _note_type(self) -> None:
        """The field's values are read, so a change of its type would show."""
