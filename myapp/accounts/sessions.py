"""Browser sessions, on Flask-Login. The cookie is signed, and the server can end any of them."""

import hmac
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from flask import current_app, session
from flask.blueprints import BlueprintSetupState
from flask_login import LoginManager, UserMixin, current_user, login_user
from sqlalchemy import exists, select

from myapp.accounts.actors import actor_for
from myapp.accounts.area import account
from myapp.accounts.models import EndedSession, User
from myapp.accounts.schemas import Halfway
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.cache import cached
from myapp.core.util import clock

# How long one step of signing in may take.
STEP_LIFETIME = timedelta(minutes=15)

_HALFWAY = "halfway"


@dataclass(eq=False)
class SessionUser(UserMixin):  # type: ignore[misc]
    user_id: str
    session_key: str
    session_id: str
    # Seconds since 1970. Flask's own limit starts again whenever the cookie changes.
    expires: int

    def get_id(self) -> str:
        return f"{self.user_id}:{self.session_key}:{self.session_id}:{self.expires}"

    @property
    def actor(self) -> Actor:
        return actor_for(self.user_id, "web")


def start_session(user: User) -> None:
    session.clear()
    renew_session(user)


def renew_session(user: User) -> None:
    """Keep this browser signed in, and its open pages working, after the user's sessions ended."""
    session.permanent = True
    expires = int((clock.now() + current_app.permanent_session_lifetime).timestamp())
    login_user(SessionUser(user.id, user.session_key, secrets.token_hex(12), expires))


def wait_for_code(halfway: Halfway) -> None:
    """The browser is a visitor's until the code comes."""
    session.clear()
    keep_briefly(_HALFWAY, vars(halfway))


def waiting_for_code() -> Halfway | None:
    values = kept(_HALFWAY)
    return Halfway(**values) if values else None


def keep_briefly(name: str, values: dict[str, Any]) -> None:
    """In the signed cookie, so that any server can take the next step."""
    session[name] = {"values": values, "until": (clock.now() + STEP_LIFETIME).timestamp()}


def kept(name: str) -> dict[str, Any] | None:
    stored = session.get(name)
    return stored["values"] if stored and stored["until"] > clock.now().timestamp() else None


def current_session() -> tuple[str, datetime]:
    """The id of the signed-in browser's session, and when it runs out."""
    return current_user.session_id, datetime.fromtimestamp(current_user.expires, UTC)


@account.record_once
def _install(state: BlueprintSetupState) -> None:
    # Not `init_app`, which adds a step to every request for a "remember me" that we do not use.
    manager = state.app.login_manager = LoginManager()  # type: ignore[attr-defined]
    manager.session_protection = None  # It ends a session whenever a laptop changes network.
    manager.user_loader(_load)


def _load(stored: str) -> SessionUser | None:
    match stored.split(":"):
        case [user_id, key, session_id, expires] if int(expires) > clock.now().timestamp():
            current = _session_key(user_id, session_id)
            if current and hmac.compare_digest(current, key):
                return SessionUser(user_id, key, session_id, int(expires))
    return None


@cached
def _session_key(user_id: str, session_id: str) -> str | None:
    ended = exists().where(EndedSession.id == session_id)
    return db.session.scalar(
        select(User.session_key).where(User.id == user_id, User.active, ~ended)
    )
