"""The end of every way in: a session, or first the page that asks for a code."""

from flask import redirect, url_for
from werkzeug.wrappers import Response

from myapp.accounts.models import User
from myapp.accounts.schemas import Halfway
from myapp.accounts.sessions import start_session, wait_for_code
from myapp.core.web.urls import app_path


def enter(outcome: User | Halfway, target: str | None = None) -> Response:
    """`target` has been checked to be one of our own pages."""
    if isinstance(outcome, Halfway):
        wait_for_code(outcome)
        return redirect(url_for("account.second_step", next=target))
    start_session(outcome)
    return redirect(target or app_path("/"))
