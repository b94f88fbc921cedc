from collections.abc import Sequence

from myapp.admin.area import READ_ACTIVITY, admin
from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Change, Link, SubjectType, plain_changes


def _describe_denials(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    # A reason may name what was asked for, so only admins see it.
    return [
        Change(entry.action, Link(entry.subject_id), plain_changes(entry) if actor.is_admin else [])
        if actor.can(READ_ACTIVITY)
        else None
        for entry in entries
    ]


admin.subject_types.append(SubjectType("attempt", _describe_denials))
