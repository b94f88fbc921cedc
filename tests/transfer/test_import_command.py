import pytest

from myapp.core.audit import activity
from myapp.data.importing import matching
from myapp.data.importing.formats import table
from myapp.data.operations.history import revert_record
from myapp.data.storage import inserting, store
from tests.support.deals import add_record, make_model, titles
from tests.support.transfers import (
    exported,
    fields_of,
    imported,
    model_keys,
    refusal,
    run_import,
    statements_of_commands,
    stored,
)

STOCK = [
    {"key": "name", "required": True},
    {"key": "sku", "unique": True},
    {"key": "count", "type": "integer", "default": 1},
    {"key": "price", "type": "decimal", "currency": "USD"},
    {
        "key": "state",
        "type": "select",
        "choices": ["new", "used"],
        "required": True,
        "default": "new",
    },
]


@pytest.fixture
def stock(ws):
    make_model(ws, "things", STOCK)
    return add_record(ws, "things", name="Bolt", sku="B1", count=5, price=0.25)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(table, "_BATCH_ROWS", 1)


def test_a_new_model_can_be_searched_and_summed_exactly(ws):
    imported(ws, "code,name,rain\n0E0,Moriarty,0.1\n0E8,Crownpoint,0.2\n", "--title", "name")
    assert titles(ws, ws.member, "things", search="crown") == ["Crownpoint"]
    total = {"key": "things", "metrics": [{"op": "sum", "field": "rain"}]}
    assert ws.call(ws.viewer, "monark_aggregate_records", total)["rows"] == [{"sum_rain": 0.3}]


def test_types_can_be_named(ws):
    make_model(ws, "makers", [{"key": "name"}])
    maker = add_record(ws, "makers", name="Acme, Inc.")
    types = ["n=text", "Cost=decimal:JPY", "tags=multi_select", "by=relation:makers", "who=user"]
    content = 'n,Cost,tags,by,who\n1,500,a; b,"acme, inc.",member@example.com\n'
    assert imported(ws, content, *(f"--type={pair}" for pair in types)) == [
        {"n": "1", "cost": 500, "tags": ["a", "b"], "by": maker["id"], "who": ws.member.id}
    ]
    assert fields_of(ws)["cost"]["currency"] == "JPY"
    linked = [{"field": "by", "value": maker["id"]}]
    assert titles(ws, ws.member, "things", filter=linked) == ["1"]


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--title", "nome"], "--title: The file has no column “nome”. Valid: name, n."),
        (["--type", "n=money"], "There is no type “money”. Valid: text"),
        (["--type", "n"], "COLUMN=TYPE"),
        (["--type", "n=file"], "cannot be file"),
        (["--type", "n=relation"], "needs a target"),
        (["--type", "n=decimal:XYZ"], "not a currency"),
        (["--key", "n", "--ignore", "n"], "is left out"),
        (["--personal", "mail"], "no column “mail”"),
    ],
)
def test_a_wrong_option_names_what_is_valid(ws, options, cause):
    assert cause in refusal(ws, "name,n\nx,1\n", *options)
    assert model_keys(ws) == []


def test_bad_rows_are_listed_and_change_nothing_unless_skipped(ws, stock, small_batches):
    content = (
        "Name,SKU,Price,State\nNut,N1,1.50,USED\n,N2,cheap,new\nPin,N1,1,\nCog,C1,€2,new\n"
        "Rod,R1,0.125,broken\nCap,,2,\n"
    )
    result = run_import(ws, content)
    assert [
        line.partition(":")[0] for line in result.stdout.splitlines() if line[:4] == "Row "
    ] == [
        "Row 3, column Name",
        "Row 3, column Price",
        "Row 4, column SKU",
        "Row 5, column Price",
        "Row 6, column Price",
        "Row 6, column State",
    ]
    assert (result.exit_code, len(stored(ws))) == (1, 1)
    assert "4 bad rows" in result.stderr
    assert imported(ws, content, "--skip-bad-rows")[1:] == [
        {"name": "Nut", "sku": "N1", "count": 1, "price": 1.5, "state": "used"},
        {"name": "Cap", "sku": None, "count": 1, "price": 2, "state": "new"},
    ]


def test_a_clash_with_a_stored_value_takes_back_the_earlier_rows(ws, stock, small_batches):
    content = "name,sku,colour\nNut,N1,red\nTwin,B1,blue\n"
    assert "Row 3, column sku: This must be unique" in refusal(ws, content, "--add-fields")
    assert titles(ws, ws.member, "things") == ["Bolt"]
    assert "colour" not in fields_of(ws)


def test_a_failure_midway_leaves_no_model(ws, small_batches, monkeypatch):
    def fail_at_the_second(table, rows):
        if len(tried := [*inserted, rows]) == 2:
            raise OSError("No space left on device")
        inserted[:] = tried
        inserting.insert_numbered(table, rows)

    inserted = []
    monkeypatch.setattr(store, "insert_numbered", fail_at_the_second)
    assert "No space left" in refusal(ws, "name\na\nb\n")
    assert model_keys(ws) == []


def test_columns_must_match_fields_or_be_mapped_ignored_or_added(ws, stock):
    content = "Item,Colour,Shelf\nNut,red,4\n"
    assert "Valid: name, sku" in refusal(ws, content)
    assert "requires name" in refusal(ws, "sku\nN1\n")
    assert "is not personal" in refusal(ws, "name,sku\na,b\n", "--personal", "sku")
    assert "exists, as text" in refusal(ws, "name,sku\na,1\n", "--type", "sku=integer")
    assert "fills name already" in refusal(ws, "name,sku\na,b\n", "--map", "sku=name")
    options = ["--map", "Item=name", "--ignore", "Shelf", "--add-fields"]
    assert [(row["name"], row["colour"]) for row in imported(ws, content, *options)] == [
        ("Bolt", None),
        ("Nut", "red"),
    ]


def test_a_key_updates_only_what_differs_and_can_be_reverted(ws, stock):
    content = "sku,name,price\nB1,Long bolt,\nN1,Nut,1\n"
    assert "1 record created, 1 updated" in run_import(ws, content, "--key", "sku").stdout
    assert stored(ws)[0] == {
        "name": "Long bolt",
        "sku": "B1",
        "count": 5,
        "price": None,
        "state": "new",
    }
    assert titles(ws, ws.member, "things", search="long") == ["Long bolt"]
    assert "0 records created, 2 unchanged" in run_import(ws, content, "--key", "sku").stdout
    assert [entry.version for entry in ws.activity("record.updated")] == [2]
    with ws.acting_as(ws.member) as actor:
        assert revert_record(actor, stock["id"], 1).data == stock["data"]
    assert titles(ws, ws.member, "things", search="long") == []


def test_a_key_must_pick_out_one_record(ws, stock, small_batches):
    add_record(ws, "things", name="Bolt")
    assert "2 records have this value" in refusal(ws, "name,count\nBolt,1\n", "--key", "name")
    assert "Row 2 has the same value" in refusal(ws, "name,count\nA,1\nA,2\n", "--key", "name")
    assert "may not be empty" in refusal(ws, "sku,name\n,A\n", "--key", "sku")
    assert "column Name: This is required" in refusal(ws, "sku,count\nZ9,1\n", "--key", "sku")


def test_the_same_command_can_be_run_again(ws):
    options = ["--key", "code", "--title", "name", "--type", "code=text", "--personal", "note"]
    imported(ws, "code,name,note\n1,a,x\n", *options)
    assert imported(ws, "code,name,note\n1,b,x\n", *options) == [
        {"code": "1", "name": "b", "note": "x"}
    ]


def test_a_key_that_json_leaves_out_keeps_its_value(ws, stock):
    content = '[{"sku": "B1", "price": null}, {"sku": "N1", "name": "Nut", "count": 2}]'
    bolt, nut = imported(ws, content, "--key", "sku")
    assert (bolt["name"], bolt["count"], bolt["price"], nut["count"]) == ("Bolt", 5, None, 2)


def test_exported_ids_are_a_key(ws, stock):
    edited = exported(ws, "things", "--ids").replace(b"Bolt", b"Screw") + b",Nut,,,,\r\n"
    assert [row["name"] for row in imported(ws, edited, "--key", "id")] == ["Screw", "Nut"]
    ws.call(ws.admin, "monark_delete_record", {"id": stock["id"]})
    assert "There is no record" in refusal(ws, edited, "--key", "id")


def test_a_dry_run_counts_and_changes_nothing(ws, stock):
    before = len(ws.activity())
    result = run_import(ws, "sku,name\nB1,Screw\nN1,Nut\n", "--key", "sku", "--dry-run")
    assert "nothing was saved: 1 record created, 1 updated" in result.stdout
    assert run_import(ws, "a\n1\n", "--dry-run", model="other").exit_code == 0
    assert "must be unique" in refusal(ws, "sku,name\nB1,x\n", "--dry-run")
    assert (model_keys(ws), titles(ws, ws.member, "things")) == (["things"], ["Bolt"])
    assert len(ws.activity()) == before


def test_automations_hear_of_records_only_when_asked(ws, stock):
    heard = []

    def hear(_actor, entries):
        heard.extend(entry.action for entry in entries if entry.subject_type == "record")

    with activity.recorded.connected_to(hear):
        imported(ws, "sku,name\nB1,Screw\nN1,Nut\n", "--key", "sku")
        assert (heard, len(ws.activity("record.created"))) == ([], 1)
        imported(ws, "sku,name\nB1,Bolt\nP1,Pin\n", "--key", "sku", "--fire-automations")
    assert heard == ["record.updated", "record.created"]
    assert ws.activity("records.imported")[0].after["created"] == 1


def test_queries_do_not_grow_with_the_rows(ws, stock):
    def statements(rows, word):
        content = "sku,name\n" + "".join(f"K{n},{word}\n" for n in range(rows))
        with statements_of_commands() as seen:
            assert run_import(ws, content, "--key", "sku").exit_code == 0
        return len(seen)

    statements(2, "a")
    assert statements(4, "b") >= statements(400, "c")


def test_a_large_batch_stores_every_kind_of_value_as_a_single_write_does(ws):
    text = "tab\t back\\slash \\N"
    content = "name,ok,n,x,at\n" + f"{text},true,-1,1.5e-30,2024-05-21T09:30:00Z\n,false,,,\n" * 100
    first, second, *_ = imported(ws, content)
    assert first == {"name": text, "ok": True, "n": -1, "x": 1.5e-30, "at": "2024-05-21T09:30:00Z"}
    assert second == dict.fromkeys(first) | {"ok": False}
    assert len(titles(ws, ws.member, "things", search="slash")) == 100


def test_a_unique_value_taken_by_another_writer_is_a_plain_refusal(ws, stock, monkeypatch):
    monkeypatch.setattr(matching.Matcher, "_without_clashes", lambda *given: given[-1])
    content = "name,sku\n" + "".join(f"Part,B{n}\n" for n in range(200))
    assert "has just been taken" in refusal(ws, content)
    assert len(stored(ws)) == 1


def test_a_default_of_me_is_nobody_at_the_command_line(ws):
    make_model(ws, "things", [{"key": "name"}, {"key": "owner", "type": "user", "default": "@me"}])
    assert imported(ws, "name\nA\n") == [{"name": "A", "owner": None}]


def test_titles_are_read_once_however_many_cells_name_them(ws):
    imported(ws, "name\nACME\nAcme\n" + "".join(f"M{n}\n" for n in range(40)), model="makers")
    make_model(
        ws, "things", [{"key": "by", "type": "relation", "target": "makers", "multiple": True}]
    )

    def statements(rows):
        content = "by,n\n" + "".join(f"Acme; m{n},1\n" for n in range(rows))
        with statements_of_commands() as seen:
            assert run_import(ws, content, "--ignore", "n").exit_code == 0
        return seen

    statements(2)
    assert len(statements(3)) >= len(many := statements(40))
    assert not any(statement.startswith("DELETE FROM data_record_links") for statement in many)
    assert "Several records" in refusal(ws, "by\nacme\n")


def test_links_are_updated_without_a_query_for_each_row(ws):
    imported(ws, "name\nA\nB\nC\n", model="makers")
    link = {"key": "by", "type": "relation", "target": "makers", "multiple": True}
    make_model(ws, "things", [{"key": "code"}, link])
    imported(ws, "code,by\n" + "".join(f"K{n},A; B\n" for n in range(60)))
    with statements_of_commands() as seen:
        content = "code,by\n" + "".join(f"K{n},C\n" for n in range(60))
        assert "60 updated" in run_import(ws, content, "--key", "code").stdout
    assert sum("FROM records_" in statement for statement in seen) < 12


def test_keys_without_an_index_are_matched_across_batches(ws, small_batches):
    imported(ws, "code,n\nA,1\nB,2\nC,3\nC,4\n", "--type", "code=text")
    result = run_import(ws, "code,n\nA,5\nB,6\nC,7\nD,8\n", "--key", "code", "--skip-bad-rows")
    assert "2 records have this value" in result.stdout
    assert sorted(row["n"] for row in stored(ws)) == [3, 4, 5, 6, 8]


def test_a_real_automation_runs_only_for_the_import_that_asks(ws, stock):
    make_model(ws, "copies", [{"key": "name"}])
    copy = {"key": "copies", "data": {"name": "{{ trigger.record.title }}"}}
    nodes = [
        {
            "id": "t",
            "type": "trigger.event",
            "config": {"event": "record.created", "model": "things"},
        },
        {"id": "c", "type": "monark_create_record", "config": copy},
    ]
    graph = {"nodes": nodes, "edges": [{"source": "t", "target": "c"}]}
    made = ws.call(ws.admin, "automation_create", {"name": "Copy", "graph": graph})
    ws.call(ws.admin, "automation_enable", {"id": made["id"], "enabled": True})
    imported(ws, "name\nQuiet\n")
    imported(ws, "name\nLoud\n", "--fire-automations")
    assert stored(ws, "copies") == [{"name": "Loud"}]
