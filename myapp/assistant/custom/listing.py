"""Keeps the stored copy of a server's tools true."""

from collections.abc import Sequence
from dataclasses import asdict

from myapp.assistant.catalog import Server
from myapp.assistant.custom.client import prepare_visit
from myapp.assistant.custom.credentials import presenting
from myapp.assistant.custom.definitions import Definition
from myapp.assistant.models import ToolServer
from myapp.core.db import db
from myapp.core.db.transactions import lock, release_connection, transaction


def fetch_tools(url: str, headers: dict[str, str]) -> list[Definition]:
    visit = prepare_visit(url, headers)
    release_connection()
    return visit().tools


def set_tools(row: ToolServer, tools: Sequence[Definition]) -> None:
    """A definition that has changed loses its mark for good, even if it changes back."""
    row.tools = [asdict(tool) for tool in tools]
    row.safe = [tool.digest for tool in tools if tool.digest in (row.safe or ())]


def note_tools(server: Server, tools: Sequence[Definition]) -> None:
    if tuple(tools) != server.tools:
        with transaction():
            lock(server.id)
            row = db.session.get(ToolServer, server.id)
            if row and row.url == server.url:
                set_tools(row, tools)


def refresh_tools(server: Server) -> None:
    with presenting(server) as headers:
        note_tools(server, fetch_tools(server.url, headers))
