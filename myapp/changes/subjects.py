"""Decisions and connections in the activity log, shown to their owner and to admins."""

from collections.abc import Sequence
from dataclasses import replace

from myapp.changes.approval.deciding import PROPOSAL
from myapp.changes.area import changes
from myapp.changes.connections import CONNECTION
from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Change, Link, SubjectType, plain_changes


def _describe(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    def describe(entry: Entry) -> Change | None:
        after = dict(entry.after or {})
        is_own, asker = after.pop("owner") == actor.user_id, after.pop("asker")
        if not (is_own or actor.is_admin):
            return None
        if entry.subject_type == PROPOSAL:
            title, path = f"A change by {asker}", f"/changes/{entry.subject_id}"
        else:
            title, path = asker, f"/account/changes/by/{entry.subject_id}"
        link = Link(title, path if is_own else None)
        return Change(entry.action, link, plain_changes(replace(entry, after=after)))

    return list(map(describe, entries))


changes.subject_types += [SubjectType(PROPOSAL, _describe), SubjectType(CONNECTION, _describe)]
