"""Writers at the same moment. On SQLite they queue, so these matter on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.deals import add_record, make_model, read_record


def test_batches_that_share_records_wait_for_each_other(ws):
    make_model(ws)
    records = [add_record(ws, name=str(number)) for number in range(20)]

    def write(note, order):
        updates = [{"id": record["id"], "data": {"notes": note}} for record in order]
        ws.call(ws.member, "monark_write_records", {"key": "deals", "update": updates})

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, ("up", "down"), (records, records[::-1])))
    now = [read_record(ws, record) for record in records]
    assert {(one["data"]["notes"], one["version"]) for one in now} in ({("up", 3)}, {("down", 3)})
