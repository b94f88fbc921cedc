"""The session cookie, and the actor behind a browser request."""

from flask import Flask, Request, Response, request
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface, SessionMixin
from flask_login import current_user
from flask_wtf import CSRFProtect

from myapp.core.actor import Actor
from myapp.core.preferences import ORGANIZATION_TIMEZONE

csrf = CSRFProtect()


class CookieSessions(SecureCookieSessionInterface):
    """Flask's own, except that a request with no cookie, as a token's is, pays nothing for it."""

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        if "HTTP_COOKIE" not in request.environ:
            return self.session_class()
        return super().open_session(app, request)

    def save_session(self, app: Flask, session: SessionMixin, response: Response) -> None:
        if session.accessed or session.modified:
            super().save_session(app, session, response)

    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


def current_actor() -> Actor:
    """The signed-in person, or a visitor who holds nothing. Only views and doors call this."""
    if current_user.is_authenticated:
        actor: Actor = current_user.actor
        return actor
    return Actor("web", timezone=ORGANIZATION_TIMEZONE.get())
