"""Files in the chat, and `monark_read_file` at every door."""

import base64
import io
import json
import re
from zipfile import ZipFile

import psutil
import pytest
from sqlalchemy import select

from myapp.assistant.chat import history
from myapp.core.db import db
from myapp.core.documents import readers, reading
from myapp.core.files import StoredFile
from myapp.data.importing import typed_columns
from tests.support.chat import Chat, define_assistant, words_of
from tests.support.deals import limit_model, set_rule, titles
from tests.support.documents import pdf, png, xlsx
from tests.support.mcp import Mcp
from tests.support.models import Calls, Fails
from tests.support.orders import ORDER, attached, enter_order, make_orders
from tests.support.programs import wait_for

PRICES = b'Name,Unit price,Since,Odd day\nAcme,$1.10,2026-01-31,03/04/2026\nZed,"$2,000.20",,05/06/2026\n'


def read(file_id, **more):
    return Calls(("monark_read_file", {"id": file_id, **more}))


def ask(sql):
    return Calls(("monark_query", {"sql": sql}))


def last_result(model):
    return json.loads(model.requests[-1].results[-1].partition("\n")[0])


def stored_files(ws):
    with ws.context():
        rows = db.session.scalars(select(StoredFile)).all()
        assert len(list(StoredFile(id="x").path.parent.glob("fil_*"))) == len(rows)
        return [row.name for row in rows]


def test_a_purchase_order_ends_in_one_card_and_is_erased_with_its_record(ws, model, chat):
    make_orders(ws)
    file_id = chat.upload("po.pdf", pdf(ORDER)).json["id"]
    model.will(read(file_id), enter_order(file_id))
    reply = chat.say("Enter this purchase order", files=[file_id])
    assert file_id in model.requests[0].user_texts[0]
    assert "Grinder" in last_result(model)["text"]
    assert reply.statuses == ["succeeded", "proposed"]
    assert re.search("PO-77 .* Scan po.pdf 2 changes .* Grinder .* PO-77 .* Filter", reply.shown)
    assert titles(ws, ws.admin, "orders") == []

    done = chat.confirm(reply.calls[-1])
    order, *lines = last_result(model)["created"]
    assert done.statuses == ["succeeded"] and len(lines) == 2
    line = ws.call(ws.member, "monark_get_record", {"id": lines[1]["id"]})
    assert line["data"]["order"] == order["id"]
    assert ws.web(ws.viewer).get(f"/data/-/files/{file_id}").data == pdf(ORDER)
    assert chat.undo(reply.calls[-1]).status_code == 200
    assert titles(ws, ws.admin, "orders") == titles(ws, ws.admin, "lines") == []

    ws.call(ws.admin, "monark_delete_record", {"id": order["id"], "hard": True})
    ws.run_jobs()
    chat.say()
    assert stored_files(ws) == []
    assert not re.search("Grinder|po.pdf", json.dumps(model.requests[-1].body))
    assert "po.pdf" not in chat.page()


def test_a_file_can_be_entered_again_after_undo_and_each_record_erases_its_own(ws, model, chat):
    make_orders(ws)
    file_id = chat.upload("po.pdf", pdf(ORDER)).json["id"]
    model.will(enter_order(file_id), "Entered.", *[enter_order(file_id), "As you say."] * 2)
    (first,) = chat.say(files=[file_id]).calls
    chat.confirm(first)
    undone = last_result(model)["created"][0]["id"]
    chat.undo(first)
    chat.reject(*chat.say("Once more").calls)
    again = chat.say("Do it after all")
    assert "Scan po.pdf" in again.shown and chat.confirm(*again.calls).statuses == ["succeeded"]
    order = ws.call(ws.member, "monark_get_record", {"id": last_result(model)["created"][0]["id"]})

    model.will(Calls(("monark_update_record", {"id": undone, "data": {"passport": file_id}})))
    assert chat.say().statuses == ["failed"]
    model.will(enter_order(file_id))
    assert Chat(ws, ws.teammate).say().statuses == ["failed"]

    ws.call(ws.admin, "monark_delete_record", {"id": undone, "hard": True})
    ws.run_jobs()
    assert stored_files(ws) == ["po.pdf"]
    assert ws.web(ws.viewer).get(f"/data/-/files/{order['data']['scan']}").data == pdf(ORDER)


def test_linked_records_are_all_or_nothing_and_within_access(ws, model, chat):
    make_orders(ws)
    wrong = [{"key": "orders", "data": {"name": "A"}}, {"key": "lines", "data": {"qty": "many"}}]
    early = [{"key": "lines", "data": {"order": "new_record_1"}}]
    model.will(
        Calls(*(("monark_create_linked_records", {"records": one}) for one in (wrong, early)))
    )
    assert chat.say().statuses == ["failed", "failed"]
    assert "records.1" in model.requests[-1].results[0]
    limit_model(ws, "lines", ["viewer"])
    model.will(enter_order(None))
    assert chat.say().statuses == ["failed"]
    assert titles(ws, ws.admin, "orders") == []


def test_a_file_is_its_senders_alone_and_goes_with_the_conversation(ws, model, chat):
    make_orders(ws)
    file_id = chat.upload("notes.txt", "Café €5".encode("utf-16")).json["id"]
    assert Chat(ws, ws.admin).send(files=[file_id]).status_code == 400
    model.will(read(file_id))
    chat.say(files=[file_id])
    assert last_result(model)["text"] == "Café €5"
    assert chat.send(files=[file_id]).status_code == 400

    path = f"/data/-/files/{file_id}"
    assert [ws.web(one).get(path).status_code for one in (ws.member, ws.admin)] == [200, 404]
    assert ws.with_token(ws.member).get(f"/api/v1/files/{file_id}").status_code == 404
    model.will(read(file_id), ask(f"from {file_id}"), enter_order(file_id))
    assert Chat(ws, ws.admin).say().statuses == ["failed"] * 3

    with ZipFile(io.BytesIO(chat.web.get(f"/chat/{chat.id}/export?format=zip").data)) as exported:
        assert exported.read(f"files/{file_id}/notes.txt").decode("utf-16") == "Café €5"
        assert "File: notes.txt" in exported.read("conversation.md").decode()
    chat.web.post(f"/chat/{chat.id}/delete")
    assert stored_files(ws) == []


@pytest.mark.one_database
def test_a_picture_reaches_the_model_or_it_is_told_that_it_cannot_see(ws, each_model, chat):
    file_id = chat.upload("receipt.png", png()).json["id"]
    each_model.will(read(file_id))
    chat.say(files=[file_id])
    (picture,) = each_model.requests[-1].pictures
    assert picture.startswith("data:image/jpeg;base64,/9j/")
    each_model.will(Fails(400, "This model does not support image input"))
    assert chat.say().text == "Done."
    assert not each_model.requests[-1].pictures
    assert history.UNSEEN in each_model.requests[-1].results[0]


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.pdf", pdf("Secret", is_locked=True), "locked with a password"),
        ("a.pdf", pdf("Cut")[:60], "is damaged"),
        ("a.png", png(is_noisy=True)[:200], "is damaged"),
        ("a.png", png((9000, 9000)), "64 million pixels"),
        ("a.docx", xlsx(One=[[1]]), "Save it as a PDF"),
        ("a.xlsx", b"PK\x03\x04 and no more", "may be damaged"),
        ("a.txt", b"", "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_and_not_kept(ws, chat, name, content, words):
    assert words in chat.upload(name, content).json["error"]["message"]
    assert stored_files(ws) == []


@pytest.mark.one_database
def test_a_slow_file_is_stopped_and_an_assistant_without_records_takes_none(
    ws, model, chat, monkeypatch
):
    monkeypatch.setattr(reading, "MAX_SECONDS", 0)
    assert chat.upload("a.pdf", pdf("Slow")).status_code == 413
    slow = chat.upload("a.csv", PRICES).json["id"]
    model.will(read(slow))
    chat.say(files=[slow])
    assert "too much time or memory to read. Import it" in last_result(model)["notice"]
    define_assistant(ws, areas=["wiki"])
    assert chat.upload("a.txt", b"Hello").status_code == 403


@pytest.mark.one_database
def test_files_share_one_start_of_their_reader_which_has_no_secrets_and_ends(ws, chat, monkeypatch):
    def programs():
        running = (one for one in psutil.Process().children() if one.status() != "zombie")
        return [one for one in running if "myapp.core.documents.forking" in one.cmdline()]

    readers.stop_idle_readers()
    assert chat.upload("a.csv", PRICES).json["id"]
    (first,) = programs()
    assert chat.upload("b.xlsx", b"PK\x03\x04 and no more").json["error"]
    assert (programs(), first.children(), first.open_files()) == ([first], [], [])
    assert [name for name in first.environ() if not name.startswith(("PYTHON", "LD_", "LC_"))] == []
    first.kill()
    wait_for(lambda: not programs())
    monkeypatch.setattr(readers, "IDLE_SECONDS", 0.2)
    assert chat.upload("c.csv", PRICES).json["id"]
    wait_for(lambda: not programs())


def test_a_spreadsheet_is_queried_beside_the_records_and_imported(ws, model, deal):
    chat = Chat(ws, ws.admin)
    file_id = chat.upload("prices.csv", PRICES).json["id"]
    joined = f"select f.unit_price * amount, since from {file_id} f join deals using (name)"
    model.will(read(file_id), ask(f"select sum(unit_price) from {file_id}"), ask(joined))
    reply = chat.say(files=[file_id])
    described, total, both = map(json.loads, model.requests[-1].results)
    assert "unit_price DECIMAL(38, 6), since DATE, odd_day VARCHAR" in described["table"]
    assert "odd_day is text" in total["notice"]
    assert (total["rows"], both["rows"]) == ([[2001.3]], [[110, "2026-01-31"]])
    assert "2,001.3" in reply.shown and "Zed" not in json.dumps(model.requests[-1].body)

    preview = chat.web.post(f"/data/-/files/{file_id}/import", data={"model": ""}).location
    ws.run_jobs()
    assert "Unit price" in chat.web.get(preview).text
    assert ws.web(ws.member).get(f"/data/-/files/{file_id}/import").status_code == 404


@pytest.mark.one_database
def test_other_sheets_are_named_and_a_large_one_is_only_imported(ws, model, chat, monkeypatch):
    book = xlsx(Sales=[["a", "b"], [1, 2]], Costs=[["c", "d"], ["x", 4], ["y", 5.5]])
    file_id = chat.upload("book.xlsx", book).json["id"]
    model.will(
        read(file_id), ask(f'select sum(d) from "{file_id}:Costs"'), ask(f"select z from {file_id}")
    )
    chat.say(files=[file_id])
    described, total, wrong = map(json.loads, model.requests[-1].results)
    assert (described["sheets"], total["rows"]) == (["Sales", "Costs"], [[9.5]])
    assert f"Columns of {file_id}: a, b" in wrong["error"]["message"]
    monkeypatch.setattr(typed_columns, "MAX_CELLS", 1)
    model.will(read(file_id))
    chat.say()
    assert "Import it" in last_result(model)["notice"] and "table" not in last_result(model)


@pytest.mark.one_database
def test_excels_csv_with_semicolons_is_queried(ws, model, chat):
    saved = "Größe;Betrag;Datum\r\nMüller;1.234,50;31.01.2026\r\nSchäfer;0,25;01.02.2026\r\n"
    file_id = chat.upload("Umsätze.CSV", saved.encode("cp1252")).json["id"]
    model.will(ask(f"select min(#1), sum(betrag), max(datum) from {file_id}"))
    chat.say(files=[file_id])
    assert last_result(model)["rows"] == [["Müller", 1234.75, "2026-02-01"]]


@pytest.mark.one_database
def test_a_sheet_in_a_doubtful_encoding_is_kept_for_the_import_preview(ws, model, chat):
    lines = (f'Item {n},{n + 1:02}/03/2026,"£{1000 + 13.5 * n:,.2f}"\r\n' for n in range(25))
    british = ("Item,Date,Cost\r\n" + "".join(lines)).encode("cp1252")
    file_id = chat.upload("costs.csv", british).json["id"]
    model.will(read(file_id))
    chat.say(files=[file_id])
    assert "encoding is not certain. Import it" in last_result(model)["notice"]


def test_a_row_rule_hides_a_file_and_what_use_tool_read_is_erased(ws, model, chat):
    make_orders(ws)
    file_id = attached(ws, "b.txt", b"Born 1970")
    use = Calls(("use_tool", {"name": "monark_read_file", "arguments": {"id": file_id}}))
    model.will(use)
    (call,) = chat.say().calls
    record, details = last_result(model)["record"], f"/chat/calls/{call['id']}"
    assert "Born 1970" in chat.web.get(details).text
    set_rule(ws, "member", [{"field": "name", "value": "other"}], "orders")
    model.will(use)
    assert chat.say().statuses == ["failed"]
    assert "Born 1970" not in chat.web.get(details).text
    assert "Born 1970" not in chat.web.get(f"/chat/{chat.id}/export?format=json").text

    ws.call(ws.admin, "monark_delete_record", {"id": record, "hard": True})
    ws.run_jobs()
    chat.say()
    assert "Born 1970" not in json.dumps(model.requests[-1].body)


def test_an_attachment_is_as_open_as_its_record_and_field(ws, model, chat):
    make_orders(ws)
    scan, private = attached(ws, "a.csv", PRICES), attached(ws, "b.txt", b"Born 1970", "passport")
    plain = ws.with_token(ws.member)
    with_pii = ws.with_token(ws.admin, "data-models.record-read", "data-models:pii")
    assert plain.get(f"/api/v1/files/{scan}").json["rows"] == 2
    assert plain.get(f"/api/v1/files/{private}").status_code == 404
    assert with_pii.get(f"/api/v1/files/{private}").json["text"] == "Born 1970"
    assert [row for row in ws.activity() if "personal" in row.action]

    model.will(read(scan), ask(f"select max(name) from {scan}"))
    described, _ = chat.say().calls
    assert "Zed" in chat.page()
    limit_model(ws, "orders", ["viewer"])
    assert plain.get(f"/api/v1/files/{scan}").status_code == 404
    assert plain.post("/api/v1/query", json={"sql": f"from {scan}"}).status_code == 404
    assert "Zed" not in chat.page()
    assert "unit_price" not in words_of(chat.web.get(f"/chat/calls/{described['id']}").text)


@pytest.mark.one_database
def test_a_long_pdf_comes_in_parts_and_a_scan_as_a_picture(ws):
    make_orders(ws)
    page = "\n".join(f"Line {number} {'x' * 80}" for number in range(70))
    long, api = attached(ws, "long.pdf", pdf(*[page] * 10, "")), ws.with_token(ws.member)
    first = api.get(f"/api/v1/files/{long}").json
    rest = api.get(f"/api/v1/files/{long}?offset={first['nextOffset']}").json
    whole = first["text"] + rest["text"]
    assert (whole.count(page), whole.endswith("[Page 11 is a picture]\n")) == (10, True)
    assert "nextOffset" not in rest
    assert api.get(f"/api/v1/files/{long}?page=11").json["image"].startswith("data:image/jpeg")
    assert "last page is 11" in api.get(f"/api/v1/files/{long}?page=12").text

    for file_id in (
        attached(ws, "scan.pdf", pdf("")),
        attached(ws, "a.png", png((900, 900), is_noisy=True)),
    ):
        response = Mcp(api).post(
            "tools/call", {"name": "monark_read_file", "arguments": {"id": file_id}}
        )
        _, image = response.json["result"]["content"]
        assert (
            base64.b64decode(image["data"]).startswith(b"\xff\xd8") and len(response.data) < 60_000
        )


def test_files_and_search_survive_a_restore(ws, model, chat, new_workspace, tmp_path):
    file_id = chat.upload("minutes.txt", b"Agreed.").json["id"]
    chat.say(files=[file_id])
    search = "/chat/conversations?search=minutes"
    assert chat.id in chat.web.get(search).text
    assert ws.command("backup", str(tmp_path / "backup.zip")).exit_code == 0
    other = new_workspace(cast=False, secret_key=ws.settings.secret_key)
    assert other.command("restore", str(tmp_path / "backup.zip")).exit_code == 0
    web = other.web(ws.member)
    assert chat.id in web.get(search).text
    assert web.get(f"/data/-/files/{file_id}").data == b"Agreed."
