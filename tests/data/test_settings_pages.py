import json

import pytest

from myapp.accounts.permissions import MANAGE_ROLES
from myapp.data.types import FIELD_TYPES
from tests.support.deals import add_record, make_model, read_record, role_id, set_rule, titles
from tests.support.record_pages import path_of, row_titles, submit

SETTINGS = "/data/deals/settings"


@pytest.fixture
def web(ws):
    make_model(ws)
    return ws.web(ws.admin)


def fields(ws, key="deals"):
    listed = ws.call(ws.admin, "monark_list_model_fields", {"key": key})["items"]
    return {field["key"]: field for field in listed}


@pytest.mark.parametrize("name", ["New", "Trash", "Settings"])
@pytest.mark.one_database
def test_a_model_may_have_any_name(ws, name):
    web, path = ws.web(ws.admin), f"/data/{name.lower()}"
    assert "No models yet" in web.get("/data").text
    assert web.post("/data/-/new", data={"name": name}).location == f"{path}/settings"
    submit(web, f"{path}/new", name="First")
    assert row_titles(web.get(path)) == ["First"]
    again = web.post("/data/-/new", data={"name": name, "description": "kept"})
    assert again.status_code == 409 and "exists already" in again.text and "kept" in again.text


@pytest.mark.one_database
def test_the_list_holds_only_readable_models(ws, web):
    make_model(ws, "wages")
    ws.set_role("member", "data-models.read-schema", "data-models.deals-record-read")
    member = ws.web(ws.member)
    page = member.get("/data").text
    assert "/data/deals" in page and "wages" not in page and "New model" not in page
    assert member.get("/data/wages").status_code == 403
    assert member.get("/data/wages/suggestions").status_code == 403


@pytest.mark.one_database
def test_only_managers_reach_the_settings(ws, web):
    member, rule = ws.web(ws.member), f"{SETTINGS}/access/{role_id(ws, 'member')}"
    field = f"{SETTINGS}/fields/stage"
    forms = ["/data/-/new", SETTINGS, f"{SETTINGS}/new-field", field, f"{field}/type", rule]
    for path in [*forms, "/data/-/trash", f"{SETTINGS}/access"]:
        assert (web.get(path).status_code, member.get(path).status_code) == (200, 403)
    buttons = [f"{SETTINGS}/delete", f"{SETTINGS}/order", f"{field}/archive", f"{field}/restore"]
    for path in [*forms, *buttons, "/data/-/trash/deals/restore", "/data/-/trash/deals/erase"]:
        assert member.post(path).status_code == 403


def test_a_field_of_every_type_is_added_and_saved_again_unchanged(ws, web):
    defaults = {
        "boolean": ("yes", True),
        "date": ("@today", "@today"),
        "decimal": ("1,5", 1.5),
        "multi_select": ("b; a", ["a", "b"]),
        "user": ("Teammate", ws.teammate.id),
    }
    # The inputs of every type's options are sent, as they are when hidden.
    options = {"choices": "a\r\n\r\nb", "currency": "eur", "decimals": "", "target": "deals"}
    for kind in FIELD_TYPES:
        typed, kept = defaults.get(kind, ("", None))
        sent = {"label": f"My {kind}", "key": "", "type": kind, "default": typed, "help": "Hi"}
        assert web.post(f"{SETTINGS}/new-field", data=sent | options).status_code == 302
        field = fields(ws)[f"my_{kind}"]
        assert (field["type"], field.get("default"), field["help"]) == (kind, kept, "Hi")
        path = f"{SETTINGS}/fields/my_{kind}"
        assert web.get(path).status_code == 200
        assert web.post(path, data=sent | options).status_code == 302
        assert fields(ws)[f"my_{kind}"] == field
    assert fields(ws)["my_decimal"]["currency"] == "EUR"
    assert 'value="Teammate"' in web.get(f"{SETTINGS}/fields/my_user").text
    assert web.get("/data/deals/new").status_code == 200


@pytest.mark.parametrize(
    ("sent", "beside", "cause"),
    [
        ({"label": ""}, "label", "cannot be empty"),
        ({"label": "Stage"}, "key", "already"),
        ({"type": "select"}, "choices", "needs from 1"),
        ({"type": "decimal", "currency": "dollars"}, "currency", "not a currency"),
        ({"type": "decimal", "decimals": "many"}, "decimals", "a whole number"),
        ({"type": "date", "default": "soon"}, "default", "not a date"),
    ],
)
@pytest.mark.one_database
def test_a_bad_field_says_what_is_wrong_beside_the_input(web, sent, beside, cause):
    page = web.post(f"{SETTINGS}/new-field", data={"label": "X", "type": "text"} | sent)
    assert page.status_code == 400
    assert cause in page.text.partition(f'<div id="{beside}-notes">')[2].partition("</div>")[0]


def test_fields_are_renamed_ordered_archived_and_restored(ws, web):
    record = add_record(ws, name="A", stage="won")
    changed = {"label": "Phase", "key": "phase", "choices": "lead\nwon\nheld", "required": "y"}
    assert (
        "still have"
        in web.post(f"{SETTINGS}/fields/stage", data=changed | {"choices": "lead"}).text
    )
    web.post(f"{SETTINGS}/fields/stage", data=changed)
    assert fields(ws)["phase"]["required"] and "held" in fields(ws)["phase"]["choices"]
    web.post(f"{SETTINGS}/order", data={"fields": ["phase", "due"]})
    assert list(fields(ws))[:3] == ["phase", "due", "name"]

    assert "is the title" in web.post(f"{SETTINGS}/fields/name/archive", follow_redirects=True).text
    page = web.post(f"{SETTINGS}/fields/phase/archive", follow_redirects=True)
    assert "Archived fields" in page.text and "phase" not in read_record(ws, record)["data"]
    web.post(f"{SETTINGS}/fields/phase/restore")
    web.post(SETTINGS, data={"name": "Offers", "description": "", "title_field": "phase"})
    assert titles(ws, ws.admin) == ["won"] and "Offers" in web.get("/data").text


def test_a_type_changes_only_after_its_preview(ws, web):
    twelve, _ = add_record(ws, name="A", notes="12"), add_record(ws, name="B", notes="n/a")
    path = f"{SETTINGS}/fields/notes/type"
    preview = web.post(path, data={"type": "integer"}).text
    assert "1 value converts" in preview and "n/a" in preview
    assert 'name="accepted_losses" value="1"' in preview
    assert web.post(path, data={"type": "integer", "accepted_losses": 0}).status_code == 409
    assert fields(ws)["notes"]["type"] == "long_text"
    page = web.post(path, data={"type": "integer", "accepted_losses": 1}, follow_redirects=True)
    assert read_record(ws, twelve)["data"]["notes"] == 12 and "Notes (as long text)" in page.text


def test_a_model_is_deleted_restored_and_erased(ws, web):
    record = add_record(ws, name="A")
    make_model(
        ws, "notes", [{"key": "name"}, {"key": "deal", "type": "relation", "target": "deals"}]
    )
    note = add_record(ws, "notes", name="N", deal=record["id"])
    web.post("/data/deals/views", data={"name": "A view"})
    web.post(f"{SETTINGS}/delete")
    assert web.get("/data/deals").status_code == web.get(path_of(record)).status_code == 404
    assert "Deals" in web.get("/data/-/trash").text
    assert submit(web, path_of(note), name="Still linked").status_code == 302
    web.post("/data/-/trash/deals/restore")
    assert read_record(ws, note)["data"] == {"name": "Still linked", "deal": record["id"]}

    assert web.post("/data/-/trash/deals/erase").status_code == 404
    web.post(f"{SETTINGS}/delete")
    assert "No deleted models" in web.post("/data/-/trash/deals/erase", follow_redirects=True).text
    for path in ("/data/notes", path_of(note), "/data/notes/settings/fields/deal/type"):
        assert web.get(path).status_code == 200


def test_a_row_rule_is_set_shown_and_lifted(ws, web):
    add_record(ws, name="Mine", owner=ws.member.id)
    add_record(ws, name="Theirs")
    path = f"{SETTINGS}/access/{role_id(ws, 'member')}"

    def save(*conditions):
        return web.post(path, data={"filter": json.dumps(conditions), "match": "all"})

    assert "does not hold" not in web.get(path).text
    save({"field": "owner", "op": "eq", "value": "@me"})
    assert titles(ws, ws.member) == ["Mine"]
    page = web.get(f"{SETTINGS}/access").text
    assert "Owner is Me" in page and "does not hold" not in page
    ws.add_user("both", ["member", "viewer"])
    assert "does not hold for Both" in web.get(f"{SETTINGS}/access").text

    refused = save({"field": "amount", "op": "gt", "value": "lots"})
    assert refused.status_code == 400 and "is not a number" in refused.text
    assert web.post(path, data={"match": "all"}).status_code == 400
    assert titles(ws, ws.member) == ["Mine"]
    save()
    assert len(titles(ws, ws.member)) == 2


@pytest.mark.one_database
def test_a_rule_on_a_personal_field_is_hidden_from_those_who_cannot_see_it(ws, web):
    set_rule(ws, "viewer", [{"field": "email", "value": "ada@example.org"}])
    ws.set_role("member", MANAGE_ROLES, "data-models.record-read")
    member = ws.web(ws.member)
    assert "ada@example.org" in web.get(f"{SETTINGS}/access").text
    assert "A rule on a field that you cannot see" in member.get(f"{SETTINGS}/access").text
    assert member.get(f"{SETTINGS}/access/{role_id(ws, 'viewer')}").status_code == 403
