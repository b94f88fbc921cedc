"""Several tables in one import, their keys and their links."""

import io
from itertools import count

import pytest
from playwright.sync_api import expect

from myapp.data.long_work.follow_ups import finish_interrupted_work
from tests.support.deals import add_record, make_model, titles
from tests.support.long_work import killed_after, leftovers, treat_as_large
from tests.support.transfers import (
    SHOP,
    exported,
    fields_of,
    imported,
    model_keys,
    refusal,
    run_import,
    run_import_of,
    stored,
    submit,
    workbook,
    zip_of,
)

LINKED = ("--link", "--empty", "NULL")


def links_of(ws):
    return {
        f"{model}.{key}": field["target"]
        for model in model_keys(ws)
        for key, field in fields_of(ws, model).items()
        if field["type"] == "relation"
    }


def column(ws, model, path):
    listed = {"key": model, "fields": [path], "sort": "createdAt"}
    return [one["data"][path] for one in ws.call(ws.admin, "monark_list_records", listed)["items"]]


def test_files_go_in_linked_with_readable_titles_and_again_change_nothing(ws, either_size):
    assert run_import_of(ws, SHOP, *LINKED).exit_code == 0
    assert links_of(ws) == {
        "customers.staff": "staff",
        "order-lines.order": "orders",
        "order-lines.product": "products",
        "orders.customer": "customers",
        "orders.ship_via": "shippers",
        "staff.reports_to": "staff",
    }
    assert column(ws, "order-lines", "order.customer.company_name") == ["Acme"] * 3 + ["Bolt"]
    assert column(ws, "staff", "reports_to.full_name") == ["Bo Li", None]
    assert titles(ws, ws.member, "orders", search="order 102") == ["Order 102"]
    assert add_record(ws, "order-lines", quantity=1)["title"] == "Order line 5"
    assert run_import_of(ws, SHOP).stdout.count("0 records created") == len(SHOP)
    assert not ws.activity("record.updated")
    run_import_of(ws, {"order-lines.csv": exported(ws, "order-lines", "--versions")})
    lines = {"order-lines.csv": "orderID,productID,quantity\n101,2,9\n102,2,1\n"}
    assert "1 record created, 1 updated" in run_import_of(ws, lines).stdout
    assert "2 records created" in run_import_of(ws, lines, "--afresh").stdout


@pytest.mark.one_database
def test_no_link_is_proposed_that_names_or_values_do_not_bear_out(ws):
    files = {
        "teams.csv": 'Name\nDesign\nSales\n"Acme, Inc."\n',
        "products.csv": "id,name\n1,Nut\n2,Pin\n",
        "tasks.csv": 'Name,Teams,productID,stars,product_count\nA,"Design,Sales",1,1,1\n'
        'B,"""Acme, Inc."",Sales",7,2,2\n',
    }
    run_import_of(ws, files, "--link")
    assert links_of(ws) == {"tasks.teams": "teams"}
    assert [len(row["teams"]) for row in stored(ws, "tasks")] == [2, 2]
    run_import_of(ws, {"reviews.csv": "text,product_id\nGood,2\n"}, "--link")
    assert column(ws, "reviews", "product.name") == ["Pin"]


def test_links_can_go_in_a_circle_and_by_a_chosen_field(ws, either_size):
    files = {
        "teams.csv": "name,lead\nRed,b\n",
        "people.csv": "name,nick,team\nAnn,a,Red\na,b,Red\n",
    }
    types = ["--type", "teams.lead=relation:people.nick", "--type", "team=relation:teams"]
    assert run_import_of(ws, files, *types).exit_code == 0
    assert (column(ws, "teams", "lead.nick"), column(ws, "people", "team.name")) == (
        ["b"],
        ["Red"] * 2,
    )
    imported(ws, "name,lead\nBlue,a\n", "--type", "lead=relation:people.nick", model="teams")
    assert column(ws, "teams", "lead.name") == ["a", "Ann"]
    assert "has no field “age”" in refusal(ws, "n,by\nx,1\n", "--type", "by=relation:things.age")


def test_a_bad_row_stops_every_file_and_a_skipped_one_takes_its_links_along(ws, either_size):
    files = {
        "things.csv": "name,parent\nA,\nB,Gone\nC,B\nD,A\n",
        "notes.csv": "text,on\nx,C\ny,D\n",
    }
    types = ["--type", "parent=relation:things", "--type", "on=relation:things"]
    assert "things.csv: Row 3, column parent" in run_import_of(ws, files, *types).stderr
    assert model_keys(ws) == []
    run_import_of(ws, files, *types, "--skip-bad-rows")
    assert (column(ws, "things", "name"), column(ws, "notes", "on.name")) == (["A", "D"], ["D"])


@pytest.mark.one_database
def test_a_key_of_several_columns(ws):
    key = ["--key", "shop", "--key", "day"]
    assert "Row 2 has the same key" in refusal(ws, "shop,day,n\nA,1,5\nA,1,6\n", *key)
    imported(ws, "shop,day,n\nA,1,5\nA,2,6\nB,1,7\n", *key)
    assert [row["n"] for row in imported(ws, "day,shop,n\n2,A,0\n2,B,8\n", *key)] == [5, 0, 7, 8]


@pytest.mark.one_database
def test_what_is_remembered_yields_to_what_a_file_proves(ws):
    first = "code,day,junk\nÅ,13/02/2027,x\n".encode("cp1252")
    make_model(ws, "things", [{"key": "name"}, {"key": "day", "type": "date"}])
    imported(
        ws, first, "--map", "code=name", "--ignore", "junk", "--key", "code", "--encoding", "cp1252"
    )
    assert imported(ws, "code,day,junk\nÅ,01/03/2027,x\n") == [{"name": "Å", "day": "2027-03-01"}]
    assert imported(ws, "code,day,junk\nÅ,03/14/2027,x\n") == [{"name": "Å", "day": "2027-03-14"}]
    assert "has no such field" in refusal(ws, "code,day\nB,2027-01-01\n")


@pytest.mark.one_database
def test_a_zip_and_a_workbooks_sheets_are_several_tables(ws):
    sheets = workbook(
        Teams=[["id", "name"], [1, "Red"]], Empty=[], People=[["name", "team_id"], ["Ann", 1]]
    )
    notion = f"Tasks {'a' * 32}"
    inner = {"book.xlsx": sheets, f"{notion}.csv": "n\n1\n", f"{notion}_all.csv": "n\n1\n2\n"}
    told = run_import_of(ws, {"all.zip": zip_of({"part.zip": zip_of(inner)})}, "--link").stdout
    assert (links_of(ws), len(stored(ws, "tasks"))) == ({"people.team": "teams"}, 2)
    assert "These files of the zip are left out" in told
    many = zip_of({f"{n}.csv": "a\n1\n" for n in range(51)})
    assert "at most 50" in run_import_of(ws, {"many.zip": many}).stderr
    assert "--model: Leave it out" in run_import(ws, zip_of(SHOP)).stderr


def test_killed_at_any_step_it_leaves_all_of_the_models_or_none(ws, monkeypatch, advance_clock):
    treat_as_large(monkeypatch)
    files = {name: SHOP[name] for name in ("customers.csv", "staff.csv")}
    for step in count(1, 3):
        was_killed = killed_after(step, lambda: run_import_of(ws, files, *LINKED))
        for _ in range(2):
            advance_clock(minutes=1)
            with ws.context():
                finish_interrupted_work()
        with ws.context():
            assert leftovers() == []
        if model_keys(ws) or not was_killed:
            break
    assert step > 4
    assert column(ws, "customers", "staff.first_name") == ["Bo", None]


@pytest.mark.one_database
def test_each_of_several_tables_has_a_page_and_links_follow_its_name(ws):
    browser = ws.web(ws.admin)
    names = ("order-lines.csv", "products.csv", "shippers.csv")
    files = [(io.BytesIO(SHOP[name].encode()), name) for name in names]
    address = browser.post("/data/-/import", data={"file": files}).location
    ws.run_jobs()
    assert submit(browser, f"{address}/1", name="Parts").status_code == 302
    assert submit(browser, f"{address}/0").status_code == 302
    assert ws.web(ws.member).get(f"{address}/0").status_code == 404
    submit(browser, address, table_2=None)
    ws.run_jobs()
    assert (model_keys(ws), links_of(ws)) == (
        ["order-lines", "parts"],
        {"order-lines.product": "parts"},
    )


def test_in_a_browser(ws, open_page):
    page = open_page(ws.admin, "/data/-/import")
    files = [
        {"name": n, "mimeType": "text/csv", "buffer": text.encode()} for n, text in SHOP.items()
    ]
    page.get_by_label("File", exact=True).set_input_files(files)
    for button, heading in (("Continue", "Reading"), ("Read NULL as empty", "Reading")):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("heading", name=f"{heading} 6 files")).to_be_visible()
        ws.run_jobs()
    expect(page.locator(".import-arrow:not(.is-off)")).to_have_count(6)
    page.get_by_label("shipVia").uncheck()
    expect(page.locator(".import-arrow:not(.is-off)")).to_have_count(5)
    page.get_by_role("button", name="Import 16 rows").click()
    expect(page.get_by_text("Importing 6 files")).to_be_visible()
    ws.run_jobs()
    expect(page.get_by_text("16 records created")).to_be_visible()
    assert len(links_of(ws)) == 5
