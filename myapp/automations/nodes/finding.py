"""The steps that read records. Where a write rests on them, what they read stays as it is."""

from collections.abc import Collection
from typing import Any

from pydantic import Field
from sqlalchemy import select

from myapp.automations.language.reader import read_record
from myapp.automations.models import LINKED
from myapp.automations.nodes.base import Call, Config
from myapp.automations.nodes.linked import fields_read, hold_linked
from myapp.automations.nodes.tools import ToolNode, too_many
from myapp.automations.schemas import MAX_LOOP_ITEMS
from myapp.core.actor import Actor
from myapp.core.db import db
from myapp.core.errors import NotFound
from myapp.core.tools import AnyTool
from myapp.core.util import codec
from myapp.data.access import access_model
from myapp.data.presenting import presenter_for
from myapp.data.query.paths import column_field, ways_read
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
            access, _ = read_record(call.actor, config.id, locking=True)
            hold_linked(access, access.fields)


class Recheck:
    """A Find's records, each read again and locked when a loop comes to it."""

    def __init__(self, actor: Actor, found_by: Config) -> None:
        asked = FindRecords.parse({key: one for key, one in found_by.items() if key != LINKED})
        access = access_model(actor, asked.key, "read")
        fields = fields_read(access, asked)
        hold_linked(access, fields)
        self._actor, self._query = actor, RecordQuery(access, asked)
        # Otherwise a change to another record can change it, with no new version.
        self._is_own = not any(ways_read(access.model, field) for field in fields)

    def as_it_is_now(self, record: dict[str, Any]) -> dict[str, Any] | None:
        """None if the Find would no longer give it."""
        try:
            access, row = read_record(self._actor, record["id"], locking=True)
        except NotFound:
            return None
        if self._is_own and row.version == record["version"]:
            return record
        if not among(self._query, [row.id]):
            return None
        fields = tuple(column_field(access, key) for key in record["data"])
        presenter = presenter_for(access, fields)
        presenter.note_read(self._actor, 1)
        fresh: dict[str, Any] = codec.loads(codec.dumps(presenter.record(row._mapping)))
        return fresh


def among(query: RecordQuery, numbers: Collection[int]) -> set[int]:
    """Which of a few rows it picks."""
    number = query.access.model.table.c.id
    picked = select(number).where(number.in_(numbers), query.access.visible, *query.conditions)
    return set(db.session.scalars(picked))
