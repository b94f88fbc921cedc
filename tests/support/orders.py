"""Orders with lines and files, and the call that enters one."""

import io

from myapp.accounts.actors import actor_for
from myapp.data.operations.attachments import upload_file
from tests.support.deals import add_record, make_model
from tests.support.models import Calls

ORDER = "Purchase order PO-77\n2 Grinder\n40 Filter"


def make_orders(ws):
    files = [{"key": "scan", "type": "file"}, {"key": "passport", "type": "file", "personal": True}]
    make_model(ws, "orders", [{"key": "name"}, *files])
    order = {"key": "order", "type": "relation", "target": "orders"}
    make_model(ws, "lines", [{"key": "name"}, order, {"key": "qty", "type": "integer"}])


def enter_order(file_id):
    records = [{"key": "orders", "data": {"name": "PO-77", "scan": file_id}}] + [
        {"key": "lines", "data": {"name": name, "qty": qty, "order": "new_record_1"}}
        for name, qty in (("Grinder", 2), ("Filter", 40))
    ]
    return Calls(("monark_create_linked_records", {"records": records}))


def attached(ws, name, content, field="scan"):
    """The id of a file in a new order."""
    with ws.context():
        file_id = upload_file(actor_for(ws.admin.id, "web"), io.BytesIO(content), name).id
    add_record(ws, "orders", name=name, **{field: file_id})
    return file_id
