"""An event for the rest of the activity log: whatever has no event, and payload, of its own."""

from dataclasses import replace
from typing import Any

from myapp.automations.area import automations
from myapp.automations.nodes.triggers import ANY_ACTIVITY
from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry
from myapp.core.audit.previews import describe
from myapp.core.audit.subjects import Event
from myapp.core.registry import registry
from myapp.core.web.urls import absolute_url
from myapp.data.names import field_key


def _payload(actor: Actor, entry: Entry) -> dict[str, Any] | None:
    """Never with personal data: the events that carry it are those that log its reading."""
    impersonal = frozenset(key for key in actor.permissions if not key.endswith(":pii"))
    actor, kind = (
        replace(actor, permissions=impersonal),
        registry().subject_types.get(entry.subject_type),
    )
    if kind and kind.shows_who and not kind.shows_who(actor):
        return None
    (change,) = describe(actor, [entry])
    if change is None:
        return None
    return {
        "action": entry.action,
        "id": entry.subject_id,
        "title": change.subject.title,
        "url": change.subject.path and absolute_url(change.subject.path),
        "changed": [field_key(field.label) for field in change.fields],
        "before": {field_key(field.label): field.before for field in change.fields},
        "after": {field_key(field.label): field.after for field in change.fields},
    }


automations.events.append(
    Event(
        ANY_ACTIVITY,
        "Anything in the activity log",
        {
            "action": "What happened, such as model.created. The trigger's action narrows it to one.",
            "id": "The id of what it happened to.",
            "title": "Its name.",
            "url": "Its page, if it has one.",
            "changed": "The names of the values that changed.",
            "before": "Those values as they were, as text.",
            "after": "Those values as they are, as text.",
        },
        _payload,
    )
)
