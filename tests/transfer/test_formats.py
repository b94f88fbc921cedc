from datetime import date, datetime
from pathlib import Path

import pytest

from myapp.core.db.outages import outage_behind
from myapp.core.errors import DiskFull
from myapp.core.util import codec
from myapp.data.importing import formats, schemas
from myapp.data.importing.formats import delimited, table
from myapp.data.importing.formats.workbook import Workbook
from tests.support.transfers import (
    fields_of,
    imported,
    model_keys,
    refusal,
    run_import,
    stored,
    workbook,
    zip_of,
)

pytestmark = pytest.mark.one_database

CLEAN = 'name,city,amount\nZoë Müller,Köln,1.5\n"Smith, Renée",São Paulo,20\n'
RECORDS = [
    {"name": "Zoë Müller", "city": "Köln", "amount": 1.5},
    {"name": "Smith, Renée", "city": "São Paulo", "amount": 20},
]
GERMAN = "name;city;amount\nZoë Müller;Köln;1,5\nSmith, Renée;São Paulo;20\n"
SPELLINGS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": GERMAN.replace(";", "\t").encode("utf-16"),
    "windows": GERMAN.encode("cp1252"),
    "bars": GERMAN.replace(";", "|"),
    "sep line": "sep=;\r\n" + GERMAN,
    "title": "Customers, by city\n\n" + GERMAN,
    "padded title": "Customers,,\n,,\n" + CLEAN,
    "details": "Exported,2027-01-02\nBy,Finance\n\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "json in a code fence": f"```json\r\n{codec.dumps(RECORDS)}\r\n```".encode("utf-16"),
    "empty rows": CLEAN.replace("\n", "\n,,\n  \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "spaces": 'Name , CITY, amount\n Zoë Müller , Köln, 1.5\n"Smith, Renée", "São Paulo", 20 \n',
    "repeated header": CLEAN.replace("1.5\n", "1.5\nname,city,amount\n"),
    "totals": GERMAN + "Summe;;21,5\n",
    "units": GERMAN.replace("amount\n", "amount\n;;(EUR)\n"),
    "xlsx with typed amounts": workbook(
        Cover=[["Exported"], ["Today"]], Data=[line.split(";") for line in GERMAN.splitlines()]
    ),
    "json": '[{"name": "Zoë Müller", "city": "Köln", "amount": 1.5},'
    '{"amount": 20, "name": "Smith, Renée", "city": "São Paulo"}]',
    "json lines": '{"name": "Zoë Müller", "city": "Köln", "amount": 1.5}\n'
    '{"name": "Smith, Renée", "city": "São Paulo", "amount": 20}\n',
    "wrapped json": '{"count": 2, "items": [{"name": "Zoë Müller", "city": "Köln", "amount": 1.5},'
    '{"name": "Smith, Renée", "city": "São Paulo", "amount": 20}]}'.encode("utf-16"),
    "xlsx": workbook(
        Empty=[],
        Data=[
            [],
            ["", "Customers"],
            [],
            *(["", *row] for row in [RECORDS[0], *map(dict.values, RECORDS)]),
        ],
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_gives_the_same_records(ws, spelling):
    assert imported(ws, SPELLINGS[spelling]) == RECORDS


def test_quotes_keep_what_they_hold(ws):
    content = 'a,b\n" x ","say ""hi""\r\nagain"\n5" disk,it\'s\n'
    assert imported(ws, content) == [
        {"a": " x ", "b": 'say "hi"\r\nagain'},
        {"a": '5" disk', "b": "it's"},
    ]


def test_the_encoding_is_found_past_a_long_plain_start_and_can_be_named(ws):
    content = "name\n" + ("x" * 1000 + "\n") * 300 + "Müller in Köln\n"
    assert imported(ws, content)[-1] == {"name": "Müller in Köln"}
    greek = "name\nΩ\n".encode("iso-8859-7")
    assert imported(ws, greek, "--encoding", "iso-8859-7", model="greek") == [{"name": "Ω"}]
    assert "--encoding: Some of the file is not utf-8" in refusal(ws, greek, "--encoding", "utf-8")
    assert "is not an encoding" in refusal(ws, greek, "--encoding", "klingon")


def test_every_column_gets_a_key_of_its_own(ws):
    imported(ws, 'Cost Total $,cost total,Name,Name,,#,"Due\ndate",名前\n1,2,a,b,c,d,e,f\n')
    assert list(fields_of(ws)) == [
        "cost_total",
        "cost_total_2",
        "name",
        "name_2",
        "column_5",
        "column",
        "due_date",
        "名前",
    ]


def test_the_header_is_not_lost_to_the_first_record(ws):
    assert imported(ws, ",a\n0,x\n1,y\n", model="a")[0] == {"column_1": 0, "a": "x"}
    assert imported(ws, "amount\n1,5\n2,5\n", model="b") == [{"amount": 1.5}, {"amount": 2.5}]
    assert imported(ws, "x,1\ny,2\n", "--header-row", "0")[0] == {"column_1": "x", "column_2": 1}
    assert imported(ws, "p,q\na,b\nc,d\n", "--header-row", "2", model="c") == [{"a": "c", "b": "d"}]
    assert imported(ws, "a,b\n", model="d") == []


def test_a_narrow_file_keeps_its_header_under_what_stands_above(ws):
    table = "day,high\n2024-05-21,12.5\n2024-05-22,14\n"
    records = [{"day": "2024-05-21", "high": 12.5}, {"day": "2024-05-22", "high": 14}]
    assert imported(ws, f"When,Weather\n{table}", model="a") == records
    assert imported(ws, f"```\n{table}```", model="b") == records
    assert imported(ws, "# From: Sales\nname\nAna\n", model="c") == [{"name": "Ana"}]
    assert imported(ws, "a,b\nn/a,n/a\n1,2\n3,4\n", model="d")[0] == {"a": "n/a", "b": "n/a"}


def test_a_row_that_may_be_names_or_a_record_is_kept_and_pointed_out(ws):
    told = run_import(ws, "Who,Money\nname,due\nAna,1\nBo,2\n").stdout
    assert "If it holds the column names, set the header row to 2" in told
    assert len(stored(ws)) == 3
    assert "header row to 3" in run_import(ws, "Staff\n\nname\nAna\nBo\n", model="a").stdout


def test_a_company_called_total_is_a_record(ws):
    assert imported(ws, "name,wells\nShell,3\nEni,4\nTotal,5\n")[-1] == {
        "name": "Total",
        "wells": 5,
    }


def test_every_row_can_be_kept(ws):
    assert len(imported(ws, "name,n\n,kg\nA,3\nB,4\nTotal,7\n", "--every-row")) == 4


def test_markers_are_empty_only_when_asked(ws):
    assert imported(ws, "a,b\nx,1\ny,NA\n", "--empty", "NA")[1] == {"a": "y", "b": None}
    assert fields_of(ws)["b"]["type"] == "integer"


def test_cells_of_a_workbook_keep_their_types(ws):
    content = workbook(
        First=[["other"], ["x"]],
        Second=[
            ["code", "digits", "sum", "day", "at", "ok", "whole"],
            ["007", "12", 0.1 + 0.2, date(2024, 5, 21), datetime(2024, 5, 21, 9, 30), True, 3],
            [12, "13", 1.234, date(1999, 1, 1), datetime(2024, 5, 22), False, 10**15 + 1],
        ],
    )
    result = run_import(ws, content, "--sheet", "second", "--decimal-mark", "comma")
    assert "not First" in result.stdout
    assert [list(row.values()) for row in stored(ws)] == [
        ["007", "12", 0.3, "2024-05-21", "2024-05-21T09:30:00Z", True, 3],
        ["12", "13", 1.234, "1999-01-01", "2024-05-22T00:00:00Z", False, 10**15 + 1],
    ]
    assert "Valid: First, Second" in refusal(ws, content, "--sheet", "Third")


def test_a_formula_gives_its_value_and_an_error_is_reported_at_its_row(ws):
    cells = {"B3": "n", "B4": ("=1+1", None, 2), "B5": ("=1/0", None, "#DIV/0!")}
    content = workbook(Sheet=cells)
    assert "Row 5, column n: “#DIV/0!”" in refusal(ws, content, "--type", "n=integer")
    assert imported(ws, content, "--type", "n=integer", "--skip-bad-rows") == [{"n": 2}]


def test_json_keeps_long_numbers_lists_and_nested_values(ws):
    content = """[{"id": 123456789012345678, "huge": 12345678901234567890123, "zip": "12",
                   "tags": ["a", "b, c"], "place": {"x": 1.10}}, {"tags": [], "late": true}]"""
    first, second = imported(ws, content)
    assert first == {
        "id": 123456789012345678,
        "huge": "12345678901234567890123",
        "zip": "12",
        "tags": ["a", "b, c"],
        "place": '{"x":1.10}',
        "late": None,
    }
    assert (second["tags"], second["late"]) == (None, True)


BROKEN = {
    "The file is empty": "",
    "is empty": "\n  \n",
    "Row 3 has a quotation mark": 'a,b\n1,2\n3,"open\n5,6\n',
    "Row 3: It has 3 cells": "a,b\nx,1\nSmith, John,2\ny,3\n",
    "Row 3: It has only “Source: us”": "a,b,c\nx,1,2\nSource: us\n",
    "Row 42, column a: Text may not hold NUL": "a\n" + "some text\n" * 40 + "x\0y\n",
    "not a CSV": bytes(range(256)) * 8,
    "not valid JSON": '[{"a": 1}, {"a": ',
    "is not valid JSON": '[{"a": ' + "1" * 5000 + "}]",
    "Item 2 is not an object": '[{"a": 1}, 5]',
    "several lists": '{"a": [{"x": 1}], "b": [{"x": 1}]}',
    "32 levels": '[{"a": ' + "[" * 40 + "1" + "]" * 40 + "}]",
    "has no columns": "[]",
    "damaged": workbook(Sheet=[["a"]])[:300],
    "Save it as XLSX": zip_of({"notes.txt": "hello"}),
    "at most 1,024 MB of memory": workbook(Sheet={"A1": "a", "XFD1048576": "stray"}),
    "at most 300 columns": ",".join(f"c{n}" for n in range(301)),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_refused_with_its_cause(ws, cause):
    assert cause in refusal(ws, BROKEN[cause])
    assert model_keys(ws) == []


def test_the_limits_are_named(ws, monkeypatch):
    for module in (schemas, table, delimited):
        monkeypatch.setattr(module, "MAX_ROWS", 2)
    assert "at most 2 rows" in refusal(ws, "a\nx\ny\nz\n")
    assert "at most 2 rows" in refusal(ws, "a\n" + "x\n" * 200 + '"never read')
    assert len(imported(ws, 'a\n"' + "line\n" * 200 + '"\n' + "\n" * 200)) == 1
    monkeypatch.setattr(formats.workbook, "MAX_MEMORY_MEGABYTES", 200)
    # The file holds this text once, and the reader once for each cell.
    assert "at most 200 MB" in refusal(ws, workbook(Sheet=[["x" * 32_000] * 100] * 100))
    monkeypatch.setattr(formats, "MAX_MEGABYTES", 1)
    assert "at most 1 MB" in refusal(ws, "a\n" + "x" * 2**20)


def test_standard_input_can_be_the_file(ws):
    assert ws.command("import", "-", "--model", "things", stdin=CLEAN).exit_code == 0
    assert stored(ws) == RECORDS


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="This system has no /dev/full.")
def test_a_disk_that_fills_while_a_workbook_is_read_is_an_outage(tmp_path):
    path = tmp_path / "things.xlsx"
    path.write_bytes(workbook(Sheet=[["a", "b"], [1, 2]]))
    with Path("/dev/full").open("r+b") as full, pytest.raises(OSError, match="space") as raised:
        Workbook(path, schemas.Reading(), full)
    assert isinstance(outage_behind(raised.value), DiskFull)


@pytest.mark.one_database
def test_a_workbook_has_a_deadline(ws, monkeypatch):
    monkeypatch.setattr(formats.workbook, "MAX_SECONDS", 0)
    assert "seconds to open" in refusal(ws, workbook(Sheet=[["a"], ["x"]]))
