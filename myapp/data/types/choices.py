from collections.abc import Mapping
from typing import Any, ClassVar

import wtforms
from sqlalchemy import Column, ColumnElement, or_
from wtforms import widgets

from myapp.core.db import position
from myapp.core.db.statement_cache import Parameters
from myapp.core.errors import Invalid, TooLarge, choices, quoted
from myapp.core.json_schema import Schema
from myapp.core.util import codec
from myapp.core.util.formats import Formats
from myapp.data.parsing.lists import split_at_commas
from myapp.data.types.base import (
    EQUALITY,
    LIST_OPERATOR_LABELS,
    Context,
    Field,
    Labels,
    Stored,
    is_empty,
    single,
)
from myapp.data.types.text import MatchesText

MAX_CHOICES = 500
MAX_CHOICE_LENGTH = 100
# Two choices and a text field must fit one PostgreSQL index entry, of 2,704 bytes.
MAX_CHOICE_BYTES = 300


def as_list(value: Any) -> list[Any]:
    """A list as people and models send one: itself, its JSON, or text with separators."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            value = codec.parse(value)
        except (Invalid, TooLarge) as error:
            if value.lstrip().startswith('["'):  # Otherwise it is text such as "[draft], final".
                raise ValueError(error.message) from None
    if isinstance(value, str):
        value = value.split(";") if ";" in value else split_at_commas(value)
    return [item for item in (value if isinstance(value, list) else [value]) if not is_empty(item)]


class SelectType(MatchesText):
    name, label, icon = "select", "Select", "ui-radios"
    operators: ClassVar[tuple[str, ...]] = (*EQUALITY, "contains", "starts")
    option_names = ("choices",)
    searchable = True
    cell = "choices"
    default_hint = "One of the choices."

    def configure(self, options: Mapping[str, Any]) -> dict[str, Any]:
        listed = [choice.strip() for choice in options.get("choices") or () if choice.strip()]
        if not 0 < len(listed) <= MAX_CHOICES:
            raise ValueError(f"A {self.name} field needs from 1 to {MAX_CHOICES} choices.")
        if any(
            len(one) > MAX_CHOICE_LENGTH or len(one.encode()) > MAX_CHOICE_BYTES for one in listed
        ):
            raise ValueError(
                f"A choice may have at most {MAX_CHOICE_LENGTH} characters and {MAX_CHOICE_BYTES} bytes."
            )
        if len({choice.casefold() for choice in listed}) < len(listed):
            raise ValueError("A choice is listed twice.")
        return {"choices": listed}

    def parse(self, field: Field, value: Any, context: Context) -> str | None:
        return self.choice(field, value)

    def choice(self, field: Field, value: object) -> str:
        text, listed = single(value, "one choice").strip(), field.options["choices"]
        if text in listed:
            return text
        for choice in listed:
            if choice.casefold() == text.casefold():
                return str(choice)
        raise ValueError(f"{quoted(value)} is not a choice. Valid: {choices(listed)}.")

    def operand_choices(self, field: Field) -> Labels:
        return {choice: choice for choice in field.options["choices"]}

    def operand(self, field: Field, value: Any, context: Context) -> str:
        return single(value, "one choice")

    def compared(self, field: Field, op: str, operands: list[Any]) -> list[Any]:
        if op == "in":
            operands = [self.choice(field, text) for text in operands]
        return super().compared(field, op, operands)

    def json_schema(self, field: Field) -> Schema:
        return {"type": "string", "enum": list(field.options["choices"])}

    def widget(self, field: Field, context: Context, **settings: Any) -> wtforms.Field:
        listed = ["", *field.options["choices"]]
        return wtforms.SelectField(
            **settings, choices=list(map(wtforms.SelectChoice, listed)), validate_choice=False
        )


class MultiSelectType(SelectType):
    name, label, icon = "multi_select", "Multi-select", "ui-checks"
    operators = (*EQUALITY, "contains")
    sortable = indexable = can_be_title = can_be_unique = shown_as_stored = False
    is_list = True
    operator_labels = LIST_OPERATOR_LABELS
    default_hint = "Choices, with semicolons between them."

    def parse(self, field: Field, value: Any, context: Context) -> str | None:
        listed = field.options["choices"]
        sent = [value] if value in listed else as_list(value)  # A choice may hold a comma.
        picked = {self.choice(field, item) for item in sent}
        return codec.dumps([choice for choice in listed if choice in picked]) if picked else None

    def merged(self, field: Field, old: Stored, new: Stored, context: Context) -> Stored:
        """The same choices are no change, even if they have been put in another order since."""
        return old if old and new and set(codec.loads(old)) == set(codec.loads(new)) else new

    def show(self, field: Field, stored: str, labels: Labels) -> Any:
        return codec.loads(stored)

    def text(self, field: Field, shown: Any, labels: Labels, formats: Formats) -> str:
        return ", ".join(shown)

    def compared(self, field: Field, op: str, operands: list[Any]) -> list[Any]:
        return [lead + codec.dumps(self.choice(field, text)) for text in operands for lead in "[,"]

    def condition(
        self, field: Field, column: Column[Any], op: str, parameters: Parameters, context: Context
    ) -> ColumnElement[bool]:
        """`eq`, `in` and `contains` all ask whether it has one of the choices."""
        if op == "present":
            return column.is_not(None)
        return or_(*(position(column, parameter) > 0 for parameter in parameters))

    def json_schema(self, field: Field) -> Schema:
        return {"type": "array", "items": super().json_schema(field)}

    def widget(self, field: Field, context: Context, **settings: Any) -> wtforms.Field:
        return wtforms.SelectMultipleField(
            **settings,
            choices=list(map(wtforms.SelectChoice, field.options["choices"])),
            validate_choice=False,
            widget=widgets.ListWidget(prefix_label=False),
            option_widget=widgets.CheckboxInput(),
        )

    def widget_data(self, field: Field, shown: Any, formats: Formats) -> Any:
        return shown
