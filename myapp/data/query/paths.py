"""Paths such as `customer.country`: what they are, and how callers and stored settings name them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from myapp.core.db.cache import cached
from myapp.core.errors import Forbidden, Invalid, choices, quoted
from myapp.data import catalog
from myapp.data.catalog import BUILT_IN_FIELDS, CREATED_AT, Model
from myapp.data.names import field_key
from myapp.data.permissions import PII
from myapp.data.query.filter_parts import BACK
from myapp.data.types.base import Field

if TYPE_CHECKING:
    from myapp.data.access import ModelAccess

MAX_HOPS = 3


@dataclass(frozen=True)
class Hop:
    """One step along a relation field, or back along it to the records that hold the link."""

    field: Field
    start: Model
    end: Model
    reverse: bool = False

    @property
    def many(self) -> bool:
        return self.reverse or self.field.multiple

    @property
    def holder(self) -> Model:
        """The model that has the field."""
        return self.end if self.reverse else self.start

    @property
    def key(self) -> str:
        if not self.reverse:
            return self.field.key
        table = self.end.key.replace("-", "_")
        is_taken = self.start.find_field(table, built_in=True) is not None
        return self.long_key if is_taken or self._has_siblings else table

    @property
    def long_key(self) -> str:
        """For the way back. It stays valid when the model gains a second relation."""
        return f"{self.end.key.replace('-', '_')}_by_{self.field.key}"

    @property
    def label(self) -> str:
        if not self.reverse:
            return self.field.label
        return f"{self.end.name} ({self.field.label})" if self._has_siblings else self.end.name

    @property
    def column(self) -> str:
        return BACK * self.reverse + self.field.column

    @property
    def _has_siblings(self) -> bool:
        return sum(field.target == self.start.id for field in self.end.fields) > 1


@dataclass(frozen=True, eq=False, kw_only=True)
class FieldPath(Field):
    """A linked record's field, which stands wherever one of the model's own is read.

    It has the type and options of its `leaf`. Its `column`, such as `f3.f12`, is the name to store.
    """

    hops: tuple[Hop, ...]
    leaf: Field

    @property
    def is_stored(self) -> bool:
        return False

    @property
    def way(self) -> str:
        """Its label, without the field at the end."""
        return " › ".join(hop.label for hop in self.hops)

    @property
    def many(self) -> bool:
        """Whether one record can reach several."""
        return any(hop.many for hop in self.hops)


def path_to(hops: Sequence[Hop], leaf: Field) -> Field:
    """The same object for the same steps, so that statements can be cached by it."""
    return _path(tuple(hops), leaf) if hops else leaf


@cached
def _path(hops: tuple[Hop, ...], leaf: Field) -> FieldPath:
    steps: list[Hop | Field] = [*hops, leaf]
    fields = [*(hop.field for hop in hops), leaf]
    return FieldPath(
        ".".join(step.key for step in steps),
        " › ".join(step.label for step in steps),
        leaf.type,
        leaf.options,
        personal=any(field.personal for field in fields),
        archived=any(field.archived for field in fields) or any(hop.end.deleted for hop in hops),
        built_in_column=".".join(step.column for step in steps),
        hops=hops,
        leaf=leaf,
    )


def hops_of(field: Field) -> tuple[Hop, ...]:
    return field.hops if isinstance(field, FieldPath) else ()


def leaf_of(field: Field) -> Field:
    return field.leaf if isinstance(field, FieldPath) else field


def reaches_many(field: Field) -> bool:
    return isinstance(field, FieldPath) and field.many


def key_as_written(field: Field, name: str) -> str:
    """Its key, with each way back in its long form where `name` has that."""
    if not (hops := hops_of(field)):
        return field.key
    written = zip(hops, map(field_key, name.split(".")), strict=False)
    steps = [step if hop.reverse and step == hop.long_key else hop.key for hop, step in written]
    return ".".join([*steps, leaf_of(field).key])


def ways_read(model: Model, field: Field) -> list[tuple[Hop, ...]]:
    """The hops to each kind of linked record that its value depends on."""
    ways = map(hops_of, (field, *formula_reads(model, field)))
    return list(dict.fromkeys(hops[:end] for hops in ways for end in range(1, len(hops) + 1)))


def formula_reads(model: Model, field: Field) -> list[Field]:
    """From `model`, the fields and paths that a formula reads, also one at the end of a path."""
    formula, way = leaf_of(field).formula, [hop.column for hop in hops_of(field)]
    # Of a record that is only counted, any of its fields shows the way.
    names = [re.sub(r"\bid$", CREATED_AT.column, one) for one in (formula.reads if formula else ())]
    return list(filter(None, (stored_field(model, ".".join([*way, name])) for name in names)))


def personal_holders(model: Model, field: Field) -> set[int]:
    """The ids of the models whose personal fields it reads."""
    holders = set()
    for read in (field, *formula_reads(model, field)):
        hops = hops_of(read)
        holders |= {hop.holder.id for hop in hops if hop.field.personal}
        if leaf_of(read).personal:
            holders.add((hops[-1].end if hops else model).id)
    return holders


def forward_hop(model: Model, field: Field) -> Hop | None:
    """Whoever may see it. None if it is no relation, or its model is gone."""
    end = catalog.every_model().get(field.target)
    return Hop(field, model, end) if end and field.is_stored else None


@cached
def reverse_hops(model: Model) -> Sequence[Hop]:
    """Whoever may see them."""
    return [
        Hop(field, model, source, reverse=True)
        for source in catalog.models().values()
        for field in source.fields
        if field.target == model.id and field.is_stored
    ]


def hops_from(access: "ModelAccess") -> list[Hop]:
    """Those that the actor may take."""
    forward = filter(None, (forward_hop(access.model, field) for field in access.fields))
    return [
        hop
        for hop in (*forward, *reverse_hops(access.model))
        if access.related(hop.end) and access.sees(hop.field)
    ]


def read_path(access: "ModelAccess", name: str, argument: str) -> Field:
    """A field or a path, also one that is personal. The model's own fields come first."""
    if "." not in name:
        if not _ways_back(access).get(name) or access.model.find_field(name, built_in=True):
            return access.model.field(name, argument, built_in=True)
    elif labelled := [one for one in access.model.fields if _same_words(one.label, name)]:
        return labelled[0]  # Such as "No. of items".
    try:
        hops, leaf = read_steps(access, name.split("."), argument)
    except Invalid:
        if own := access.model.find_field(name, built_in=True):
            first = access.model.find_field(name.partition(".")[0])
            if not (first and first.type.has_target):
                return own
        raise
    if leaf is None:
        end = access.related(hops[-1].end) or access
        steps = choices(f"{name}.{step}" for step in _next_steps(end, len(hops)))
        raise Invalid.at(argument, f"{quoted(name)} needs a field after it. Valid: {steps}.")
    return path_to(hops, leaf)


def read_steps(
    access: "ModelAccess", names: Sequence[str], argument: str
) -> tuple[tuple[Hop, ...], Field | None]:
    """The hops, and the field after them. That is None if the last name is a way back."""
    hops: list[Hop] = []
    for position, name in enumerate(map(str.strip, names), 1):
        field = access.model.find_field(name, built_in=True)
        if field and position == len(names):
            return tuple(hops), field
        hop = forward_hop(access.model, field) if field else _ways_back(access).get(field_key(name))
        if field and not field.type.has_target:
            valid = choices(one.key for one in hops_from(access))
            problem = f"{field.key} is not a relation, so no path goes on from it. Valid: {valid}."
            raise Invalid.at(argument, problem)
        if not (field or hop):
            valid = choices(_next_steps(access, len(hops)))
            problem = f"{access.model.name} has no field {quoted(name)}. Valid: {valid}."
            raise Invalid.at(argument, problem)
        if len(hops) == MAX_HOPS:
            raise Invalid.at(argument, f"A path follows at most {MAX_HOPS} relations.")
        if hop is None or (related := access.related(hop.end)) is None:
            raise Invalid.at(argument, f"You cannot read the records that {name} links to.")
        hops.append(hop)
        access = related
    return tuple(hops), None


def stored_field(model: Model, column: str) -> Field | None:
    """The reverse of `Field.column`, whoever may see it. None if a step leads nowhere any more."""
    *steps, last = column.split(".")
    hops = []
    for step in steps:
        if step.startswith(BACK):
            source, field = _relations().get(step.removeprefix(BACK), (None, None))
            is_way_back = source and field and field.target == model.id
            hop = Hop(field, model, source, True) if source and field and is_way_back else None
        else:
            hop = forward_hop(model, model.by_column[step]) if step in model.by_column else None
        if hop is None:
            return None
        hops.append(hop)
        model = hop.end
    return path_to(hops, model.by_column[last]) if last in model.by_column else None


def withheld(field: Field) -> Forbidden:
    what = "goes through or to" if isinstance(field, FieldPath) else "is"
    return Forbidden(f"{field.key} {what} a personal field, which needs the scope {PII}.")


def column_field(access: "ModelAccess", name: str) -> Field:
    """What `fields` may name. The caller leaves it out if it is withheld."""
    field = require_one_value(read_path(access, name, "fields"), "fields")
    if hops_of(field) and not field.type.convertible:
        raise Invalid.at("fields", f"{field.key} is a file, which only its own record shows.")
    return field


def require_one_value(field: Field, argument: str) -> Field:
    """For a sort or a column, where each record needs one value."""
    if many := next((hop for hop in hops_of(field) if hop.many), None):
        raise Invalid.at(
            argument,
            f"{field.key} has several values for one record, since {many.key} leads to several. "
            "Add a formula field that sums or counts them, or ask that model.",
        )
    return field


def _ways_back(access: "ModelAccess") -> Mapping[str, Hop]:
    hops = [hop for hop in reverse_hops(access.model) if access.related(hop.end)]
    return {hop.long_key: hop for hop in hops} | {hop.key: hop for hop in hops}


def _next_steps(access: "ModelAccess", taken: int) -> list[str]:
    back = [hop.key for hop in hops_from(access) if hop.reverse and taken < MAX_HOPS]
    return [*(field.key for field in (*access.model.fields, *BUILT_IN_FIELDS)), *back]


def _same_words(label: str, name: str) -> bool:
    return label.casefold() == name.strip().casefold()


@cached
def _relations() -> Mapping[str, tuple[Model, Field]]:
    return {
        field.column: (model, field)
        for model in catalog.every_model().values()
        for field in model.every_field
        if field.type.has_target
    }
