"""Which rows and fields of a model an actor reaches. Every query of records starts here."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Row,
    Select,
    and_,
    bindparam,
    false,
    func,
    or_,
    select,
    true,
)

from myapp.core.actor import Actor, HeldRole
from myapp.core.db.cache import cached
from myapp.core.db.direct import fetch_rows
from myapp.core.errors import Forbidden, Invalid, ModelBusy, NotFound, choices, quoted
from myapp.core.util import clock
from myapp.data import catalog
from myapp.data.catalog import Model, Rule
from myapp.data.formulas.fields import formula_sql
from myapp.data.permissions import (
    ACTIONS,
    MANAGE_SCHEMA,
    PII,
    READ_SCHEMA,
    Action,
    record_permission,
)
from myapp.data.query.filters import How, kept_parameters, read_filter
from myapp.data.query.joins import follow
from myapp.data.query.paths import (
    FieldPath,
    Hop,
    hops_of,
    leaf_of,
    read_path,
    stored_field,
    withheld,
)
from myapp.data.record_ids import split_record_id
from myapp.data.schemas import Condition
from myapp.data.storage.tables import DERIVED, PERSONAL_TERMS, TERMS
from myapp.data.types.base import Context, Field, Targets

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ModelAccess:
    """One actor's view of one model. It is cached, and so is the SQL that it builds."""

    actor: Actor
    model: Model

    def may(self, action: Action) -> bool:
        return action in self._actions

    def require(self, action: Action) -> None:
        if not self._is_known:
            raise no_such_model(self.actor, self.model.key)
        if not self.may(action):
            raise Forbidden(f"This needs the permission {' or '.join(self._permissions(action))}.")

    @cached_property
    def _is_known(self) -> bool:
        return knows(self.actor, self.model)

    @cached_property
    def _actions(self) -> Sequence[Action]:
        held = self.actor.permissions if self._is_known else frozenset()
        return [action for action in ACTIONS if not held.isdisjoint(self._permissions(action))]

    @cached_property
    def context(self) -> Context:
        return Context(self.actor, partial(_visible_targets, self.actor))

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        return tuple(field for field in self.model.fields if self.sees(field))

    def sees(self, field: Field) -> bool:
        return not field.personal or self.actor.can(PII)

    def may_change(self, field: Field) -> bool:
        """Whether its values are the actor's to give, in the records that they may write."""
        return not field.computed and field.column not in self.read_only

    @cached_property
    def changeable_fields(self) -> tuple[Field, ...]:
        return tuple(filter(self.may_change, self.fields))

    @cached_property
    def read_only(self) -> frozenset[str]:
        """Columns. Roles add up, so one that may write and is not named lifts the limit."""
        writing = {role.id for role in self._granting("write")}
        if self.actor.is_admin or not writing:
            return frozenset()
        return frozenset(one for one, roles in self.model.read_only_for.items() if writing <= roles)

    def field(self, name: str, argument: str) -> Field:
        """One of the model's own fields, to read."""
        return self._seen(self.model.field(name, argument, built_in=True))

    def path(self, name: str, argument: str) -> Field:
        """A field, or a path such as `customer.country`, to read, filter, sort or group by."""
        return self._seen(_cached_path(self, name, argument))

    def _seen(self, field: Field) -> Field:
        if not self.sees(field):
            raise withheld(field)
        return field

    def reaches(self, field: Field) -> bool:
        """Whether the actor may read this field, or every step of this path."""
        ends = (access_to(self.actor, hop.end) for hop in hops_of(field))
        return self.sees(field) and all(end.may("read") for end in ends)

    def related(self, model: Model) -> "ModelAccess | None":
        """The same actor's access to another model, if they may read it."""
        access = access_to(self.actor, model)
        return access if access.may("read") and not model.deleted else None

    def across(self, hop: Hop) -> "ModelAccess":
        """For the table of a hop. It has no rows where the actor may not take the hop."""
        access = self.related(hop.end) if self.sees(hop.field) else None
        return access or _NoAccess(self.actor, hop.end)

    def expression(self, field: Field, table: FromClause | None = None) -> Any:
        """A field's stored form as SQL, for a row of the model's table or of an alias of it."""
        table = self.model.table if table is None else table
        if isinstance(field, FieldPath):
            linked = follow(self, table, field.hops)
            return linked.value(linked.expression(field.leaf))
        return table.c[field.column] if field.is_stored else formula_sql(self, field, table)

    @cached_property
    def searched_columns(self) -> tuple[str, ...]:
        if (lease := self.model.lease) and lease.closes_search and not self.actor.can(PII):
            raise ModelBusy(
                f"{self.model.name} cannot be searched just now. Try again in a moment."
            )
        personal = any(field.personal for field in self.fields) or (lease and lease.closes_search)
        return (TERMS, PERSONAL_TERMS) if personal else (TERMS,)

    def rows(self, action: Action) -> ColumnElement[bool]:
        """The rows that the actor may act on, in the trash or not."""
        return self._rows[action]

    @cached_property
    def visible(self) -> ColumnElement[bool]:
        return and_(self.model.table.c.deleted_at.is_(None), self.rows("read"))

    def visible_in(self, table: FromClause) -> ColumnElement[bool]:
        """`visible`, for an alias of the model's table."""
        return and_(table.c.deleted_at.is_(None), self.readable_in(table))

    def readable_in(self, table: FromClause) -> ColumnElement[bool]:
        """In the trash or not."""
        return self._rows_sql("read", table, row_by_row=True)

    def has_rule(self, action: Action) -> bool:
        return self._rules(action) is not None

    @cached_property
    def role_limit(self) -> ColumnElement[bool] | None:
        """The test on records that are limited to some roles, where one is needed."""
        return self._role_limit(self.model.table)

    def _role_limit(self, table: FromClause) -> ColumnElement[bool] | None:
        if self.actor.is_admin or not self.model.has_limited_records:
            return None
        roles = table.c.roles
        return or_(roles.is_(None), *(roles.contains(role.id) for role in self.actor.roles))

    @cached_property
    def _rows(self) -> dict[Action, ColumnElement[bool]]:
        return {action: self._rows_sql(action, self.model.table) for action in ACTIONS}

    def _rows_sql(
        self, action: Action, table: FromClause, *, row_by_row: bool = False
    ) -> ColumnElement[bool]:
        if not self.may(action):
            return false()
        parts = [] if (limit := self._role_limit(table)) is None else [limit]
        if (rules := self._rules(action)) is not None:
            parts.append(or_(false(), *(self._rule_sql(one, table, row_by_row) for one in rules)))
        return and_(true(), *parts)

    def _rules(self, action: Action) -> list[Rule] | None:
        """Roles add up, so one that allows the action with no rule lifts the others' rules."""
        if self.actor.is_admin or not self.model.rules:
            return None
        granting = self._granting(action)
        if any(role.id not in self.model.rules for role in granting):
            return None
        return [self.model.rules[role.id] for role in granting]

    def _granting(self, action: Action) -> list[HeldRole]:
        needed = self._permissions(action)
        return [role for role in self.actor.roles if not role.permissions.isdisjoint(needed)]

    def _rule_sql(self, rule: Rule, table: FromClause, row_by_row: bool) -> ColumnElement[bool]:
        try:
            return rule_sql(self.actor, self.model, rule, table, row_by_row=row_by_row)
        except Invalid as error:
            log.error("A row rule of %s matches nothing: %s", self.model.key, error.message)
            return false()

    def _permissions(self, action: Action) -> tuple[str, str]:
        return record_permission(action), record_permission(action, self.model.key)

    @cached_property
    def _one_row(self) -> Select[Any]:
        table = self.model.table
        allowed = [
            func.coalesce(self._rows_sql(action, table, row_by_row=True), false()).label(
                f"may_{action}"
            )
            for action in ACTIONS
        ]
        stored = [column for column in table.c if column.name not in DERIVED]
        return select(*stored, *allowed).where(table.c.id == bindparam("row"))

    @cached_property
    def _one_row_locked(self) -> Select[Any]:
        return self._one_row.with_for_update()

    def fetch(self, row: int, *, lock: bool = False) -> Row[Any] | None:
        """Every stored column, with `may_read`, `may_write` and `may_delete`. Nothing is hidden."""
        statement = self._one_row_locked if lock else self._one_row
        return next(iter(fetch_rows(statement, {"row": row})), None)


class _NoAccess(ModelAccess):
    def may(self, action: Action) -> bool:
        return False


class _RuleAccess(ModelAccess):
    """What a row rule sees: every live record, so that hiding one from the actor changes nothing."""

    @cached_property
    def context(self) -> Context:
        return Context(self.actor, _all_targets)

    def across(self, hop: Hop) -> ModelAccess:
        return type(self)(self.actor, hop.end)

    def readable_in(self, table: FromClause) -> ColumnElement[bool]:
        return false() if self.model.deleted else true()


class _RuleAccessWithTrash(_RuleAccess):
    """For what a rule excludes, so that trashing a record never lets anyone see more."""

    def visible_in(self, table: FromClause) -> ColumnElement[bool]:
        return true()


_cached_path = cached(read_path)


def access_to(actor: Actor, model: Model) -> ModelAccess:
    return _cached_access(actor.apart_from_call, model, clock.today(actor.timezone))


@cached
def _cached_access(actor: Actor, model: Model, _today: date) -> ModelAccess:
    """For a day, since its SQL holds the `@today` of this model's rules and of related ones'."""
    return ModelAccess(actor, model)


def knows(actor: Actor, model: Model) -> bool:
    """A model that is limited to other roles does not exist for the actor, whatever they hold."""
    return actor.is_among(model.limited_to)


def known_models(actor: Actor) -> Mapping[str, Model]:
    """By key, those outside the trash."""
    return _known_models(actor.apart_from_call)


@cached
def _known_models(actor: Actor) -> Mapping[str, Model]:
    return {key: model for key, model in catalog.models().items() if knows(actor, model)}


def known_model(actor: Actor, model_id: int) -> Model | None:
    model = catalog.model_by_id(model_id)
    return model if model and knows(actor, model) else None


def find_model(actor: Actor, key: str) -> Model:
    """The model that a caller names. It says nothing of what they may do with its records."""
    with suppress(NotFound):
        if knows(actor, model := catalog.model_by_key(key)):
            return model
    raise no_such_model(actor, key)


def no_such_model(actor: Actor, key: str) -> NotFound:
    reads_schema = actor.can(READ_SCHEMA) or actor.can(MANAGE_SCHEMA)
    valid = f" Valid: {choices(known_models(actor))}." if reads_schema else ""
    return NotFound(f"There is no model {quoted(key)}.{valid}")


def access_model(actor: Actor, key: str, action: Action) -> ModelAccess:
    model = find_model(actor, key)
    access = access_to(actor, model if action == "read" else catalog.locked(model))
    access.require(action)
    return access


def access_record(
    actor: Actor,
    record: str,
    action: Action,
    *,
    in_trash: bool | None = False,
    of_any_model: bool = False,
) -> tuple[ModelAccess, Row[Any]]:
    """Fetch and authorise in one step; for a write the row is locked.

    `in_trash=None` is either, and `of_any_model` also looks in models that are in the trash.
    """
    parts = split_record_id(record)
    model = catalog.every_model().get(parts[0]) if parts else None
    if parts and model and knows(actor, model) and (of_any_model or not model.deleted):
        access = access_to(actor, model if action == "read" else catalog.locked(model))
        row = access.fetch(parts[1], lock=action != "read")
        if row and in_trash in (None, row.deleted_at is not None):
            allowed = getattr(row, f"may_{action}")
            # A credential that only writes has no "read" to hide rows by.
            if allowed and (row.may_read or not access.may("read")):
                return access, row
            if row.may_read:
                access.require(action)
                raise Forbidden(f"Your row rule does not let you {action} this record.")
    raise NotFound(f"There is no record {quoted(record)}{' in the trash' if in_trash else ''}.")


def readable_models(actor: Actor) -> Sequence[Model]:
    return _readable_models(actor.apart_from_call)


@cached
def _readable_models(actor: Actor) -> tuple[Model, ...]:
    return tuple(one for one in catalog.models().values() if ModelAccess(actor, one).may("read"))


def rule_sql(
    actor: Actor,
    model: Model,
    rule: Rule,
    table: FromClause | None = None,
    *,
    row_by_row: bool = False,
) -> ColumnElement[bool]:
    """A rule is the admin's, so it may use fields and related records that the actor cannot see."""

    def stored(column: str, argument: str) -> Field:
        if (field := stored_field(model, column)) is None:
            raise Invalid.at(argument, "It follows a relation to a model that is gone.")
        if leaf_of(field).formula:  # It would depend on what the rule itself lets be seen.
            raise Invalid.at(argument, f"A row rule cannot use {field.key}, which is a formula.")
        return field

    access = _RuleAccess(actor, model)
    conditions = [Condition.parse(part) for part in rule.conditions]
    read, values = read_filter(conditions, rule.match, stored, access.context, kept=True)
    how = How(table, row_by_row, excluding=_RuleAccessWithTrash(actor, model))
    return read.sql(access, kept_parameters(values), how)


def _visible_targets(actor: Actor, model_id: int) -> Targets | None:
    model = catalog.model_by_id(model_id)
    if model is None or not (access := access_to(actor, model)).may("read"):
        return None
    return Targets(
        model.id, model.table, access.visible, model.title_field, model.title_of, access.fields
    )


def _all_targets(model_id: int) -> Targets | None:
    if (model := catalog.every_model().get(model_id)) is None:
        return None
    return Targets(model.id, model.table, true(), model.title_field, model.title_of)
