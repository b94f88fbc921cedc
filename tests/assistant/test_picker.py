"""Typing `/`, which needs no model."""

import re

import pytest

from myapp.core.util.ids import ids_in
from tests.support.accounts import set_profile
from tests.support.chat import Chat, Stream, words_of
from tests.support.deals import add_record, make_model, read_record, set_rule, titles
from tests.support.forms import add_form, submit
from tests.support.graphs import create, on, save
from tests.support.models import stand_in_model
from tests.support.pages import add_page, limit_page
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
            assert re.search('role="alert"|aria-invalid="true"', response.text), name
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
    reply = Stream(run(chat, "monark_list_records", {"arg.key": "deals", **condition}))
    assert (reply.statuses, reply.status, reply.errors) == (["succeeded"], "done", [])
    assert "Name Amount Stage Acme $100.00 lead" in reply.shown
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

    rows = {"arg.filter.0.value": "", "arg.filter.1.value": "x"}
    form = run(chat, "monark_list_records", {"arg.key": "deals", **rows}).text
    assert re.search(r'id="arg.filter.0.field-notes" data-live>\s*<div class="field-error"', form)
    assert chat.id is None


def test_rows_are_added_and_removed_and_a_batch_needs_no_json(ws, chat, deal):
    def rows_after(inputs):
        form = chat.submit_form("monark_write_records", {"arg.key": "deals", **inputs}).text
        return re.findall(r'value="([^"]*)"[^>]* name="arg.create.\d.data.name"', form)

    both = {"arg.create.0.data.name": "Dropped", "arg.create.1.data.name": "Typed"}
    assert rows_after(both | {"do": "redraw"}) == ["Dropped", "Typed", ""]
    assert rows_after(both | {"do": "remove_row:arg.create.0"}) == ["Typed", ""]
    kept = {"arg.key": "deals", "arg.create.0.data.name": "Typed"}
    chat.confirm(*Stream(run(chat, "monark_write_records", kept)).calls)
    assert titles(ws, ws.admin) == ["Typed", "Acme"]


def test_pages_are_chosen_by_title(ws, chat):
    page = ws.call(ws.admin, "wiki_create_page", {"title": "Handbook"})
    form = chat.web.get("/chat/tools/wiki_update_page", query_string={"subject": page["id"]}).text
    assert f'name="arg.id" value="{page["id"]}"' in form and "Remove Handbook" in form


def test_events_are_picked_by_name_starting_with_the_one_on_screen(ws):
    def form(user, tool, **query):
        return ws.web(user).get(f"/chat/tools/{tool}", query_string=query).text

    for number in range(30):
        details = {"name": f"Tasting {number}", "startsAt": "2030-01-01T18:00"}
        status = "published" if number else "draft"
        event = ws.call(ws.admin, "create-event", details | {"status": status})
    published = form(ws.member, "get-event")
    assert '<option value="tasting-29" >Tasting 29</option>' in published
    assert "Tasting 0" not in published
    for tool in ("update-event", "list-attendees"):
        assert f'<option value="{event["id"]}" selected>' in form(
            ws.admin, tool, subject=event["id"]
        )
    assert event["id"] not in form(ws.admin, "update-ticket-type", subject=event["id"])


def options(response, name):
    """The values of a list in a tool's form, by label."""
    (listed,) = re.findall(rf'<select[^>]* name="{name}".*?</select>', response.text, re.DOTALL)
    return {label: value for value, label in re.findall(r'value="([^"]+)" ?>([^<]+)', listed)}


@pytest.mark.one_database
def test_no_tool_asks_for_an_id(ws, deal):
    chat = Chat(ws, ws.admin)
    for name in re.findall(r'data-tool="([^"]+)"', chat.web.get("/chat/tools").text):
        form = chat.submit_form(name, {"arg.key": "deals"}).text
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
        f"{row}.id": deal["id"],
    }
    sent |= {f"{row}.data.name": "New", "arg.delete": gone["id"]}
    form = chat.submit_form("monark_write_records", sent).text
    assert re.findall(r'aria-label="Remove (Acme|Gone)"', form) == ["Acme", "Gone"]
    chat.confirm(*Stream(run(chat, "monark_write_records", sent)).calls)
    assert titles(ws, ws.admin) == ["New"]


def test_found_records_have_every_column_and_a_next_page(ws):
    fields = [{"key": "name"}, *({"key": f"c{n}", "label": f"Column {n}!"} for n in range(10))]
    make_model(ws, "wide", fields)
    rows = [{"name": f"Row {n:02}"} | {f"c{c}": "x" for c in range(10)} for n in range(40)]
    ws.call(ws.admin, "monark_write_records", {"key": "wide", "create": rows})
    chat = Chat(ws, ws.member)
    first = Stream(run(chat, "monark_list_records", {"arg.key": "wide", "arg.sort": "name"}))
    assert all(text in first.shown for text in ("Column 9!", "Row 24", "Total 40", "Next page"))
    address = re.search(r"/chat/calls/\w+/next", first.raw)[0]
    assert ws.web(ws.teammate).post(address, json={}).status_code == 404
    rest = Stream(chat.web.post(address, json={}))
    assert re.findall(r"Row \d\d", rest.shown)[:15] == [f"Row {n}" for n in range(25, 40)]
    assert "Next page" not in rest.shown


def test_results_and_inputs_follow_the_readers_formats(ws):
    fields = [{"key": "name"}, {"key": "at", "label": "Met on", "type": "datetime"}]
    fields += [{"key": "fee", "label": "Yearly fee", "type": "decimal", "currency": "USD"}]
    make_model(ws, "clubs", [*fields, {"key": "owner", "type": "user"}])
    add_record(ws, "clubs", name="Tea", at="2027-03-21T23:30Z", fee=4900.5, owner=ws.teammate.id)
    chat = Chat(ws, ws.admin)
    set_profile(chat.web, number_format="comma", timezone="Asia/Tokyo")

    over = {"arg.filter.0.field": "fee", "arg.filter.0.op": "eq", "arg.filter.0.value": "4.900,5"}
    found = Stream(run(chat, "monark_list_records", {"arg.key": "clubs", **over})).shown
    assert "Name Met on Yearly fee Owner Tea 22 Mar 2027, 08:30 $4.900,50 Teammate" in found
    adding = {"arg.metrics.0.op": "sum", "arg.metrics.0.field": "fee", "arg.groupBy.0": "owner"}
    adding |= {"arg.key": "clubs", "arg.groupBy.1": "at:month"}
    totals = Stream(run(chat, "monark_aggregate_records", adding)).shown
    assert "Owner Met on Sum of Yearly fee Teammate 2027-03 $4.900,50" in totals

    event = {"arg.name": "Gala", "arg.startsAt": "2099-01-01T18:00", "arg.status": "published"}
    event |= {"arg.ticketTypes.0.name": "Seat", "arg.ticketTypes.0.currency": "USD"}
    price = "arg.ticketTypes.0.price"
    assert "is in EUR" in run(chat, "create-event", event | {price: "€12"}).text
    chat.confirm(*Stream(run(chat, "create-event", event | {price: "1.500"})).calls)
    shown = Stream(run(chat, "get-event", {"arg.slug": "gala"})).shown
    assert "1 Jan 2099, 18:00" in shown and "$1.500,00" in shown and not ids_in(shown)


def test_a_new_record_takes_personal_values_or_says_where_to_give_them(ws):
    fields = [{"key": "name"}, {"key": "email", "type": "email", "required": True}]
    make_model(ws, "people", [*fields, {"key": "phone", "type": "phone", "unique": True}])
    chat = Chat(ws, ws.member)
    form = chat.submit_form("monark_create_record", {"arg.key": "people"}).text
    assert ('name="data.email"' in form, 'name="data.phone"' in form) == (True, False)
    assert re.search(r'so set Phone\s+<a href="/data/people/new">', form)
    typed = {"arg.key": "people", "data.name": "Ada", "data.email": "ada@example.com"}
    chat.confirm(*Stream(run(chat, "monark_create_record", typed)).calls)
    (record,) = ws.call(ws.admin, "monark_list_records", {"key": "people"})["items"]
    assert read_record(ws, record)["data"]["email"] == "ada@example.com"


@pytest.mark.parametrize(
    "kind", [{"type": "email", "unique": True}, {"type": "select", "choices": ["a"]}]
)
def test_a_record_that_cannot_be_made_here_leads_to_its_own_form(ws, kind):
    needed = {"key": "detail", "required": True, "personal": True, **kind}
    make_model(ws, "people", [{"key": "name"}, needed])
    form = Chat(ws, ws.member).submit_form("monark_create_record", {"arg.key": "people"}).text
    assert "this assistant is not given (Detail)" in form
    assert 'href="/data/people/new">Open the record form' in form
    assert "Preview" not in form and 'name="data.name"' not in form


def test_a_refusal_names_no_argument_and_no_id(ws, chat):
    page = ws.call(ws.admin, "wiki_create_page", {"title": "Handbook"})
    moving = {"arg.id": page["id"], "arg.newParentId": "pag_66419eab26214d19e3b3f"}
    form = run(chat, "wiki_move_page", moving).text
    assert re.search(r'newParentId-notes"[^>]*>\s*<div[^>]*>There is no such page.</div>', form)


@pytest.mark.one_database
def test_results_name_no_scope_action_or_channel_as_an_agent_reads_them(chat, deal):
    def shown(tool, **arguments):
        inputs = {f"arg.{name}": value for name, value in arguments.items()}
        return Stream(run(chat, tool, inputs)).shown

    history = shown("monark_get_history", id=deal["id"])
    assert "Record created" in history and "Seeing them takes access to personal data" in history
    asked = [shown("monark_query", sql="from deals")]
    asked += [words_of(run(chat, "monark_query", {"arg.sql": "select email from deals"}).text)]
    assert all("access to personal data" in one for one in asked)
    assert not re.search(r":pii|record\.created|\b(cli|api|web)\b", " ".join([history, *asked]))


@pytest.mark.one_database
def test_a_comment_is_added_to_a_picked_record(chat, deal):
    added = Stream(run(chat, "monark_add_comment", {"arg.id": deal["id"], "arg.text": "Ring them"}))
    assert chat.confirm(*added.calls).statuses == ["succeeded"]
    assert "Ring them" in Stream(run(chat, "monark_list_comments", {"arg.id": deal["id"]})).shown


@pytest.mark.one_database
def test_a_comment_is_added_to_the_page_on_screen(ws, chat):
    page = add_page(ws, "Handbook")
    address = f"/chat/tools/monark_add_comment?subject={page}"
    assert "Handbook" in chat.web.get(address).text
    unpicked = run(chat, "monark_add_comment", {"arg.key": "/wiki", "arg.text": "Old?"})
    assert "Choose a page." in unpicked.text
    added = Stream(run(chat, "monark_add_comment", {"arg.id": page, "arg.text": "Old?"}))
    assert chat.confirm(*added.calls).statuses == ["succeeded"]
    assert "Old?" in Stream(run(chat, "monark_list_comments", {"arg.id": page})).shown
    limit_page(ws, page, edit=[ws.member])
    assert "Handbook" not in ws.web(ws.teammate).get(address).text
