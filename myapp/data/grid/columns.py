"""What a column of the grid allows."""

from myapp.data.access import ModelAccess
from myapp.data.query.paths import hops_of
from myapp.data.types.base import Field

NO_TOTAL = "none"
TOTALS = ("sum", "avg", "min", "max")
# A key that ends in one of these holds numbers that name something, so their sum means nothing.
_NAMING_WORDS = frozenset({"id", "no", "number", "code", "zip", "year"})
# With one of these it holds rates, such as a unit price, which do not add up either.
_RATE_WORDS = frozenset({"unit", "per", "rate", "percent", "percentage", "average"})


def is_derived(field: Field) -> bool:
    """Whether its values follow from others, so that a pasted range can pass over it."""
    return bool(hops_of(field) or field.computed or field.built_in_column)


def reads_links(field: Field) -> bool:
    """Whether an edit of another record can change its value."""
    return bool(hops_of(field) or (field.formula and field.formula.models))


def why_read_only(access: ModelAccess, field: Field) -> str | None:
    if hops_of(field):
        return f"{field.label} belongs to a linked record. Change it there."
    if is_derived(field):
        return f"{field.label} is worked out by Monark, and cannot be edited."
    if not access.may("write"):
        return f"You may read {access.model.name}, but not change it."
    if not access.may_change(field):
        return f"{field.label} is read-only for you."
    return None


def can_group_by(field: Field) -> bool:
    """Each record must fall in one group, and a group's records must sort together."""
    kind = field.type
    return kind.groupable and kind.sortable and not (field.multiple or kind.is_instant)


def usual_total(access: ModelAccess, field: Field) -> str:
    """A linked record's number would count once for each link to it."""
    is_name = field.unique or field.key.rpartition("_")[2] in _NAMING_WORDS
    is_rate = field.percent or not _RATE_WORDS.isdisjoint(field.key.split("_"))
    is_amount = field.type.is_number and not (is_name or is_rate or hops_of(field))
    return "sum" if is_amount and field is not access.model.title_field else NO_TOTAL
