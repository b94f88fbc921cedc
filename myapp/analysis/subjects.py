"""Dashboards in the activity log, and the tables that an answer names as its sources."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from myapp.analysis.area import analysis
from myapp.analysis.dashboards import dependents
from myapp.analysis.dashboards.access import Board, board_for_change, boards_of
from myapp.analysis.dashboards.operations import CREATED, DASHBOARD, delete_dashboard
from myapp.analysis.drawing.figures import KINDS
from myapp.analysis.models import Dashboard
from myapp.analysis.periods import RANGES
from myapp.analysis.tracing import traced_model
from myapp.core.actor import Actor
from myapp.core.audit.activity import Entry
from myapp.core.audit.subjects import Change, FieldChange, Link, SubjectType, plain_changes
from myapp.core.errors import Conflict
from myapp.data.access import access_to, known_model

__all__ = ["TABLE", "dependents"]

TABLE = "table"


def _boards(actor: Actor, ids: Sequence[str]) -> dict[str, Board]:
    wanted = [one for one in ids if one.startswith("dsh_")]
    found = boards_of(actor, Dashboard.id.in_(wanted)) if wanted else []
    return {board.dashboard.id: board for board in found}


def _dashboard_links(actor: Actor, ids: Sequence[str]) -> dict[str, Link]:
    boards = _boards(actor, ids).items()
    return {key: Link(board.dashboard.name, board.dashboard.path) for key, board in boards}


def _describe(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    boards = _boards(actor, [entry.subject_id for entry in entries])

    def describe(entry: Entry) -> Change | None:
        facts = entry.after or entry.before or {}
        if board := boards.get(entry.subject_id):
            link = Link(board.dashboard.name, board.dashboard.path)
            return Change(entry.action, link, [*_settings(entry), *_tiles(board, entry)])
        if facts.get("owner_id", "") == actor.user_id:  # It has been deleted.
            return Change(entry.action, Link(facts["name"]))
        return Change(entry.action, Link("A dashboard")) if actor.is_admin else None

    return [describe(entry) for entry in entries]


def _settings(entry: Entry) -> list[FieldChange]:
    before, after = (
        {"name": side["name"], "shared": side["shared"], "date_range": RANGES[side["range"]]}
        if side and "name" in side
        else None
        for side in (entry.before, entry.after)
    )
    return plain_changes(replace(entry, before=before, after=after))


def _tiles(board: Board, entry: Entry) -> Iterator[FieldChange]:
    """As they are now."""
    labels = {str(kind): label for kind, (label, _) in KINDS.items()}
    for tile in board.tiles:
        if tile.id in (entry.after or {}).get("tiles", ()):
            sql = tile.definition.get("sql") if entry.action == CREATED else None
            yield FieldChange(tile.title, None, ": ".join(filter(None, [labels[tile.kind], sql])))


def _undo(actor: Actor, entry: Entry) -> None:
    if entry.action != CREATED:
        raise Conflict("This kind of change cannot be undone.")
    if board_for_change(actor, entry.subject_id).dashboard.version != entry.version:
        raise Conflict("It has been changed since. To remove it, delete it on its page.")
    delete_dashboard(actor, entry.subject_id)


def _table_links(actor: Actor, ids: Sequence[str]) -> dict[str, Link]:
    models = {one: known_model(actor, number) for one in ids if (number := traced_model(one))}
    return {
        trace: Link(model.name, model.path)
        for trace, model in models.items()
        if model and access_to(actor, model).may("read")
    }


analysis.subject_types += [
    SubjectType(DASHBOARD, _describe, _dashboard_links, _undo, named_in=Dashboard),
    SubjectType(TABLE, lambda _actor, entries: [None] * len(entries), _table_links),
]
