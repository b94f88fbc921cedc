"""Automations and secrets in the activity log."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from myapp.accounts import directory
from myapp.automations import catalog
from myapp.automations.access import access_automation, knows_automation, knows_graph
from myapp.automations.area import automations
from myapp.automations.graph.outline import outline_of
from myapp.automations.graph.plan import saved_plan
from myapp.automations.models import Automation, automation_path
from myapp.automations.operations.automations import (
    AUTOMATION,
    AUTOMATION_USE,
    delete_automation,
    enable_automation,
    update_automation,
)
from myapp.automations.operations.secrets import SECRET
from myapp.automations.permissions import SECRETS, VIEW
from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import (
    Change,
    FieldChange,
    Link,
    SubjectType,
    plain_changes,
    shown_with,
)
from myapp.core.errors import Conflict

_RENAMED = {"owner_id": "runs_as", "opt_ins": "opt-in_permissions", "enabled": "switched_on"}


def _links(actor: Actor, ids: Sequence[str]) -> dict[str, Link]:
    known = catalog.known() if actor.can(VIEW) else {}
    shown = (known[one] for one in ids if one in known and knows_automation(actor, known[one]))
    return {one.id: Link(one.name, automation_path(one.id)) for one in shown}


def _readable(side: dict[str, Any] | None) -> dict[str, Any]:
    return {
        _RENAMED.get(key, key): directory.name_of(value) if key == "owner_id" else value
        for key, value in (side or {}).items()
        if key != "graph_id" and value not in ("", [])
    }


def _describe(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    links = _links(actor, [entry.subject_id for entry in entries])

    def describe(entry: Entry) -> Change:
        before, after = entry.before or {}, entry.after or {}
        fields = plain_changes(replace(entry, before=_readable(before), after=_readable(after)))
        link = links.get(entry.subject_id)
        old, new = before.get("graph_id"), after.get("graph_id")
        is_redrawn = link and old and new and old != new
        if is_redrawn and all(
            knows_graph(actor, side["graph_id"], side["owner_id"]) for side in (before, after)
        ):
            outlines = [outline_of(saved_plan(side["graph_id"])) for side in (before, after)]
            fields.append(FieldChange("Steps", outlines[0], outlines[1], is_text=True))
        return Change(
            entry.action, link or Link((after | before).get("name", "A deleted automation")), fields
        )

    hidden = catalog.known().keys() - links.keys()
    return [
        describe(entry) if actor.can(VIEW) and entry.subject_id not in hidden else None
        for entry in entries
    ]


def _undo(actor: Actor, entry: Entry) -> None:
    automation = access_automation(actor, entry.subject_id, lock=True)
    if automation.version != entry.version:
        raise Conflict(f"“{automation.name}” has been changed since.")
    if entry.before is None:
        delete_automation(actor, automation.id)
    elif entry.action == "automation.updated":
        earlier = {key: entry.before[key] for key in ("name", "description")}
        if entry.before["graph_id"] != automation.graph_id:
            earlier["graph"] = saved_plan(entry.before["graph_id"]).graph
        update_automation(actor, {"id": automation.id, **earlier})
    else:
        enable_automation(actor, {"id": automation.id, "enabled": entry.before["enabled"]})


def _secret(entry: Entry) -> Change:
    return Change(entry.action, Link(entry.subject_id, "/automation/secrets"), plain_changes(entry))


automations.subject_types += [
    SubjectType(AUTOMATION, _describe, _links, _undo, named_in=Automation),
    SubjectType(AUTOMATION_USE, _describe),
    shown_with(SECRET, SECRETS, _secret),
]
