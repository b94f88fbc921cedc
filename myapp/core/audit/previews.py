"""What a write would do, found by doing it in a transaction that is then rolled back."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, or_, true

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Activity, Entry
from myapp.core.audit.subjects import Change
from myapp.core.db.transactions import rehearsal
from myapp.core.errors import Forbidden
from myapp.core.registry import registry
from myapp.core.tools import AnyTool, Consequences, run
from myapp.core.util import codec
from myapp.core.util.ids import digest


@dataclass(frozen=True)
class Preview:
    changes: Sequence[Change]
    consequences: Consequences
    # The tool's own effects, then those that other areas foresee.
    effects: Sequence[str]
    # Differs as soon as anything that the write touches has changed.
    fingerprint: str
    # As recorded, with nothing left out: never for showing.
    entries: Sequence[Entry] = ()


def preview(
    actor: Actor, tool: AnyTool, arguments: object, *, viewer: Actor | None = None
) -> Preview:
    """Rehearse a write. It raises just what the real call would, and changes nothing.

    The changes are described for `viewer`, who may see more than their agent does.
    """
    try:
        tool.access.check(actor)
        parsed = tool.input.parse(arguments)
        with rehearsal(), activity.capturing() as entries:
            consequences = tool.consequences(actor, parsed) if tool.consequences else Consequences()
            run(actor, tool, parsed)
            changes = [change for change in describe(viewer or actor, entries) if change]
            foreseen = [line for tell in registry().forecasts for line in tell(actor, entries)]
    except Forbidden as error:
        activity.note_denial(actor, tool.name, error)
        raise
    effects = [*consequences.effects, *foreseen]
    # A new subject gets another id in each rehearsal, and has no earlier state to compare.
    touched = [
        (entry.action, entry.subject_id, entry.before, entry.version)
        for entry in entries
        if entry.before is not None
    ]
    fingerprint = digest(codec.dumps([touched, effects, consequences.state]))
    return Preview(changes, consequences, effects, fingerprint, entries)


def describe(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    """What the actor may see of each entry, with one round of queries per kind of subject."""
    positions: dict[str, list[int]] = defaultdict(list)
    for position, entry in enumerate(entries):
        positions[entry.subject_type].append(position)
    changes: list[Change | None] = [None] * len(entries)
    for name, group in positions.items():
        if subject_type := registry().subject_types.get(name):
            described = subject_type.describe(actor, [entries[position] for position in group])
            for position, change in zip(group, described, strict=True):
                changes[position] = change
    return changes


def listable_by(actor: Actor) -> ColumnElement[bool]:
    """The rows of the log whose user, action and time the actor may know."""
    kinds = registry().subject_types.values()
    hidden = [kind.name for kind in kinds if kind.shows_who and not kind.shows_who(actor)]
    if not hidden:
        return true()
    return or_(Activity.subject_type.not_in(hidden), Activity.user_id == actor.me)
