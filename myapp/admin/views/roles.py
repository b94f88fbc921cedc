from dataclasses import dataclass
from functools import partial

from flask import flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory
from myapp.accounts.access import hidden_permissions, may_give
from myapp.accounts.directory import RoleInfo
from myapp.accounts.matrix import permission_groups
from myapp.accounts.models import ADMIN, BUILT_IN_ROLES
from myapp.accounts.operations import roles as operations
from myapp.accounts.permissions import MANAGE_ROLES
from myapp.accounts.schemas import SetRole
from myapp.admin.area import admin
from myapp.admin.forms import NewRoleForm, RoleForm
from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.registry import permission_catalog
from myapp.core.web.forms import flashing_refusals
from myapp.data.access import known_models
from myapp.data.catalog import Model
from myapp.data.names import model_key
from myapp.data.operations.rules import rule_text
from myapp.data.rule_conflicts import Voiding, granted_actions, voidings


@dataclass(frozen=True)
class _ShownRule:
    model: Model
    text: str
    # False where the role holds no permission on the model for the rule to narrow.
    applies: bool
    voidings: list[Voiding]


@admin.get("/roles")
@requires(MANAGE_ROLES)
def roles(actor: Actor) -> ResponseReturnValue:
    return render_template(
        "admin/roles.html",
        roles=[(role, _rules(actor, role)) for role in directory.roles().values()],
        holders=directory.holders(),
        broadest=partial(_grants, actor),
        built_in=BUILT_IN_ROLES,
    )


# Not `/roles/new`, since that could be a role's key.
@admin.route("/roles/-/new", methods=["GET", "POST"])
@requires(MANAGE_ROLES)
def new_role(actor: Actor) -> ResponseReturnValue:
    form = NewRoleForm()
    sources = {role.key: role for role in directory.roles().values() if may_give(actor, role)}
    form.copy_of.choices = {"": "No role"} | {key: role.name for key, role in sources.items()}
    if form.validate_on_submit():
        with form.showing_refusals():
            source = sources.get(form.copy_of.data)
            given = {
                "name": form.name.data,
                "key": (form.key.data or "").strip() or model_key(form.name.data or "")[:40],
                "permissions": _grants(actor, source.permissions) if source else [],
            }
            created = operations.create_role(actor, SetRole.parse(given))
            return redirect(url_for(".role", key=created.key))
    return form.render("admin/new_role.html")


@admin.route("/roles/<key>", methods=["GET", "POST"])
@requires(MANAGE_ROLES)
def role(actor: Actor, key: str) -> ResponseReturnValue:
    shown = directory.role_by_key(key)
    form = RoleForm(name=shown.name, permissions=_grants(actor, shown.permissions))
    if form.validate_on_submit():
        with form.showing_refusals():
            operations.set_role(actor, SetRole.parse(form.data | {"key": key}))
            flash("Saved.")
            return redirect(url_for(".role", key=key))
    return form.render(
        "admin/role.html",
        role=shown,
        editable=key != ADMIN and may_give(actor, shown),
        built_in=key in BUILT_IN_ROLES,
        groups=permission_groups(
            known for known in permission_catalog().values() if actor.is_among(known.limited_to)
        ),
        holder_count=len(directory.holders()[shown.id]),
        rules=_rules(actor, shown),
        unruled=[
            model
            for model in known_models(actor).values()
            if shown.id not in model.rules and granted_actions(shown, model)
        ],
    )


@admin.post("/roles/<key>/delete")
@requires(MANAGE_ROLES)
def delete_role(actor: Actor, key: str) -> ResponseReturnValue:
    with flashing_refusals():
        operations.delete_role(actor, key)
        flash("The role is deleted.")
        return redirect(url_for(".roles"))
    return redirect(url_for(".role", key=key))


def _grants(actor: Actor, permissions: frozenset[str]) -> list[str]:
    return directory.broadest(permissions - hidden_permissions(actor))


def _rules(actor: Actor, role: RoleInfo) -> list[_ShownRule]:
    return [
        _ShownRule(
            model,
            # A rule's values may be anybody's.
            rule_text(model, model.rules[role.id]) if actor.is_admin else "Some rows",
            bool(granted_actions(role, model)),
            voidings(role, model),
        )
        for model in known_models(actor).values()
        if role.id in model.rules
    ]
