"""Pages, totals and exports leave out nothing, while others go on writing."""

import csv
import io
import random
import runpy
import threading

import pytest
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext

from myapp.analysis.views import summary
from myapp.core.db import db
from myapp.core.db.transactions import transaction
from myapp.core.util.folders import MIGRATIONS
from myapp.data import catalog
from myapp.data.exporting import operations as exporting
from myapp.data.operations.writes import update_record
from tests.support.accounts import set_profile
from tests.support.deals import add_record, make_model, titles
from tests.support.graphs import MANUAL, save
from tests.support.mcp import Mcp
from tests.support.record_pages import link_in

SORTS = [None, "updatedAt", "amount", "-amount", "stage,-amount", "owner", "name"]


def fill(ws, values):
    written = ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": values})
    return [one["id"] for one in written["created"]]


def edit(ws, record_id, **data):
    ws.call(ws.admin, "monark_update_record", {"id": record_id, "data": data})


def walk(ws, between, tool="monark_list_records", **arguments):
    """The pages of a list. `between` is called before each one after the first."""
    pages = [ws.call(ws.member, tool, arguments)]
    while cursor := pages[-1]["nextCursor"]:
        assert len(pages) < 60, "It does not end."
        between(len(pages))
        pages.append(ws.call(ws.member, tool, arguments | {"cursor": cursor}))
    return pages


def ids_in(pages):
    return [item["id"] for page in pages for item in page["items"]]


@pytest.mark.parametrize("seed", range(len(SORTS)))
def test_a_walk_misses_nothing_under_steady_edits(ws, seed):
    chance = random.Random(seed)
    make_model(ws)

    def values():
        return {
            "name": f"Deal {chance.randrange(9)}",
            "amount": chance.choice([None, *range(6)]),
            "stage": chance.choice([None, "lead", "won"]),
            "owner": chance.choice([None, ws.member.id, ws.admin.id]),
        }

    alive, edited = fill(ws, [values() for _ in range(30)]), set()

    def meddle(_page):
        # More than a page holds, so that a walk which followed them would never end.
        chosen = chance.sample(alive, 5)
        edited.update(chosen)
        changes = {"update": [{"id": one, "data": values()} for one in chosen[1:]]}
        changes["create"] = [values() for _ in range(5)]
        if chance.random() < 0.3:
            alive.remove(chosen[0])
            changes["delete"] = chosen[:1]
        ws.call(ws.admin, "monark_write_records", {"key": "deals", **changes})

    narrowing = chance.choice(
        [{}, {"search": "deal"}, {"filter": [{"field": "name", "op": "present"}]}]
    )
    arguments = {"key": "deals", "sort": SORTS[seed], **narrowing}
    order = ids_in([ws.call(ws.member, "monark_list_records", arguments | {"limit": 100})])
    seen = ids_in(walk(ws, meddle, limit=chance.choice([3, 4]), **arguments))
    assert set(alive) <= set(seen) <= set(order)
    assert [one for one in seen if one not in edited] == [one for one in order if one not in edited]
    assert max(map(seen.count, seen)) <= 2


def test_a_walk_survives_a_rename_of_what_it_is_sorted_by(ws):
    make_model(ws)
    ids = fill(ws, [{"name": "A", "owner": who.id} for who in (ws.admin, ws.member, ws.viewer) * 2])

    def rename(page):
        if page == 1:
            set_profile(ws.web(ws.viewer), name="Aaron")

    assert set(ids_in(walk(ws, rename, key="deals", sort="owner", limit=2))) == set(ids)


@pytest.mark.parametrize("sort", [None, "amount"])
def test_a_walk_finds_a_change_that_commits_late(ws, sort):
    make_model(ws)
    ids = fill(ws, [{"name": "A", "amount": 10 - n} for n in range(6)])
    is_written, may_commit = threading.Event(), threading.Event()

    def write_slowly():
        with ws.acting_as(ws.admin) as actor, transaction():
            update_record(actor, {"id": ids[0], "data": {"amount": 1}})
            is_written.set()
            may_commit.wait(10)

    writer = threading.Thread(target=write_slowly)
    writer.start()
    assert is_written.wait(10)
    if ws.engine.dialect.name != "sqlite":  # Made after the slow one, and committed before it.
        for one in ids[3:]:
            edit(ws, one, name="B")

    def commit(_page):
        may_commit.set()
        writer.join()

    assert set(ids_in(walk(ws, commit, key="deals", sort=sort, limit=3))) == set(ids)


def test_only_the_last_page_takes_one_more_query(ws):
    make_model(ws)
    fill(ws, [{"name": f"Deal {n}"} for n in range(5)])
    api, cursor, counts = ws.with_token(ws.member), "", []
    api.get("/api/v1/models/deals/records")
    while cursor is not None:
        with ws.queries() as statements:
            page = api.get(f"/api/v1/models/deals/records?limit=2&count=false&cursor={cursor}")
        counts.append(len(statements))
        cursor = page.json["nextCursor"]
    assert counts == [2, 2, 3]


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_an_event_that_is_moved_during_a_walk_is_listed(ws, limit):
    def event(day):
        given = {"name": f"Day {day}", "startsAt": f"2099-01-0{day}", "status": "published"}
        return ws.call(ws.admin, "create-event", given)

    events = [event(day) for day in range(2, 8)]

    def move(page):
        for one in events[-2:] if page == 1 else ():
            ws.call(ws.admin, "update-event", {"id": one["id"], "startsAt": "2099-01-01"})

    pages = walk(ws, move, "list-events", when="upcoming", limit=limit)
    assert [one["slug"] for page in pages for one in page["items"]] == [e["slug"] for e in events]


def test_an_export_is_one_snapshot_and_holds_up_no_writer(ws, monkeypatch):
    make_model(ws)
    ids = fill(ws, [{"name": f"Deal {n}", "amount": n} for n in range(12)])
    monkeypatch.setattr(exporting, "_CHUNK_ROWS_WITH_LONG_TEXT", 3)
    chunks = exporting.RecordQuery.chunks

    def chunks_with_edits(*arguments):
        for number, rows in enumerate(chunks(*arguments)):
            yield rows
            moved = (ws, ids[-1 - number] if number % 2 else ids[number])
            writer = threading.Thread(
                target=edit, args=moved, kwargs={"amount": 99 * (-1) ** number}
            )
            writer.start()
            writer.join(10)
            assert not writer.is_alive()

    monkeypatch.setattr(exporting.RecordQuery, "chunks", chunks_with_edits)
    file = ws.web(ws.member).get("/data/deals/export.csv?sort=amount")
    assert [row["amount"] for row in csv.DictReader(io.StringIO(file.text))] == [
        f"{n}.00" for n in range(12)
    ]


def test_a_download_that_is_not_read_holds_nothing_open(ws):
    make_model(ws)
    fill(ws, [{"name": "Long", "notes": "x" * 50_000}] * 4)
    unread = ws.web(ws.member).get("/data/deals/export.json", buffered=False)
    assert ws.engine.pool.checkedout() == 0
    assert unread.json[3]["name"] == "Long"


@pytest.mark.parametrize("sort", [None, "-sum_amount", "stage,-count", "-name"])
def test_pages_of_totals_add_up_to_the_whole(ws, sort):
    chance = random.Random(1)
    make_model(ws)
    stages, amounts = [None, "lead", "won"], [None, 0.1, 0.2, 7]
    fill(
        ws,
        [
            {
                "name": chance.choice("abÉD"),
                "stage": chance.choice(stages),
                "amount": chance.choice(amounts),
            }
            for _ in range(40)
        ],
    )
    metrics = ["count", "sum:amount", "avg:amount"]
    arguments = {"key": "deals", "groupBy": ["name", "stage"], "metrics": metrics, "sort": sort}
    whole = ws.call(ws.member, "monark_aggregate_records", arguments)
    pages = walk(ws, lambda _: None, "monark_aggregate_records", limit=5, **arguments)
    assert [row for page in pages for row in page["rows"]] == whole["rows"]
    assert {(page["total"], page.get("notice")) for page in pages} == {(len(whole["rows"]), None)}
    if sort == "-sum_amount":
        sums = [row["sum_amount"] for row in whole["rows"]]
        assert sums == sorted(sums, reverse=True)


def test_totals_say_when_a_group_has_moved_past_the_cursor(ws):
    make_model(ws)
    ids = fill(ws, [{"name": f"Deal {n}", "amount": n} for n in range(4)])
    arguments = {"key": "deals", "groupBy": ["name"], "metrics": ["sum:amount"], "limit": 2}
    pages = walk(
        ws,
        lambda _: edit(ws, ids[0], amount=9),
        "monark_aggregate_records",
        sort="-sum_amount",
        **arguments,
    )
    assert "may be missing" in pages[1]["notice"]


def test_totals_that_are_cut_for_a_model_go_on(ws):
    make_model(ws)
    fill(ws, [{"name": f"{n:03} {'x' * 900}"} for n in range(100)])
    client, arguments = Mcp(ws.with_token(ws.member)), {"key": "deals", "groupBy": ["name"]}
    first = client.call("monark_aggregate_records", arguments)
    rest = client.call("monark_aggregate_records", arguments | {"cursor": first["nextCursor"]})
    assert [row["name"][:3] for row in first["rows"] + rest["rows"]] == [
        f"{n:03}" for n in range(100)
    ]


def test_the_summary_goes_on_to_the_next_groups(ws, monkeypatch):
    monkeypatch.setattr(summary, "PAGE_ROWS", 2)
    make_model(ws)
    fill(ws, [{"name": name} for name in ("Tea", "Tea", "Milk", "Milk", "Sugar")])
    web = ws.web(ws.member)
    first = web.get("/data/deals/summary?groupBy=name")
    rest = web.get(link_in(first, "Next groups"))
    assert ("Sugar" in first.text, "Sugar" in rest.text, "Milk" in rest.text) == (
        False,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("kind", "title"),
    [
        ("integer", 10248),
        ("decimal", 102.5),
        ("number", 10.25),
        ("datetime", "2027-03-21T09:30:00Z"),
    ],
)
def test_a_title_that_is_not_text_is_found(ws, kind, title):
    fields = [{"key": "number", "type": kind}, {"key": "note"}]
    ws.call(
        ws.admin, "monark_create_model", {"key": "orders", "fields": fields, "titleField": "number"}
    )
    record = add_record(ws, "orders", number=title)
    ws.call(ws.admin, "monark_update_record", {"id": record["id"], "data": {"note": "Urgent"}})
    for words in (str(title), record["slug"]):
        listed = ws.call(ws.member, "monark_list_records", {"key": "orders", "search": words})
        anywhere = ws.call(ws.member, "workspace_search", {"query": words})
        offered = ws.web(ws.member).get("/data/orders/suggestions", query_string={"search": words})
        assert ids_in([listed, anywhere, offered.json]) == [record["id"]] * 3


def test_the_migration_finds_the_titles_that_were_stored_without_terms(ws):
    fields = [{"key": "number", "type": "integer"}, {"key": "note"}]
    ws.call(
        ws.admin, "monark_create_model", {"key": "orders", "fields": fields, "titleField": "number"}
    )
    record = add_record(ws, "orders", number=10248, note="Urgent")
    with ws.context(), transaction():
        model = catalog.models()["orders"]
        model.search.remove(0, 2**62)
        db.session.execute(model.table.update().values(terms=" urgent"))  # As 0.1.0 left it.
        model.search.add(0, 2**62)
    assert titles(ws, ws.member, "orders", search="10248") == []
    (path,) = MIGRATIONS.glob("versions/*_search_number_titles.py")
    with (
        ws.context(),
        transaction(),
        Operations.context(MigrationContext.configure(db.session.connection())),
    ):
        runpy.run_path(str(path))["upgrade"]()
    assert titles(ws, ws.member, "orders", search="10248 urgent") == ["10248"]
    edit(ws, record["id"], number=7)
    assert titles(ws, ws.member, "orders", search="10248") == []


def test_an_automation_that_is_renamed_during_a_walk_is_listed(ws):
    ids = [save(ws, MANUAL) for _ in range(3)]

    def rename(_page):
        ws.call(ws.admin, "automation_update", {"id": ids[-1], "name": "A first"})

    assert ids_in(walk(ws, rename, "automation_list", limit=1)) == ids
