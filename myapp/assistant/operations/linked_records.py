"""Records of several models as one write, and so one card and one Undo.

Outside agents do this by adding writes to a change that waits for approval.
"""

from pydantic import Field

from myapp.changes.approval.sequences import in_order
from myapp.changes.footprints import Created
from myapp.core.actor import Actor
from myapp.core.audit import activity
from myapp.core.guards import requires
from myapp.core.schemas import Input, Output
from myapp.core.tools import run
from myapp.core.util import clock
from myapp.data.area import data
from myapp.data.operations.bulk.batches import naming_part
from myapp.data.operations.writes import create_record
from myapp.data.permissions import READ_SCHEMA, WRITE
from myapp.data.schemas import MAX_BATCH, CreateRecord, Record


class LinkedRecords(Input):
    records: list[CreateRecord] = Field(min_length=1, max_length=MAX_BATCH)


class CreatedRecords(Output):
    class Item(Output):
        id: str
        title: str | None
        url: str | None

    created: list[Item]


@data.tool(
    "monark_create_linked_records", label="Create linked records", writes=True, area="assistant"
)
@requires(READ_SCHEMA, WRITE)
def create_linked_records(actor: Actor, args: LinkedRecords) -> CreatedRecords:
    """Create records in several models, such as an order and its lines, all or nothing. In a
    relation, new_record_1 stands for the first of them, new_record_2 for the second."""
    call = {"tool": create_record.name, "at": clock.now().isoformat()}
    stored = [call | {"arguments": vars(one)} for one in args.records]
    created, items = Created(), []
    for position, write in enumerate(in_order(actor, "record", stored, created)):
        with naming_part(f"records.{position}"), activity.capturing() as entries:
            record: Record = run(actor, write.tool, write.arguments)
        created.add(entries)
        items.append(CreatedRecords.Item(id=record.id, title=record.title, url=record.url))
    return CreatedRecords(created=items)
