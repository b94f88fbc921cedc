"""The types whose values nobody enters."""

import re
from collections.abc import Mapping
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Text, case, cast, func, literal

from myapp.core.errors import quoted
from myapp.core.util import money
from myapp.data.types.base import Context, Field, FieldType, Labels, single

DEFAULT_FIRST = "1"
_FIRST = re.compile(r"(.{0,39}[^0-9])?[0-9]{1,12}")


class FormulaType(FieldType):
    """As it is declared and stored. In the catalog, a formula field has the type of its result.

    Its column is empty unless it is the title.
    """

    name, label, icon = "formula", "Formula, lookup or rollup", "calculator"
    option_names = ("formula",)
    is_computed = True
    can_be_unique = can_have_default = False

    def configure(self, options: Mapping[str, Any]) -> dict[str, Any]:
        if not options.get("formula"):
            raise ValueError("A formula field needs a formula, such as price * quantity.")
        return {"pieces": ["null"]}  # Until the field exists, and its text can be checked.


class AutoNumberType(FieldType):
    """Stored as the bare number, so that INV-10000 sorts after INV-9999."""

    name, label, icon = "auto_number", "Automatic number", "hash"
    column_type = BigInteger()
    option_names = ("first",)
    metrics = ("min", "max")
    is_computed = is_automatic = searchable = True
    can_be_unique = can_have_default = shown_as_stored = bulk_editable = False

    def configure(self, options: Mapping[str, Any]) -> dict[str, Any]:
        first = options.get("first", DEFAULT_FIRST).strip()
        if not _FIRST.fullmatch(first) or not first.isprintable():
            raise ValueError("Give a short text that ends in up to 12 digits, such as INV-0001.")
        return {"first": first}

    def parse(self, field: Field, value: Any, context: Context) -> int:
        """For filters: with its prefix or without."""
        prefix, text = _parts(field)[0].casefold(), single(value, "a number").strip().casefold()
        digits = text.removeprefix(prefix)
        if not (digits.isascii() and digits.isdigit() and len(digits) <= money.MAX_DIGITS):
            raise ValueError(f"{quoted(value)} is not a number like {field.options['first']}.")
        return int(digits)

    def show(self, field: Field, stored: int, labels: Labels) -> str:
        prefix, digits = _parts(field)
        return prefix + str(stored).zfill(len(digits))

    def text_sql(self, field: Field, column: ColumnElement[Any]) -> ColumnElement[Any]:
        prefix, digits = _parts(field)
        padding = 10 ** len(digits)
        padded = func.substr(cast(column + literal(padding, BigInteger), Text), 2, type_=Text)
        number = case((column < padding, padded), else_=cast(column, Text))
        return cast(literal(prefix, Text), Text).concat(number)


def first_number(field: Field) -> int:
    return int(_parts(field)[1])


def _parts(field: Field) -> tuple[str, str]:
    first: str = field.options["first"]
    prefix = first.rstrip("0123456789")
    return prefix, first[len(prefix) :]
