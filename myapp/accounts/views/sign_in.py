from flask import redirect, session, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import select

from myapp.accounts.area import account
from myapp.accounts.forms import SignInForm
from myapp.accounts.models import User
from myapp.accounts.passwords import password_matches
from myapp.accounts.sessions import start_session
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import Invalid
from myapp.core.guards import public
from myapp.core.urls import app_path
from myapp.core.web.responses import redirect_to_next


@account.route("/login", methods=["GET", "POST"])
@public
def login(actor: Actor) -> ResponseReturnValue:
    form = SignInForm()
    if form.validate_on_submit():
        with form.showing_refusals():
            email = (form.email.data or "").strip().lower()
            user = db.session.scalar(select(User).filter_by(email=email, active=True))
            matches = password_matches(
                user.password_hash if user else None, form.password.data or ""
            )
            if user is None or not matches:
                raise Invalid("The email or the password is wrong.")
            start_session(user)
            return redirect_to_next(app_path("/"))
    return form.render("accounts/login.html")


@account.post("/logout")
@public
def logout(actor: Actor) -> ResponseReturnValue:
    session.clear()
    return redirect(url_for(".login"))
