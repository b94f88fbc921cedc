"""Applications as admins manage them, in the browser only."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, func, or_, select

from myapp.accounts.access import lock_accounts
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.cache import configuration_changed
from myapp.core.db.paging import Slice, paginate
from myapp.core.db.transactions import transaction
from myapp.core.errors import Conflict, NotFound
from myapp.core.guards import requires
from myapp.core.preferences import Preference
from myapp.core.schemas import PageArguments
from myapp.core.util.ids import digest, new_id, new_secret
from myapp.oauth.models import Application, Grant
from myapp.oauth.operations.grants import end_grants, has_live_token, live_grants
from myapp.oauth.permissions import MANAGE_APPS
from myapp.oauth.schemas import ApplicationDetails

APPLICATION = "oauth_application"
# Whether an app that no admin added, and nobody has connected yet, may ask for consent.
OPEN_TO_NEW_APPS = Preference("oauth.open", True)
# Without the offer, a client that has a metadata document registers itself instead.
OFFERS_DOCUMENTS = Preference("oauth.documents", True)

_manages = requires(MANAGE_APPS, session_only=True)


def give_secret(application: Application) -> str:
    """Return a new client secret, which is stored only as a digest."""
    secret = new_secret("mrs_")
    application.secret_digest = digest(secret)
    return secret


def is_vouched_for() -> ColumnElement[bool]:
    return or_(Application.origin == "admin", Application.last_used_at.is_not(None))


@_manages
def list_applications(actor: Actor, page: PageArguments) -> Slice[Application]:
    """Without those that only registered, since anyone can do that."""
    return paginate(select(Application).where(is_vouched_for()), page, Application.id)


@_manages
def connection_counts(actor: Actor) -> dict[str, int]:
    counts = select(Grant.application_id, func.count()).where(has_live_token())
    return {row[0]: row[1] for row in db.session.execute(counts.group_by(Grant.application_id))}


@_manages
def get_application(actor: Actor, application_id: str) -> Application:
    application = db.session.get(Application, application_id)
    if application is None:
        raise NotFound("There is no such application.")
    return application


@_manages
def connections_of(actor: Actor, application_id: str) -> Sequence[Grant]:
    theirs = live_grants().filter_by(application_id=application_id)
    return db.session.scalars(theirs.order_by(Grant.id.desc())).all()


@_manages
@transaction()
def add_application(
    actor: Actor, args: ApplicationDetails, *, confidential: bool
) -> tuple[Application, str | None]:
    client_id = new_id("app")
    application = Application(id=client_id, client_id=client_id, origin="admin", **dict(args))
    secret = give_secret(application) if confidential else None
    db.session.add(application)
    db.session.flush()
    _record(actor, "application.created", application, None)
    return application, secret


@_manages
@transaction()
def change_application(actor: Actor, application_id: str, args: ApplicationDetails) -> None:
    application = _locked(actor, application_id)
    if application.origin != "admin":
        raise Conflict("This app describes itself, so it can only be blocked or deleted.")
    before = _logged_values(application)
    application.name, application.redirect_uris = args.name, args.redirect_uris
    configuration_changed()  # Its tokens carry its name.
    _record(actor, "application.updated", application, before)


@_manages
@transaction()
def replace_secret(actor: Actor, application_id: str) -> str:
    application = _locked(actor, application_id)
    if application.origin != "admin" or application.secret_digest is None:
        raise Conflict("This app has no secret that was made here.")
    _record(actor, "application.secret_replaced", application, _logged_values(application))
    return give_secret(application)


@_manages
@transaction()
def set_blocked(actor: Actor, application_id: str, blocked: bool) -> None:
    application = _locked(actor, application_id)
    before = _logged_values(application)
    application.blocked = blocked
    if blocked:
        end_grants(actor, "The app was blocked", Grant.application_id == application.id)
    _record(actor, "application.updated", application, before)


@_manages
@transaction()
def delete_application(actor: Actor, application_id: str) -> None:
    application = _locked(actor, application_id)
    end_grants(actor, "The app was deleted", Grant.application_id == application.id)
    before = _logged_values(application)
    db.session.delete(application)
    activity.record(actor, Entry("application.deleted", APPLICATION, application.id, before))


@_manages
@transaction()
def set_open_to_new_apps(actor: Actor, is_open: bool) -> None:
    _switch(actor, OPEN_TO_NEW_APPS, "open_to_new_apps", is_open)


@_manages
@transaction()
def set_offers_documents(actor: Actor, is_offered: bool) -> None:
    _switch(actor, OFFERS_DOCUMENTS, "offers_metadata_documents", is_offered)


def _switch(actor: Actor, preference: Preference[bool], name: str, is_on: bool) -> None:
    if is_on != preference.get():
        preference.set(is_on)
        before, after = ({name: value} for value in (not is_on, is_on))
        activity.record(actor, Entry("application.policy_changed", APPLICATION, "", before, after))


def _locked(actor: Actor, application_id: str) -> Application:
    lock_accounts()
    return get_application(actor, application_id)


def _record(
    actor: Actor, action: str, application: Application, before: dict[str, Any] | None
) -> None:
    after = _logged_values(application)
    activity.record(actor, Entry(action, APPLICATION, application.id, before, after))


def _logged_values(application: Application) -> dict[str, Any]:
    return {
        "name": application.name,
        "redirects_to": application.redirect_uris,
        "blocked": application.blocked,
    }
