"""Who reaches which rows: a rule for each role, and single records limited to some roles."""

from myapp.accounts import directory
from myapp.accounts.models import ADMIN
from myapp.accounts.permissions import MANAGE_ROLES
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.errors import Forbidden, Invalid, NotFound
from myapp.core.guards import requires
from myapp.data import changes
from myapp.data.access import access_record, access_to, rule_sql
from myapp.data.catalog import Model, Rule
from myapp.data.models import ModelRow, RuleRow
from myapp.data.operations.models import log_model, model_for_change
from myapp.data.permissions import ACTIONS, WRITE
from myapp.data.schemas import Selection


@requires(MANAGE_ROLES)
@transaction()
def set_row_rule(actor: Actor, role_id: str, rows: Selection) -> None:
    """Limit a role to the rows that a filter picks. An empty filter lifts the limit."""
    model, _ = model_for_change(rows.key)
    role = directory.roles().get(role_id)
    if role is None or role.key == ADMIN:
        raise NotFound("There is no such role that a rule could limit.")
    access = access_to(actor, model)
    # Otherwise someone could widen a rule to rows that they do not reach themselves.
    if not access.may("read") or any(map(access.has_rule, ACTIONS)):
        raise Forbidden("Only someone who reaches every row of this model can set its rules.")
    conditions = tuple(
        {**condition.model_dump(exclude_defaults=True), "op": condition.op, "field": field.column}
        for position, condition in enumerate(rows.filter)
        for field in [access.field(condition.field, f"filter.{position}.field")]
    )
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


def rule_text(model: Model, rule: Rule | None) -> str:
    if rule is None:
        return "All rows"
    parts = []
    for part in rule.conditions:
        values = ", ".join(map(str, part.get("values") or [part.get("value", "")]))
        parts.append(f"{model.by_column[part['field']].label} {part['op']} {values}".strip())
    return (" and " if rule.match == "all" else " or ").join(parts)


@requires(WRITE)
@transaction()
def limit_record(actor: Actor, record: str, role_ids: list[str]) -> None:
    """Show a record only to admins and these roles. With no roles, show it as usual again."""
    access, row = access_record(actor, record, "write")
    if not set(role_ids) <= directory.roles().keys():
        raise Invalid.at("roles", "One of these roles does not exist.")
    if role_ids and not actor.is_admin and not any(role.id in role_ids for role in actor.roles):
        raise Invalid.at("roles", "Include one of your own roles, or you would lose the record.")
    roles = " ".join(sorted(set(role_ids))) or None
    if roles and not access.model.has_limited_records:
        db.session.get_one(ModelRow, access.model.id).has_limited_records = True
    changes.change(actor, access, row, {} if roles == row.roles else {"roles": roles})
