"""One change to every record that matches, `set`, and `matchOn`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from myapp.core.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from tests.support.deals import (
    DEAL_FIELDS,
    add_record,
    limit_model,
    make_model,
    read_record,
    set_rule,
    titles,
)
from tests.support.mcp import Mcp, Refused
from tests.support.shop import PII, make_shop, rows

LEADS = {"key": "deals", "filter": [{"field": "stage", "value": "lead"}]}
EVERY = {"key": "deals", "where": "true"}


@pytest.fixture
def deals(ws):
    make_model(ws, fields=[*DEAL_FIELDS, {"key": "rank", "type": "integer", "unique": True}])
    made = (
        ("A", 10, "lead", ws.member),
        ("B", 20.1, "lead", ws.teammate),
        ("C", 30, "won", ws.member),
    )
    return [
        add_record(ws, name=name, amount=amount, stage=stage, owner=owner.id, rank=rank)
        for rank, (name, amount, stage, owner) in enumerate(made, 1)
    ]


def column(ws, key, table="deals"):
    return [value for (value,) in rows(ws, ws.admin, f"select {key} from {table} order by name")]


def update(ws, selection, **arguments):
    return ws.call(ws.member, "monark_update_records", selection | arguments)


def test_a_raise_is_one_call_and_one_undo(ws, deals):
    agent = Mcp(ws.with_token(ws.member))
    done = agent.call("monark_update_records", LEADS | {"set": {"amount": "amount * 1.1"}})
    assert (done["matched"], done["changed"]) == (2, 2)
    assert list(map(float, column(ws, "amount"))) == [11, 22.11, 30]
    change = {"id": done["changeId"]}
    assert agent.call("monark_get_change", change)["result"]["count"] == 2

    with pytest.raises(Refused, match="another credential"):
        Mcp(ws.with_token(ws.member)).call("monark_undo_change", change)
    with pytest.raises(Refused, match="no change"):
        Mcp(ws.with_token(ws.teammate)).call("monark_get_change", change)
    assert agent.call("monark_undo_change", change)["status"] == "undone"
    assert list(map(float, column(ws, "amount"))) == [10, 20.1, 30]
    with pytest.raises(Refused, match="undone already"):
        agent.call("monark_undo_change", change)


def test_every_write_over_rest_names_its_change(ws, deals):
    api = ws.with_token(ws.member)
    changed = api.patch(f"/api/v1/records/{deals[0]['id']}", json={"set": {"rank": "rank + 10"}})
    assert changed.json["data"]["rank"] == 11
    (latest, _) = api.get(f"/api/v1/records/{deals[0]['id']}/history").json["items"]
    assert (latest["user"], latest["changeId"]) == ("Member", changed.json["changeId"])
    assert latest["changes"] == [{"field": "Rank", "before": "1", "after": "11"}]
    assert api.post(f"/api/v1/changes/{changed.json['changeId']}/undo").json["status"] == "undone"
    assert column(ws, "rank") == [1, 2, 3]


def test_undo_keeps_everything_if_one_record_has_changed_since(ws, deals):
    done = update(ws, EVERY, data={"stage": "lost"})
    ws.call(ws.teammate, "monark_update_record", {"id": deals[1]["id"], "data": {"stage": "won"}})
    with pytest.raises(Conflict, match=r"Nothing was undone.*B.*Stage has been changed"):
        ws.call(ws.member, "monark_undo_change", {"id": done["changeId"]})
    assert column(ws, "stage") == ["lost", "won", "lost"]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"key": "deals", "data": {"stage": "won"}}, Invalid, "Give a filter"),
        (EVERY, Invalid, "Say what to change"),
        (LEADS | {"data": {"stage": "won"}, "expect": 3}, Conflict, "match is 2"),
        (EVERY | {"set": {"amount": "amount * 1.05"}}, Invalid, r"B.*round\(…, 2\)"),
        (EVERY | {"set": {"name": "nullif(name, 'C')"}}, Invalid, "C.*required"),
        (LEADS | {"set": {"rank": "rank + 1"}}, Conflict, "B.*unique"),
        (EVERY | {"data": {"rank": 9}, "set": {"rank": "1"}}, Invalid, "twice"),
        (EVERY | {"data": {"email": "a@example.com"}}, Forbidden, "personal"),
        (EVERY | {"set": {"notes": "email"}}, Forbidden, "pii"),
        ({"key": "deals", "where": "email is null", "data": {"notes": "x"}}, Forbidden, "pii"),
    ],
)
def test_a_refusal_changes_nothing(ws, deals, arguments, error, words):
    with pytest.raises(error, match=words):
        update(ws, arguments)
    assert ws.activity("record.updated") == []


def test_only_the_outcome_must_be_unique(ws, deals):
    done = update(ws, EVERY, set={"rank": "rank + 1"})
    assert column(ws, "rank") == [2, 3, 4]
    ws.call(ws.member, "monark_undo_change", {"id": done["changeId"]})
    assert column(ws, "rank") == [1, 2, 3]


def test_a_dry_run_shows_a_sample_and_writes_nothing(ws, deals):
    told = update(ws, EVERY, data={"stage": "won"}, dryRun=True)
    assert (told["matched"], told["changed"], told["changeId"]) == (3, 2, None)
    assert told["sample"][0]["changes"] == [{"field": "Stage", "before": "lead", "after": "won"}]
    assert ws.activity("record.updated") == []


def test_hidden_and_deleted_records_neither_match_nor_change(ws, deals):
    ws.call(ws.admin, "monark_delete_record", {"id": deals[2]["id"]})
    set_rule(ws, "member", [{"field": "owner", "value": "@me"}])
    assert update(ws, EVERY, set={"name": "name || ' renamed'"})["matched"] == 1
    assert titles(ws, ws.admin, search="renamed") == ["A renamed"]
    with pytest.raises(Forbidden, match="outside what your row rule"):
        update(ws, EVERY, data={"owner": ws.teammate.id})
    limit_model(ws, "deals", ["viewer"])
    with pytest.raises(NotFound):
        update(ws, EVERY, data={"stage": "won"})


def test_more_than_the_limit_is_refused(ws, deals, monkeypatch):
    monkeypatch.setattr("myapp.data.operations.bulk.updating.MAX_CHANGED", 2)
    with pytest.raises(TooLarge, match="narrow the selection"):
        update(ws, EVERY, data={"notes": "x"})


def test_links_move_by_a_path_and_back(ws):
    make_shop(ws)
    of_acme = {"key": "orders", "where": "customer.country = 'US'"}
    done = update(ws, of_acme, data={"customer": "Brot"})
    assert titles(ws, ws.member, "orders", filter=[{"field": "customer", "value": "Acme"}]) == []
    ws.call(ws.member, "monark_undo_change", {"id": done["changeId"]})
    assert titles(ws, ws.member, "orders", where=of_acme["where"], sort="name") == ["1", "2"]


def test_set_loses_no_concurrent_update(ws, deals):
    def add_one(n):
        if n % 2:
            return update(ws, LEADS, set={"amount": "amount + 1"})
        arguments = {"id": deals[0]["id"], "set": {"amount": "amount + 1"}}
        return ws.call(ws.member, "monark_update_record", arguments)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_one, range(24)))
    assert read_record(ws, deals[0])["data"]["amount"] == 34


def test_a_personal_value_can_be_worked_out_with_the_scope(ws, deals):
    arguments = EVERY | {"set": {"email": "lower(name) || '@example.com'"}}
    ws.call(ws.member, "monark_update_records", arguments, opt_ins=PII)
    assert read_record(ws, deals[1])["data"]["email"] == "b@example.com"
    assert titles(ws, ws.member, search="example") == []
    history = ws.call(ws.member, "monark_get_history", {"id": deals[1]["id"]})
    assert "b@example" not in str(history) and "pii" in history["notice"]


def test_match_on_updates_those_that_exist(ws, deals):
    batch = {"key": "deals", "matchOn": ["name"]}
    new = [{"name": "A", "amount": 1}, {"name": "D", "amount": 4}]
    written = ws.call(ws.member, "monark_write_records", batch | {"create": new})
    assert [[one["title"] for one in written[part]] for part in ("updated", "created")] == [
        ["A"],
        ["D"],
    ]
    assert list(map(float, column(ws, "amount"))) == [1, 20.1, 30, 4]
    for create, match_on, words in (
        ([{"name": "E"}, {"name": "E"}], "name", "same values"),
        ([{"name": "E", "stage": "lead"}], "stage", "Several records"),
        ([{"name": "E"}], "rank", "may not be left out"),
        ([{"name": "E", "email": "e@example.com"}], "email", "pii"),
    ):
        with pytest.raises((Invalid, Conflict, Forbidden), match=words):
            ws.call(
                ws.member, "monark_write_records", batch | {"create": create, "matchOn": [match_on]}
            )
