"""Typing `/`, which needs no model."""

import re

import pytest

from tests.support.chat import Chat, Stream
from tests.support.deals import add_record, read_record, set_rule, titles
from tests.support.forms import add_form, submit
from tests.support.graphs import create, on, save
from tests.support.models import stand_in_model
from tests.support.selling import make_event


def run(chat, tool, inputs):
    return chat.submit_form(tool, {"run": "", **inputs})


@pytest.mark.one_database
def test_every_tool_has_a_form_that_answers_when_sent_empty(ws, deal):
    chat = Chat(ws, ws.admin)
    names = re.findall(r'data-tool="([^"]+)"', chat.web.get("/chat/tools").text)
    assert {"monark_write_records", "wiki_move_page"} <= set(names)
    for name in names:
        assert chat.web.get(f"/chat/tools/{name}").status_code == 200, name
        response = run(chat, name, {})
        if response.mimetype == "text/html":
            assert 'role="alert"' in response.text, name
        else:
            assert not Stream(response).errors, name


def test_a_viewer_is_given_no_write(ws, deal):
    chat = Chat(ws, ws.viewer)
    assert "monark_delete_record" not in chat.web.get("/chat/tools").text
    assert run(chat, "monark_delete_record", {"arg.id": deal["id"]}).status_code == 404


def test_a_read_shows_its_result_as_a_table(ws, chat, deal):
    add_record(ws, name="Small", amount=1)
    row = "arg.filter.0"
    condition = {f"{row}.field": "amount", f"{row}.op": "gt", f"{row}.value": "50"}
    reply = Stream(
        run(chat, "monark_list_records", {"arg.key": "deals", "arg.filter#": row, **condition})
    )
    assert (reply.statuses, reply.status, reply.errors) == (["succeeded"], "done", [])
    assert "Name Amount Stage Acme 100.0 USD lead" in reply.shown
    assert "Small" not in reply.shown
    assert "buyer@example.com" not in reply.raw


def test_a_write_has_the_models_own_inputs_and_the_same_confirm(ws, chat, deal, monkeypatch):
    form = chat.web.get(
        "/chat/tools/monark_update_record", query_string={"subject": deal["id"]}
    ).text
    assert '<option selected value="lead">' in form
    assert "data.email" not in form
    reply = Stream(run(chat, "monark_update_record", {"arg.id": deal["id"], "data.stage": "won"}))
    assert (reply.status, read_record(ws, deal)["data"]["stage"]) == (
        "awaiting_confirmation",
        "lead",
    )
    with stand_in_model(ws, monkeypatch, "anthropic") as model:
        assert "Undo" in chat.confirm(*reply.calls).shown
        assert (read_record(ws, deal)["data"]["stage"], model.requests) == ("won", [])
        chat.say("What did I just do?")
        assert '"stage":"won"' in model.requests[0].results[0]


def test_a_refusal_keeps_what_was_typed_and_stands_beside_its_field(ws, chat, deal):
    typed = {"arg.key": "deals", "data.name": "Kept", "data.amount": "plenty"}
    form = run(chat, "monark_create_record", typed).text
    assert 'value="Kept"' in form
    assert re.search(r'amount-notes">\s*<div class="field-error"', form)

    rows = {"arg.filter#": ["arg.filter.0", "arg.filter.1"], "arg.filter.1.value": "x"}
    form = run(chat, "monark_list_records", {"arg.key": "deals", **rows}).text
    assert re.search(r'id="arg.filter.1.field-notes">\s*<div class="field-error"', form)
    assert chat.id is None


def test_rows_are_added_and_removed_and_a_batch_needs_no_json(ws, chat, deal):
    def rows_after(inputs):
        form = chat.submit_form("monark_write_records", {"arg.key": "deals", **inputs}).text
        return re.findall(r'name="arg.create#" value="([^"]+)"', form)

    assert rows_after({"add": "arg.create"}) == ["arg.create.0"]
    both = {"arg.create#": ["arg.create.0", "arg.create.1"]}
    assert rows_after(both | {"remove": "arg.create.0"}) == ["arg.create.1"]
    pair = {"arg.create.1.data.0.name": "name", "arg.create.1.data.0.value": "Typed"}
    chat.confirm(
        *Stream(run(chat, "monark_write_records", {"arg.key": "deals", **both, **pair})).calls
    )
    assert titles(ws, ws.admin) == ["Typed", "Acme"]


def test_pages_are_chosen_by_title(ws, chat):
    page = ws.call(ws.admin, "wiki_create_page", {"title": "Handbook"})
    form = chat.web.get("/chat/tools/wiki_update_page", query_string={"subject": page["id"]}).text
    assert f'<option selected value="{page["id"]}">Handbook' in form


def test_events_are_picked_by_name_starting_with_the_one_on_screen(ws):
    def form(user, tool, **query):
        return ws.web(user).get(f"/chat/tools/{tool}", query_string=query).text

    for number in range(30):
        details = {"name": f"Tasting {number}", "startsAt": "2030-01-01T18:00"}
        status = "published" if number else "draft"
        event = ws.call(ws.admin, "create-event", details | {"status": status})
    published = form(ws.member, "get-event")
    assert '<option value="tasting-29">Tasting 29</option>' in published
    assert "Tasting 0" not in published
    for tool in ("update-event", "list-attendees"):
        assert f'<option selected value="{event["id"]}">' in form(
            ws.admin, tool, subject=event["id"]
        )
    assert event["id"] not in form(ws.admin, "update-ticket-type", subject=event["id"])


def options(response, name):
    """The values of a list in a tool's form, by label."""
    (listed,) = re.findall(rf'<select[^>]* name="{name}".*?</select>', response.text, re.DOTALL)
    return {label: value for value, label in re.findall(r'value="([^"]+)">([^<]+)', listed)}


@pytest.mark.one_database
def test_no_tool_asks_for_an_id(ws, deal):
    chat = Chat(ws, ws.admin)
    for name in re.findall(r'data-tool="([^"]+)"', chat.web.get("/chat/tools").text):
        form = chat.submit_form(name, {"arg.key": "deals", "add": "arg.update"}).text
        typed = re.findall(r'<(?:input|textarea)[^>]* name="arg\.([\w.]+)"(?! value="")', form)
        ids = [path for path in typed if re.fullmatch(r"(update\.0\.)?id|\w+Id|delete", path)]
        # A step's id is a name that the automation's author gave it.
        assert set(ids) <= {"nodeId"}, name


def test_ticket_types_submissions_and_runs_are_picked_by_name(ws, deal):
    chat = Chat(ws, ws.admin)
    event = make_event(ws, {"name": "Early bird"}, name="Tasting")
    form = add_form(ws)
    submit(ws)
    automation = save(ws, on("record.created", model="deals"), create("copy", "deals", name="X"))

    def offered(tool, name="arg.id", **sent):
        return options(chat.submit_form(tool, sent), name)

    assert offered("update-ticket-type") == {"Tasting: Early bird": event["ticketTypes"][0]["id"]}
    assert list(offered("get-submission")) == [f"{form['name']} #1"]
    assert offered("automation_test", "arg.recordId", **{"arg.id": automation}) == {
        "Acme": deal["id"]
    }
    started = ws.call(ws.admin, "automation_test", {"id": automation, "recordId": deal["id"]})
    assert list(offered("automation_get_run", "arg.runId").values()) == [started["runId"]]


def test_only_deleted_records_within_reach_are_offered_for_restoring(ws, deal):
    for record in (deal, add_record(ws, name="Mine", owner=ws.teammate.id)):
        ws.call(ws.admin, "monark_delete_record", {"id": record["id"]})
    set_rule(ws, "member", [{"field": "owner", "value": "@me"}])
    form = ws.web(ws.teammate).get("/chat/tools/monark_restore_record")
    assert list(options(form, "arg.id")) == ["Mine · Deals"]


def test_a_batch_searches_for_its_records_and_keeps_them_by_title(ws, chat, deal):
    gone = add_record(ws, name="Gone")
    row = "arg.update.0"
    sent = {
        "arg.key": "deals",
        "arg.update#": row,
        f"{row}.data#": f"{row}.data.0",
        f"{row}.id": deal["id"],
    }
    sent |= {f"{row}.data.0.name": "name", f"{row}.data.0.value": "New", "arg.delete": gone["id"]}
    form = chat.submit_form("monark_write_records", sent).text
    assert re.findall(r'aria-label="Remove (Acme|Gone)"', form) == ["Acme", "Gone"]
    chat.confirm(*Stream(run(chat, "monark_write_records", sent)).calls)
    assert titles(ws, ws.admin) == ["New"]
