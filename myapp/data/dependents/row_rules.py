"""Row rules follow a field only where they go on picking the same records. Otherwise they stop it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from myapp.accounts import directory
from myapp.accounts.permissions import MANAGE_ROLES
from myapp.core.audit.subjects import Link
from myapp.core.db import db
from myapp.data import catalog
from myapp.data.access import knows
from myapp.data.dependents.conditions import CarriedFilter, carry_filter
from myapp.data.dependents.edit import FieldEdit
from myapp.data.dependents.registry import Dependent, finds_dependents
from myapp.data.models import RuleRow


@finds_dependents
def _row_rules(edit: FieldEdit) -> Iterator[Dependent]:
    """Of every model, since a rule's path can lead here."""
    ruled = [(one, role) for one in catalog.every_model().values() for role in one.rules]
    for model, role_id in ruled:
        if (after := carry_filter(edit, model.rules[role_id].conditions)).carried:
            may_open = edit.actor.can(MANAGE_ROLES) and knows(edit.actor, model)
            path = f"{model.path}/settings/access" if may_open and not model.deleted else None
            problem = _problem(edit, after)
            yield Dependent(
                "Row rule",
                Link(directory.roles()[role_id].name, path),
                problem and f"{problem} Change that rule first.",
                blocks=problem is not None,
                follow=partial(_save, model.id, role_id, after.parts),
            )


def _problem(edit: FieldEdit, after: CarriedFilter) -> str | None:
    """It never quotes the rule, whose values are for admins."""
    if edit.new.archived:
        return f"A row rule uses {edit.old.label}."
    if after.misfit and not edit.convert:
        return "A row rule uses a choice that you removed."
    if after.misfit:
        return f"A row rule asks something of {edit.old.label} that this type cannot answer."
    if not all(one.same_records and one.same_meaning for one in after.carried):
        return "A row rule would match other records afterwards."
    return None


def _save(model_id: int, role_id: str, conditions: list[dict[str, Any]]) -> None:
    db.session.get_one(RuleRow, (model_id, role_id)).conditions = conditions
