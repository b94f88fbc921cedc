"""Assistants, tool servers and the model in the activity log. Only those who manage them see it."""

from collections.abc import Callable, Sequence

from myapp.assistant import erasure  # noqa: F401 It follows what happens to other subjects.
from myapp.assistant.area import assistant
from myapp.assistant.operations.assistants import ASSISTANT
from myapp.assistant.operations.model import MODEL_CHOICE
from myapp.assistant.operations.tool_servers import TOOL_SERVER
from myapp.assistant.permissions import MANAGE_ASSISTANTS
from myapp.core.activity import Entry
from myapp.core.actor import Actor
from myapp.core.subjects import Change, Link, SubjectType, plain_changes


def _settings_at(path: str) -> Callable[[Actor, Sequence[Entry]], list[Change | None]]:
    def describe(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
        if not actor.can(MANAGE_ASSISTANTS):
            return [None] * len(entries)
        return [
            Change(entry.action, Link(_name(entry), path), plain_changes(entry))
            for entry in entries
        ]

    return describe


def _name(entry: Entry) -> str:
    return str((entry.after or entry.before or {}).get("name", "The language model"))


assistant.subject_types += [
    SubjectType(ASSISTANT, _settings_at("/admin/assistants")),
    SubjectType(TOOL_SERVER, _settings_at("/admin/tool-servers")),
    SubjectType(MODEL_CHOICE, _settings_at("/admin/model")),
]
