"""Writers at the same moment. On SQLite they queue, so these matter on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

from myapp.core.db.transactions import transaction
from myapp.data import catalog
from myapp.data.operations.bulk.batches import write_records
from myapp.data.operations.choices import RenameChoice, rename_choice
from myapp.data.operations.writes import create_record
from myapp.data.record_ids import new_rows, split_record_id
from myapp.data.storage import inserting, store
from myapp.data.types.base import Context
from tests.support.deals import add_record, make_model, read_record, titles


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


def test_a_long_write_holds_up_no_other_on_postgresql_and_both_are_counted(ws, database):
    make_model(ws)
    add_record(ws, name="First")
    with ThreadPoolExecutor(1) as pool:
        with ws.acting_as(ws.member) as actor, transaction():
            create_record(actor, {"key": "deals", "data": {"name": "Slow"}})
            quick = pool.submit(add_record, ws, name="Quick")
            if database == "postgresql":
                quick.result(timeout=20)
        quick.result()
    assert ws.call(ws.member, "monark_list_records", {"key": "deals", "limit": 1})["total"] == 3


def test_a_row_number_that_another_process_drew_too_is_drawn_again(ws, database, monkeypatch):
    make_model(ws)
    _, taken = split_record_id(add_record(ws, name="First")["id"])

    def drawing_it_once():
        firsts = iter([taken])

        def draw(count):
            first = next(firsts, None)
            return new_rows(count) if first is None else range(first, first + count)

        monkeypatch.setattr(inserting, "new_rows", draw)

    drawing_it_once()
    add_record(ws, name="Second")
    if database == "postgresql":  # On SQLite, numbers are drawn under the write lock.
        drawing_it_once()
    with ws.acting_as(ws.admin) as actor, transaction():
        model = catalog.model_by_key("deals")
        rows = [{model.title_field.column: name} for name in ("Third", "Fourth")]
        store.insert_rows(model, rows, Context(actor))
    assert titles(ws, ws.member) == ["Fourth", "Third", "Second", "First"]
    assert titles(ws, ws.member, search="second") == ["Second"]


def test_a_batch_is_checked_against_its_fields_as_they_are_once_it_has_the_lock(ws, monkeypatch):
    make_model(ws)
    parse_values = write_records.preparing

    def rename():
        with ws.acting_as(ws.admin) as actor:
            rename_choice(actor, "deals", "stage", RenameChoice(choice="won", name="signed"))

    def parse_then_rename(actor, arguments):
        prepared = parse_values(actor, arguments)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(rename).result()
        return prepared

    monkeypatch.setattr(write_records, "preparing", parse_then_rename)
    new = [{"data": {"name": name, "stage": "won"}} for name in "AB"]
    answer = ws.with_token(ws.member).post("/api/v1/models/deals/batch", json={"create": new})
    assert (answer.status_code, "Valid: lead, signed, lost" in answer.text) == (400, True)
    assert titles(ws, ws.admin) == []
