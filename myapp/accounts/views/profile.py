from flask import flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import policy
from myapp.accounts.access import second_factor_of, user_by_id
from myapp.accounts.area import account
from myapp.accounts.forms import ChangePasswordForm, ProfileForm
from myapp.accounts.operations import sign_in
from myapp.accounts.operations.profile import change_profile
from myapp.accounts.operations.second_factor import is_required_of
from myapp.accounts.schemas import ChangePassword, Profile
from myapp.accounts.sessions import renew_session
from myapp.core.actor import Actor
from myapp.core.guards import signed_in
from myapp.core.web.security import client_address


@account.route("/account", methods=["GET", "POST"])
@signed_in
def profile(actor: Actor) -> ResponseReturnValue:
    form = ProfileForm(obj=user_by_id(actor.me))
    if form.validate_on_submit():
        with form.showing_refusals():
            chosen = {name: value or None for name, value in form.data.items()}
            change_profile(actor, Profile.parse(chosen | {"name": form.name.data}))
            return _back("Saved.")
    return _page(actor, form, ChangePasswordForm(formdata=None))


@account.post("/account/password")
@signed_in
def change_password(actor: Actor) -> ResponseReturnValue:
    form = ChangePasswordForm()
    if form.validate():
        with form.showing_refusals():
            args = ChangePassword.parse(form.data)
            renew_session(sign_in.change_password(actor, args, client_address()))
            return _back("Your password is changed, and every other browser is signed out.")
    return _page(actor, ProfileForm(formdata=None, obj=user_by_id(actor.me)), form)


@account.post("/account/sign-out-elsewhere")
@signed_in
def sign_out_elsewhere(actor: Actor) -> ResponseReturnValue:
    renew_session(sign_in.sign_out_elsewhere(actor))
    return _back("Every other browser is signed out.")


def _back(message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(".profile"))


def _page(actor: Actor, form: ProfileForm, password: ChangePasswordForm) -> ResponseReturnValue:
    user = user_by_id(actor.me)
    page = render_template(
        "accounts/profile.html",
        form=form,
        password_form=password,
        user=user,
        passwords_allowed=policy.passwords_allowed(),
        second_factor=second_factor_of(user.id),
        required=is_required_of(user),
    )
    return page, next((one.refusal_status for one in (form, password) if one.errors), 200)
