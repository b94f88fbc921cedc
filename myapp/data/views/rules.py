"""Who reaches a model: the roles that it is limited to, each role's grants, and its row rule."""

from dataclasses import dataclass

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory
from myapp.accounts.directory import RoleInfo
from myapp.accounts.models import ADMIN
from myapp.accounts.permissions import MANAGE_ROLES
from myapp.core.actor import Actor
from myapp.core.errors import Conflict, Forbidden, Invalid
from myapp.core.guards import requires
from myapp.core.web.baseline import is_stale
from myapp.core.web.forms import flashing_refusals
from myapp.data.access import ModelAccess, access_model, access_to, find_model
from myapp.data.area import data
from myapp.data.catalog import Model
from myapp.data.forms.conditions import (
    ConditionGroup,
    ConditionRow,
    LostRow,
    condition_rows,
    filter_fields,
    read_typed_filter,
)
from myapp.data.operations.rules import limit_model, limitable_role, set_read_only, set_row_rule
from myapp.data.permissions import ACTIONS, PII, record_permission
from myapp.data.query.filter_parts import Part, rewritten
from myapp.data.query.paths import stored_field
from myapp.data.query.stored_names import filtered_fields
from myapp.data.rule_conflicts import Voiding, voidings
from myapp.data.schemas import Selection


@dataclass(frozen=True)
class RoleAccess:
    role: RoleInfo
    # For reading, writing and deleting: "All models", "This model" or None.
    grants: list[str | None]
    sees_personal: bool
    # None where the rule uses a field that the viewer cannot see.
    conditions: list[ConditionRow | ConditionGroup | LostRow] | None
    match: str
    voidings: list[Voiding]
    # Whether the model is limited to other roles, so that its grants alone reach nothing.
    is_left_out: bool


@data.get("/data/<key>/settings/access")
@requires(MANAGE_ROLES)
def model_access_page(actor: Actor, key: str) -> str:
    access = access_to(actor, find_model(actor, key))
    roles = [_access(access, role) for role in directory.roles().values()]
    return render_template(
        "data/access.html",
        model=access.model,
        roles=roles,
        admin=ADMIN,
        stored=_stored_limit(access.model),
    )


@data.post("/data/<key>/settings/access")
@requires(MANAGE_ROLES)
def limit_model_to_roles(actor: Actor, key: str) -> ResponseReturnValue:
    with flashing_refusals():
        if (choice := request.form.get("limited")) not in ("yes", "no"):
            raise Invalid("Choose who this model is for.")
        if is_stale(_stored_limit(find_model(actor, key))):
            raise Conflict(
                "Someone changed who this model is for meanwhile. Check it, and save again."
            )
        limit_model(actor, key, request.form.getlist("roles") if choice == "yes" else None)
        flash("Saved who this model is for.")
    return redirect(url_for(".model_access_page", key=key))


@data.route("/data/<key>/settings/access/<role_id>", methods=["GET", "POST"])
@requires(MANAGE_ROLES)
def row_rule_page(actor: Actor, key: str, role_id: str) -> ResponseReturnValue:
    access, role = access_model(actor, key, "read"), limitable_role(role_id)
    rule, refusal = _rule(access, role), None
    if rule is None:
        raise Forbidden(
            f"This rule uses a model that you cannot read, or a personal field, which needs {PII}."
        )
    stored = {"rule": rule.model_dump_json()}
    if request.method == "POST":
        rule = Selection.parse({"key": key} | {n: request.form[n] for n in ("filter", "match")})
        read_typed_filter(access, rule, request.form.get("typed"))
        try:
            if is_stale(stored):
                raise Conflict(
                    "This rule was changed meanwhile, so nothing was saved. The Access page has it "
                    "as it is now. Saving again replaces it with what is below."
                )
            set_row_rule(actor, role_id, rule)
        except (Invalid, Conflict) as error:
            refusal = error
        else:
            flash(
                f"Saved the rule for {role.name}." if rule.filter else f"{role.name} has no rule."
            )
            return redirect(url_for(".model_access_page", key=key))
    html = render_template(
        "data/rule.html",
        model=access.model,
        role=role,
        rows=condition_rows(access, rule.filter, refusal.fields if refusal else None),
        match=rule.match,
        fields=filter_fields(access),
        refusal=refusal,
        stored=stored,
        voidings=voidings(role, access.model),
    )
    return html, refusal.status if refusal else 200


@data.route("/data/<key>/settings/access/<role_id>/fields", methods=["GET", "POST"])
@requires(MANAGE_ROLES)
def read_only_page(actor: Actor, key: str, role_id: str) -> ResponseReturnValue:
    model, role = find_model(actor, key), limitable_role(role_id)
    stored = {"fields": [field.column for field in model.read_only_fields(role_id)]}
    if request.method == "GET":
        return render_template("data/read_only.html", model=model, role=role, stored=stored)
    with flashing_refusals():
        if is_stale(stored):
            raise Conflict("Someone changed these meanwhile. Check them, and save again.")
        set_read_only(actor, key, role_id, request.form.getlist("fields"))
        flash(f"Saved the read-only fields for {role.name}.")
        return redirect(url_for(".model_access_page", key=key))
    return redirect(url_for(".read_only_page", key=key, role_id=role_id))


def _stored_limit(model: Model) -> dict[str, object]:
    return {"limited": model.limited_to is not None, "roles": model.limited_to}


def _access(access: ModelAccess, role: RoleInfo) -> RoleAccess:
    def grant(broad: str, narrow: str) -> str | None:
        if broad in role.permissions:
            return "All models"
        return "This model" if narrow in role.permissions else None

    rule, limit = _rule(access, role), access.model.limited_to
    return RoleAccess(
        role,
        [grant(record_permission(a), record_permission(a, access.model.key)) for a in ACTIONS],
        PII in role.permissions,
        condition_rows(access, rule.filter) if rule else None,
        rule.match if rule else "all",
        voidings(role, access.model) if role.id in access.model.rules else [],
        limit is not None and role.key != ADMIN and role.id not in limit,
    )


def _rule(access: ModelAccess, role: RoleInfo) -> Selection | None:
    """With its fields by key, unless one of them is hidden from the actor."""
    model = access.model
    if (rule := model.rules.get(role.id)) is None:
        return Selection(key=model.key)
    fields = filtered_fields(model, rule.conditions)
    if not all(access.reaches(field) for field in fields if field):
        return None
    # Unlike in a view, no condition is left out: saving the rest would widen the rule.
    conditions = rewritten(rule.conditions, lambda part: {**part, "field": _key(model, part)})
    return Selection.parse({"key": model.key, "filter": conditions, "match": rule.match})


def _key(model: Model, part: Part) -> str:
    field = stored_field(model, part["field"])
    return field.key if field else "(removed)"
