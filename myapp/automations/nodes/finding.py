"""The steps that read records. Where a write rests on them, what they read stays as it is."""

from collections.abc import Collection
from typing import Any

from pydantic import Field
from sqlalchemy import select

from myapp.automations.nodes.base import Call, Config
from myapp.automations.nodes.tools import ToolNode, too_many
from myapp.automations.schemas import MAX_LOOP_ITEMS
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import NotFound
from myapp.core.tools import AnyTool
from myapp.core.util import codec
from myapp.data import catalog
from myapp.data.access import access_record
from myapp.data.presenting import presenter_for
from myapp.data.query.paths import column_field
from myapp.data.query.selection import RecordQuery
from myapp.data.schemas import ListRecords


class FindRecords(ListRecords):
    limit: int | None = Field(  # type: ignore[assignment]
        default=None,
        ge=1,
        le=MAX_LOOP_ITEMS,
        description=f"Without one it gets every match, and fails beyond {MAX_LOOP_ITEMS:,}.",
    )


class FindNode(ToolNode):
    def __init__(self, tool: AnyTool) -> None:
        super().__init__(tool)
        self.config = FindRecords

    def run(self, call: Call, config: FindRecords) -> Any:
        self.hold(call, config)
        page = self.invoke(
            call, config.model_copy(update={"limit": config.limit or MAX_LOOP_ITEMS})
        )
        if page["nextCursor"] and not config.limit:
            raise too_many(page.get("total"))
        return page


class GetNode(ToolNode):
    def __init__(self, tool: AnyTool) -> None:
        super().__init__(tool)
        self.slow = False

    def hold(self, call: Call, config: Any) -> None:
        if call.holding:
            _locked(call.actor, config.id)


def as_it_is_now(actor: Actor, found_by: Config, record: dict[str, Any]) -> dict[str, Any] | None:
    """A record that a Find gave earlier, locked. None if that Find would no longer give it."""
    try:
        access, row = _locked(actor, record["id"])
    except NotFound:
        return None
    if row.version == record["version"]:
        return record
    query = RecordQuery(access, FindRecords.parse(found_by))
    if not among(query, [row.id]):
        return None
    presenter = presenter_for(access, tuple(column_field(access, key) for key in record["data"]))
    presenter.note_read(actor, 1)
    fresh: dict[str, Any] = codec.loads(codec.dumps(presenter.record(row._mapping)))
    return fresh


def among(query: RecordQuery, numbers: Collection[int]) -> set[int]:
    """Which of a few rows it picks."""
    number = query.access.model.table.c.id
    picked = select(number).where(number.in_(numbers), query.access.visible, *query.conditions)
    return set(db.session.scalars(picked))


def _locked(actor: Actor, record_id: str) -> Any:
    access, row = access_record(actor, record_id, "read")
    catalog.locked(access.model)  # Before its row, which is the order that writers take them in.
    if (current := access.fetch(row.id, lock=True)) is None or current.deleted_at is not None:
        raise NotFound(f"There is no record “{record_id}”.")
    return access, current
