"""An outside agent's write waits, and its user approves exactly what they were shown."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from sqlalchemy import select

from myapp.changes import tasks
from myapp.changes.approval import asking
from myapp.changes.models import ProposedChange
from myapp.core.db import db
from myapp.core.util import clock, codec
from myapp.data.operations.models import delete_model, erase_model
from tests.support.approval import Agent, main_words, waits
from tests.support.deals import (
    add_record,
    limit_model,
    make_model,
    make_read_only,
    read_record,
    set_rule,
    titles,
)
from tests.support.fields import FieldPages
from tests.support.graphs import create, on, save
from tests.support.mcp import Mcp, Refused, expose
from tests.support.pages import add_page, limit_page
from tests.support.smtp import mail_server

WRITES = ("data-models.read-schema", "data-models.record-read", "data-models.record-write")


@pytest.fixture
def agent(ws):
    make_model(ws)
    return Agent(ws)


def add_orders(ws):
    deal = {"key": "deal", "type": "relation", "target": "deals"}
    make_model(ws, "orders", [{"key": "name"}, deal])


def stored(ws):
    with ws.context():
        rows = db.session.execute(select(ProposedChange.__table__)).all()
    return str(rows)


def test_a_write_waits_until_its_user_approves(ws, agent):
    roof = add_record(ws, name="Roof", amount=10)
    asked = agent.update(roof["id"], amount=25)
    assert waits(asked)
    assert asked["url"] == f"http://localhost/changes/{asked['changeId']}"
    assert read_record(ws, roof)["version"] == 1
    assert agent.outcome(asked) | {"url": ""} == {
        "id": asked["changeId"],
        "status": "pending_approval",
        "url": "",
        "result": None,
    }
    assert re.search(r"Night agent wants.*Roof Amount \$10.00 \$25.00", agent.card(asked))

    assert agent.decide(asked).json["status"] == "applied"
    assert read_record(ws, roof)["data"]["amount"] == 25
    (row,) = ws.activity("record.updated")
    assert (row.channel, row.client, row.change_id) == ("mcp", "Night agent", asked["changeId"])
    assert ws.activity("change.approved")[0].channel == "web"
    assert "A change by Night agent" in ws.web(ws.admin).get("/admin/activity").text
    result = agent.outcome(asked)["result"]
    assert result["items"][0]["id"] == roof["id"]
    assert result["writes"][0]["result"] == {"id": roof["id"], "version": 2}
    assert agent.decide(asked).status_code == agent.decide(asked, "reject").status_code == 409


def test_bad_input_fails_at_once_and_a_dry_run_needs_no_approval(ws, agent):
    with pytest.raises(Refused, match="stage"):
        agent.create(name="Roof", stage="maybe")
    with pytest.raises(Refused, match="permission"):
        Agent(ws, ws.viewer).create(name="Roof")
    add_record(ws, name="Roof")
    looked = agent.call(
        "monark_update_records", key="deals", search="Roof", data={"amount": 1}, dryRun=True
    )
    assert looked["matched"] == 1
    assert stored(ws) == "[]"


def test_rest_answers_202_and_a_repeat_makes_no_second_proposal(ws, agent):
    def post(body, **headers):
        return agent.rest.post("/api/v1/models/deals/records", json=body, headers=headers)

    first = post({"data": {"name": "Roof", "amount": 1}})
    again = post({"data": {"amount": 1, "name": "Roof"}})
    assert (first.status_code, again.status_code) == (202, 202)
    assert first.json["changeId"] == again.json["changeId"]
    assert "waiting already" in again.json["notice"]
    keyed = [post({"data": {"name": "Door"}}, **{"Idempotency-Key": key}) for key in "aab"]
    assert [one.status_code for one in keyed] == [202] * 3
    assert keyed[0].json == keyed[1].json != keyed[2].json
    agent.approve(keyed[0].json)
    assert post({"data": {"name": "Door"}}, **{"Idempotency-Key": "a"}).json == keyed[0].json
    assert titles(ws, ws.admin) == ["Door"]


def test_twins_make_one_proposal_and_two_approvals_one_write(ws, agent):
    def ask(_):
        headers = {"Authorization": f"Bearer {agent.token}"}
        body, path = {"data": {"name": "Roof"}}, "/api/v1/models/deals/records"
        return ws.app.test_client().post(path, json=body, headers=headers).json["changeId"]

    with ThreadPoolExecutor(4) as pool:
        (change_id,) = set(pool.map(ask, range(4)))
        agent.page({"changeId": change_id})
        browsers, path = [ws.web(ws.member) for _ in range(4)], f"/changes/{change_id}/approve"
        statuses = pool.map(lambda web: web.post(path, json={}).status_code, browsers)
        assert sorted(statuses) == [200, 409, 409, 409]
    assert titles(ws, ws.admin) == ["Roof"]


def test_only_its_user_in_a_browser_approves(ws, agent):
    asked = agent.create(name="Roof")
    body, page = {"fingerprint": agent.fingerprint(asked)}, f"/changes/{asked['changeId']}"
    for decision in ("approve", "reject"):
        path = f"{page}/{decision}"
        assert agent.rest.post(path, json=body).status_code == 401
        assert agent.rest.post(f"/api/v1{path}", json=body).status_code in (404, 405)
        for colleague in (ws.teammate, ws.admin):
            assert ws.web(colleague).post(path, json=body).status_code == 404
        forged = ws.web(ws.member)
        forged.csrf_token = None
        assert forged.post(path, data=body).status_code == 400
        forged.csrf_token = ws.web(ws.teammate).csrf_token
        assert forged.post(path, data=body).status_code == 400
        assert agent.owner.get(path).status_code == 405
    ticked = {"change": f"{asked['changeId']}:{body['fingerprint']}", "decision": "approve"}
    ws.web(ws.admin).post("/changes", data=ticked)
    assert ws.web(ws.admin).get(page).status_code == 404
    assert agent.rest.get(page).status_code == 302
    with pytest.raises(Refused, match="no change"):
        Agent(ws, ws.teammate).outcome(asked)
    with pytest.raises(Refused, match="proposed no change"):
        Agent(ws).create(name="Slipped in", changeId=asked["changeId"])
    assert not [name for name in agent.mcp.tool_names() if "approv" in name]
    assert waits(agent.outcome(asked))
    assert titles(ws, ws.admin) == []
    assert agent.approve(asked)["status"] == "applied"


def test_nothing_is_applied_that_was_not_shown(ws, agent):
    roof = add_record(ws, name="Roof", amount=10)
    asked = agent.update(roof["id"], amount=25)
    assert "not seen" in agent.decide(asked).json["error"]["message"]
    seen = agent.fingerprint(asked)
    ws.call(ws.admin, "monark_update_record", {"id": roof["id"], "data": {"amount": 99}})
    assert agent.decide(asked).status_code == 409
    path = f"/changes/{asked['changeId']}/approve"
    redrawn = agent.owner.post(path, data={"fingerprint": seen}, follow_redirects=True).text
    assert "changed since the card was drawn" in redrawn
    assert "$99.00 $25.00" in main_words(redrawn)
    assert agent.decide(asked, fingerprint=seen).status_code == 409
    agent.create(name="Slipped in", changeId=asked["changeId"])
    assert agent.decide(asked).status_code == 409
    assert read_record(ws, roof)["data"]["amount"] == 99
    assert agent.approve(asked)["result"]["count"] == 2


def test_a_name_that_now_means_another_record_is_shown_again(ws, agent):
    add_orders(ws)
    first = add_record(ws, name="Roof")
    asked = agent.create("orders", name="Tiles", deal="Roof")
    agent.page(asked)
    ws.call(ws.admin, "monark_update_record", {"id": first["id"], "data": {"name": "Old roof"}})
    add_record(ws, name="Roof")
    assert agent.decide(asked).status_code == 409


def test_clocks_and_counters_do_not_put_a_card_out_of_date(ws, agent):
    fields = [
        {"key": "name"},
        {"key": "no", "type": "auto_number"},
        {"key": "at", "type": "datetime"},
    ]
    make_model(ws, "tickets", fields)
    first = add_record(ws, "tickets", name="First")
    asked = agent.create("tickets", name="Second")
    agent.call(
        "monark_update_record", id=first["id"], set={"at": "now()"}, changeId=asked["changeId"]
    )
    agent.page(asked)
    add_record(ws, "tickets", name="Meanwhile")
    assert agent.decide(asked).json["status"] == "applied"


def test_a_time_is_stored_just_as_it_was_shown(ws, agent, advance_clock):
    times = [{"key": key, "type": "datetime"} for key in ("at", "due")]
    make_model(
        ws,
        "tickets",
        [{"key": "name"}, *times, {"key": "parent", "type": "relation", "target": "tickets"}],
    )
    parent = add_record(ws, "tickets", name="Parent", due="2030-01-01T10:00:00Z")
    child = add_record(ws, "tickets", name="Child", parent=parent["id"])
    copied = agent.call("monark_update_record", id=child["id"], set={"due": "parent.due"})
    seen = agent.fingerprint(copied)
    later = {"id": parent["id"], "data": {"due": "2031-01-01T10:00:00Z"}}
    ws.call(ws.admin, "monark_update_record", later)
    assert agent.decide(copied, fingerprint=seen).status_code == 409

    timed = agent.call(
        "monark_update_record",
        id=child["id"],
        data={"at": "@now"},
        set={"due": "now() + interval 2 hour"},
    )
    asked_by, seen = clock.now(), agent.fingerprint(timed)
    advance_clock(hours=5)
    assert agent.decide(timed, fingerprint=seen).json["status"] == "applied"
    at, due = (datetime.fromisoformat(read_record(ws, child)["data"][key]) for key in ("at", "due"))
    assert (at <= asked_by, due - at) == (True, timedelta(hours=2))


def test_what_waits_follows_a_renamed_field_and_choice(ws, agent):
    add_orders(ws)
    old = add_record(ws, name="Old", stage="won", amount=1)
    order = add_record(ws, "orders", name="Tiles", deal=old["id"])
    job = agent.create(name="Roof", stage="won", changeId="new")
    more = {"key": "deals", "changeId": job["changeId"]}
    agent.update(job["creates"][0], job["changeId"], Amount=5)
    won = [{"field": "stage", "value": "won"}]
    agent.call("monark_update_records", filter=won, set={"amount": "amount + 1"}, **more)
    agent.call(
        "monark_write_records",
        create=[{"amount": 2, "notes": "amount"}],
        matchOn=["amount"],
        **more,
    )
    across = agent.call(
        "monark_update_records", key="orders", where="deal.stage = 'won'", data={"name": "won"}
    )
    seen = agent.fingerprint(job)
    assert FieldPages(ws, "stage").rename_choice("won", "signed").status_code == 302
    assert FieldPages(ws, "amount").save(key="price", label="Price").status_code == 302
    assert FieldPages(ws, "stage").save(key="step", label="Step").status_code == 302
    assert agent.decide(job, fingerprint=seen).status_code == 409
    agent.approve(job)
    agent.approve(across)
    found = ws.call(ws.admin, "monark_list_records", {"key": "deals", "sort": "title"})["items"]
    values = [[one["data"][key] for key in ("name", "step", "price", "notes")] for one in found]
    assert values == [["Old", "signed", 2, "amount"], ["Roof", "signed", 6, None]]
    assert read_record(ws, order)["title"] == "won"


def test_a_job_of_dependent_writes_is_one_review_and_one_undo(ws, agent):
    add_orders(ws)
    job = agent.create(name="Roof", changeId="new")
    (roof,), change = job["creates"], job["changeId"]
    order = agent.create("orders", change, name="Tiles", deal=roof)
    assert agent.create("orders", change, name="Tiles", deal=roof)["creates"] == order["creates"]
    assert agent.update(roof, change, stage="won")["changeId"] == change
    with pytest.raises(Refused, match="No earlier write"):
        agent.update(roof[:-1] + "9", change, stage="won")
    with pytest.raises(Refused, match="stage"):
        agent.update(roof, change, stage="maybe")
    assert re.search(r"1\. Create.*2\. Create.*Tiles Deal Roof 3\. Change.*won", agent.card(job))
    assert "/data/deals/rec_" not in agent.page(job)

    agent.approve(job)
    made = [write["created"] for write in agent.outcome(job)["result"]["writes"]]
    tiles = read_record(ws, {"id": made[1][order["creates"][0]]})
    assert tiles["data"]["deal"] == made[0][roof]
    assert read_record(ws, {"id": made[0][roof]})["data"]["stage"] == "won"
    with pytest.raises(Refused, match="it was applied"):
        agent.create(name="Late", changeId=change)
    undoing = agent.call("monark_undo_change", id=change)
    assert waits(undoing)
    agent.approve(undoing)
    assert agent.outcome(job)["status"] == "undone"
    assert titles(ws, ws.admin) == titles(ws, ws.admin, "orders") == []


def test_a_job_can_make_a_model_and_fill_it_and_build_on_pages(ws):
    expose(ws, "wiki")
    agent = Agent(ws, ws.admin)
    job = agent.call("monark_create_model", key="pets", fields=[{"key": "name"}])
    change = job["changeId"]
    agent.call("monark_add_field", key="pets", field={"key": "kind"}, changeId=change)
    agent.create("pets", change, name="Rex", kind="Dog")
    (top,) = agent.call("wiki_create_page", title="Pets", changeId=change)["creates"]
    agent.call("wiki_create_page", title="Rex", parentId=top, changeId=change)
    agent.call("wiki_update_page", id=top, title="Our pets", changeId=change)
    agent.approve(job)
    assert titles(ws, ws.admin, "pets") == ["Rex"]
    parent, child = ws.call(ws.admin, "wiki_list_pages")["items"]
    assert (parent["title"], child["parentId"]) == ("Our pets", parent["id"])


def test_a_job_is_applied_whole_or_not_at_all(ws, agent):
    roof = add_record(ws, name="Roof")
    job = agent.create(name="Door")
    agent.update(roof["id"], job["changeId"], amount=5)
    agent.page(job)
    ws.call(ws.admin, "monark_delete_record", {"id": roof["id"]})
    with pytest.raises(Refused, match="Write 2 of this change now fails"):
        agent.create(name="Window", changeId=job["changeId"])
    assert "cannot be approved as things stand" in agent.card(job)
    assert agent.decide(job).status_code == 409
    assert agent.outcome(job)["status"] == "failed"
    assert "no record" in agent.outcome(job)["reason"]
    assert "reason" not in Agent(ws).outcome(job)
    assert "This change failed" in agent.card(job)
    assert titles(ws, ws.admin) == []


def test_a_placeholder_never_moves_to_another_record(ws, agent):
    batch = [{"data": {"name": name}} for name in ("Roof", "Door")]
    job = agent.call("monark_write_records", key="deals", create=batch, matchOn=["name"])
    agent.update(job["creates"][0], job["changeId"], amount=5)
    add_record(ws, name="Roof")
    assert "no longer create what a later one names" in agent.card(job)


@pytest.mark.parametrize(
    "loss", ["role", "rule", "limit", "exposure", "read only", "field", "read-only field"]
)
def test_approval_goes_by_what_holds_at_that_moment(ws, agent, loss):
    asked = agent.create(name="Roof", amount=5)
    agent.page(asked)
    {
        "role": lambda: ws.set_role("member", "data-models.record-read"),
        "rule": lambda: set_rule(ws, "member", [{"field": "owner", "value": "@me"}]),
        "limit": lambda: limit_model(ws, "deals", ["viewer"]),
        "exposure": lambda: expose(ws, "data", exposed=False),
        "read only": lambda: agent.owner.post(agent.path, data={"mode": "read"}),
        "read-only field": lambda: make_read_only(ws, "member", "amount"),
        "field": lambda: FieldPages(ws, "amount").press("archive"),
    }[loss]()
    assert "has failed" in agent.decide(asked).json["error"]["message"]
    assert titles(ws, ws.admin) == []


def test_a_page_that_has_become_private_is_neither_shown_nor_changed(ws, agent):
    expose(ws, "wiki")
    page = add_page(ws, "Salaries")
    asked = [
        agent.call("wiki_update_page", id=page, title="Pay"),
        agent.call("monark_add_comment", id=page, text="Too low"),
    ]
    assert "Salaries" in agent.owner.get("/changes").text
    limit_page(ws, page, edit=[ws.admin])
    assert "Salaries" not in agent.owner.get("/changes").text
    assert [agent.decide(one).status_code for one in asked] == [409, 409]
    assert "Salaries" not in str([agent.outcome(one) for one in asked])
    assert ws.activity("page.updated") == ws.activity("comment.created") == []


def test_the_card_shows_its_user_what_the_agent_is_never_told(ws):
    make_model(ws)
    add_orders(ws)
    make_model(ws, "tasks", [{"key": "name"}])
    save(ws, on("record.deleted", model="deals"), create("a", name="x"), name="Tidy", enabled=True)
    keep, other = add_record(ws, name="Roof"), add_record(ws, name="Twin", email="a@example.com")
    add_record(ws, "orders", name="Tiles", deal=other["id"])
    agent = Agent(ws, ws.member, *WRITES, "data-models.record-delete")
    deleting = agent.call("monark_delete_record", id=other["id"])
    assert "Starts the automation “Tidy”" in agent.card(deleting)
    assert "Links to it from" in agent.card(deleting)
    with_pii = Agent(ws, ws.member, *WRITES, "data-models:pii")
    asked = with_pii.update(keep["id"], email="b@example.com")
    assert "b@example.com" in with_pii.card(asked)
    with_pii.approve(asked)
    told = [asked, with_pii.outcome(asked), agent.outcome(asked), stored(ws)]
    assert "example.com" not in str(told)
    assert "writes" not in agent.outcome(asked)["result"]


def test_a_rejection_tells_the_agent_why(ws, agent):
    asked = agent.create(name="Roof")
    agent.owner.post(f"/changes/{asked['changeId']}/reject", data={"reason": "Use <b>Door</b>"})
    outcome = agent.outcome(asked)
    assert (outcome["status"], outcome["reason"]) == ("rejected", "Use <b>Door</b>")
    assert "Use &lt;b&gt;Door" in agent.page(asked)
    assert "Roof" not in stored(ws)
    with pytest.raises(Refused, match="not been applied"):
        agent.call("monark_undo_change", id=asked["changeId"])


def test_many_are_decided_at_once_and_a_stale_one_stays(ws, agent):
    roof = add_record(ws, name="Roof", amount=1)["id"]
    asked = [agent.update(roof, amount=2), agent.update(roof, amount=3), agent.create(name="Door")]

    def decide(decision):
        ticked = re.findall(r'name="change" value="([^"]+)"', agent.owner.get("/changes").text)
        form = {"change": ticked, "decision": decision, "reason": "Enough"}
        return agent.owner.post("/changes", data=form, follow_redirects=True).text

    page = decide("approve")
    assert "Approved 2 changes" in page
    assert "$2.00 $3.00" in main_words(page)
    assert "Nothing waits for you" in decide("reject")
    assert [agent.outcome(one)["status"] for one in asked] == ["applied", "rejected", "applied"]


def test_the_user_hears_once_in_the_inbox_and_by_mail(ws, agent):
    with mail_server(ws.settings) as mailbox:
        first = agent.create(name="Secret roof")
        ws.run_jobs()
        second = agent.create(name="Door")
        ws.run_jobs()
    (mail,) = mailbox.messages
    assert (mail["To"], mail["Subject"]) == (ws.member.email, "Night agent asks for your approval")
    assert f"/changes/{first['changeId']}" in mail.get_content()
    inbox = agent.owner.get("/inbox").text
    assert inbox.count("wait for your approval") == 1
    assert "The latest from Night agent" in inbox
    assert "Secret" not in inbox + mail.get_content()
    agent.approve(first)
    assert "your approval" in main_words(agent.owner.get("/inbox").text)
    agent.decide(second, "reject")
    assert "your approval" not in main_words(agent.owner.get("/inbox").text)


@pytest.mark.parametrize("ending", ["week", "token expires", "revoked", "deactivated"])
def test_a_proposal_ends_with_time_or_its_credential(ws, advance_clock, ending):
    make_model(ws)
    agent = Agent(ws, expires_at=clock.now() + timedelta(days=1 if "token" in ending else 30))
    asked = agent.create(name="Roof")
    agent.page(asked)
    if ending == "revoked":
        agent.owner.post(f"/account/tokens/{agent.id}/revoke")
    elif ending == "deactivated":
        for action in ("deactivate", "reactivate"):
            ws.web(ws.admin).post(f"/admin/users/{ws.member.id}/{action}")
        agent.owner = ws.web(ws.member)
    else:
        advance_clock(days=2 if "token" in ending else 7)
    assert "it has expired" in agent.decide(asked).json["error"]["message"]
    assert Agent(ws).outcome(asked)["status"] == "expired"
    with ws.context():
        tasks.expire()
    assert "Roof" not in stored(ws)
    assert "your approval" not in main_words(agent.owner.get("/inbox").text)


def test_erasure_reaches_what_waits(ws, agent):
    add_orders(ws)
    roof = add_record(ws, name="Roof")
    by_id, by_name = (
        agent.update(roof["id"], notes="Private"),
        agent.create("orders", deal="Roof", name="x"),
    )
    other = agent.create(name="Door")
    agent.approve(agent.call("monark_delete_record", id=roof["id"], hard=True))
    ws.run_jobs()
    statuses = [agent.outcome(one)["status"] for one in (by_id, by_name, other)]
    assert statuses == ["failed", "failed", "pending_approval"]
    assert not re.search("Roof|Private", stored(ws))


def test_a_new_record_that_waits_ends_with_its_model_and_with_no_other_record(ws, agent):
    asked = agent.create(name="Door")
    ws.call(
        ws.admin, "monark_delete_record", {"id": add_record(ws, name="Roof")["id"], "hard": True}
    )
    ws.run_jobs()
    assert waits(agent.outcome(asked))
    with ws.acting_as(ws.admin) as admin:
        delete_model(admin, "deals")
        erase_model(admin, "deals")
    ws.run_jobs()
    assert agent.outcome(asked)["status"] == "failed"
    assert "Door" not in stored(ws)


def test_a_plain_form_approves_what_its_user_saw_in_any_session(ws, agent):
    asked = agent.create(name="Roof")
    path = f"/changes/{asked['changeId']}/approve"
    assert ws.web(ws.member).post(path, data={}).status_code == 302
    assert waits(agent.outcome(asked))
    assert "Create a record · Deals" in agent.card(asked)
    assert (
        "Approved and applied" in ws.web(ws.member).post(path, data={}, follow_redirects=True).text
    )
    assert titles(ws, ws.admin) == ["Roof"]


def test_there_are_limits_to_what_waits(ws, agent, monkeypatch):
    monkeypatch.setattr(asking, "MAX_WAITING", 2)
    monkeypatch.setattr(asking, "MAX_WRITES", 2)
    first, _ = agent.create(name="A"), agent.create(name="B")
    with pytest.raises(Refused, match="At most 2 changes"):
        agent.create(name="C")
    assert agent.create(name="A")["changeId"] == first["changeId"]
    agent.create(name="C", changeId=first["changeId"])
    with pytest.raises(Refused, match="at most 2 writes"):
        agent.create(name="D", changeId=first["changeId"])
    agent.decide(first, "reject")
    assert waits(agent.create(name="C"))


@pytest.mark.one_database
def test_only_those_who_may_need_it_are_told_of_change_id(ws, agent):
    def listed(client):
        return client.post("tools/list").data

    assert b'"changeId":{' not in listed(Mcp(ws.with_token(ws.member)))
    assert b'"changeId":{' in listed(agent.mcp)
    assert len(listed(agent.mcp)) - len(listed(Mcp(ws.with_token(ws.member)))) < 400


@pytest.mark.one_database
def test_the_command_makes_a_token_that_asks_and_a_backup_keeps_what_waits(
    ws, new_workspace, tmp_path
):
    make_model(ws)
    token = ws.command("token", "create", ws.member.email, "--approval").stdout.strip()
    headers, body = {"Authorization": f"Bearer {token}"}, {"data": {"name": "Roof"}}
    asked = ws.app.test_client().post("/api/v1/models/deals/records", json=body, headers=headers)
    assert ws.command("backup", tmp_path / "all.zip").exit_code == 0
    restored = new_workspace(cast=False)
    assert restored.command("restore", tmp_path / "all.zip").exit_code == 0
    web, path = restored.web(ws.member), f"/changes/{asked.json['changeId']}"
    web.get(path)
    assert codec.loads(web.post(f"{path}/approve", json={}).data)["status"] == "applied"


def test_a_merge_shows_personal_values_only_to_a_user_who_may_see_them(ws):
    make_model(ws)
    ws.set_role("clerk", *WRITES, "data-models.record-delete")
    keep, twin = add_record(ws, name="Roof"), add_record(ws, name="Twin", email="a@example.com")
    for user, sees in ((ws.member, True), (ws.add_user("clerk", ["clerk"]), False)):
        agent = Agent(ws, user)
        asked = agent.call("monark_merge_records", keep=keep["id"], merge=[twin["id"]])
        assert ("a@example.com" in agent.page(asked)) == sees
        assert "a@example.com" not in str([asked, agent.outcome(asked)])


@pytest.mark.parametrize("seed", range(3))
def test_any_job_leaves_what_its_writes_would_and_one_undo_takes_it_back(ws, agent, seed):
    add_record(ws, name="Old", amount=1)

    def state():
        found = ws.call(ws.admin, "monark_list_records", {"key": "deals", "sort": "title"})
        return [(one["title"], one["data"]["amount"]) for one in found["items"]]

    def work(caller, change):
        chance, live = random.Random(seed), [ws.activity("record.created")[0].subject_id]
        for number in range(10):
            if not live or (roll := chance.random()) < 0.4:
                answer = caller.create(name=f"N{number}", changeId=change)
                live.append(answer.get("id") or answer["creates"][0])
            elif roll < 0.8:
                answer = caller.update(chance.choice(live), change, amount=number + 2)
            else:
                gone = live.pop(chance.randrange(len(live)))
                answer = caller.call("monark_delete_record", id=gone, changeId=change)
            change = change and answer["changeId"]
        return answer

    before, job = state(), work(agent, "new")
    assert state() == before
    agent.approve(job)
    approved = state()
    assert agent.owner.post("/account/changes/undo", json={"changes": [job["changeId"]]}).json["ok"]
    assert state() == before
    work(Agent(ws, mode="direct"), "")
    assert state() == approved
