import re
from collections.abc import Collection
from typing import Any

from sqlalchemy import delete

from myapp.assistant import catalog
from myapp.assistant.catalog import Server
from myapp.assistant.custom import oauth
from myapp.assistant.custom.client import Unauthorized
from myapp.assistant.custom.credentials import sign_in_of
from myapp.assistant.custom.definitions import Definition
from myapp.assistant.custom.listing import fetch_tools, refresh_tools, set_tools
from myapp.assistant.models import ServerSignIn, ToolServer
from myapp.assistant.operations.addresses import check_secret, origin_of
from myapp.assistant.operations.assistants import get_assistant, grant_server
from myapp.assistant.permissions import MANAGE_ASSISTANTS
from myapp.assistant.schemas import NewServer, ServerAddress
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Entry
from myapp.core.db import db
from myapp.core.db.transactions import lock, transaction
from myapp.core.errors import Conflict, Invalid, NotFound, Unavailable
from myapp.core.guards import requires
from myapp.core.util import crypto

TOOL_SERVER = "tool_server"

_HEADER_NAME = re.compile(r"(?!mcp-|content-|(host|accept|accept-encoding)$)[\w-]+", re.I | re.A)


@requires(MANAGE_ASSISTANTS)
def get_server(actor: Actor, server_id: str) -> Server:
    if server_id not in catalog.servers():
        raise NotFound("There is no such tool server.")
    return catalog.servers()[server_id]


@requires(MANAGE_ASSISTANTS)
def add_server(actor: Actor, args: NewServer) -> Server:
    """Nothing is saved unless the server answers."""
    for key in args.grants:
        get_assistant(actor, key)
    headers, tools = _try(args, {})
    with transaction():
        lock("tool servers")
        if any(args.name.casefold() == one.name.casefold() for one in catalog.servers().values()):
            raise Invalid.at("name", "Another tool server has this name.")
        row = ToolServer(name=args.name)
        _point(row, args.url, headers, tools)
        activity.record(actor, Entry("tool_server.added", TOOL_SERVER, row.id, after=_summary(row)))
        grant_server(actor, row.id, args.grants)
    return get_server(actor, row.id)


@requires(MANAGE_ASSISTANTS)
def move_server(actor: Actor, server_id: str, args: ServerAddress) -> None:
    """A stored secret follows to another path, but never to another host."""
    server = get_server(actor, server_id)
    is_same_host = origin_of(args.url, "url") == origin_of(server.url, "url")
    keeps_secret = is_same_host and not args.header_value
    headers, tools = _try(args, server.headers() if keeps_secret else {})
    with transaction():
        row = _locked(actor, server_id)
        before = _summary(row)
        _point(row, args.url, headers, tools)
        activity.record(
            actor, Entry("tool_server.updated", TOOL_SERVER, row.id, before, _summary(row))
        )


@requires(MANAGE_ASSISTANTS)
def check_server(actor: Actor, server_id: str) -> Server:
    refresh_tools(get_server(actor, server_id))
    return get_server(actor, server_id)


@requires(MANAGE_ASSISTANTS)
@transaction()
def mark_safe(actor: Actor, server_id: str, digests: Collection[str]) -> None:
    """By digest, so that the mark is for the very definition that the admin read."""
    row = _locked(actor, server_id)
    if not set(digests) <= {tool.digest for tool in get_server(actor, server_id).tools}:
        raise Conflict(
            "A tool's definition has changed meanwhile. Read it again, and then mark it."
        )
    before = _summary(row)
    row.safe = sorted(set(digests))
    if (after := _summary(row)) != before:
        activity.record(actor, Entry("tool_server.updated", TOOL_SERVER, row.id, before, after))


@requires(MANAGE_ASSISTANTS)
@transaction()
def remove_server(actor: Actor, server_id: str) -> None:
    row = _locked(actor, server_id)
    grant_server(actor, server_id, [])
    activity.record(actor, Entry("tool_server.removed", TOOL_SERVER, row.id, before=_summary(row)))
    db.session.delete(row)


def _try(
    args: ServerAddress, stored: dict[str, str]
) -> tuple[dict[str, str], list[Definition] | None]:
    """The headers, and the tools: None if the server lists them only after a sign-in."""
    origin_of(args.url, "url")
    check_secret(args.header_value, "headerValue")
    name = args.header_name or ("Authorization" if args.header_value else "")
    if name and not _HEADER_NAME.fullmatch(name):
        raise Invalid.at("headerName", "Use a header such as Authorization or X-API-Key.")
    value = args.header_value or next(iter(stored.values()), "")
    if name and not value:
        raise Invalid.at("headerValue", "Enter the secret, or leave the header's name empty.")
    headers = {name: value} if name else {}
    try:
        return headers, fetch_tools(args.url, headers)
    except Unavailable as error:
        if isinstance(error, Unauthorized) and not headers:
            try:
                oauth.discover(args.url)
                return {}, None
            except Unavailable as other:
                error.message += f" {other.message}"
        raise Invalid.at("url", error.message) from None


def _point(
    row: ToolServer, url: str, headers: dict[str, str], tools: list[Definition] | None
) -> None:
    has_moved = url != row.url
    if has_moved:
        row.safe = []
    name, value = next(iter(headers.items()), ("", ""))
    row.url, row.header_name, row.header_value = url, name, value and crypto.encrypt(value)
    if tools is not None or has_moved:
        set_tools(row, tools or [])
    db.session.add(row)
    db.session.flush()
    if tools is not None or has_moved:  # Tokens are for one address.
        db.session.execute(delete(ServerSignIn).filter_by(server_id=row.id))
    if tools is None and sign_in_of(row.id) is None:
        db.session.add(ServerSignIn(server_id=row.id))


def _locked(actor: Actor, server_id: str) -> ToolServer:
    lock(server_id)
    return db.session.get_one(ToolServer, get_server(actor, server_id).id)


def _summary(row: ToolServer) -> dict[str, Any]:
    return {
        "name": row.name,
        "host": origin_of(row.url, "url"),
        "secret_header": row.header_name or None,
        "run_unasked": [one["name"] for one in row.tools if Definition(**one).digest in row.safe],
    }
