"""Giving consent, and every way that it ends."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Select, delete, select

from myapp.accounts.access import check_grantable, lock_accounts, user_by_id
from myapp.accounts.actors import host_actor
from myapp.accounts.connections import MODE_NAMES, Connection, finders
from myapp.accounts.permissions import MANAGE_OWN_TOKENS
from myapp.accounts.signals import access_ended
from myapp.core.actor import Actor, Mode
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.cache import configuration_changed
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, NotFound
from myapp.core.guards import in_session, requires
from myapp.core.util import clock
from myapp.oauth.addresses import endpoint_url, place_of
from myapp.oauth.models import Application, Grant, Token
from myapp.oauth.permissions import MANAGE_APPS

GRANT = "oauth_grant"


def has_live_token() -> ColumnElement[bool]:
    unspent = select(Token.digest).where(Token.grant_id == Grant.id, Token.spent_at.is_(None))
    return unspent.where(Token.expires_at > clock.now()).exists()


def live_grants() -> Select[Grant]:
    return select(Grant).where(has_live_token())


@requires(MANAGE_OWN_TOKENS, session_only=True)
@transaction()
def give_consent(
    actor: Actor, application_id: str, scopes: Collection[str], sent_to: str, mode: Mode
) -> Grant:
    check_grantable(actor, scopes)
    lock_accounts()  # So that neither a deactivation nor a block can pass this grant by.
    application = db.session.get(Application, application_id)
    if application is None or application.blocked or not user_by_id(actor.me).active:
        raise Conflict("This app can no longer be connected.")
    application.last_used_at = clock.now()
    grant = Grant(
        user_id=actor.me,
        application=application,
        scopes=sorted(set(scopes)),
        resource=endpoint_url(),
        sent_to=sent_to,
        mode=mode,
    )
    db.session.add(grant)
    db.session.flush()
    activity.record(actor, Entry("app.connected", GRANT, grant.id, after=_logged_values(grant)))
    return grant


@requires(MANAGE_OWN_TOKENS)
def my_grants(actor: Actor) -> Sequence[Grant]:
    mine = live_grants().filter_by(user_id=actor.me)
    return db.session.scalars(mine.order_by(Grant.id.desc())).all()


@in_session
@transaction()
def revoke_grant(actor: Actor, grant_id: str) -> None:
    """One's own, or anyone's for those who manage applications."""
    which = [Grant.id == grant_id]
    if not actor.can(MANAGE_APPS):
        which.append(Grant.user_id == actor.me)
    if not end_grants(actor, "Revoked", *which):
        raise NotFound("There is no such connection.")


@transaction()
def end_for_client(grant_id: str, reason: str) -> None:
    """End a grant because of what its client sent, and log that under the client's name."""
    if grant := db.session.get(Grant, grant_id, populate_existing=True):
        client = replace(host_actor("mcp"), user_id=grant.user_id, client=grant.application.name)
        end_grants(client, reason, Grant.id == grant_id)


def end_grants(actor: Actor, reason: str, *which: ColumnElement[bool]) -> int:
    """Delete grants with their tokens, which stop working at once in every process."""
    lock_accounts()
    grants = db.session.scalars(select(Grant).where(*which)).all()
    if grants:
        entries = [
            Entry("app.disconnected", GRANT, grant.id, _logged_values(grant), {"reason": reason})
            for grant in grants
        ]
        activity.record(actor, *entries)
        db.session.execute(delete(Grant).where(*which))
        configuration_changed()
    return len(grants)


def _logged_values(grant: Grant) -> dict[str, Any]:
    return {
        "name": grant.application.name,
        "owner": grant.user_id,
        "scopes": grant.scopes,
        "changes": MODE_NAMES[grant.mode],
        "sent_to": place_of(grant.sent_to),
    }


def _find_connection(grant_id: str) -> Connection | None:
    which = live_grants().filter_by(id=grant_id).execution_options(populate_existing=True)
    if grant := db.session.scalar(which):
        return Connection(grant, grant.application.name, "/account/apps", grant.application_id)
    return None


finders.append(_find_connection)


@access_ended.connect
def _end_with_the_account(user_id: str, actor: Actor) -> None:
    end_grants(actor, "The user was deactivated", Grant.user_id == user_id)
