"""The second step of signing in, and the pages on which people manage their own."""

from flask import flash, redirect, render_template, session, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import codes
from myapp.accounts.access import second_factor_of, user_by_id
from myapp.accounts.area import account
from myapp.accounts.forms import CodeForm, ConfirmationForm, NewAppForm
from myapp.accounts.models import User
from myapp.accounts.operations import second_factor as operations
from myapp.accounts.schemas import Confirmation, Halfway, NewApp
from myapp.accounts.sessions import renew_session, start_session, waiting_for_code
from myapp.accounts.views.entering import enter
from myapp.core.actor import Actor
from myapp.core.guards import public, signed_in
from myapp.core.preferences import ORGANIZATION_NAME
from myapp.core.util.crypto import decrypt, encrypt
from myapp.core.web.security import client_address
from myapp.core.web.shown_once import redirect_with_secret, take_secret
from myapp.core.web.urls import app_path, next_path

_OFFERED_SECRET = "offered_secret"  # noqa: S105
_FEW_RECOVERY_CODES = 3


@account.route("/login/code", methods=["GET", "POST"])
@public
def second_step(actor: Actor) -> ResponseReturnValue:
    halfway = waiting_for_code()
    user = operations.waiting_user(halfway) if halfway else None
    if not (halfway and user):
        if actor.user_id:
            return redirect(next_path() or app_path("/"))
        flash("That sign-in has run out. Start again.", "danger")
        return redirect(url_for(".login", next=next_path()))
    factor = second_factor_of(user.id)
    if factor is None:
        return _add_required_app(actor, halfway, user)
    form = CodeForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            code = form.code.data or ""
            user = operations.sign_in_with_code(actor, halfway, code, client_address())
            response = enter(user, next_path())
            if (left := len(factor.recovery_codes)) <= _FEW_RECOVERY_CODES:
                flash(
                    f"Recovery codes left: {left}. Make new ones on your account's page.", "danger"
                )
            return response
    return form.render("accounts/code.html", next=next_path())


def _add_required_app(actor: Actor, halfway: Halfway, user: User) -> ResponseReturnValue:
    form = NewAppForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            user, fresh = operations.sign_in_adding_app(
                actor, halfway, _app(form), client_address()
            )
            start_session(user)
            return _to_recovery_codes(fresh, next_path() or app_path("/"))
    return form.render("accounts/required_app.html", **_offer(user))


@account.route("/account/second-factor", methods=["GET", "POST"])
@signed_in
def add_app(actor: Actor) -> ResponseReturnValue:
    user, form = user_by_id(actor.me), NewAppForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            user, fresh = operations.add_app(actor, _app(form), _proof(form), client_address())
            renew_session(user)
            del session[_OFFERED_SECRET]
            return _to_recovery_codes(fresh)
    return form.render(
        "accounts/add_app.html",
        replacing=second_factor_of(user.id) is not None,
        uses_password=operations.uses_password(user),
        **_offer(user),
    )


@account.route("/account/second-factor/recovery-codes", methods=["GET", "POST"])
@signed_in
def renew_recovery_codes(actor: Actor) -> ResponseReturnValue:
    form = ConfirmationForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            fresh = operations.renew_recovery_codes(actor, _proof(form), client_address())
            return _to_recovery_codes(fresh)
    return _confirmation_page(actor, form, "Make new recovery codes", "The old ones stop working.")


@account.route("/account/second-factor/off", methods=["GET", "POST"])
@signed_in
def turn_off_second_factor(actor: Actor) -> ResponseReturnValue:
    form = ConfirmationForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            operations.turn_off(actor, _proof(form), client_address())
            flash("The second factor is off.")
            return redirect(url_for(".profile"))
    effect = "You will no longer be asked for a code, and your recovery codes stop working."
    return _confirmation_page(actor, form, "Turn off the second factor", effect)


def _confirmation_page(
    actor: Actor, form: ConfirmationForm, action: str, effect: str
) -> ResponseReturnValue:
    if second_factor_of(actor.me) is None:
        return redirect(url_for(".profile"))
    uses_password = operations.uses_password(user_by_id(actor.me))
    return form.render(
        "accounts/confirm_change.html", action=action, effect=effect, uses_password=uses_password
    )


@account.get("/account/second-factor/new-recovery-codes")
@signed_in
def new_recovery_codes(actor: Actor) -> ResponseReturnValue:
    onwards = next_path() or url_for(".profile")
    if fresh := take_secret():
        return render_template("accounts/recovery_codes.html", codes=fresh, onwards=onwards)
    flash("Recovery codes are shown only once. If you lack them, make new ones under Account.")
    return redirect(onwards)


def _to_recovery_codes(fresh: list[str], onwards: str | None = None) -> ResponseReturnValue:
    return redirect_with_secret(url_for(".new_recovery_codes", next=onwards), fresh)


def _offered_secret() -> str:
    """It stays the same while the page is reloaded, or a scanned picture would go stale."""
    if _OFFERED_SECRET not in session:
        session[_OFFERED_SECRET] = encrypt(codes.new_app_secret())
    return decrypt(session[_OFFERED_SECRET])


def _offer(user: User) -> dict[str, str]:
    secret = _offered_secret()
    return {"secret": secret, "picture": codes.qr_code(secret, user.email, ORGANIZATION_NAME.get())}


def _app(form: NewAppForm) -> NewApp:
    return NewApp(secret=_offered_secret(), first_code=form.first_code.data or "")


def _proof(form: ConfirmationForm) -> Confirmation:
    return Confirmation(current=form.current.data or "", code=form.code.data or "")
