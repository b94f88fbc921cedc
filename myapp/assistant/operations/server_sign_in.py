"""An admin signs in to a tool server with OAuth. Every assistant that has the server then uses that."""

import secrets
from collections.abc import Mapping
from dataclasses import asdict
from datetime import timedelta

from myapp.assistant.custom import oauth
from myapp.assistant.custom.credentials import keep_tokens, sealed, sign_in_of, unsealed
from myapp.assistant.custom.listing import refresh_tools
from myapp.assistant.models import ServerSignIn
from myapp.assistant.operations.tool_servers import TOOL_SERVER, get_server
from myapp.assistant.permissions import MANAGE_ASSISTANTS
from myapp.assistant.schemas import OwnClient
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import Conflict, quoted
from myapp.core.guards import requires
from myapp.core.preferences import ORGANIZATION_NAME
from myapp.core.util import clock
from myapp.core.web.urls import absolute_url

CALLBACK = "/admin/tool-servers/callback"

_PATIENCE = timedelta(minutes=15)
_STALE = "This sign-in was not started here, or has expired. Start it again."


@requires(MANAGE_ASSISTANTS)
def begin(actor: Actor, server_id: str, args: OwnClient) -> str:
    """Returns where the admin gives consent."""
    authority = oauth.discover(get_server(actor, server_id).url)
    redirect_uri = absolute_url(CALLBACK)
    if args.client_id:
        client = oauth.typed_client(authority, args.client_id, args.client_secret)
    else:
        client = oauth.register(authority, f"Monark ({ORGANIZATION_NAME.get()})", redirect_uri)
    state, verifier = f"{server_id}.{secrets.token_urlsafe(24)}", secrets.token_urlsafe(48)
    with transaction():
        _locked(server_id).pending = sealed(
            {
                "authority": asdict(authority),
                "client": asdict(client),
                "state": state,
                "verifier": verifier,
                "user": actor.me,
                "until": (clock.now() + _PATIENCE).timestamp(),
            }
        )
    return oauth.consent_url(authority, client, redirect_uri, state, verifier)


def server_in(state: str) -> str:
    return state.partition(".")[0]


@requires(MANAGE_ASSISTANTS)
def finish(actor: Actor, answer: Mapping[str, str]) -> None:
    """`answer` is the query that the authorization server sent the browser back with."""
    state = answer.get("state", "")
    server = get_server(actor, server_in(state))
    with transaction():
        row = _locked(server.id)
        pending = unsealed(row.pending) if row.pending else None
        if (
            pending is None
            or not secrets.compare_digest(pending["state"].encode(), state.encode())
            or pending["user"] != actor.me
            or pending["until"] < clock.now().timestamp()
        ):
            raise Conflict(_STALE)
        row.pending = ""
    authority, client = oauth.Authority(**pending["authority"]), oauth.Client(**pending["client"])
    if answer.get("iss", None if authority.sends_iss else authority.issuer) != authority.issuer:
        raise Conflict("The answer came from another authorization server than was asked.")
    if not (code := answer.get("code")):
        raise Conflict(f"The server gave no access: {quoted(answer.get('error', ''))}.")
    tokens = oauth.get_tokens(
        authority,
        client,
        grant_type="authorization_code",
        code=code,
        redirect_uri=absolute_url(CALLBACK),
        code_verifier=pending["verifier"],
    )
    with transaction():
        row = _locked(server.id)
        if get_server(actor, server.id).url != server.url:
            raise Conflict(_STALE)
        keep_tokens(row, authority, client, tokens)
        _note(actor, server.id, is_signed_in=True)
    refresh_tools(server)


@requires(MANAGE_ASSISTANTS)
@transaction()
def sign_out(actor: Actor, server_id: str) -> None:
    _locked(get_server(actor, server_id).id).tokens = ""
    _note(actor, server_id, is_signed_in=False)


def _locked(server_id: str) -> ServerSignIn:
    lock(server_id)
    if (row := sign_in_of(server_id)) is None:
        raise Conflict("This tool server does not use OAuth.")
    return row


def _note(actor: Actor, server_id: str, *, is_signed_in: bool) -> None:
    after = {"name": get_server(actor, server_id).name, "signed_in": is_signed_in}
    activity.record(actor, Entry("tool_server.updated", TOOL_SERVER, server_id, after=after))
