"""The page of a token or an app: its mode, Pause, and Undo everything since."""

import re
from datetime import timedelta
from html import unescape

import pytest

from myapp.changes import connections
from myapp.core.util import clock
from tests.support.approval import Agent, main_words, waits
from tests.support.deals import add_record, limit_model, make_model, read_record, titles
from tests.support.html_forms import post_forms
from tests.support.mcp import Refused
from tests.support.oauth import App


@pytest.fixture
def agent(ws):
    make_model(ws)
    return Agent(ws, mode="direct")


def undo_page(agent, since=None):
    since = since or clock.now() - timedelta(hours=1)
    return agent.owner.get(f"{agent.path}/undo", query_string={"since": since.isoformat()})


def undo_as_listed(agent, page):
    ((action, html),) = (
        form for form in post_forms(page.text, page.request.full_path) if 'name="change"' in form[1]
    )
    listed = [part.partition('"')[0] for part in html.split('name="change" value="')[1:]]
    return agent.owner.post(action, data={"change": listed}, follow_redirects=True)


def test_it_shows_its_owner_what_it_may_do_read_and_changed(ws, agent, advance_clock):
    roof = agent.create(name="Roof")
    agent.call("monark_get_record", id=roof["id"])
    with ws.queries() as statements:
        agent.call("monark_get_record", id=roof["id"])
    assert not [one for one in statements if "connection_reads" in one]
    advance_clock(hours=1)
    agent.call("monark_get_record", id=roof["id"])
    Agent(ws, mode="direct").create(name="Door")
    page = main_words(agent.owner.get(agent.path).text)
    assert "Create and change records" in page
    assert "· Deals" in page
    assert "Roof" in page
    assert "Door" not in page
    assert agent.path in agent.owner.get("/account/tokens").text
    limit_model(ws, "deals", ["viewer"])
    assert "Deals" not in main_words(agent.owner.get(agent.path).text)
    for path in (agent.path, f"{agent.path}/undo?since=2027-01-01"):
        assert ws.web(ws.admin).get(path).status_code == 404
    assert (
        ws.web(ws.teammate).post(f"{agent.path}/pause", data={"paused": "yes"}).status_code == 404
    )
    assert agent.rest.post(agent.path, data={"mode": "direct"}).status_code == 400


def test_its_owner_changes_its_mode(ws, agent):
    agent.owner.post(agent.path, data={"mode": "read"})
    assert "monark_create_record" not in agent.mcp.tool_names()
    with pytest.raises(Refused, match="read-only"):
        agent.create(name="Roof")
    assert agent.rest.post("/api/v1/models/deals/records", json={}).status_code == 403
    assert agent.call("monark_list_records", key="deals")["total"] == 0
    agent.owner.post(agent.path, data={"mode": "ask"})
    assert waits(agent.create(name="Roof"))
    assert "1 of its changes waits" in main_words(agent.owner.get(agent.path).text)
    assert "Asks first" in ws.web(ws.admin).get("/admin/activity").text


def test_pause_stops_a_token_and_holds_what_waits(ws, agent):
    asked = agent.create(name="Roof", changeId="new")
    agent.page(asked)
    agent.owner.post(f"{agent.path}/pause", data={"paused": "yes"})
    assert agent.rest.get("/api/v1/me").status_code == 403
    assert agent.mcp.post("tools/list").status_code == 423
    assert "paused" in agent.decide(asked).json["error"]["message"]
    agent.owner.post(f"{agent.path}/pause", data={"paused": "no"})
    assert agent.decide(asked).json["status"] == "applied"


def test_a_paused_app_stays_connected(ws):
    app, owner = App(ws), ws.web(ws.member)
    tokens = app.connect(ws.member)
    path = f"/account/changes/by/{ws.activity('app.connected')[0].subject_id}"
    assert app.works(tokens)
    assert path in owner.get("/account/apps").text
    owner.post(f"{path}/pause", data={"paused": "yes"})
    assert "Paused" in owner.get(path).text
    refused = app.mcp(tokens).post("tools/list")
    assert (refused.status_code, refused.headers.get("WWW-Authenticate")) == (423, None)
    tokens = app.refresh(tokens).json
    owner.post(f"{path}/pause", data={"paused": "no"})
    assert app.works(tokens)


def test_undo_everything_says_first_what_it_cannot_take_back(ws, agent, advance_clock):
    agent.create(name="Earlier")
    advance_clock(hours=2)
    roof, door, gone = (add_record(ws, name=name, amount=1) for name in ("Roof", "Door", "Gone"))
    for amount in (2, 3):
        agent.update(roof["id"], amount=amount)
    agent.update(door["id"], amount=2)
    agent.create(name="New")
    agent.call("monark_undo_change", id=agent.create(name="Mistake")["changeId"])
    agent.call("monark_delete_record", id=gone["id"], hard=True)
    ws.call(ws.teammate, "monark_update_record", {"id": door["id"], "data": {"amount": 50}})

    page = undo_page(agent)
    told = main_words(page.text)
    assert "3 can be undone and 2 cannot" in told
    assert "Amount has been changed since" in told
    assert "erased, which cannot be undone" in told
    assert read_record(ws, roof)["data"]["amount"] == 3
    assert "0 can be undone and 2 cannot" in main_words(undo_as_listed(agent, page).text)
    assert [read_record(ws, one)["data"]["amount"] for one in (roof, door)] == [1, 50]
    assert sorted(titles(ws, ws.admin)) == ["Door", "Earlier", "Roof"]


def test_a_stale_preview_undoes_nothing_and_a_long_one_goes_in_rounds(ws, agent, monkeypatch):
    monkeypatch.setattr(connections, "MAX_UNDONE_CHANGES", 2)
    made = [agent.create(name=name) for name in "ABC"]
    page = undo_page(agent)
    assert "1 earlier" in main_words(page.text)
    ws.call(ws.admin, "monark_update_record", {"id": made[1]["id"], "data": {"amount": 1}})
    assert "Nothing was undone" in undo_as_listed(agent, page).text
    assert len(titles(ws, ws.admin)) == 3
    for _ in range(2):
        undo_as_listed(agent, undo_page(agent))
    assert titles(ws, ws.admin) == ["B"]
    assert agent.owner.get(f"{agent.path}/undo?since=soon").status_code == 400


def test_a_round_that_is_all_stuck_does_not_hide_earlier_changes(ws, agent, monkeypatch):
    monkeypatch.setattr(connections, "MAX_UNDONE_CHANGES", 1)
    _, stuck = agent.create(name="A"), agent.create(name="B")
    ws.call(ws.admin, "monark_update_record", {"id": stuck["id"], "data": {"amount": 1}})
    onward = re.search(r'href="([^"]+)">Go on', undo_page(agent).text)[1]
    done = undo_as_listed(agent, agent.owner.get(unescape(onward)))
    assert "passes over its latest 1" in done.text
    assert titles(ws, ws.admin) == ["B"]


def test_undoing_an_undo_makes_the_change_stand_again(ws, agent):
    roof = add_record(ws, name="Roof", amount=1)
    change = agent.update(roof["id"], amount=2)
    undoing = agent.call("monark_undo_change", id=change["changeId"])
    agent.call("monark_undo_change", id=undoing["changeId"])
    assert agent.outcome(change)["status"] == "applied"
    undo_as_listed(agent, undo_page(agent))
    assert read_record(ws, roof)["data"]["amount"] == 1
