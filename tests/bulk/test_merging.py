import pytest

from myapp.core.errors import Forbidden, Invalid
from tests.support.deals import add_record, limit_model, read_record, set_rule, titles
from tests.support.mcp import Mcp
from tests.support.shop import make_shop


@pytest.fixture
def shop(ws):
    return make_shop(ws) | {"Twin": add_record(ws, "customers", name="Twin", country="FR")}


def merging(shop, keep, *others):
    return {"keep": shop[keep]["id"], "merge": [shop[name]["id"] for name in others]}


def orders_of(ws, customer):
    theirs = [{"field": "customer", "value": customer["id"]}]
    return titles(ws, ws.admin, "orders", filter=theirs, sort="name")


def test_a_merge_moves_links_and_fills_gaps_unseen_and_is_one_undo(ws, shop):
    ws.call(ws.admin, "monark_delete_record", {"id": shop["2"]["id"]})
    agent = Mcp(ws.with_token(ws.member))
    kept = agent.call("monark_merge_records", merging(shop, "Twin", "Acme", "Brot"))
    assert "example.com" not in str(
        [kept, agent.call("monark_get_change", {"id": kept["changeId"]})]
    )
    filled = {"name": "Twin", "country": "FR", "email": "acme@example.com"}
    assert read_record(ws, kept)["data"] == filled
    assert (titles(ws, ws.admin, "customers"), orders_of(ws, kept)) == (["Twin"], ["1", "3"])

    agent.call("monark_undo_change", {"id": kept["changeId"]})
    assert read_record(ws, kept)["data"] == filled | {"email": None}
    ws.call(ws.admin, "monark_restore_record", {"id": shop["2"]["id"]})
    assert [orders_of(ws, shop[name]) for name in ("Acme", "Brot")] == [["1", "2"], ["3"]]


@pytest.mark.parametrize("hide", ["rule", "limit"])
def test_a_link_that_the_caller_may_not_change_stops_it(ws, shop, hide):
    if hide == "rule":
        set_rule(ws, "member", [{"field": "owner", "value": "@me"}], "orders")
    else:
        limit_model(ws, "orders", ["viewer"])
    with pytest.raises(Forbidden, match="not yours to change") as refusal:
        ws.call(ws.member, "monark_merge_records", merging(shop, "Twin", "Acme"))
    assert "order" not in str(refusal.value).lower()
    assert orders_of(ws, shop["Acme"]) == ["1", "2"]


@pytest.mark.parametrize("others", [[], ["Twin"], ["1"]])
def test_only_other_records_of_the_same_model_merge(ws, shop, others):
    with pytest.raises(Invalid, match="merge"):
        ws.call(ws.member, "monark_merge_records", merging(shop, "Twin", *others))
