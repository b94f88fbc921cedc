"""The rows of the filter builder, for tables and for row rules."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from myapp.core.errors import Invalid
from myapp.core.util.formats import NUMBER_FORMATS, Formats
from myapp.data.access import ModelAccess
from myapp.data.catalog import BUILT_IN_FIELDS
from myapp.data.forms.values import sent_from
from myapp.data.parsing.notation import PLAIN_NUMBER
from myapp.data.parsing.relative_dates import NOW, PERIODS, days_from_today, in_words
from myapp.data.query.offered_paths import filter_paths
from myapp.data.record_ids import split_record_id
from myapp.data.schemas import Comparison, Condition, Selection
from myapp.data.types.base import OPERATOR_LABELS, Field, Labels, is_empty
from myapp.data.types.choices import as_list

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# The list in the control for a day. The first three have an input beside them.
_DAY_KINDS = {"": "a date", "@today-": "days ago", "@today+": "days from today", "@today": "today"}


@dataclass(frozen=True)
class ConditionRow:
    access: ModelAccess
    field: Field
    op: str
    values: Sequence[str] = ()
    problem: str | None = None

    @cached_property
    def operators(self) -> Labels:
        """Those on offer, and the one in use, which an address may have named."""
        kind = self.field.type
        offered = {op: label for op, label in kind.operator_labels.items() if op in kind.operators}
        return {**offered, self.op: offered.get(self.op) or OPERATOR_LABELS.get(self.op, self.op)}

    @cached_property
    def control(self) -> str:
        """The macro in templates/data/conditions.html that takes the value."""
        kind, several = self.field.type, self.op == "in"
        if self.op in ("empty", "present"):
            return "nothing"
        if kind.has_target:
            return "records"
        if self.op in ("eq", "ne", "in") and kind.operand_choices(self.field):
            return "some" if several else "one"
        if several:
            return "lines"
        return "day" if kind.periods and self.day else "words"

    @property
    def day_kinds(self) -> Labels:
        return _DAY_KINDS | ({NOW: "now"} if self.field.type.is_instant else {}) | PERIODS

    @cached_property
    def day(self) -> tuple[str, str] | None:
        """One of `day_kinds` and what goes beside it, if the value can be shown so."""
        text = "".join(self.values)
        if not text or _DAY.fullmatch(text):
            return "", text
        if days := days_from_today(text):
            return "@today+" if days > 0 else "@today-", str(abs(days))
        return (text, "") if text in self.day_kinds and text[-1] not in "+-" else None

    @cached_property
    def picked(self) -> Labels:
        """The values with their labels. A hidden record's title is not among them."""
        field = self.field
        known = field.type.operand_choices(field) or field.type.labels(
            field, self.values, self.access.context
        )
        return {
            value: known.get(value) or ("(not available)" if split_record_id(value) else value)
            for value in self.values
        }

    @cached_property
    def choices(self) -> Labels:
        return {**self.field.type.operand_choices(self.field), **self.picked}

    @cached_property
    def text(self) -> str:
        values = ", ".join(map(in_words if self.field.type.periods else str, self.picked.values()))
        return f"{self.field.label} {self.operators[self.op]} {values}".strip()


@dataclass(frozen=True)
class LostRow:
    """A condition whose field cannot be named any more. It stays until someone removes it."""

    name: str
    problem: str = "This field is no longer there. Remove the condition, or pick another field."
    text: str = "A field that is no longer there"


@dataclass(frozen=True)
class ConditionGroup:
    match: str
    rows: Sequence[ConditionRow | LostRow]

    @property
    def problem(self) -> str | None:
        return next((row.problem for row in self.rows if row.problem), None)

    @property
    def text(self) -> str:
        word = " and " if self.match == "all" else " or "
        return f"({word.join(row.text for row in self.rows)})"


def queryable_fields(access: ModelAccess) -> tuple[Field, ...]:
    return (*access.fields, *BUILT_IN_FIELDS)


def filter_fields(access: ModelAccess) -> tuple[Field, ...]:
    return (*queryable_fields(access), *filter_paths(access))


def condition_rows(
    access: ModelAccess, conditions: Sequence[Condition], problems: Mapping[str, str] | None = None
) -> list[ConditionRow | ConditionGroup | LostRow]:
    """`problems` are a refusal's fields."""

    def row(one: Comparison, place: str) -> ConditionRow | LostRow:
        try:
            field = access.path(one.field, "filter")
            typed = [_as_typed(field, value, access.actor.formats) for value in _values(one)]
        except (Invalid, ValueError):
            return LostRow(one.field)
        problem = (problems or {}).get(f"{place} ({field.key})")
        return ConditionRow(access, field, one.op, typed, problem)

    def group(condition: Condition, place: str) -> ConditionGroup:
        rows = [row(one, f"{place}.{condition.match}.{n}") for n, one in enumerate(condition.group)]
        return ConditionGroup(condition.match, rows)

    return [
        group(one, f"filter.{n}") if one.group else row(one, f"filter.{n}")
        for n, one in enumerate(conditions)
    ]


def read_typed_filter(access: ModelAccess, selection: Selection, typed: str | None) -> None:
    """Put the builder's values in the fixed notation, so that the filter means the same to all.

    `typed` names the number format that they are in, since an address may be passed on.
    """
    if not typed:
        return
    formats = replace(access.actor.formats, numbers=typed if typed in NUMBER_FORMATS else None)
    for condition in (one for part in selection.filter for one in part.leaves()):
        with suppress(Invalid, ValueError):  # Running the filter says what is wrong.
            field = access.path(condition.field, "filter")
            if isinstance(condition.value, str):
                condition.value = sent_from(field, condition.value, formats)
            if condition.values:
                condition.values = [sent_from(field, str(one), formats) for one in condition.values]


def new_row(
    access: ModelAccess, name: str | None, op: str | None, values: Sequence[str]
) -> ConditionRow:
    """A row that has just been added, or given another field or operator."""
    field = access.path(
        name or (access.model.title_field or queryable_fields(access)[0]).key, "field"
    )
    kind = field.type
    if op not in kind.operators:
        op = next(offered for offered in kind.operator_labels if offered in kind.operators)
    return ConditionRow(access, field, str(op), values if op == "in" else values[:1])


def _as_typed(field: Field, sent: str, formats: Formats) -> str:
    is_number = field.type.is_number and PLAIN_NUMBER.fullmatch(sent)
    return formats.typed_number(Decimal(sent)) if is_number else sent


def _values(condition: Comparison) -> list[str]:
    if condition.op in ("empty", "present"):
        return []
    sent = (
        as_list(condition.values or condition.value) if condition.op == "in" else [condition.value]
    )
    return [str(v).lower() if isinstance(v, bool) else str(v) for v in sent if not is_empty(v)]
