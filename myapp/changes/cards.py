"""Changes in the shapes that the cards' templates draw."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from myapp.accounts import directory
from myapp.changes.models import ProposedChange
from myapp.changes.proposals import Proposal
from myapp.core.actor import Actor
from myapp.core.audit import previews
from myapp.core.audit.subjects import Change, FieldChange
from myapp.core.registry import registry
from myapp.core.util.ids import ID_PATTERN

DOORS = {
    "assistant": "Assistant",
    "mcp": "MCP",
    "api": "REST API",
    "cli": "Command line",
    "web": "Browser",
    "automation": "Automation",
}


@dataclass(frozen=True)
class ChangeTable:
    labels: list[str]
    rows: list[tuple[Change, dict[str, FieldChange]]]


def asker_name(channel: str, client: str | None) -> str:
    return client or ("A page’s agent" if channel == "mcp" else DOORS[channel])


def tool_labels(change: ProposedChange) -> list[str]:
    tools = registry().tools
    names = [write["tool"] for write in change.writes]
    return [tools[name].label if name in tools else phrase(name) for name in names]


def proposed_changes(viewer: Actor, proposal: Proposal) -> list[Change]:
    """What it would change, under today's names rather than any that the agent gives them."""
    preview = proposal.preview
    existing = (
        entry.subject_id for entry in previews.sample(preview.entries) if entry.before is not None
    )
    today = {link.path: link for link in previews.links(viewer, existing).values()}
    return [
        replace(change, subject=today.get(change.subject.path, change.subject))
        for change in preview.changes
    ]


def with_names(viewer: Actor, arguments: Any) -> Any:
    """A tool's input, with names for the ids of people and of whatever the viewer may open."""
    ids = [text for text in texts_in(arguments) if re.fullmatch(ID_PATTERN, text)]
    names = {one: link.title for one, link in previews.links(viewer, ids).items()}
    names |= {one: directory.name_of(one) for one in ids if one in directory.people()}

    def named(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: named(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(named, value))
        return names.get(value, value) if isinstance(value, str) else value

    return named(arguments)


def shown_fields(change: Change) -> Sequence[FieldChange]:
    """What is deleted goes whole, so its name says all that its values would."""
    return () if change.action.endswith(".deleted") else change.fields


def change_groups(changes: Sequence[Change]) -> list[Sequence[Change]]:
    """New records of several models, such as an order and its lines, have no columns in common."""
    if not changes or any(change.action != "record.created" for change in changes):
        return [changes]
    by_model = groupby(changes, lambda change: (change.subject.path or "").rpartition("/")[0])
    return [list(group) for _, group in by_model]


def change_table(changes: Sequence[Change]) -> ChangeTable | None:
    """Only several things of one kind have columns in common."""
    if len(changes) < 2 or len({change.action.partition(".")[0] for change in changes}) > 1:
        return None
    rows = [(change, {one.label: one for one in shown_fields(change)}) for change in changes]
    return ChangeTable(list(dict.fromkeys(label for _, cells in rows for label in cells)), rows)


def phrase(name: str) -> str:
    """`docs.search` and `searchDocs` as words."""
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip()
    return words.capitalize()[:100] or "Unnamed tool"


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
