from datetime import date

import pytest

from myapp.analysis.periods import RANGES, named_range
from myapp.core.errors import Forbidden, Invalid
from myapp.core.util import codec
from myapp.data.operations.models import delete_model, erase_model
from tests.support.chat import words_of
from tests.support.dashboards import (
    MINE,
    REVENUE,
    add_tile,
    build,
    summary_address,
    table_in,
    tile,
    tile_addresses,
)
from tests.support.deals import limit_model, set_rule
from tests.support.fields import save_view
from tests.support.html_forms import OpenForm
from tests.support.mcp import Mcp

ORDERS = ("Orders", "number", "select count(*) from orders where placed between $from and $to")
BY_COUNTRY = ("Revenue", "bars", REVENUE)
FEBRUARY = {"from": "2027-02-01", "to": "2027-02-28"}


def test_each_kind_of_tile_runs_as_its_viewer(ws, shop):
    board = build(ws, BY_COUNTRY)
    add_tile(ws, board, summary_address("orders", "/summary/tile", groupBy="customer"), "Buyers")
    view = save_view(ws, "All", "orders", sort="name", fields=["customer", "customer.country"])
    add_tile(ws, board, f"/data/orders/views/{view}/tile", "Listed")
    set_rule(ws, "member", MINE, "orders")

    def shown(user):
        return [
            table_in(tile(ws, user, board, title))[1:] for title in ("Revenue", "Buyers", "Listed")
        ]

    assert shown(ws.member) == [
        [["US", "$0.50"]],
        [["Acme", "1"], ["Overall", "1"]],
        [["1", "Acme", "US"]],
    ]
    assert [len(rows) for rows in shown(ws.viewer)] == [2, 3, 3]
    assert ws.web(ws.outsider).get(board).status_code == 403
    ws.web(ws.admin).post(f"/data/orders/views/{view}/delete")
    assert "Its saved view has been deleted" in tile(ws, ws.member, board, "Listed")


def test_the_date_range_gives_a_change_and_says_where_it_does_not_apply(ws, shop):
    board = build(ws, ORDERS, BY_COUNTRY)
    address = summary_address("order-lines", "/summary/tile", metric="sum:qty", groupBy="-")
    add_tile(ws, board, address, "Sold", kind="number")
    assert "1 -50% from 2 1 Jan 2027 to 31 Jan 2027" in words_of(
        tile(ws, ws.member, board, "Orders", **FEBRUARY)
    )
    assert "5 -16.7% from 6" in words_of(tile(ws, ws.member, board, "Sold", **FEBRUARY))
    assert words_of(tile(ws, ws.member, board, "Orders")) == "3 Open"
    assert "range does not apply" in tile(ws, ws.member, board, "Revenue", **FEBRUARY)
    assert "range does not apply" not in tile(ws, ws.member, board, "Revenue")
    assert ws.web(ws.member).get(f"{board}?from=2027-01-01").status_code == 400


def test_the_range_before_never_overlaps():
    for number in range(date(2027, 12, 25).toordinal(), date(2029, 1, 5).toordinal()):
        for name in RANGES.keys() - {"all"}:
            now = named_range(name, date.fromordinal(number))
            assert now.previous.first <= now.previous.last < now.first <= now.last


def test_whole_months_are_set_against_whole_months():
    before = named_range("last-month", date(2027, 5, 9)).previous
    assert (before.first, before.last) == (date(2027, 3, 1), date(2027, 3, 31))


def test_a_dashboard_is_personal_until_it_is_shared(ws, shop):
    board = build(ws, ORDERS, user=ws.member, shared=False, name="Quarterly")
    address, teammate = tile_addresses(ws, ws.member, board)["Orders"], ws.web(ws.teammate)

    def found(user):
        return board in ws.web(user).get("/search?q=quart").text

    for other in (teammate, ws.web(ws.admin)):
        assert {other.get(path).status_code for path in (board, address)} == {404}
        assert "Quarterly" not in other.get("/dashboards").text
    assert "Quarterly" not in ws.web(ws.admin).get("/admin/activity").text
    assert found(ws.member) and not found(ws.teammate)

    OpenForm(ws.web(ws.member), f"{board}/settings").send({"shared": "y"})
    assert teammate.get(address).status_code == 200 and found(ws.teammate)
    for path in (f"{board}/delete", f"{board}/settings", f"{address}/remove", f"{address}/edit"):
        assert teammate.post(path).status_code == 403
    assert teammate.post(f"{address}/move", json={}).status_code == 403
    made = ws.web(ws.viewer).post(
        "/dashboards/new", data={"name": "Own", "range": "all", "shared": "y"}
    )
    assert teammate.get(made.location).status_code == 404
    assert ws.web(ws.admin).post(f"{board}/delete").status_code == 302
    assert [row.action.partition(".")[2] for row in ws.activity("dashboard.")] == [
        *("created", "updated", "created", "deleted")
    ]


def test_a_tile_tells_nothing_of_what_its_viewer_may_not_know(ws, shop):
    secret = ("Zephyr", "table", "select name from customers where country = 'Zephyr'")
    personal = ("Mailed", "table", "select count(*) from customers where email = 'x@example.com'")
    board, alone = build(ws, ORDERS, secret, personal), build(ws, secret, name="Zephyr board")
    add_tile(
        ws,
        board,
        summary_address("orders", "/summary/tile", groupBy="customer.country"),
        "Zephyr 2",
    )
    addresses = tile_addresses(ws, ws.admin, board)
    assert list(tile_addresses(ws, ws.viewer, board)) == ["Orders", "Zephyr", "Zephyr 2"]
    assert "1 more tile uses" in ws.web(ws.viewer).get(board).text

    limit_model(ws, "customers", ["viewer"])
    member = ws.web(ws.member)
    for path in ("/dashboards", board, "/search?q=zephy"):
        page = member.get(path).text
        assert "Zephyr" not in page and alone not in page and "more tile" not in page
    assert {member.get(path).status_code for path in (alone, addresses["Zephyr"])} == {404}

    with ws.acting_as(ws.admin) as actor:
        delete_model(actor, "customers")
    assert "is in the trash" in tile(ws, ws.admin, board, "Zephyr")
    with ws.acting_as(ws.admin) as actor:
        erase_model(actor, "customers")
    assert "has been erased" in tile(ws, ws.admin, board, "Zephyr 2")
    assert list(tile_addresses(ws, ws.member, board)) == ["Orders"]


def test_tiles_are_moved_edited_and_removed_without_undoing_another_change(ws, shop):
    board = build(ws, *((title, "number", "select 1") for title in "ABC"))
    tiles, web = tile_addresses(ws, ws.admin, board), ws.web(ws.admin)
    for _ in range(2):
        web.post(f"{tiles['C']}/move", json={"before": tiles["A"].rpartition("/")[2]})
    web.post(f"{tiles['A']}/move", json={})
    assert list(tile_addresses(ws, ws.member, board)) == ["C", "B", "A"]
    assert len(ws.activity("dashboard.tile_moved")) == 2

    first, second = (OpenForm(web, f"{tiles['B']}/edit") for _ in range(2))
    refused = first.send({"sql": "select nme from orders"})
    assert refused.status_code == 400 and "Columns of orders: name" in refused.text
    assert first.send({"sql": "select 2"}).status_code == 302
    assert second.send({"title": "Bee"}).status_code == 409
    assert words_of(tile(ws, ws.member, board, "B")) == "2 Open"
    web.post(f"{tiles['B']}/remove")
    assert list(tile_addresses(ws, ws.member, board)) == ["C", "A"]


def test_the_tool_checks_every_statement_and_needs_a_credential_that_writes(ws, shop):
    with pytest.raises(Invalid, match=r"tiles\.1\.sql: .*Columns of orders: placed"):
        build(ws, ORDERS, ("Wrong", "bars", "select plced from orders; -- why"))
    reading = ["data-models.read-schema", "data-models.record-read"]
    with pytest.raises(Forbidden):
        ws.call(ws.admin, "monark_create_dashboard", {"name": "X"}, scopes=reading)
    assert ws.activity("dashboard.") == []


@pytest.mark.one_database
def test_a_members_default_tool_list_stays_small(ws):
    listed = codec.dump_bytes(Mcp(ws.with_token(ws.member)).request("tools/list"))
    assert b"monark_query" in listed and len(listed) <= 18_000


def test_a_dashboards_page_costs_the_same_whatever_its_tiles(ws, shop):
    def cost(count):
        board, web = build(ws, *[BY_COUNTRY] * count), ws.web(ws.member)
        web.get(board)
        with ws.queries() as statements:
            web.get(board)
        return len(statements)

    assert cost(1) == cost(4)


def test_a_backup_has_the_dashboards(ws, shop, new_workspace, tmp_path):
    board, fresh = build(ws, BY_COUNTRY), new_workspace(cast=False)
    assert ws.command("backup", tmp_path / "all.zip").exit_code == 0
    assert fresh.command("restore", tmp_path / "all.zip").exit_code == 0
    assert table_in(tile(fresh, ws.member, board, "Revenue"))[1] == ["US", "$20.50"]
