import math
from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any, ClassVar

import wtforms
from sqlalchemy import BigInteger, Double
from sqlalchemy.types import TypeEngine

from myapp.core.errors import quoted
from myapp.core.json_schema import Schema
from myapp.core.util import money
from myapp.core.util.formats import Formats
from myapp.data.parsing.amounts import read_sent, read_typed
from myapp.data.parsing.notation import parse_number
from myapp.data.types.base import Context, Field, FieldType, Labels, single

DEFAULT_DECIMALS = 6
MAX_DECIMALS = 15
_PAST_ANY_VALUE = 10**money.MAX_DIGITS


def takes_percentages(field: Field) -> bool:
    """100% is no count, and no amount of money."""
    return not field.currency and field.type.digits(field) != 0


class _Numeric(FieldType):
    metrics = ("sum", "avg", "min", "max")
    cell = "number"

    def widget(self, field: Field, context: Context, **settings: Any) -> wtforms.Field:
        # Not type="number", which silently drops what it cannot read.
        return wtforms.StringField(**settings, render_kw={"inputmode": "decimal"})

    def widget_data(self, field: Field, shown: Any, formats: Formats) -> str:
        return formats.typed_number(shown)

    def from_widget(self, field: Field, typed: Any, formats: Formats) -> str:
        text, places = str(typed).strip(), self.digits(field)
        if field.percent or self._is_percentage(field, text):
            return str(read_typed(text.removesuffix("%"), formats, None).scaleb(-2))
        return str(read_typed(text, formats, places, field.currency))

    def text(self, field: Field, shown: Any, labels: Labels, formats: Formats) -> str:
        return formats.number(shown)

    def json_schema(self, field: Field) -> Schema:
        return {"type": "number"}

    def _is_percentage(self, field: Field, text: str) -> bool:
        return "%" in text and text.rstrip()[-1] == "%" and takes_percentages(field)

    def _number(self, field: Field, value: object) -> Decimal:
        if isinstance(value, str):
            if self._is_percentage(field, value):
                return read_sent(value.rstrip()[:-1], None).scaleb(-2)
            return read_sent(value, self.digits(field), field.currency)
        return parse_number(single(value, "a number"), ".")


class IntegerType(_Numeric):
    name, label, icon = "integer", "Whole number", "123"
    column_type: ClassVar[TypeEngine[Any]] = BigInteger()

    def digits(self, field: Field) -> int:
        return 0

    def parse(self, field: Field, value: Any, context: Context) -> int:
        return money.to_units(self._number(field, value), self.digits(field))

    def text(self, field: Field, shown: Any, labels: Labels, formats: Formats) -> str:
        return str(shown)  # No separators: it may be a year or a code.

    def json_schema(self, field: Field) -> Schema:
        return {"type": "integer"}

    def operand(self, field: Field, value: Any, context: Context) -> Decimal:
        """In stored units. It may fall between two, as in "more than 2.5"."""
        units = self._number(field, value).scaleb(self.digits(field))
        return max(min(units, Decimal(_PAST_ANY_VALUE)), Decimal(-_PAST_ANY_VALUE))

    def compared(self, field: Field, op: str, operands: list[Any]) -> list[Any]:
        if op == "in":
            whole = [int(units) for units in operands if units == int(units)]
            return super().compared(field, op, whole)
        rounding = ROUND_CEILING if op in ("lt", "gte") else ROUND_FLOOR
        return [int(units.to_integral_value(rounding)) for units in operands]


class DecimalType(IntegerType):
    """Exact: kept as a whole number of its smallest unit."""

    name, label, icon = "decimal", "Decimal or money", "cash"
    option_names = ("currency", "decimals", "percent")
    shown_as_stored = False

    def configure(self, options: Mapping[str, Any]) -> dict[str, Any]:
        decimals = options.get("decimals")
        if not options.get("currency"):
            places = {"decimals": DEFAULT_DECIMALS if decimals is None else decimals}
            return places | ({"percent": True} if options.get("percent") else {})
        if options.get("percent"):
            raise ValueError("Money cannot be shown as a percentage.")
        currency = money.currency_code(options["currency"])
        if decimals not in (None, money.currency_digits(currency)):
            raise ValueError(f"{currency} has {money.currency_digits(currency)} decimal places.")
        return {"currency": currency, "decimals": money.currency_digits(currency)}

    def digits(self, field: Field) -> int:
        return int(field.options["decimals"])

    def widget(self, field: Field, context: Context, **settings: Any) -> wtforms.Field:
        if currency := field.currency:
            settings["label"] = f"{settings.get('label', field.label)} ({currency})"
        return super().widget(field, context, **settings)

    def widget_data(self, field: Field, shown: Any, formats: Formats) -> str:
        if field.percent:
            return formats.typed_number(Decimal(str(shown)).scaleb(2)) + "%"
        return formats.typed_number(shown)

    def show(self, field: Field, stored: int, labels: Labels) -> Any:
        return money.from_units(stored, field.options["decimals"])

    def show_all(self, field: Field, column: Sequence[Any], labels: Labels) -> Sequence[Any]:
        return money.each_from_units(column, field.options["decimals"])

    def text(self, field: Field, shown: Any, labels: Labels, formats: Formats) -> str:
        if currency := field.currency:
            return formats.amount(shown, currency)
        if field.percent:
            return formats.number(Decimal(str(shown)).scaleb(2)) + "%"
        return formats.number(shown)

    def json_schema(self, field: Field) -> Schema:
        if field.percent:
            return {"type": "number", "description": "A share: 0.05 is shown as 5%."}
        currency = field.currency
        return {"type": "number"} | (
            {"description": f"In major units of {currency}."} if currency else {}
        )


class NumberType(_Numeric):
    name, label, icon = "number", "Measurement", "rulers"
    column_type = Double()

    def parse(self, field: Field, value: Any, context: Context) -> float:
        exact = self._number(field, value)
        number = float(exact)
        rounds_a_whole_number = exact.as_tuple().exponent == 0 and Decimal(repr(number)) != exact
        if not math.isfinite(number) or rounds_a_whole_number or (exact and not number):
            raise ValueError(f"{quoted(value)} cannot be kept in a floating-point field.")
        return number or 0.0  # SQLite keeps no sign on zero.
