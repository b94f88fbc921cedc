"""A field, and the one object that knows everything about its type."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from datetime import date, datetime
from functools import cached_property
from typing import Any, ClassVar

import wtforms
from sqlalchemy import Column, ColumnElement, Table, Text
from sqlalchemy.types import TypeEngine

from myapp.core.actor import Actor
from myapp.core.db.statement_cache import Parameters
from myapp.core.json_schema import Schema
from myapp.core.util.formats import Formats

# How a value is kept in its column. None is "empty", and never reaches a type's methods.
Stored = Any
Labels = Mapping[str, str]

EQUALITY = ("eq", "ne", "in", "empty", "present")
ORDERING = (*EQUALITY, "lt", "lte", "gt", "gte")
OPERATOR_LABELS = {
    "eq": "is",
    "ne": "is not",
    "in": "is any of",
    "lt": "is less than",
    "lte": "is at most",
    "gt": "is more than",
    "gte": "is at least",
    "empty": "is empty",
    "present": "is not empty",
}
LIST_OPERATOR_LABELS = OPERATOR_LABELS | {"eq": "has", "ne": "does not have", "in": "has any of"}
_COMPARISONS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}

# Byte order on both databases, so that both sort alike.
BYTEWISE_TEXT = Text().with_variant(Text(collation="C"), "postgresql")


# A formula's text, with the fields and choices in it held by id. See `formulas.references`.
Pieces = Sequence[str | Mapping[str, Any]]


@dataclass(frozen=True)
class Formula:
    pieces: Pieces
    # Whether the field is personal by its own setting.
    is_marked_personal: bool = False
    # The rest is worked out with the catalog. The stored names of all that it reads, at any depth:
    reads: tuple[str, ...] = ()
    # The ids of the models that it follows links to.
    models: frozenset[int] = frozenset()
    reads_personal: bool = False
    # Whether it is the same for every viewer and on every day, as a title must be.
    is_of_own_fields: bool = False
    # Then it is stored with each record, as text.
    is_title: bool = False
    # Why it is empty for now.
    problem: str | None = None


@dataclass(frozen=True, eq=False)
class Field:
    key: str
    label: str
    type: "FieldType"
    options: Mapping[str, Any] = dataclass_field(default_factory=dict)
    required: bool = False
    unique: bool = False
    personal: bool = False
    default: Any = None
    help: str = ""
    archived: bool = False
    # Zero for a field that is not part of a model, such as `createdAt` or a form's question.
    id: int = 0
    built_in_column: str = ""
    # The `RecordLink.link_set` under which a relation's values are indexed.
    link_set: int = 0
    # With one, `type` and `options` are those of its result.
    formula: Formula | None = None

    @cached_property
    def column(self) -> str:
        """Named by id, so that a rename changes no table."""
        return self.built_in_column or f"f{self.id}"

    @cached_property
    def is_stored(self) -> bool:
        """Whether its values are in a column of its model's table. Others are computed on reading."""
        return self.formula is None or self.formula.is_title

    @cached_property
    def computed(self) -> bool:
        """Whether its values are Monark's to give, so that nobody can write one."""
        return self.formula is not None or self.type.is_automatic

    @property
    def can_be_title(self) -> bool:
        return self.type.can_be_title and (self.formula is None or self.formula.is_of_own_fields)

    @property
    def marked_personal(self) -> bool:
        """A formula is also personal, without a mark of its own, if it reads a personal field."""
        return self.formula.is_marked_personal if self.formula else self.personal

    # Only the types read `options` by name. These are empty for a type that has no such option.

    @property
    def choices(self) -> Sequence[str]:
        listed: Sequence[str] = self.options.get("choices", ())
        return listed

    @property
    def currency(self) -> str | None:
        return self.options.get("currency")

    @property
    def percent(self) -> bool:
        """Whether 0.05 is shown as 5%."""
        return bool(self.options.get("percent"))

    @property
    def target(self) -> int:
        """The id of the model that it links to. No model has the id 0."""
        return int(self.options.get("target", 0))

    @property
    def match_by(self) -> str | None:
        """The column of its target whose values it takes, beside titles."""
        return self.options.get("match_by")

    @property
    def multiple(self) -> bool:
        """Whether one record can hold several values."""
        return bool(self.options.get("multiple", self.type.is_list))


@dataclass(frozen=True)
class Targets:
    """The records of a related model that an actor may see."""

    model_id: int
    table: Table
    visible: ColumnElement[bool]
    title: Field | None
    title_of: Callable[[Stored, int], str]
    # Those that the actor sees, any of which a relation may match by.
    fields: Sequence[Field] = ()


@dataclass(frozen=True)
class Context:
    """Whose values these are: it decides `@me`, `@today`, time zones and what a relation reaches."""

    actor: Actor
    targets: Callable[[int], Targets | None] = lambda _model_id: None
    # The rows with a stored value, from a caller that has read them all. With None they are looked up.
    rows_with: Callable[[Targets, Field, Stored], list[int] | None] = lambda *_wanted: None
    # By field, from a caller that has fetched the labels of every id that it will ask about.
    fetched: Mapping[Field, Labels] = dataclass_field(default_factory=dict)


class FieldType:
    """Values come in three forms: as sent (JSON, or typed text), as stored, and as shown (JSON)."""

    name: ClassVar[str]
    label: ClassVar[str]
    # A Bootstrap Icons name.
    icon: ClassVar[str]
    column_type: ClassVar[TypeEngine[Any]] = BYTEWISE_TEXT
    operators: ClassVar[tuple[str, ...]] = ORDERING
    # Which of the options of `TypeSpec` it takes.
    option_names: ClassVar[tuple[str, ...]] = ()
    # The metrics it has beside count.
    metrics: ClassVar[tuple[str, ...]] = ()
    # The periods it can be grouped by, as in `due:month`.
    periods: ClassVar[tuple[str, ...]] = ()
    sortable: ClassVar[bool] = True
    groupable: ClassVar[bool] = True
    searchable: ClassVar[bool] = False
    indexable: ClassVar[bool] = True
    # Long enough that two of them might not fit one PostgreSQL index entry.
    wide: ClassVar[bool] = False
    # Sorted without regard to case and accents.
    alphabetical: ClassVar[bool] = False
    can_be_title: ClassVar[bool] = True
    can_be_unique: ClassVar[bool] = True
    can_have_default: ClassVar[bool] = True
    # Whether its values mean anything to another type.
    convertible: ClassVar[bool] = True
    personal_by_default: ClassVar[bool] = False
    # Stored as a JSON array.
    is_list: ClassVar[bool] = False
    # Holds ids of other things, which have labels.
    is_reference: ClassVar[bool] = False
    # Whether the stored value is already the shown one, which spares a call for each cell.
    shown_as_stored: ClassVar[bool] = True
    # Shown on several lines, and compared as a line diff.
    multiline: ClassVar[bool] = False
    # The macros that draw a value (templates/data/cells.html) and its widget (inputs.html).
    cell: ClassVar[str] = "plain"
    control: ClassVar[str] = "plain"
    # The operators that the filter builder offers, in its words.
    operator_labels: ClassVar[Mapping[str, str]] = OPERATOR_LABELS
    # What to type as a field's default.
    default_hint: ClassVar[str] = ""
    # Whether one value can be given to many records at once.
    bulk_editable: ClassVar[bool] = True
    # Holds a user's id, so `@me` is a value.
    is_person: ClassVar[bool] = False
    # Holds the ids of uploads, each of which belongs to one record.
    is_file: ClassVar[bool] = False
    # Never touched counts as no.
    is_yes_or_no: ClassVar[bool] = False
    # Takes whatever text it is given, as it is.
    takes_any_text: ClassVar[bool] = False
    # Its values are not entered.
    is_computed: ClassVar[bool] = False
    # A counter gives them, and they are stored.
    is_automatic: ClassVar[bool] = False
    # An exact number that may not fit 64 bits. See `wide`.
    is_wide_number: ClassVar[bool] = False

    @property
    def has_choices(self) -> bool:
        return "choices" in self.option_names

    @property
    def has_currency(self) -> bool:
        """Whether a field of this type can be money."""
        return "currency" in self.option_names

    @property
    def has_target(self) -> bool:
        return "target" in self.option_names

    @property
    def is_one_choice(self) -> bool:
        return self.has_choices and not self.is_list

    @property
    def stored_as_text(self) -> bool:
        return self.column_type.python_type is str

    @property
    def sort_key_type(self) -> type:
        return str if self.is_wide_number else self.column_type.python_type

    @property
    def stores_sort_key(self) -> bool:
        return self.alphabetical and self.indexable

    @property
    def is_day(self) -> bool:
        """A date that is the same in every time zone."""
        return bool(self.periods) and self.stored_as_text

    @property
    def is_instant(self) -> bool:
        return bool(self.periods) and not self.is_day

    @property
    def is_number(self) -> bool:
        return "sum" in self.metrics

    def configure(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Check the options named in `option_names`, and fill in their defaults."""
        return {}

    def parse(self, field: Field, value: Any, context: Context) -> Stored:
        """Sent to stored. A `ValueError` says, for the caller, why the value cannot be kept."""
        raise NotImplementedError

    def show(self, field: Field, stored: Stored, labels: Labels) -> Any:
        """Stored to shown."""
        return stored

    def show_all(self, field: Field, column: Sequence[Stored], labels: Labels) -> Sequence[Any]:
        """The same for a page's values, some of which may be empty."""
        return [None if one is None else self.show(field, one, labels) for one in column]

    def text(self, field: Field, shown: Any, labels: Labels, formats: Formats) -> str:
        """Shown to what a person reads."""
        return str(shown)

    def text_sql(self, field: Field, column: ColumnElement[Any]) -> ColumnElement[Any]:
        """For a type that is shown as text, that text."""
        return column

    def json_schema(self, field: Field) -> Schema:
        return {"type": "string"}

    def widget(self, field: Field, context: Context, **settings: Any) -> wtforms.Field:
        """An unbound form field, whose data `from_widget` accepts."""
        return wtforms.StringField(**settings)

    def widget_data(self, field: Field, shown: Any, formats: Formats) -> Any:
        """Shown to what the widget starts with."""
        return str(shown)

    def from_widget(self, field: Field, typed: Any, formats: Formats) -> Any:
        """What a person typed, in the one notation that `parse` reads. It may raise `ValueError`."""
        return typed

    def operand_choices(self, field: Field) -> Labels:
        """The values that a filter can pick from, with their labels, where they are few."""
        return {}

    def operand(self, field: Field, value: Any, context: Context) -> Any:
        """A filter's value, made ready for `compared`."""
        return self.parse(field, value, context)

    def compared(self, field: Field, op: str, operands: list[Any]) -> list[Any]:
        """The values that the database gets, one for each of the parameters of `condition`."""
        return [operands] if op == "in" and len(operands) != 1 else operands

    def condition(
        self, field: Field, column: Column[Any], op: str, parameters: Parameters, context: Context
    ) -> ColumnElement[bool]:
        """SQL for one operator. `eq` arrives as `in`; `ne` and `empty` are derived by the caller."""
        if op == "present":
            return column.is_not(None)
        if op == "in":
            return column.in_(parameters[0]) if parameters[0].expanding else column == parameters[0]
        condition: ColumnElement[bool] = _COMPARISONS[op](column, parameters[0])
        return condition

    def sort_key(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        return column

    def period(self, column: Column[Any], period: str, timezone: str) -> ColumnElement[Any]:
        raise NotImplementedError

    def local(self, shown: Any, timezone: str) -> date | datetime:
        """For types with `periods`: the day, or the time on the viewer's clock."""
        raise NotImplementedError

    def digits(self, field: Field) -> int | None:
        """For exact numbers, the power of ten that the stored integer is scaled by."""
        return None

    def ids(self, stored: Stored) -> Sequence[str]:
        """The ids in a reference's value."""
        return (stored,)

    def labels(self, field: Field, ids: Collection[str], context: Context) -> Labels:
        """Labels of those ids that the actor may see, in one query."""
        return {}

    def merged(self, field: Field, old: Stored, new: Stored, context: Context) -> Stored:
        """What to store when `new` replaces `old`. Either may be None."""
        return new

    def written(
        self, field: Field, model_id: int, values: Mapping[int, Stored], context: Context
    ) -> None:
        """Keep up what depends on a reference's values, given by row. Any may be None."""


def is_empty(value: object) -> bool:
    return value is None or value == [] or (isinstance(value, str) and not value.strip())


def is_relative(value: object) -> bool:
    """Such as `@me` and `@today`, in the types that take them."""
    return isinstance(value, str) and value.lstrip().startswith("@")


def parse_value(field: Field, value: object, context: Context) -> Stored:
    return None if is_empty(value) else field.type.parse(field, value, context)


def single(value: object, expected: str) -> str:
    """A JSON scalar as text."""
    if type(value) is str:
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | dict):
        raise ValueError(f"This must be {expected}, not a list or an object.")
    return str(value)
