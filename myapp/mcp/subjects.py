from collections.abc import Sequence

from myapp.core.activity import Entry
from myapp.core.actor import Actor
from myapp.core.subjects import Change, Link, SubjectType, plain_changes
from myapp.mcp.area import mcp
from myapp.mcp.permissions import MANAGE_MCP


def _describe(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    page = Link("MCP access", "/admin/mcp")
    return [
        Change(entry.action, page, plain_changes(entry)) if actor.can(MANAGE_MCP) else None
        for entry in entries
    ]


mcp.subject_types.append(SubjectType("exposure", _describe))
