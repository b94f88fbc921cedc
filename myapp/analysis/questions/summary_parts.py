"""What a summary measures, and what it groups by."""

from dataclasses import dataclass

from myapp.analysis.drawing.results import Column
from myapp.core.errors import Invalid
from myapp.data.access import ModelAccess
from myapp.data.query.paths import require_one_value
from myapp.data.types.base import Field

OF_NUMBERS = {"sum": "Sum", "avg": "Average", "median": "Median", "min": "Lowest", "max": "Highest"}


def summary_path(access: ModelAccess, name: str, argument: str) -> Field:
    """A field, or a path that leads each record to at most one other."""
    return require_one_value(access.path(name, argument), argument)


def fits(op: str, field: Field) -> bool:
    if op == "distinct":
        return field.type.groupable and not field.multiple
    return op in OF_NUMBERS and field.type.is_number


@dataclass(frozen=True)
class Measure:
    op: str = "count"
    of: Field | None = None
    # As in price times quantity.
    times: Field | None = None

    def __post_init__(self) -> None:
        is_sound = fits(self.op, self.of) if self.of else self.op == "count"
        if not is_sound or (self.times and not (self.takes_factor and self.times.type.is_number)):
            raise Invalid.at(
                "metric", "A chart shows a count, or a figure from a field of numbers."
            )

    @property
    def takes_factor(self) -> bool:
        return self.op in OF_NUMBERS

    @property
    def key(self) -> str:
        return f"{self.op}:{self.of.key}" if self.of else self.op

    @property
    def label(self) -> str:
        if self.of is None:
            return "Number of records"
        if self.op == "distinct":
            return f"Different values of {self.of.label}"
        factor = f" × {self.times.label}" if self.times else ""
        return f"{OF_NUMBERS[self.op]} of {self.of.label}{factor}"

    @property
    def currency(self) -> str | None:
        paths = [path for path in (self.of, self.times) if path and self.takes_factor]
        currencies = [path.currency for path in paths if path.currency]
        return currencies[0] if len(currencies) == 1 else None


@dataclass(frozen=True)
class Grouping:
    path: Field
    period: str = ""

    def __post_init__(self) -> None:
        kind = self.path.type
        if not kind.groupable or self.period not in (kind.periods or ("",)):
            how = f" by {self.period}" if self.period else ""
            raise Invalid.at("groupBy", f"{self.path.label} cannot be grouped{how}.")

    @property
    def key(self) -> str:
        return f"{self.path.key}:{self.period}" if self.period else self.path.key

    @property
    def label(self) -> str:
        return f"{self.path.label}, by {self.period}" if self.period else self.path.label

    def column(self, result_type: str) -> Column:
        field = self.path
        return Column(
            self.label, result_type, field.currency, self.period or None, field.type.is_number
        )
