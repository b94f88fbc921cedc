"""The actor behind a browser request."""

from flask_login import current_user
from flask_wtf import CSRFProtect

from myapp.core.actor import Actor
from myapp.core.preferences import ORGANIZATION_TIMEZONE

csrf = CSRFProtect()


def current_actor() -> Actor:
    """The signed-in person, or a visitor who holds nothing. Only views and doors call this."""
    if current_user.is_authenticated:
        actor: Actor = current_user.actor
        return actor
    return Actor("web", timezone=ORGANIZATION_TIMEZONE.get())
