from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory, links, policy
from myapp.accounts.access import may_give, may_manage, second_factor_of, user_by_id
from myapp.accounts.directory import RoleInfo
from myapp.accounts.operations import invitations, second_factor, single_sign_on
from myapp.accounts.operations import users as operations
from myapp.accounts.operations.tokens import list_tokens
from myapp.accounts.permissions import MANAGE_USERS
from myapp.accounts.schemas import ChangeUser, FindUsers, NewUser
from myapp.admin.area import admin
from myapp.admin.forms import UserForm
from myapp.core.actor import Actor
from myapp.core.guards import requires
from myapp.core.net.mail import mail_is_set_up
from myapp.core.web.forms import flashing_refusals
from myapp.core.web.shown_once import redirect_with_secret, take_secret
from myapp.core.web.urls import absolute_url


@admin.get("/users")
@requires(MANAGE_USERS)
def users(actor: Actor) -> ResponseReturnValue:
    args = FindUsers.parse({name: request.args.get(name) for name in ("search", "role", "cursor")})
    return render_template(
        "admin/users.html",
        page=operations.list_users(actor, args),
        args=args,
        roles={role.key: role.name for role in directory.roles().values()},
    )


@admin.route("/users/new", methods=["GET", "POST"])
@requires(MANAGE_USERS)
def invite(actor: Actor) -> ResponseReturnValue:
    form = UserForm(roles=["member"])
    if form.validate_on_submit():
        with form.showing_refusals():
            given = {"name": (form.name.data or "").strip() or None}
            invited, path = invitations.invite_user(actor, NewUser.parse(form.data | given))
            if path:
                return _to_link(invited.id, path)
            if mail_is_set_up():
                return _back(invited.id, f"An invitation is on its way to {invited.email}.")
            return _back(invited.id, f"Added. Tell them to sign in at {absolute_url('/login')}")
    return form.render(
        "admin/invite.html",
        roles=_roles(actor),
        can_mail=mail_is_set_up(),
        passwords_allowed=policy.passwords_allowed(),
    )


@admin.route("/users/<user_id>", methods=["GET", "POST"])
@requires(MANAGE_USERS)
def user(actor: Actor, user_id: str) -> ResponseReturnValue:
    shown = user_by_id(user_id)
    form = UserForm(name=shown.name, email=shown.email, roles=[role.key for role in shown.roles])
    if form.validate_on_submit():
        with form.showing_refusals():
            args = ChangeUser.parse(form.data)
            operations.change_user(actor, user_id, args)
            return _back(user_id, "Saved.")
    return form.render(
        "admin/user.html",
        user=shown,
        roles=_roles(actor),
        manageable=may_manage(actor, user_id),
        tokens=list_tokens(actor, user_id),
        open_link=links.latest_for_password(user_id),
        passwords_allowed=policy.passwords_allowed(),
        second_factor=second_factor_of(user_id),
        identity=single_sign_on.identity_of(user_id),
        can_mail=mail_is_set_up(),
    )


@admin.post("/users/<user_id>/link")
@requires(MANAGE_USERS)
def password_link(actor: Actor, user_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        return _to_link(user_id, invitations.issue_password_link(actor, user_id))
    return _back(user_id)


@admin.get("/users/<user_id>/link")
@requires(MANAGE_USERS)
def new_link(actor: Actor, user_id: str) -> ResponseReturnValue:
    shown, link = user_by_id(user_id), links.latest_for_password(user_id)
    if (path := take_secret()) and link:
        return render_template("admin/link.html", user=shown, url=absolute_url(path), link=link)
    return _back(user_id, "A link is shown only once. The last one still works." if link else None)


@admin.post("/users/<user_id>/mail-link")
@requires(MANAGE_USERS)
def mail_link(actor: Actor, user_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        invitations.mail_password_link(actor, user_id)
        flash("The link is on its way.")
    return _back(user_id)


@admin.post("/users/<user_id>/reset-second-factor")
@requires(MANAGE_USERS)
def reset_second_factor(actor: Actor, user_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        second_factor.reset(actor, user_id)
        flash("Their second factor is removed, and they are signed out.")
    return _back(user_id)


@admin.post("/users/<user_id>/unlink")
@requires(MANAGE_USERS)
def unlink(actor: Actor, user_id: str) -> ResponseReturnValue:
    single_sign_on.unlink(actor, user_id)
    return _back(user_id, "Unlinked, and signed out.")


@admin.post("/users/<user_id>/deactivate")
@requires(MANAGE_USERS)
def deactivate(actor: Actor, user_id: str) -> ResponseReturnValue:
    with flashing_refusals():
        operations.deactivate_user(actor, user_id)
        flash("Deactivated. Their sessions and tokens have ended.")
    return _back(user_id)


@admin.post("/users/<user_id>/reactivate")
@requires(MANAGE_USERS)
def reactivate(actor: Actor, user_id: str) -> ResponseReturnValue:
    operations.reactivate_user(actor, user_id)
    return _back(user_id, "Reactivated. They can sign in again.")


def _roles(actor: Actor) -> list[tuple[RoleInfo, bool]]:
    return [(role, may_give(actor, role)) for role in directory.roles().values()]


def _to_link(user_id: str, path: str) -> ResponseReturnValue:
    return redirect_with_secret(url_for(".new_link", user_id=user_id), path)


def _back(user_id: str, message: str | None = None) -> ResponseReturnValue:
    if message:
        flash(message)
    return redirect(url_for(".user", user_id=user_id))
