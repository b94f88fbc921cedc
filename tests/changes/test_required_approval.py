"""Approval that an admin requires holds at every door, however a write reaches the model."""

import json

import pytest

from myapp.core.area import Area
from myapp.core.guards import signed_in
from myapp.core.schemas import NoArguments, Ok
from tests.support.approval import Agent, require, require_for_model, waits
from tests.support.deals import add_record, make_model, role_id, titles
from tests.support.deliveries import Setup, add_guests
from tests.support.forms import ANSWERS
from tests.support.graphs import MANUAL, create, graph, node, on, save
from tests.support.mcp import Mcp, Refused, expose
from tests.support.oauth import READS, App

ROOF = {"key": "deals", "data": {"name": "Roof"}}


def through_every_door(ws, user):
    rest = ws.with_token(user)
    yield Mcp(rest).call("monark_create_record", ROOF)
    yield Mcp(ws.web(user)).call("monark_create_record", ROOF)
    yield rest.post("/api/v1/models/deals/records", json={"data": {"name": "Door"}}).json
    once = {"Idempotency-Key": "1"}
    yield rest.post("/api/v1/models/deals/records", json={"data": {"name": "X"}}, headers=once).json
    yield json.loads(
        ws.command("call", user.email, "monark_create_record", json.dumps(ROOF)).stdout
    )


@pytest.mark.parametrize("kind", ["role", "model"])
def test_it_holds_at_every_door(ws, kind):
    make_model(ws)
    if kind == "role":
        require(ws, roles=[role_id(ws, "member")])
        assert not any(map(waits, through_every_door(ws, ws.admin)))
    else:
        require_for_model(ws, "Deals")
    before, answers = len(titles(ws, ws.admin)), list(through_every_door(ws, ws.member))
    assert all(map(waits, answers))
    assert len(titles(ws, ws.admin)) == before
    for answer in answers:
        Agent(ws).approve(answer)
    assert len(titles(ws, ws.admin)) == before + 5
    assert "Approval" in ws.web(ws.admin).get("/admin/activity").text
    assert ws.web(ws.member).post("/admin/approval").status_code == 403


def test_a_grant_starts_by_asking_and_an_admin_can_require_that_of_its_app(ws):
    make_model(ws)
    app, scopes = App(ws), [*READS, "data-models.record-write"]
    asking = app.mcp(app.connect(ws.member, scopes))
    asked = asking.call("monark_create_record", ROOF)
    assert waits(asked)
    app.choice = {"mode": "direct"}
    direct = app.mcp(app.connect(ws.member, scopes))
    assert direct.call("monark_create_record", ROOF)["title"] == "Roof"
    require(ws, apps=[app.client_id])
    assert waits(direct.call("monark_create_record", ROOF))
    assert not waits(Mcp(ws.with_token(ws.member)).call("monark_create_record", ROOF))
    grant = ws.activity("app.connected")[0].subject_id
    ws.web(ws.member).post(f"/account/apps/{grant}/revoke")
    assert Agent(ws).outcome(asked)["status"] == "expired"


def test_a_guarded_model_is_not_reached_through_automations(ws):
    for key in ("deals", "tasks", "invoices"):
        make_model(ws, key, [{"key": "name"}, {"key": "stage"}])
    deal = add_record(ws, name="Roof")["id"]
    staged = on("record.updated", model="deals", changed=["stage"])
    save(ws, staged, create("add", "tasks", name="Bill it"), enabled=True)
    billing = save(ws, on("record.created", model="tasks"), create("add", "invoices", name="No. 1"))
    require_for_model(ws, "Invoices")
    agent = Agent(ws, mode="direct")
    assert not waits(agent.update(deal, stage="Lead"))
    ws.run_jobs()

    ws.call(ws.admin, "automation_enable", {"id": billing, "enabled": True})
    assert not waits(agent.update(deal, name="New roof"))
    assert waits(agent.create("tasks", name="Call"))
    asked = agent.update(deal, stage="Won")
    assert waits(asked)
    ws.run_jobs()
    assert titles(ws, ws.admin, "invoices") == []
    agent.approve(asked)
    ws.run_jobs()
    assert titles(ws, ws.admin, "invoices") == ["No. 1"]


def test_a_guarded_model_is_not_reached_by_links_merges_undo_or_its_schema(ws):
    make_model(ws)
    link = {"key": "deal", "type": "relation", "target": "deals"}
    make_model(ws, "orders", [{"key": "name"}, link])
    agent = Agent(ws, ws.admin, mode="direct")
    keep, twin = (add_record(ws, name=name)["id"] for name in ("Roof", "Twin"))
    order = agent.create("orders", name="Tiles", deal=twin)
    require_for_model(ws, "Orders")
    assert not waits(agent.update(keep, amount=5))
    assert waits(agent.call("monark_merge_records", keep=keep, merge=[twin]))
    assert waits(agent.call("monark_delete_record", id=twin, hard=True))
    assert waits(agent.call("monark_undo_change", id=order["changeId"]))
    assert waits(agent.call("monark_add_field", key="orders", field={"key": "note"}))
    assert waits(
        agent.call("monark_update_records", key="orders", search="Tiles", data={"name": "x"})
    )
    created = json.dumps({"name": "Later", "graph": graph(MANUAL)})
    assert waits(
        json.loads(ws.command("call", ws.admin.email, "automation_create", created).stdout)
    )
    assert titles(ws, ws.admin, "orders") == ["Tiles"]
    assert sorted(titles(ws, ws.admin)) == ["Roof", "Twin"]


def test_a_form_that_delivers_to_a_guarded_model_waits(ws):
    expose(ws, "forms")
    add_guests(ws)
    setup, agent = Setup(ws), Agent(ws, mode="direct")
    require_for_model(ws, "Guests")
    assert not waits(agent.call("submit-form", slug="retreat", answers=ANSWERS))
    setup.route(field_name="who")
    asked = agent.call("submit-form", slug="retreat", answers=ANSWERS)
    assert waits(asked)
    assert setup.guests() == []
    assert "Zelda Quux" in agent.card(asked)
    agent.approve(asked)
    assert len(setup.guests()) == 1


def test_every_write_to_automations_over_mcp_waits_and_names_what_it_contacts(ws):
    agent = Agent(ws, ws.admin, mode="direct")
    assert "automation_list" not in agent.mcp.tool_names()
    expose(ws, "automations")
    call = node("call", "http", url="https://hooks.example.com/in")
    mail = node("mail", "email", to=["ann@example.org"], subject="Hi", body="Hello")
    job = agent.call("automation_create", name="Tell", graph=graph(MANUAL, call, mail))
    (new,), change = job["creates"], job["changeId"]
    agent.call("automation_enable", id=new, enabled=True, changeId=change)
    assert agent.call("automation_list")["items"] == []
    card = agent.card(job)
    assert "hooks.example.com" in card
    assert "Sends email to ann@example.org" in card
    agent.approve(job)
    (made,) = agent.call("automation_list")["items"]
    assert made["enabled"]
    assert waits(agent.call("automation_update", id=made["id"], name="Other"))
    tried = agent.call("automation_test", id=made["id"], dryRun=True)
    assert waits(tried)
    agent.approve(tried)
    run = agent.outcome(tried)["result"]["writes"][0]["result"]["runId"]
    assert agent.call("automation_get_run", runId=run)["dryRun"]


@pytest.mark.one_database
def test_a_plugins_write_is_never_rehearsed(new_workspace):
    bell, rung = Area("bell", __name__, title="Bell", mcp="default"), []

    @bell.tool("ring", label="Ring the bell", writes=True)
    @signed_in
    def ring(actor, args: NoArguments) -> Ok:
        rung.append(actor.client)
        return Ok()

    ws = new_workspace(plugins=[bell])
    make_model(ws)
    agent = Agent(ws)
    asked = agent.call("ring")
    with pytest.raises(Refused, match="by itself"):
        agent.create(name="Roof", changeId=asked["changeId"])
    assert "Ring the bell" in agent.card(asked)
    assert rung == []
    agent.approve(asked)
    assert rung == ["Night agent"]
