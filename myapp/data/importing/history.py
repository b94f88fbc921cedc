"""Imports in the activity log. Each model gets one entry, which is all that its new records have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import select

from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.audit.activity import Activity, Entry
from myapp.core.audit.subjects import Change, Link, SubjectType, plain_changes
from myapp.core.db import db
from myapp.data.access import known_model
from myapp.data.area import data
from myapp.data.catalog import Model
from myapp.data.importing.loading import Load
from myapp.data.importing.schemas import Report

IMPORT = "import"
IMPORTED, UNDONE = "records.imported", "import.undone"

_RECENT = 20
_NOT_SHOWN = ("by", "rows", "made_model", "added_columns", "change")


@dataclass(frozen=True)
class PastImport:
    change_id: str
    at: datetime
    file_name: str
    report: Report
    is_undone: bool


def log_import(actor: Actor, file_name: str, load: Load, report: Report) -> None:
    model = load.access.model
    if report.created or report.updated or load.live is None:
        after = {
            "file": file_name,
            "by": actor.user_id,
            "created": report.created,
            "updated": report.updated,
            "skipped": report.bad_rows,
            **({"automations": True} if load.announce else {}),
            # The new records' numbers lie between these.
            "rows": [load.writes.rows.start, load.writes.rows.stop - 1],
            "made_model": load.live is None,
            "added_columns": sorted(model.by_column.keys() - (load.live or model).by_column.keys()),
        }
        activity.record(actor, Entry(IMPORTED, IMPORT, str(model.id), None, after))


def is_own(actor: Actor, entry: Entry) -> bool:
    """The counts include rows that others may not see, so they are for the importer and admins."""
    return actor.is_admin or (entry.after or {}).get("by") == actor.user_id


def recent_imports(actor: Actor, model: Model) -> list[PastImport]:
    logged = select(Activity).filter_by(subject_type=IMPORT, subject_id=str(model.id))
    rows = db.session.scalars(logged.order_by(Activity.id.desc()).limit(_RECENT)).all()
    undone = {(row.after or {}).get("change") for row in rows}
    return [
        PastImport(
            row.change_id,
            row.at,
            after["file"],
            Report(model=model.key, created=after["created"], updated=after["updated"]),
            row.change_id in undone,
        )
        for row in rows
        if row.change_id and "rows" in (after := row.after or {}) and is_own(actor, row.entry)
    ]


def _describe(actor: Actor, entries: Sequence[Entry]) -> list[Change | None]:
    def describe(entry: Entry) -> Change | None:
        model = known_model(actor, int(entry.subject_id))
        if not (model and is_own(actor, entry)):
            return None
        shown = {name: v for name, v in (entry.after or {}).items() if name not in _NOT_SHOWN}
        return Change(
            entry.action, Link(model.name, model.path), plain_changes(replace(entry, after=shown))
        )

    return [describe(entry) for entry in entries]


data.subject_types.append(SubjectType(IMPORT, _describe))
