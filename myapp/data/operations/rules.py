"""Who reaches which rows: a rule for each role, and models and records limited to some roles."""

from collections.abc import Collection, Iterable

from myapp.accounts import directory
from myapp.accounts.directory import RoleInfo
from myapp.accounts.models import ADMIN
from myapp.accounts.permissions import MANAGE_ROLES
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Forbidden, Invalid, NotFound
from myapp.core.guards import requires
from myapp.data import changes
from myapp.data.access import ModelAccess, access_record, access_to, rule_sql
from myapp.data.catalog import Model, Rule
from myapp.data.models import FieldRow, ModelRow, RuleRow
from myapp.data.operations.models import log_model, model_for_change
from myapp.data.permissions import ACTIONS, WRITE
from myapp.data.query.filter_parts import GROUPS, Part
from myapp.data.query.paths import hops_of, stored_field
from myapp.data.query.stored_names import filtered_fields, stored_filter
from myapp.data.schemas import Selection


@requires(MANAGE_ROLES)
@transaction()
def set_row_rule(actor: Actor, role_id: str, rows: Selection) -> None:
    """Limit a role to the rows that a filter picks. An empty filter lifts the limit."""
    model, _ = model_for_change(actor, rows.key)
    role = limitable_role(role_id)
    access = _access_to_every_row(actor, model)
    conditions = tuple(stored_filter(access, rows.filter))
    for field in filter(None, filtered_fields(model, conditions)):
        for hop in hops_of(field):  # The rule looks at all their records, and would tell of them.
            _access_to_every_row(actor, hop.end)
    rule = Rule(conditions, rows.match) if conditions else None
    if rule == model.rules.get(role_id):
        return
    if rule:
        rule_sql(actor, model, rule)  # Refuses values that do not fit their fields.
        db.session.merge(
            RuleRow(
                model_id=model.id, role_id=role_id, conditions=list(conditions), match=rule.match
            )
        )
    else:
        db.session.delete(db.session.get_one(RuleRow, (model.id, role_id)))
    before, after = ({role.name: rule_text(model, one)} for one in (model.rules.get(role_id), rule))
    log_model(actor, "row_rule.changed", model, before, after)


def _access_to_every_row(actor: Actor, model: Model) -> ModelAccess:
    """Otherwise someone could give others rows that they do not reach themselves."""
    access = access_to(actor, model)
    if not access.may("read") or any(map(access.has_rule, ACTIONS)):
        raise Forbidden(
            f"Only someone who reaches every row of {model.name} can set who reaches it."
        )
    return access


@requires(MANAGE_ROLES)
@transaction()
def limit_model(actor: Actor, key: str, role_ids: Collection[str] | None) -> None:
    """Let a model exist only for admins and these roles. None lifts the limit."""
    model, _ = model_for_change(actor, key)
    _access_to_every_row(actor, model)
    store_limit(actor, model, role_ids)


@requires(MANAGE_ROLES)
@transaction()
def set_read_only(actor: Actor, key: str, role_id: str, columns: Collection[str]) -> None:
    """Make just these fields read-only for a role."""
    model, _ = model_for_change(actor, key)
    role, access = limitable_role(role_id), _access_to_every_row(actor, model)
    chosen = [one for one in model.fields if one.column in columns and not one.computed]
    if len(chosen) != len(set(columns)):
        raise Invalid.at("fields", "One of these fields does not exist any more.")
    if not (differing := set(earlier := model.read_only_fields(role_id)) ^ set(chosen)):
        return
    changes.check_not_read_only(access, (field.column for field in differing))
    for field in differing:
        roles = model.read_only_for.get(field.column, frozenset()) ^ {role_id}
        db.session.get_one(FieldRow, field.id).read_only_for = sorted(roles) or None
    before, after = (
        {f"Read-only for {role.name}": ", ".join(one.label for one in fields) or None}
        for fields in (earlier, chosen)
    )
    log_model(actor, "model.access_changed", model, before, after)


def limitable_role(role_id: str) -> RoleInfo:
    role = directory.roles().get(role_id)
    if role is None or role.key == ADMIN:
        raise NotFound("There is no such role that a rule could limit.")
    return role


def store_limit(actor: Actor, model: Model, role_ids: Collection[str] | None) -> None:
    """The caller has authorised it, and holds the model's lock."""
    limit = None if role_ids is None else frozenset(role_ids)
    _check_roles(actor, limit, "model")
    if limit != model.limited_to:
        db.session.get_one(ModelRow, model.id).limited_to = None if limit is None else sorted(limit)
        before, after = ({"open_to": limit_text(one)} for one in (model.limited_to, limit))
        log_model(actor, "model.access_changed", model, before, after)


def limit_text(role_ids: Collection[str] | None) -> str:
    if role_ids is None:
        return "Every role with a grant"
    roles = [role for role in directory.roles().values() if role.key != ADMIN]
    return ", ".join(["Admins", *(role.name for role in roles if role.id in role_ids)])


def _check_roles(actor: Actor, role_ids: Collection[str] | None, what: str) -> None:
    if not set(role_ids or ()) <= directory.roles().keys():
        raise Invalid.at("roles", "One of these roles does not exist.")
    if not actor.is_among(role_ids):
        raise Invalid.at("roles", f"Include one of your own roles, or you would lose the {what}.")


def rule_text(model: Model, rule: Rule | None) -> str:
    if rule is None:
        return "All rows"
    return _parts_text(model, rule.conditions, rule.match)


def _parts_text(model: Model, parts: Iterable[Part], match: str) -> str:
    def text(part: Part) -> str:
        if group := next((one for one in GROUPS if one in part), None):
            return f"({_parts_text(model, part[group], group)})"
        field = stored_field(model, part["field"])
        values = ", ".join(map(str, part.get("values") or [part.get("value", "")]))
        return f"{field.label if field else 'A removed field'} {part['op']} {values}".strip()

    return (" and " if match == "all" else " or ").join(map(text, parts))


@requires(WRITE)
@transaction()
def limit_record(actor: Actor, record: str, role_ids: list[str]) -> None:
    """Show a record only to admins and these roles. With no roles, show it as usual again."""
    access, row = access_record(actor, record, "write")
    _check_roles(actor, role_ids or None, "record")
    roles = " ".join(sorted(set(role_ids))) or None
    if roles and not access.model.has_limited_records:
        db.session.get_one(ModelRow, access.model.id).has_limited_records = True
    changes.change(actor, access, row, {} if roles == row.roles else {"roles": roles})
