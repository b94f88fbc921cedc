import pytest

from myapp.accounts.actors import host_actor
from myapp.core.errors import Forbidden, Invalid
from myapp.data.operations.fields import archive_field, restore_field
from myapp.data.operations.models import delete_model, restore_model
from myapp.data.operations.rules import limit_record
from tests.support.chat import Chat, Stream
from tests.support.comments import path_of
from tests.support.deals import add_record, limit_model, read_record, role_id, set_rule, titles
from tests.support.every_type import KEY, add_every_type
from tests.support.mcp import Mcp
from tests.support.shop import PII, make_shop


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


@pytest.mark.parametrize("undone", [False, True])
@pytest.mark.parametrize(
    ("put_away", "restore", "names"),
    [
        (archive_field, restore_field, ["orders", "customer"]),
        (delete_model, restore_model, ["orders"]),
    ],
)
def test_links_that_are_put_away_move_too(ws, shop, put_away, restore, names, undone):
    with ws.acting_as(ws.admin) as actor:
        put_away(actor, *names)
    agent = Mcp(ws.with_token(ws.member))
    kept = agent.call("monark_merge_records", merging(shop, "Twin", "Acme"))
    if undone:
        agent.call("monark_undo_change", {"id": kept["changeId"]})
    with ws.acting_as(ws.admin) as actor:
        restore(actor, *names)
    holder = shop["Acme" if undone else "Twin"]
    assert orders_of(ws, holder) == ["1", "2"]
    assert read_record(ws, shop["1"])["data"]["customer"] == holder["id"]


def test_the_kept_records_history_leads_to_those_of_the_duplicates_that_one_sees(ws, shop):
    ws.call(ws.admin, "monark_merge_records", merging(shop, "Twin", "Acme", "Brot"))
    set_rule(ws, "member", [{"field": "country", "op": "ne", "value": "DE"}], "customers")
    page = ws.web(ws.member).get(path_of(shop["Twin"])).text
    assert "merged duplicates into it" in page and "Brot" not in page
    assert f'href="{path_of(shop["Acme"])}">Acme, with its own history' in page
    assert "created it" in ws.web(ws.member).get(path_of(shop["Acme"])).text


def test_a_limited_record_is_not_merged_into_one_that_more_roles_see(ws, shop):
    def limit(name, *roles):
        with ws.context():
            limit_record(host_actor(), shop[name]["id"], [role_id(ws, one) for one in roles])

    limit("Acme", "member")
    for roles in ((), ("member", "viewer")):
        limit("Twin", *roles)
        with pytest.raises(Invalid, match="limited to some roles"):
            ws.call(ws.member, "monark_merge_records", merging(shop, "Twin", "Acme"))
    kept = ws.call(ws.member, "monark_merge_records", merging(shop, "Acme", "Twin", "Brot"))
    assert orders_of(ws, kept) == ["1", "2", "3"]


def test_its_card_does_not_call_a_duplicate_deleted_already(ws, shop):
    picked = {
        "arg.key": "customers",
        "arg.keep": shop["Twin"]["id"],
        "arg.merge": shop["Acme"]["id"],
    }
    card = Stream(Chat(ws, ws.member).submit_form("monark_merge_records", picked | {"run": "1"}))
    assert "<del>Acme</del>" in card.html and "2 records in Orders" in card.shown


def test_the_kept_record_gets_a_file_of_its_own(ws):
    full, blank = add_every_type(ws), add_record(ws, KEY, a_text="Blank")
    arguments = {"keep": blank["id"], "merge": [full["id"]]}
    kept = ws.call(ws.admin, "monark_merge_records", arguments, opt_ins=PII)
    copy, own = kept["data"]["a_file"], {"a_text": "Blank", "a_file": kept["data"]["a_file"]}
    assert kept["data"] == full["data"] | own
    content = ws.web(ws.admin).get(f"/data/-/files/{copy}").data
    ws.call(ws.admin, "monark_delete_record", {"id": full["id"], "hard": True})
    after = ws.web(ws.admin).get(f"/data/-/files/{copy}")
    assert (after.status_code, after.data) == (200, content)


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


def test_the_kept_records_history_says_that_a_merge_was_undone(ws, shop):
    agent = ws.with_token(ws.admin)
    made = agent.post(
        f"/api/v1/records/{shop['Twin']['id']}/merge", json={"merge": [shop["Acme"]["id"]]}
    )
    assert agent.post(f"/api/v1/changes/{made.json['changeId']}/undo", json={}).status_code == 200
    page = ws.web(ws.admin).get(path_of(shop["Twin"])).text
    assert 0 < page.index("undid a merge into it") < page.index("merged duplicates into it")
