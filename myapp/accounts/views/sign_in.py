"""The pages that someone sees before they are signed in."""

from flask import redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from myapp.accounts import directory, links, policy
from myapp.accounts.area import account
from myapp.accounts.forms import ChoosePasswordForm, ForgotForm, SetupForm, SignInForm
from myapp.accounts.operations import sign_in
from myapp.accounts.operations.invitations import request_reset
from myapp.accounts.operations.organization import create_first_admin
from myapp.accounts.schemas import FirstAdmin, NewPassword
from myapp.accounts.sessions import current_session, start_session
from myapp.accounts.views.entering import enter
from myapp.core.actor import Actor
from myapp.core.errors import NotFound
from myapp.core.guards import public
from myapp.core.net.mail import mail_is_set_up
from myapp.core.preferences import ORGANIZATION_NAME
from myapp.core.web.security import client_address
from myapp.core.web.urls import app_path, next_path


@account.route("/login", methods=["GET", "POST"])
@public
def login(actor: Actor) -> ResponseReturnValue:
    form = SignInForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            email, password = form.email.data or "", form.password.data or ""
            return enter(sign_in.sign_in(actor, email, password, client_address()), next_path())
    return form.render(
        "accounts/login.html",
        has_users=bool(directory.people()),
        provider=policy.provider(),
        next=next_path(),
    )


@account.post("/logout")
@public
def logout(actor: Actor) -> ResponseReturnValue:
    if actor.user_id:
        sign_in.sign_out(actor, *current_session())
    session.clear()
    return redirect(url_for(".login"))


@account.get("/login/<secret>")
@public
def login_by_link(actor: Actor, secret: str) -> ResponseReturnValue:
    try:
        if request.method == "HEAD":
            links.find(secret, "sign-in")
        else:
            start_session(sign_in.sign_in_by_link(actor, secret, client_address()))
    except NotFound:
        return _dead_link()
    return redirect(app_path("/"))


@account.route("/setup/<secret>", methods=["GET", "POST"])
@public
def setup(actor: Actor, secret: str) -> ResponseReturnValue:
    form = SetupForm()
    try:
        links.find(secret, "setup")
        if form.validate_on_submit():
            with form.showing_refusals():
                organization = (form.organization.data or "").strip() or ORGANIZATION_NAME.get()
                args = FirstAdmin.parse(form.data | {"organization": organization})
                return enter(create_first_admin(actor, secret, args, client_address()))
    except NotFound:
        return _dead_link()
    return form.render("accounts/setup.html")


@account.route("/password/<secret>", methods=["GET", "POST"])
@public
def choose_password(actor: Actor, secret: str) -> ResponseReturnValue:
    """Only the POST uses the link up, since mail scanners open every link that they see."""
    try:
        link = links.find(secret, "invitation", "reset")
        person, invited = directory.people()[link.user_id or ""], link.purpose == "invitation"
        form = ChoosePasswordForm(name=person.name)
        if form.validate_on_submit():
            with form.showing_refusals():
                name = (form.name.data or None) if invited else None
                args = NewPassword.parse({"password": form.password.data, "name": name})
                return enter(sign_in.choose_password(actor, secret, args, client_address()))
    except NotFound:
        return _dead_link()
    return form.render(
        "accounts/choose_password.html", person=person, invited=invited, provider=policy.provider()
    )


@account.route("/forgot-password", methods=["GET", "POST"])
@public
def forgot_password(actor: Actor) -> ResponseReturnValue:
    if not policy.passwords_allowed():
        return redirect(url_for(".login"))
    form = ForgotForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            request_reset(actor, form.email.data or "", client_address())
            return redirect(url_for(".forgot_password", sent=1))
    sent = "sent" in request.args
    return form.render("accounts/forgot.html", sent=sent, can_mail=mail_is_set_up())


def _dead_link() -> ResponseReturnValue:
    return render_template("accounts/dead_link.html"), 404
