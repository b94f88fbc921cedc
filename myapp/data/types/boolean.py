from typing import Any

import wtforms
from sqlalchemy import Boolean, Column, ColumnElement, or_

from myapp.core.db.statement_cache import Parameters
from myapp.core.errors import quoted
from myapp.core.json_schema import Schema
from myapp.core.search.terms import fold
from myapp.core.util.formats import Formats
from myapp.data.types.base import EQUALITY, Context, Field, FieldType, Labels, single

# As Airtable, and spreadsheets in the larger languages, write them.
TRUE_WORDS = frozenset(
    {"true", "yes", "checked", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"}
)
FALSE_WORDS = frozenset({"false", "no", "unchecked", "falsch", "faux", "falso", "onwaar"})


class BooleanType(FieldType):
    name, label, icon = "boolean", "Checkbox", "check-square"
    column_type = Boolean()
    operators = EQUALITY
    can_be_title = can_be_unique = False
    is_yes_or_no = True
    cell = "tick"
    operator_labels = {"eq": "is"}
    default_hint = "Yes or no."

    def parse(self, field: Field, value: Any, context: Context) -> bool:
        word = fold(single(value, "true or false").strip())
        if word in TRUE_WORDS or word in ("1", "y", "t", "on", "x"):
            return True
        if word in FALSE_WORDS or word in ("0", "n", "f", "off"):
            return False
        raise ValueError(f"{quoted(value)} is neither true nor false.")

    def text(self, field: Field, shown: Any, labels: Labels, formats: Formats) -> str:
        return "Yes" if shown else "No"

    def json_schema(self, field: Field) -> Schema:
        return {"type": "boolean"}

    def widget(self, field: Field, context: Context, **settings: Any) -> wtforms.Field:
        return wtforms.BooleanField(**settings)

    def widget_data(self, field: Field, shown: Any, formats: Formats) -> Any:
        return shown

    def operand_choices(self, field: Field) -> Labels:
        return {"true": "Yes", "false": "No"}

    def compared(self, field: Field, op: str, operands: list[Any]) -> list[Any]:
        return [False, any(operands)] if False in operands else operands[:1]

    def condition(
        self, field: Field, column: Column[Any], op: str, parameters: Parameters, context: Context
    ) -> ColumnElement[bool]:
        if len(parameters) == 2:  # A box that was never touched is not ticked either.
            return or_(column.in_(parameters), column.is_(None))
        return super().condition(field, column, op, parameters, context)
