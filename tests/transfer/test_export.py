import csv
import io
import zipfile
from decimal import Decimal
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from myapp.core.util import codec, spreadsheets
from myapp.data.exporting import operations
from myapp.data.operations.rules import set_row_rule
from myapp.data.schemas import Selection
from tests.support.deals import add_record, make_model
from tests.support.transfers import exported, imported, stored

FORMATS = ["csv", "xlsx", "json"]
EVERY_TYPE = [
    {"key": "name"},
    {"key": "notes", "type": "long_text"},
    {"key": "whole", "type": "integer", "default": 7},
    {"key": "money", "type": "decimal", "currency": "KWD"},
    {"key": "exact", "type": "decimal", "decimals": 9},
    {"key": "float", "type": "number"},
    {"key": "done", "type": "boolean"},
    {"key": "day", "type": "date"},
    {"key": "at", "type": "datetime"},
    {"key": "pick", "type": "select", "choices": ["-", "1", "a, b"]},
    {"key": "tags", "type": "multi_select", "choices": ["a", "b", "a; b", "c, d", "=e"]},
    {"key": "email", "type": "email"},
    {"key": "phone", "type": "phone"},
    {"key": "site", "type": "url"},
    {"key": "maker", "type": "relation", "target": "makers"},
    {"key": "makers", "type": "relation", "target": "makers", "multiple": True},
    {"key": "owner", "type": "user"},
]
FORMULAS = ["=1+1", "+1", "-2", "@SUM(A1)", " =A1", "\t=A1", "'=A1", "<r><t>x</t></r>", "{=A1}"]


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def limited_user(ws, key, field, value):
    role = ws.set_role("limited", "data-models.read-schema", "data-models.record-read")
    with ws.acting_as(ws.admin) as actor:
        set_row_rule(actor, role, Selection(key=key, filter=[{"field": field, "value": value}]))
    return ws.add_user("limited", ["limited"])


@pytest.mark.parametrize("format", FORMATS)
def test_export_then_import_gives_the_same_values(ws, format):
    make_model(ws, "makers", [{"key": "name"}])
    makers = [add_record(ws, "makers", name=name)["id"] for name in ("A, B", "T", "T", "x;y", None)]
    twin = ws.add_user("twin")
    for key in ("things", "copy"):
        make_model(ws, key, EVERY_TYPE)
    columns = {
        "name": [*FORMULAS, "007", "0E0", " padded ", "12345678901234567890", "_x000D_"],
        "notes": ['one\r\n"two"\n', "=\n1", "x" * 5000],
        "whole": [-5, 999999999999999999, None, 0],
        "money": [1.234, -0.5, Decimal("123456789012345.678")],
        "exact": [Decimal("1e-9"), 1000.001],
        "float": [0.30000000000000004, 1e300, -1.5e-12, 1e15],
        "done": [True, False],
        "day": ["2024-05-21", "1899-12-31", "0099-01-02"],
        "at": ["2027-11-07T05:30:00.000001Z", "2024-01-01T00:00:00Z"],
        "pick": ["-", "1", "a, b"],
        "tags": [["a", "b"], ["a; b"], ["c, d"], ["a; b", "c, d"], ["b", "c, d"], ["=e"]],
        "email": ["+x@example.com"],
        "phone": ["+49 171 2345678", "0123"],
        "site": ["https://example.com/?a=1,2"],
        "maker": makers,
        "makers": [makers, makers[::-1], makers[:1], makers[1:3]],
        "owner": [ws.member.id, twin.id],
    }
    for n in range(len(columns["name"])):
        add_record(ws, "things", **{k: v[n] if n < len(v) else None for k, v in columns.items()})
    content = exported(ws, "things", "--format", format)
    assert imported(ws, content, model="copy", name=f"things.{format}") == stored(ws)


@pytest.mark.one_database
@pytest.mark.parametrize("format", FORMATS)
def test_any_text_survives_the_round_trip(ws, format):
    characters = st.sampled_from("=+-@'\",;|\t\r\n 0a") | st.characters(
        codec="utf-8", exclude_characters="\0"
    )
    texts = st.text(characters, min_size=1, max_size=6).filter(str.strip)
    names = (f"m{n}" for n in count())

    @settings(max_examples=6)
    @given(st.lists(st.tuples(texts, texts), min_size=15, max_size=30), st.sampled_from([1, 2]))
    def check(rows, width):
        source, keys = next(names), ["one", "two"][:width]
        for key in (source, f"{source}-copy"):
            make_model(ws, key, [{"key": key} for key in keys])
        records = [dict(zip(keys, row, strict=False)) for row in rows]
        ws.call(ws.admin, "monark_write_records", {"key": source, "create": records})
        content = exported(ws, source, "--format", format)
        assert imported(ws, content, model=f"{source}-copy") == records

    check()


@pytest.mark.one_database
def test_no_cell_becomes_a_formula(ws):
    make_model(ws, "things", [{"key": "name"}, {"key": "n", "type": "integer"}])
    for text in FORMULAS:
        add_record(ws, "things", name=text, n=-1)
    rows = rows_of(exported(ws))
    assert not [row for row in rows if row["name"].lstrip()[0] in "=+-@"]
    assert {row["n"] for row in rows} == {"-1"}
    with zipfile.ZipFile(io.BytesIO(exported(ws, "things", "--format", "xlsx"))) as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<f>" not in sheet
    assert "<t>x</t>" not in sheet


def test_a_download_takes_the_arguments_of_the_table(ws, monkeypatch):
    monkeypatch.setattr(operations, "_CHUNK_ROWS", 2)
    make_model(ws)
    for n in range(6):
        add_record(ws, name=f"Deal {n}" if n else "Other", amount=n, owner=ws.member.id)
    query = {
        "search": "deal",
        "filter": codec.dumps([{"field": "amount", "op": "lt", "value": 5}]),
        "sort": "-amount",
        "fields": "amount,owner",
    }
    response = ws.web(ws.viewer).get("/data/deals/export.csv", query_string=query)
    assert response.headers["Content-Disposition"] == "attachment; filename=deals.csv"
    assert response.text == "\ufeffamount,owner\r\n" + "".join(
        f"{n}.00,Member\r\n" for n in (4, 3, 2, 1)
    )
    assert ws.web(ws.viewer).get("/data/deals/export.json?search=none").json == []
    assert ws.web(ws.viewer).get("/data/deals/export.csv?filter=[{}]").status_code == 400
    assert ws.web(ws.outsider).get("/data/deals/export.csv").status_code == 403


def test_a_record_changed_during_an_export_is_still_in_it(ws, monkeypatch):
    monkeypatch.setattr(operations, "_CHUNK_ROWS", 1)
    make_model(ws, "things", [{"key": "name"}])
    first, *_, last = [add_record(ws, "things", name=name) for name in "abc"]
    with ws.acting_as(ws.member) as actor:
        chunks = operations.export_records(
            actor, operations.ExportRecords(key="things", format="json")
        )
        start = next(chunks)
        for record in (first, last):
            ws.call(ws.admin, "monark_update_record", {"id": record["id"], "data": {"name": "z"}})
        assert [row["name"] for row in codec.loads(start + b"".join(chunks))] == ["a", "b", "c"]


def test_an_export_holds_only_what_its_reader_may_see(ws):
    make_model(ws, "makers", [{"key": "name"}, {"key": "kind"}])
    kinds = ["open", "open", "secret", "secret", "secret"]
    ids = [add_record(ws, "makers", name=f"M{n}", kind=kind)["id"] for n, kind in enumerate(kinds)]
    links = {"key": "makers", "type": "relation", "target": "makers", "multiple": True}
    make_model(ws, "things", [{"key": "name"}, {"key": "email", "type": "email"}, links])
    add_record(ws, "things", name="T", email="t@example.com", makers=ids)
    browser = ws.web(limited_user(ws, "makers", "kind", "open"))
    assert [row["name"] for row in browser.get("/data/makers/export.json").json] == ["M0", "M1"]
    assert browser.get("/data/things/export.json").json == [{"name": "T", "makers": ids[:2]}]
    page = browser.get("/data/things/export.csv?fields=email,makers")
    assert rows_of(page.data) == [{"makers": "M0; M1"}]
    assert browser.get("/data/things/export.csv?sort=email").status_code == 403
    assert stored(ws) == [{"name": "T", "email": "t@example.com", "makers": ids}]


@pytest.mark.one_database
def test_what_a_workbook_cannot_hold_is_refused_and_not_cut(ws):
    make_model(ws)
    add_record(ws, name="A", notes="x" * (spreadsheets.MAX_XLSX_CHARACTERS + 1))
    response = ws.web(ws.member).get("/data/deals/export.xlsx")
    assert (response.status_code, "Use CSV" in response.text) == (413, True)
    result = ws.command("export", "deals", "--format", "xlsx")
    assert (result.exit_code, result.stdout_bytes) == (1, b"")
    assert "Valid: deals" in ws.command("export", "deal").stderr
