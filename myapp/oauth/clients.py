"""Clients that introduce themselves: by registering, or with a document at their client id."""

from datetime import timedelta

from sqlalchemy import select
from werkzeug.datastructures import ResponseCacheControl
from werkzeug.http import parse_cache_control_header

from myapp.accounts.throttle import network_of
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import Forbidden, Invalid
from myapp.core.net import outbound
from myapp.core.util import clock, codec
from myapp.core.util.ids import new_id
from myapp.core.web.ratelimit import throttle
from myapp.oauth.addresses import is_document_address, place_of
from myapp.oauth.models import Application
from myapp.oauth.operations.applications import OPEN_TO_NEW_APPS, give_secret
from myapp.oauth.schemas import ClientDocument, ClientMetadata

AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]
GRANT_TYPES = ["authorization_code", "refresh_token"]
REGISTRATIONS_A_MINUTE = 30
FETCHES_A_MINUTE = 20
MAX_METADATA_BYTES = 16 * 1024
DOCUMENT_SECONDS, MAX_DOCUMENT_SECONDS = 3600, 24 * 3600
# While its site cannot be reached. One that says the document is gone is believed at once.
STALE_DOCUMENT_SERVES = timedelta(days=30)

_CLOSED = "New apps cannot connect until an admin adds them."


class _OutOfReach(Invalid):
    """The site is down, or takes this server for a bot."""


def find_application(client_id: str) -> Application | None:
    """One that may ask for consent and for tokens."""
    application = _stored(client_id)
    if application is None or application.blocked:
        return None
    return application if is_known(application) or OPEN_TO_NEW_APPS.get() else None


def is_known(application: Application) -> bool:
    """Whether anyone here has vouched for it, by adding it or by connecting it."""
    return application.origin == "admin" or application.last_used_at is not None


def _stored(client_id: str) -> Application | None:
    return db.session.scalar(select(Application).filter_by(client_id=client_id))


def admit_registration(address: str) -> None:
    if not OPEN_TO_NEW_APPS.get():
        raise Forbidden(_CLOSED)
    throttle(
        f"oauth.register:{network_of(address)}",
        limit=REGISTRATIONS_A_MINUTE,
        seconds=60,
        message=f"The limit is {REGISTRATIONS_A_MINUTE} registrations a minute from one address.",
    )


def register(metadata: ClientMetadata) -> dict[str, object]:
    """Dynamic registration (RFC 7591). It gives no access, so the log starts at the first consent."""
    method = metadata.token_endpoint_auth_method or "client_secret_basic"
    _check_flow(metadata, {method} & set(AUTH_METHODS))
    client_id = new_id("app")
    answer: dict[str, object] = {
        "client_id": client_id,
        "client_id_issued_at": int(clock.now().timestamp()),
        "client_name": metadata.client_name,
        "redirect_uris": metadata.redirect_uris,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    }
    application = Application(
        id=client_id,
        client_id=client_id,
        origin="registration",
        name=metadata.client_name,
        redirect_uris=metadata.redirect_uris,
    )
    if method != "none":
        answer |= {"client_secret": give_secret(application), "client_secret_expires_at": 0}
    with transaction():
        db.session.add(application)
    return answer


def _check_flow(metadata: ClientMetadata, usable_methods: set[str]) -> None:
    if "authorization_code" not in metadata.grant_types or "code" not in metadata.response_types:
        raise Invalid.at("grant_types", "Only the authorization code flow is supported.")
    if not usable_methods:
        raise Invalid.at("token_endpoint_auth_method", "This method is not supported. Use none.")


def check_may_ask(actor: Actor, client_id: str) -> None:
    """Bring a client's document up to date, or say why this client cannot ask for consent.

    Only a signed-in user comes here, so a stranger cannot make us fetch anything.
    """
    application = _stored(client_id)
    if application and application.blocked:
        raise Forbidden(f"An admin has blocked {application.name}.")
    if not (application or is_document_address(client_id)):
        raise Invalid(
            "This app is not registered here. Remove the connection in it, and add it again."
        )
    if not (OPEN_TO_NEW_APPS.get() or (application and is_known(application))):
        raise Forbidden(_CLOSED)
    if not application or (application.fresh_until and application.fresh_until <= clock.now()):
        message = "Too many apps were looked up for you. Try again in a minute."
        throttle(f"oauth.fetch:{actor.me}", limit=FETCHES_A_MINUTE, seconds=60, message=message)
        try:
            _store_document(*_fetch_document(client_id))
        except _OutOfReach:
            fresh_until = application.fresh_until if application else None
            if not (fresh_until and clock.now() < fresh_until + STALE_DOCUMENT_SERVES):
                raise


def _fetch_document(url: str) -> tuple[ClientDocument, int]:
    try:
        reply = outbound.fetch(
            "GET",
            url,
            headers={"Accept": "application/json"},
            seconds=5,
            max_bytes=MAX_METADATA_BYTES,
            follow_redirects=False,
        )
        if reply.status != 200:
            is_passing = reply.status in (403, 408, 429) or reply.status >= 500
            answered = f"It answered with status {reply.status}."
            raise outbound.OutboundError(answered, retryable=is_passing)
        document = ClientDocument.parse(codec.parse(reply.content))
        if document.client_id != url:
            raise Invalid("Its client_id is not its own address.")
        # A document is public, so it can hold no secret.
        stated = document.token_endpoint_auth_method or "none"
        _check_flow(document, {stated, *document.token_endpoint_auth_methods_supported} & {"none"})
    except (outbound.OutboundError, Invalid) as error:
        problem = f"The app's description at {place_of(url)} cannot be used. {error.message}"
        if isinstance(error, outbound.OutboundError) and error.retryable:
            advice = "If this lasts, an admin can stop offering descriptions, under OAuth apps."
            raise _OutOfReach(f"{problem} {advice}") from None
        raise Invalid(problem) from None
    return document, _seconds_fresh(reply.headers.get("Cache-Control"))


def _seconds_fresh(cache_control: str | None) -> int:
    rules = parse_cache_control_header(cache_control, cls=ResponseCacheControl)
    if rules.no_store or rules.no_cache:
        return 0
    seconds = DOCUMENT_SECONDS if rules.max_age is None else rules.max_age
    return max(0, min(seconds, MAX_DOCUMENT_SECONDS))


@transaction()
def _store_document(document: ClientDocument, seconds: int) -> None:
    lock("oauth.documents")
    application = _stored(document.client_id) or Application(
        client_id=document.client_id, origin="document"
    )
    application.name, application.redirect_uris = document.client_name, document.redirect_uris
    application.fresh_until = clock.now() + timedelta(seconds=seconds)
    db.session.add(application)
