"""What a poll tells, what it keeps to itself, and what it costs."""

import pytest

from myapp.accounts.operations.users import deactivate_user
from myapp.core.audit import logs
from myapp.live import answers
from tests.support.comments import add_comment
from tests.support.dashboards import add_dashboard
from tests.support.deals import add_record, limit_model, make_model, set_rule
from tests.support.pages import add_page, limit_page


@pytest.fixture(autouse=True)
def _no_shared_reading(monkeypatch):
    monkeypatch.setattr(answers, "SHARED_SECONDS", 0)
    monkeypatch.setattr(answers, "_REST_FACTOR", 0)


def change(ws, record, **data):
    arguments = {"id": record["id"], "data": data}
    ws.call(ws.admin, "monark_update_record", arguments, opt_ins=["data-models:pii"])


def everything(ws, record, dashboard=None):
    listed = {"of": "deals", "ids": [record["id"]]}
    watched = dict.fromkeys(("table", "board", "calendar"), listed)
    watched |= {name: {"of": record["id"]} for name in ("record", "comments")}
    return (
        watched
        | {"inbox": {}, "unread": {}}
        | ({"dashboard": {"of": dashboard}} if dashboard else {})
    )


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


def test_only_what_the_viewer_sees_alters_an_answer(ws):
    make_model(ws)
    common = {"stage": "lead", "due": "@today", "amount": 1}
    oldest = add_record(ws, name="Oldest", **common)
    filler = [{"name": f"No. {n}", **common} for n in range(60)]
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": filler})
    seen, hidden = add_record(ws, name="Seen", **common), add_record(ws, name="Hidden", **common)
    set_rule(ws, "viewer", [{"field": "name", "op": "ne", "value": "Hidden"}])
    web = ws.web(ws.viewer)
    watched = everything(ws, seen, add_dashboard(ws, "select sum(amount) from deals"))
    web.post("/inbox/following", data={"id": seen["id"], "follow": "yes"})

    def poll():
        return web.post("/live", json=watched)

    first = poll()
    assert None not in first.json.values()
    change(ws, hidden, amount=5, stage="won", owner=ws.viewer.id)
    add_comment(ws, ws.admin, hidden, "@Viewer")
    add_record(ws, name="Hidden", **common)
    for record in (seen, oldest):
        change(ws, record, email="a@example.com")
    ws.call(ws.admin, "monark_delete_record", {"id": hidden["id"]})
    assert poll().data == first.data

    change(ws, seen, amount=2, name="Renamed")
    assert changed(first.json, (second := poll().json)) == watched.keys() - {"comments"}
    add_comment(ws, ws.admin, seen, "Hello")
    assert changed(second, (third := poll().json)) == watched.keys() - {"record", "dashboard"}
    add_record(ws, name="New", **common)
    assert changed(third, poll().json) == {"table", "board", "calendar", "dashboard"}


def test_what_is_hidden_answers_as_what_does_not_exist(ws):
    make_model(ws)
    deal, web = add_record(ws, name="A"), ws.web(ws.member)
    add_comment(ws, ws.admin, deal, "Hello")
    limit_model(ws, "deals", ["viewer"])
    answer = web.post("/live", json=everything(ws, deal, "dsh_0")).json
    assert {name for name, value in answer.items() if value is not None} == {"inbox", "unread"}
    assert web.post("/live", json={"other": {}}).status_code == 400
    assert web.post("/live", json={"table": 7}).json == {"table": None}
    with ws.acting_as(ws.admin) as actor:
        deactivate_user(actor, ws.member.id)
    assert web.post("/live", json={"unread": {}}).status_code == 401


def test_a_change_to_a_linked_record_shows(ws):
    make_model(ws)
    deal = add_record(ws, name="A")
    make_model(
        ws, "tasks", [{"key": "name"}, {"key": "deal", "type": "relation", "target": "deals"}]
    )
    task, web = add_record(ws, "tasks", name="Call", deal=deal["id"]), ws.web(ws.member)
    watched = {
        "table": {"of": "tasks", "ids": [task["id"]]},
        "record": {"of": deal["id"], "ids": [task["id"]]},
    }
    for record in (deal, task):
        before = web.post("/live", json=watched).json
        change(ws, record, name="Other")
        assert changed(before, web.post("/live", json=watched).json) == watched.keys()


def test_an_idle_poll_reads_one_row_renews_no_session_and_is_not_logged(ws, monkeypatch):
    make_model(ws)
    make_model(ws, "others")
    web, watched = ws.web(ws.member), everything(ws, add_record(ws, name="A"))
    web.post("/live", json=watched)
    add_record(ws, "others", name="Elsewhere")
    with ws.queries() as statements:
        web.post("/live", json=watched)
    assert not any("records_" in statement for statement in statements)
    monkeypatch.setattr(answers, "SHARED_SECONDS", 60)
    monkeypatch.setattr(logs, "write", (lines := []).append)
    with ws.queries() as statements:
        response = web.post("/live", json=watched)
    assert (len(statements), "Set-Cookie" in response.headers) == (1, False)
    assert [line["quiet"] for line in lines] == [True]


def test_the_editor_says_who_else_is_editing(ws, advance_clock):
    page = add_page(ws, "Guide")

    def others(user):
        return ws.web(user).post("/live", json={"editors": {"of": page}}).json["editors"]

    assert [others(user) for user in (ws.member, ws.viewer, ws.teammate)] == [[], [], ["Member"]]
    assert others(ws.admin) == ["Member", "Teammate"]
    ws.web(ws.teammate).post(f"/live/editors/{page}/leave")
    limit_page(ws, page, edit=[ws.member])
    assert (others(ws.teammate), others(ws.admin)) == ([], ["Member"])
    advance_clock(minutes=3)
    assert others(ws.admin) == []


def test_a_page_fetched_in_the_background_leaves_messages_to_the_next(ws):
    web = ws.web(ws.member)
    web.post("/inbox/settings", data={"frequency": "none"})
    assert "Saved." not in web.get("/inbox", headers={"X-Background": "1"}).text
    assert "Saved." in web.get("/inbox").text


def test_an_open_inbox_drops_what_can_no_longer_be_seen(ws):
    make_model(ws)
    deal, page = add_record(ws, name="A", stage="lead"), add_page(ws, "Guide")
    set_rule(ws, "viewer", [{"field": "stage", "value": "lead"}])
    for subject in (deal, page):
        add_comment(ws, ws.admin, subject, "@Viewer")
    web = ws.web(ws.viewer)

    def poll():
        return web.post("/live", json={"unread": {}, "inbox": {}}).json

    polls = [poll()]
    change(ws, deal, stage="won")
    polls.append(poll())
    ws.call(ws.admin, "wiki_delete_page", {"id": page})
    polls.append(poll())
    assert [one["unread"] for one in polls] == [2, 1, 0]
    assert len({one["inbox"] for one in polls}) == 3
