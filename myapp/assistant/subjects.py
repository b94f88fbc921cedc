"""Assistants, tool servers and the model in the activity log. Only those who manage them see it."""

from myapp.assistant.area import assistant
from myapp.assistant.operations.assistants import ASSISTANT
from myapp.assistant.operations.model import MODEL_CHOICE
from myapp.assistant.operations.tool_servers import TOOL_SERVER
from myapp.assistant.permissions import MANAGE_ASSISTANTS
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Change, Link, SubjectType, plain_changes, shown_with


def _settings_at(subject: str, path: str) -> SubjectType:
    def describe(entry: Entry) -> Change:
        name = (entry.after or entry.before or {}).get("name", "The language model")
        return Change(entry.action, Link(name, path), plain_changes(entry))

    return shown_with(subject, MANAGE_ASSISTANTS, describe)


assistant.subject_types += [
    _settings_at(ASSISTANT, "/admin/assistants"),
    _settings_at(TOOL_SERVER, "/admin/tool-servers"),
    _settings_at(MODEL_CHOICE, "/admin/model"),
]
