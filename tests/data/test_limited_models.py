"""A model that is limited to some roles does not exist for anyone else, at any door."""

import io
import json
import re

import pytest

from myapp.core.errors import DomainError, NotFound
from myapp.core.registry import permission_catalog, registry
from myapp.data.operations.models import delete_model, erase_model
from tests.support.chat import Chat
from tests.support.deals import add_record, limit_model, make_model, role_id, titles
from tests.support.graphs import MANUAL, create, node, on, save, start, stored_runs
from tests.support.html_forms import OpenForm
from tests.support.mcp import Mcp
from tests.support.models import Calls, stand_in_model

# The model's key and name, and its record's title.
TRACE = re.compile("payroll|zephyr", re.IGNORECASE)
ACCESS = "/data/payroll/settings/access"


@pytest.fixture
def record(ws):
    """`ws.insider` has the chosen role. `ws.manager` holds every permission, but not that role."""
    make_model(ws, "payroll", [{"key": "name"}, {"key": "slip", "type": "file"}])
    make_model(
        ws, "staff", [{"key": "name"}, {"key": "pay", "type": "relation", "target": "payroll"}]
    )
    with ws.context():
        broad = [key for key, known in permission_catalog().items() if not known.within]
    ws.set_role("manager", *broad)
    ws.set_role("hr", "data-models.payroll-record-read")
    ws.set_role("clerk", "data-models.payroll-record-read")
    ws.insider = ws.add_user("insider", ["member", "hr"])
    ws.manager = ws.add_user("manager", ["manager"])
    made = add_record(ws, "payroll", name="Zephyr")
    ws.linking = add_record(ws, "staff", name="Ann", pay=made["id"])
    saved = ws.web(ws.admin).post(ACCESS, data={"limited": "yes", "roles": role_id(ws, "hr")})
    assert saved.status_code == 302
    return made


def test_the_chosen_roles_keep_their_grants_and_lifting_the_limit_gives_it_back(ws, record):
    assert titles(ws, ws.insider, "payroll") == titles(ws, ws.admin, "payroll") == ["Zephyr"]
    ws.call(ws.insider, "monark_create_record", {"key": "payroll", "data": {"name": "More"}})
    for user in (ws.member, ws.viewer, ws.add_user("clerk", ["viewer", "clerk"])):
        with pytest.raises(NotFound):
            titles(ws, user, "payroll")
    ws.web(ws.admin).post(ACCESS, data={"limited": "no", "roles": role_id(ws, "hr")})
    assert len(titles(ws, ws.member, "payroll")) == 2
    assert [row.after for row in ws.activity("model.access_changed")] == [
        {"open_to": "Admins, Hr"},
        {"open_to": "Every role with a grant"},
    ]


def test_every_route_answers_as_for_a_model_that_does_not_exist(ws, record):
    browser, rest = ws.web(ws.manager), ws.with_token(ws.manager)
    missing = record["id"].replace("rec_", "rec_9")
    tried = 0
    for rule in ws.app.url_map.iter_rules():
        if not (rule.arguments & {"key", "record_id", "id"}) or rule.rule.startswith("/admin"):
            continue
        client = rest if rule.rule.startswith("/api") else browser
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            answers = []
            for key, record_id in (("payroll", record["id"]), ("nothing", missing)):
                values = {"key": key, "record_id": record_id, "id": record_id, "name": "name"}
                path = re.sub(r"<any\((\w+).*?>", r"\1", rule.rule)
                path = re.sub(r"<(?:\w+:)?(\w+)>", lambda m, v=values: v.get(m[1], "1"), path)
                answer = client.open(path, method=method)
                answers.append((answer.status_code, "Zephyr" in answer.text))
            assert answers[0] == answers[1], f"{method} {rule}"
            tried += 1
    assert tried > 40
    assert titles(ws, ws.admin, "payroll") == ["Zephyr"]


def test_every_tool_answers_as_for_a_model_that_does_not_exist(ws, record):
    def answer(tool, key, record_id):
        field = {"key": "link", "type": "relation", "target": key}
        given = {"key": key, "id": record_id, "data": {"name": "X"}, "field": field}
        try:
            said = ws.call(ws.manager, tool.name, {n: given[n] for n in takes[tool.name]})
        except DomainError as error:
            said = error.message
        return str(said).replace(f"“{key}”", "").replace(f'"{key}"', "").replace(record_id, "")

    with ws.context():
        tools = [tool for tool in registry().tools.values() if tool.area == "data"]
    wanted = {"key", "id", "data", "field"}
    takes = {tool.name: wanted & set(tool.input_schema.get("properties", ())) for tool in tools}
    for tool in tools:
        if tool.name != "monark_create_model":
            hidden = answer(tool, "payroll", record["id"])
            assert hidden == answer(tool, "nothing", record["id"].replace("rec_", "rec_9"))
            assert not TRACE.search(hidden), tool.name
    link = {"key": "link", "type": "relation", "target": "payroll"}
    with pytest.raises(DomainError, match=r"Valid: staff\."):
        ws.call(ws.manager, "monark_add_field", {"key": "staff", "field": link})


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/data",
        "/kanban",
        "/data/staff",
        "/data/staff/{linking}",
        "/data/staff/new",
        "/data/staff/export.csv",
        "/data/staff/settings",
        "/data/staff/settings/new-field",
        "/data/staff/settings/fields/pay",
        "/account/tokens/new",
        "/admin/roles/clerk",
        "/admin/roles/member",
        "/admin/activity",
    ],
)
def test_no_page_names_it(ws, record, path):
    page = ws.web(ws.manager).get(path.format(linking=ws.linking["id"]))
    assert page.status_code == 200
    assert not TRACE.findall(page.text)


def test_agents_find_no_trace_in_search_relations_resources_or_prompts(ws, record):
    def everything(user):
        mcp = Mcp(ws.with_token(user))
        prompt = mcp.request("prompts/list")["prompts"][0]["name"]
        completing = {
            "ref": {"type": "ref/prompt", "name": prompt},
            "argument": {"name": "model", "value": ""},
        }
        return [
            mcp.request("resources/list"),
            mcp.request("completion/complete", completing),
            mcp.call("workspace_search", {"query": "zeph"}),
            mcp.call("monark_list_models"),
            mcp.call("monark_get_model", {"key": "staff"}),
            mcp.post("resources/read", {"uri": "monark://models/payroll"}).json.get("result"),
            mcp.post("resources/read", {"uri": f"monark://records/{record['id']}"}).json.get(
                "result"
            ),
        ]

    assert all(TRACE.search(json.dumps(part)) for part in everything(ws.insider))
    assert not TRACE.search(json.dumps(everything(ws.manager)))
    change = {"id": ws.linking["id"], "data": {"name": "Anna", "pay": None}}
    assert ws.call(ws.manager, "monark_update_record", change)["data"]["pay"] is None
    assert (
        ws.call(ws.admin, "monark_get_record", {"id": change["id"]})["data"]["pay"] == record["id"]
    )


def test_only_automations_of_those_who_reach_it_fire(ws, record):
    limit_model(ws, "payroll", None)
    note = node("note", "notify", message="{{ trigger.record.title }}")
    for user in (ws.manager, ws.admin):
        save(ws, on("record.created", model="payroll"), note, enabled=True, user=user)
    limit_model(ws, "payroll", ["hr"])
    add_record(ws, "payroll", name="Zephyr 2")
    assert [run.user_id for run in stored_runs(ws)] == [ws.admin.id]


@pytest.mark.parametrize("named_by", ["trigger", "key", "id", "sql"])
def test_an_automation_that_names_it_is_hidden_with_it(ws, record, named_by):
    steps = {
        "trigger": [on("record.created", model="payroll")],
        "key": [MANUAL, create("add", "payroll", name="More")],
        "id": [MANUAL, node("get", "monark_get_record", id=record["id"])],
        "sql": [MANUAL, node("ask", "monark_query", sql="SELECT count(*) FROM Payroll")],
    }[named_by]
    automation, other = save(ws, *steps, name="Raises"), save(ws, MANUAL)
    run = start(ws, automation)["runId"]
    paths = [f"/automation/{path}" for path in (automation, f"{automation}/runs", f"runs/{run}")]
    assert [ws.web(ws.insider).get(path).status_code for path in paths] == [200] * 3
    for user in (ws.viewer, ws.manager):
        assert [ws.web(user).get(path).status_code for path in paths] == [404] * 3
        assert [one["id"] for one in ws.call(user, "automation_list")["items"]] == [other]
        assert automation not in ws.web(user).get("/search?q=raises").text
    with pytest.raises(NotFound):
        ws.call(ws.manager, "automation_enable", {"id": automation, "enabled": True})
    for path in ("/admin/activity", "/chat/tools/automation_get_run"):
        page = ws.web(ws.manager).get(path)
        assert (page.status_code, TRACE.search(page.text)) == (200, None)
        assert automation not in page.text and run not in page.text


def test_nobody_imports_into_it_from_outside(ws, record):
    def upload(user):
        file = {"file": (io.BytesIO(b"name\nZephyr 2\n"), "pay.csv")}
        return ws.web(user).post("/data/payroll/import", data=file).status_code

    assert (upload(ws.manager), upload(ws.insider)) == (404, 302)


def test_a_manager_cannot_let_anyone_in_and_keeps_grants_that_they_do_not_see(ws, record):
    browser = ws.web(ws.manager)
    assert browser.post(ACCESS, data={"limited": "no"}).status_code == 404
    assert browser.post("/admin/roles/hr", data={"name": "Mine"}).status_code == 403
    assert browser.post("/admin/roles/clerk", data={"name": "Clerks"}).status_code == 302
    limit_model(ws, "payroll", ["clerk"])
    assert (
        ws.with_token(ws.add_user("clerk", ["clerk"]))
        .get(f"/api/v1/records/{record['id']}")
        .status_code
        == 200
    )


def test_whoever_limits_a_model_keeps_one_of_their_own_roles(ws, record):
    sent = {"limited": "yes", "roles": role_id(ws, "hr")}
    page = ws.web(ws.manager).post("/data/staff/settings/access", data=sent, follow_redirects=True)
    assert "Include one of your own roles" in page.text
    assert titles(ws, ws.member, "staff") == ["Ann"]


def test_it_stays_hidden_in_the_trash_and_once_erased(ws, record):
    browser = ws.web(ws.manager)
    with ws.acting_as(ws.admin) as actor:
        delete_model(actor, "payroll")
    assert not TRACE.search(browser.get("/data/-/trash").text)
    assert browser.post("/data/-/trash/payroll/erase").status_code == 404
    with ws.acting_as(ws.admin) as actor:
        erase_model(actor, "payroll")
    assert "Payroll" not in browser.get("/admin/activity").text


def test_a_page_left_open_does_not_lift_a_limit_that_was_set_since(ws, record):
    left_open = OpenForm(ws.web(ws.admin), "/data/staff/settings/access")
    limit_model(ws, "staff", ["hr"])
    left_open.send({})
    with pytest.raises(NotFound):
        titles(ws, ws.member, "staff")


def test_the_assistant_finds_it_only_for_those_who_reach_it(ws, record, monkeypatch):
    for user, is_found in ((ws.insider, True), (ws.manager, False)):
        with stand_in_model(ws, monkeypatch, "openai") as model:
            reads = Calls(("monark_list_models", {}), ("monark_get_record", {"id": record["id"]}))
            model.will(reads, "Done.")
            chat = Chat(ws, user)
            chat.say()
        assert [bool(TRACE.search(one)) for one in model.requests[-1].results] == [is_found] * 2
        picker = chat.web.get("/chat/tools/monark_list_records")
        assert (picker.status_code, bool(TRACE.search(picker.text))) == (200, is_found)
