"""The choices of a personal field may be people's data."""

import json

import pytest

from myapp.core.errors import Forbidden
from myapp.data.operations.choices import RenameChoice, rename_choice
from myapp.data.operations.fields import ChangeField, change_field
from myapp.data.operations.models import delete_model, erase_model
from tests.support.deals import add_record, make_model, read_record
from tests.support.graphs import MANUAL, create, save
from tests.support.mcp import Mcp
from tests.support.transfers import import_in_browser

SCOPES = ("data-models.read-schema", "data-models.record-read", "data-models.record-write")
FIELD = "/data/deals/settings/fields/carer"


def add_carer(ws, kind="select", **settings):
    """It is made personal only later."""
    make_model(ws, fields=[{"key": "name"}])
    field = {"key": "carer", "type": kind, "choices": ["Zelda", "Yorick"], **settings}
    ws.call(ws.admin, "monark_add_field", {"key": "deals", "field": field})
    with ws.acting_as(ws.admin) as actor:
        rename_choice(actor, "deals", "carer", RenameChoice(choice="Yorick", name="Zelda Two"))
        change_field(actor, "deals", "carer", ChangeField(personal=True))


@pytest.mark.parametrize("kind", ["select", "multi_select"])
def test_an_agent_is_shown_them_only_with_the_scope(ws, kind):
    add_carer(ws, kind, default="Zelda")

    def schemas(*scopes):
        mcp = Mcp(ws.with_token(ws.member, *scopes))
        answers = (
            mcp.call("monark_get_model", {"key": "deals"}),
            mcp.call("monark_list_model_fields", {"key": "deals"}),
            mcp.request("resources/read", {"uri": "monark://models/deals"}),
            mcp.request(
                "prompts/get", {"name": "summarize_model", "arguments": {"model": "deals"}}
            ),
        )
        return list(map(json.dumps, answers))

    assert all("Zelda" in each for each in schemas(*SCOPES, "data-models:pii"))
    assert all("Zelda" not in each and "data-models:pii" in each for each in schemas(*SCOPES))


@pytest.mark.parametrize("default", [None, "Zelda"])
def test_it_cannot_test_a_guess_and_still_creates_records(ws, default):
    add_carer(ws, required=True, default=default)
    rest, path = ws.with_token(ws.member), "/api/v1/models/deals/records"

    right, wrong = (rest.post(path, json={"data": {"carer": name}}) for name in ("Zelda", "Xena"))
    assert (right.status_code, right.json) == (403, wrong.json)
    made = rest.post(path, json={"data": {"name": "A"}})
    assert read_record(ws, made.json)["data"] == {"name": "A", "carer": default}
    assert add_record(ws, carer="zelda two")["data"]["carer"] == "Zelda Two"
    emptied = ws.with_token(ws.member, *SCOPES, "data-models:pii").post(
        path, json={"data": {"carer": None}}
    )
    assert "required" in emptied.text


def test_no_page_shows_them_to_a_person_without_the_permission(ws):
    add_carer(ws)
    automation = save(ws, MANUAL, create("add", "deals", name="A"))
    allowed = ("data-models.manage-schema", "activity.read", "automation.view", "automation.create")
    ws.set_role("builder", *SCOPES, *allowed)
    builder = ws.add_user("builder", ["builder"])
    paths = [
        FIELD,
        f"{FIELD}/choices",
        f"{FIELD}/type",
        "/data/deals/new",
        "/admin/activity/export",
    ]
    for path in (*paths, f"/automation/{automation}?node=add"):
        assert "Zelda" in ws.web(ws.admin).get(path).text, path
        assert "Zelda" not in ws.web(builder).get(path).text, path
    with ws.acting_as(builder) as actor:
        with pytest.raises(Forbidden):
            rename_choice(actor, "deals", "carer", RenameChoice(choice="Xena", name="X"))
        with pytest.raises(Forbidden):
            change_field(actor, "deals", "carer", ChangeField(choices=["Xena"]))


def test_erasing_the_model_takes_them_out_of_the_log(ws):
    add_carer(ws)
    with ws.acting_as(ws.admin) as actor:
        delete_model(actor, "deals")
        erase_model(actor, "deals")
    assert "Zelda" not in json.dumps([[entry.before, entry.after] for entry in ws.activity()])


def test_an_import_cannot_test_a_guess_either(ws):
    add_carer(ws)
    ws.set_role("clerk", *SCOPES)
    clerk = ws.add_user("clerk", ["clerk"])
    page = import_in_browser(ws, clerk, "name,carer\nA,Xena\n", "deals")
    assert (page.status_code, "Zelda" in page.text) == (403, False)
