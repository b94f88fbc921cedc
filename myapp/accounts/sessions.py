"""Browser sessions, on Flask-Login."""

import hmac
from dataclasses import dataclass

from flask import session
from flask.blueprints import BlueprintSetupState
from flask_login import LoginManager, UserMixin, login_user
from sqlalchemy import select

from myapp.accounts.actors import actor_for
from myapp.accounts.area import account
from myapp.accounts.models import User
from myapp.core.actor import Actor
from myapp.core.cache import cached
from myapp.core.db import db


@dataclass(eq=False)
class SessionUser(UserMixin):  # type: ignore[misc]
    user_id: str
    session_key: str

    def get_id(self) -> str:
        return f"{self.user_id}:{self.session_key}"

    @property
    def actor(self) -> Actor:
        return actor_for(self.user_id, "web")


def start_session(user: User) -> None:
    session.clear()
    session.permanent = True
    login_user(SessionUser(user.id, user.session_key))


@account.record_once
def _install(state: BlueprintSetupState) -> None:
    manager = LoginManager(state.app, add_context_processor=False)
    manager.session_protection = None  # It ends a session whenever a laptop changes network.
    manager.user_loader(_load)


def _load(session_id: str) -> SessionUser | None:
    user_id, _, key = session_id.partition(":")
    current = _session_key(user_id)
    return SessionUser(user_id, key) if current and hmac.compare_digest(current, key) else None


@cached
def _session_key(user_id: str) -> str | None:
    return db.session.scalar(select(User.session_key).where(User.id == user_id, User.active))
