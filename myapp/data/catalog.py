"""The models as cached, immutable values. Nothing here checks access."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Row, Table, null, select

from myapp.core.db import db
from myapp.core.db.cache import cached
from myapp.core.db.transactions import lock
from myapp.core.errors import Invalid, NotFound, choices, quoted
from myapp.core.search.index import SearchIndex
from myapp.data.models import FieldRow, Lease, ModelRow, RuleRow
from myapp.data.names import field_key, model_key
from myapp.data.parsing.relative_dates import NOW
from myapp.data.query.filter_parts import BACK, Part, comparisons
from myapp.data.record_ids import record_id
from myapp.data.storage import leases
from myapp.data.storage.tables import record_table, table_name
from myapp.data.types import DECLARABLE_TYPES, FIELD_TYPES, FORMULA, declared_type
from myapp.data.types.base import Field, Formula, Stored

# What every record has, for filters, sorting and groups.
CREATED_AT = Field("createdAt", "Created", FIELD_TYPES["datetime"], built_in_column="created_at")
UPDATED_AT = Field(
    "updatedAt", "Last changed", FIELD_TYPES["datetime"], built_in_column="updated_at"
)
CREATED_BY = Field("createdBy", "Created by", FIELD_TYPES["user"], built_in_column="created_by")
BUILT_IN_FIELDS = (CREATED_AT, UPDATED_AT, CREATED_BY)


@dataclass(frozen=True)
class Rule:
    conditions: tuple[Mapping[str, Any], ...]
    match: str


@dataclass(frozen=True)
class HeldLease:
    id: int
    work: str
    closes_search: bool


@dataclass(frozen=True, eq=False)
class Model:
    id: int
    key: str
    name: str
    description: str
    # Archived ones too, in display order.
    every_field: tuple[Field, ...]
    title_field: Field | None
    # By role id.
    rules: Mapping[str, Rule]
    has_limited_records: bool
    deleted: bool
    generation: int
    # The long work that has it to itself, if any.
    lease: HeldLease | None
    # Role ids, where it exists only for admins and those roles.
    limited_to: frozenset[str] | None = None
    # By column, the ids of the roles that may not change a field's values.
    read_only_for: Mapping[str, frozenset[str]] = dataclass_field(default_factory=dict)

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        return tuple(field for field in self.every_field if not field.archived)

    @cached_property
    def by_column(self) -> Mapping[str, Field]:
        return {field.column: field for field in (*self.every_field, *BUILT_IN_FIELDS)}

    @cached_property
    def read_by_rules(self) -> frozenset[int]:
        """The ids of the models whose records its row rules look at, along their paths too."""
        steps = {step for test in self._rule_tests for step in test["field"].split(".")}
        return frozenset(
            model_id
            for model in (every_model().values() if steps else ())
            for field in model.every_field
            for step, model_id in ((field.column, field.target), (BACK + field.column, model.id))
            if field.type.has_target and step in steps
        )

    @cached_property
    def has_rule_on_now(self) -> bool:
        """Whether the rows that someone sees can change from one moment to the next."""
        sent = [(test.get("value"), test.get("values")) for test in self._rule_tests]
        return NOW in repr(sent).lower()

    @property
    def _rule_tests(self) -> list[Part]:
        return [test for rule in self.rules.values() for test in comparisons(rule.conditions)]

    def read_only_fields(self, role_id: str) -> list[Field]:
        return [one for one in self.fields if role_id in self.read_only_for.get(one.column, ())]

    @cached_property
    def search(self) -> SearchIndex:
        in_order = sorted(self.every_field, key=lambda field: field.id)
        columns = tuple((field.column, declared_type(field)) for field in in_order)
        return record_table(table_name(self.id, self.generation), columns)

    @cached_property
    def table(self) -> Table:
        return self.search.table

    @cached_property
    def path(self) -> str:
        return f"/data/{self.key}"

    def record_path(self, row: int) -> str:
        return f"{self.path}/{record_id(self.id, row)}"

    def find_field(self, name: str, *, built_in: bool = False) -> Field | None:
        """By key, or else by any spelling of its key or label."""
        names = self._names_with_built_in if built_in else self._names
        return names.get(name) or names.get(field_key(name))

    def field(self, name: str, argument: str, *, built_in: bool = False) -> Field:
        if found := self.find_field(name, built_in=built_in):
            return found
        valid = [field.key for field in self.fields + (BUILT_IN_FIELDS if built_in else ())]
        raise Invalid.at(
            argument, f"{self.name} has no field {quoted(name)}. Valid: {choices(valid)}."
        )

    @cached_property
    def title_column(self) -> ColumnElement[Any]:
        """What to select for `title_of`."""
        return self.table.c[self.title_field.column] if self.title_field else null()

    def title_of(self, stored: Stored, row: int) -> str:
        field = self.title_field
        if field is None or stored is None:
            return f"Untitled {row & 0xFFFFFF:06x}"
        return str(stored if field.type.shown_as_stored else field.type.show(field, stored, {}))

    @cached_property
    def _names(self) -> Mapping[str, Field]:
        labels = [field_key(field.label) for field in self.fields]
        by_label = {
            label: field
            for label, field in zip(labels, self.fields, strict=True)
            if label and labels.count(label) == 1
        }
        return by_label | {field.key: field for field in self.fields}

    @cached_property
    def _names_with_built_in(self) -> Mapping[str, Field]:
        loose = {field.column: field for field in BUILT_IN_FIELDS}
        title = {"title": self.title_field} if self.title_field else {}
        return {**loose, **title, **self._names, **{field.key: field for field in BUILT_IN_FIELDS}}


@cached
def every_model() -> Mapping[int, Model]:
    """By id and in order of name, those in the trash too."""
    from myapp.data.formulas.fields import with_formulas_typed  # The compiler needs `Model`.

    return with_formulas_typed(_stored_models())


def _stored_models() -> Mapping[int, Model]:
    run = db.session.connection().execute
    fields: dict[int, list[Field]] = defaultdict(list)
    read_only: dict[int, dict[str, frozenset[str]]] = defaultdict(dict)
    for row in run(select(FieldRow).order_by(FieldRow.position, FieldRow.id)):
        fields[row.model_id].append(field := field_from(row))
        if row.read_only_for:
            read_only[row.model_id][field.column] = frozenset(row.read_only_for)
    rules: dict[int, dict[str, Rule]] = defaultdict(dict)
    for rule in run(select(RuleRow)):
        rules[rule.model_id][rule.role_id] = Rule(tuple(rule.conditions), rule.match)
    held = {
        row.model_id: HeldLease(row.id, row.work, row.closes_search) for row in run(select(Lease))
    }
    return {
        row.id: Model(
            row.id,
            row.key,
            row.name,
            row.description,
            tuple(fields[row.id]),
            next((field for field in fields[row.id] if field.id == row.title_field_id), None),
            rules[row.id],
            row.has_limited_records,
            deleted=row.deleted_at is not None,
            generation=row.generation,
            lease=held.get(row.id),
            limited_to=None if row.limited_to is None else frozenset(row.limited_to),
            read_only_for=read_only[row.id],
        )
        for row in sorted(run(select(ModelRow)), key=lambda row: (row.name.casefold(), row.key))
    }


def field_from(row: FieldRow | Row[Any]) -> Field:
    kind = DECLARABLE_TYPES[row.type]
    return Field(
        row.key,
        row.label,
        kind,
        row.options,
        required=row.required,
        unique=row.unique,
        personal=row.personal,
        default=row.default,
        help=row.help,
        archived=row.archived,
        id=row.id,
        link_set=row.link_set or row.id,
        formula=Formula(row.options["pieces"], row.personal) if kind is FORMULA else None,
    )


@cached
def models() -> Mapping[str, Model]:
    """By key, those outside the trash."""
    return {model.key: model for model in every_model().values() if not model.deleted}


def model_by_key(key: str) -> Model:
    """For the system's own use. A key that a caller gives goes through `access.find_model`."""
    known = models()
    if found := known.get(key) or known.get(model_key(key)):
        return found
    raise NotFound(f"There is no model {quoted(key)}.")


def model_by_id(model_id: int) -> Model | None:
    model = every_model().get(model_id)
    return None if model is None or model.deleted else model


def locked(model: Model, *, for_schema_change: bool = False) -> Model:
    """The model as it is now, which it stays until the transaction ends. Long work makes it busy."""
    lock(f"model:{model.id}", shared=not for_schema_change)
    if current := every_model().get(model.id):
        if current.lease:
            leases.check_free(current.lease.id, current.name, current.lease.work)
        return current
    raise NotFound(f"There is no model {quoted(model.key)}.")
