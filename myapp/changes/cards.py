"""Changes in the shapes that the cards' templates draw."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from myapp.changes.proposals import Proposal
from myapp.core.actor import Actor
from myapp.core.audit import previews
from myapp.core.audit.subjects import Change, FieldChange


@dataclass(frozen=True)
class ChangeTable:
    labels: list[str]
    rows: list[tuple[Change, dict[str, FieldChange]]]


def proposed_changes(viewer: Actor, proposal: Proposal) -> list[Change]:
    """What it would change, under today's names rather than any that the agent gives them."""
    preview = proposal.preview
    existing = (entry.subject_id for entry in preview.entries if entry.before is not None)
    today = {link.path: link for link in previews.links(viewer, existing).values()}
    return [
        replace(change, subject=today.get(change.subject.path, change.subject))
        for change in preview.changes
    ]


def shown_fields(change: Change) -> Sequence[FieldChange]:
    """What is deleted goes whole, so its name says all that its values would."""
    return () if change.action.endswith(".deleted") else change.fields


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
