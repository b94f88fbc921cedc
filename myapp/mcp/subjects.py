from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Change, Link, SubjectType, plain_changes, shown_with
from myapp.mcp.area import mcp
from myapp.mcp.operations import APPROVAL_POLICY, approval_choices
from myapp.mcp.permissions import MANAGE_MCP


def _exposure(entry: Entry) -> Change:
    return Change(entry.action, Link("MCP access", "/admin/mcp"), plain_changes(entry))


def _approval_policy(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    if not actor.can(MANAGE_MCP):
        return [None] * len(entries)
    choices, link = approval_choices(actor), Link("Approval", "/admin/approval")

    def named(side: dict[str, Any] | None) -> dict[str, Any]:
        return {
            kind: [name for one, name in names.items() if one in (side or {}).get(kind, ())]
            for kind, names in choices.items()
        }

    shown = (replace(one, before=named(one.before), after=named(one.after)) for one in entries)
    return [Change(one.action, link, plain_changes(one)) for one in shown]


mcp.subject_types += [
    shown_with("exposure", MANAGE_MCP, _exposure),
    SubjectType(APPROVAL_POLICY, _approval_policy),
]
