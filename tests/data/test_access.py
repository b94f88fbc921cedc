"""Personal fields, relations to hidden records, and the edges of row rules."""

import pytest

from myapp.core.errors import Forbidden, Invalid, NotFound
from myapp.data.operations.rules import limit_record
from tests.support.deals import add_record, make_model, read_record, set_rule, titles

PII = ["data-models:pii"]
MINE = [{"field": "owner", "value": "@me"}]


@pytest.fixture
def deal(ws):
    make_model(ws)
    return add_record(ws, name="Acme", email="buyer@example.com", owner=ws.member.id)


def test_an_agent_gets_personal_fields_only_by_naming_the_scope(ws, deal):
    withheld = ws.call(ws.admin, "monark_get_record", {"id": deal["id"]})
    assert "email" not in withheld["data"]
    assert "email" in withheld["notice"] and "data-models:pii" in withheld["notice"]
    assert (
        "email"
        not in ws.call(ws.viewer, "monark_get_record", {"id": deal["id"]}, opt_ins=PII)["data"]
    )
    reads = len(ws.activity("personal_data.read"))
    shown = ws.call(
        ws.member, "monark_list_records", {"key": "deals", "search": "buyer"}, opt_ins=PII
    )
    assert (shown["items"][0]["data"]["email"], "notice" in shown) == ("buyer@example.com", False)
    assert [row.user_id for row in ws.activity("personal_data.read")[reads:]] == [ws.member.id]


def test_a_personal_value_cannot_be_inferred(ws, deal):
    assert titles(ws, ws.admin, search="buyer") == []
    probes = [
        ("monark_list_records", {"key": "deals", "filter": [{"field": "email", "op": "present"}]}),
        ("monark_list_records", {"key": "deals", "sort": "email"}),
        ("monark_get_record", {"id": deal["id"], "field": "email"}),
        ("monark_aggregate_records", {"key": "deals", "groupBy": ["email"]}),
        (
            "monark_aggregate_records",
            {"key": "deals", "metrics": [{"op": "max", "field": "email"}]},
        ),
        ("monark_update_record", {"id": deal["id"], "data": {"email": "buyer@example.com"}}),
    ]
    for tool, arguments in probes:
        with pytest.raises(Forbidden, match="data-models:pii"):
            ws.call(ws.admin, tool, arguments)


def test_sending_back_a_record_read_without_its_personal_fields_keeps_them(ws, deal):
    seen = ws.call(ws.member, "monark_get_record", {"id": deal["id"]})
    ws.call(
        ws.member,
        "monark_update_record",
        {"id": deal["id"], "data": seen["data"] | {"name": "New"}},
    )
    assert read_record(ws, deal)["data"]["email"] == "buyer@example.com"


def test_a_credential_that_only_writes_is_shown_no_stored_value(ws, deal):
    change = {"id": deal["id"], "data": {"stage": "won"}}
    result = ws.call(
        ws.member, "monark_update_record", change, scopes=["data-models.deals-record-write"]
    )
    assert "acme" not in str(result).lower()
    assert read_record(ws, deal)["data"]["stage"] == "won"


def test_a_grant_for_one_model_opens_no_other(ws, deal):
    make_model(ws, "salaries")
    secret = add_record(ws, "salaries", name="Chief")
    ws.set_role("member", "data-models.read-schema", "data-models.deals-record-read")
    assert titles(ws, ws.member) == ["Acme"]
    with pytest.raises(Forbidden):
        titles(ws, ws.member, "salaries")
    with pytest.raises(NotFound):
        ws.call(ws.member, "monark_get_record", {"id": secret["id"]})


def test_a_row_rule_also_bounds_writes(ws, deal):
    set_rule(ws, "member", MINE)
    for tool, arguments in (
        ("monark_update_record", {"data": {"name": "X"}}),
        ("monark_delete_record", {}),
    ):
        with pytest.raises(NotFound):
            ws.call(ws.teammate, tool, {"id": deal["id"], **arguments})
    with pytest.raises(Forbidden, match="row rule"):
        ws.call(
            ws.member, "monark_update_record", {"id": deal["id"], "data": {"owner": ws.teammate.id}}
        )
    with pytest.raises(Forbidden, match="row rule"):
        ws.call(ws.member, "monark_create_record", {"key": "deals", "data": {"name": "Nobody's"}})
    ws.call(
        ws.member,
        "monark_create_record",
        {"key": "deals", "data": {"name": "Mine", "owner": "@me"}},
    )
    assert (titles(ws, ws.member), titles(ws, ws.teammate)) == (["Mine", "Acme"], [])


def test_a_role_that_reads_everything_does_not_widen_anothers_writes(ws, deal):
    set_rule(ws, "member", MINE)
    both = ws.add_user("both", ["member", "viewer"])
    assert titles(ws, both) == ["Acme"]
    with pytest.raises(Forbidden, match="row rule"):
        ws.call(both, "monark_update_record", {"id": deal["id"], "data": {"owner": "@me"}})


def test_nobody_limits_a_record_to_roles_that_would_lock_them_out(ws, deal):
    auditors = ws.set_role("auditors")
    with ws.acting_as(ws.member) as actor, pytest.raises(Invalid, match="own roles"):
        limit_record(actor, deal["id"], [auditors])
    with ws.acting_as(ws.viewer) as actor, pytest.raises(Forbidden):
        limit_record(actor, deal["id"], [])


def test_hidden_targets_of_a_relation_count_for_nothing_and_are_kept(ws):
    make_model(ws)
    make_model(
        ws,
        "plans",
        [
            {"key": "name"},
            {"key": "deals", "type": "relation", "target": "deals", "multiple": True},
        ],
    )
    mine = [add_record(ws, name=f"Mine {n}", owner=ws.member.id)["id"] for n in range(2)]
    hidden = [add_record(ws, name=f"Hidden {n}")["id"] for n in range(3)]
    plan = add_record(ws, "plans", name="Both", deals=[hidden[0], *mine, *hidden[1:]])
    add_record(ws, "plans", name="Only hidden", deals="Hidden 0; hidden 1")
    set_rule(ws, "member", MINE)

    seen = ws.call(ws.member, "monark_get_record", {"id": plan["id"]})
    assert (seen["data"]["deals"], sorted(seen["labels"].values())) == (mine, ["Mine 0", "Mine 1"])
    groups = ws.call(ws.member, "monark_aggregate_records", {"key": "plans", "groupBy": ["deals"]})[
        "rows"
    ]
    assert [(row["deals_label"], row["count"]) for row in groups] == [
        ("Mine 0", 1),
        ("Mine 1", 1),
        (None, 1),
    ]
    for condition, found in (
        ({"op": "empty"}, ["Only hidden"]),
        ({"value": hidden[0]}, []),
        ({"value": "mine 1"}, ["Both"]),
    ):
        assert titles(ws, ws.member, "plans", filter=[{"field": "deals", **condition}]) == found

    def save(deals):
        return ws.call(
            ws.member, "monark_update_record", {"id": plan["id"], "data": {"deals": deals}}
        )

    for guess in (hidden[0], "Hidden 0", "No such title"):
        with pytest.raises(Invalid, match="was found in the related model"):
            save([guess])
    assert save(mine)["version"] == 1
    save(mine[:1])
    assert read_record(ws, plan)["data"]["deals"] == [mine[0], *hidden]
