import pytest

from myapp.data.operations.history import revert_record
from myapp.data.saved_views import ViewSettings, create_view, list_views
from myapp.data.schemas import ListRecords
from tests.support.deals import add_record, make_model, read_record, set_rule, titles

FIELDS = "/data/deals/settings/fields"


@pytest.fixture
def web(ws):
    stage = {"key": "stage", "type": "select", "choices": ["lead", "won"], "default": "WON"}
    tags = {"key": "tags", "type": "multi_select", "choices": ["a", "won"], "default": "won, a"}
    make_model(ws, fields=[{"key": "name"}, stage, tags])
    return ws.web(ws.admin)


def rename(web, field="stage", choice="won", name="Closed, paid"):
    return web.post(f"{FIELDS}/{field}/choices", data={"choice": choice, "name": name})


@pytest.mark.parametrize("field", ["stage", "tags"])
def test_everything_follows_a_renamed_choice(ws, web, field):
    expected = {"stage": "Closed, paid", "tags": ["a", "Closed, paid"]}[field]
    kept, moved, trashed = (add_record(ws, name=name) for name in ("Kept", "Moved", "Trashed"))
    change = {"id": moved["id"], "data": {"stage": "lead", "tags": ["a"]}}
    ws.call(ws.admin, "monark_update_record", change)
    ws.call(ws.admin, "monark_delete_record", {"id": trashed["id"]})
    set_rule(ws, "viewer", [{"field": field, "value": "Won"}])
    with ws.acting_as(ws.member) as actor:
        state = ListRecords(key="deals", filter=[{"field": field, "op": "in", "value": "won"}])
        create_view(actor, ViewSettings(name="Mine"), state)

    assert "Rename a choice" in web.get(f"{FIELDS}/{field}").text
    assert rename(web, field).status_code == 302

    now = read_record(ws, kept)
    assert now["data"] == kept["data"] | {field: expected}
    assert now["version"] == 1
    assert titles(ws, ws.viewer) == titles(ws, ws.admin, search="closed") == ["Kept"]
    with ws.acting_as(ws.member) as actor:
        (view,) = list_views(actor, "deals")
        assert view.state.filter[0].values == ["Closed, paid"]
        assert revert_record(actor, moved["id"], 1).data[field] == expected
    restored = ws.call(ws.admin, "monark_restore_record", {"id": trashed["id"]})
    assert restored["data"][field] == add_record(ws)["data"][field] == expected


def test_a_rename_that_cannot_be_made_says_why_and_changes_nothing(ws, web):
    record = add_record(ws, name="A")
    set_rule(ws, "viewer", [{"field": "stage", "op": "starts", "value": "le"}])
    assert rename(ws.web(ws.member)).status_code == 403
    for sent, cause in (
        ({"name": "LEAD"}, "listed twice"),
        ({"name": " "}, "required"),
        ({"choice": "gone"}, "not a choice"),
        ({"field": "name"}, "not a choice"),
        ({"name": "leaked"}, "row rule"),
    ):
        assert cause in rename(web, **sent).text
    assert read_record(ws, record) == record


def test_a_choice_that_a_row_rule_names_cannot_be_removed(ws, web):
    set_rule(ws, "viewer", [{"field": "stage", "op": "ne", "value": "lead"}])
    refused = web.post(f"{FIELDS}/stage", data={"label": "Stage", "choices": "won"})
    assert "A row rule uses a choice" in refused.text


def test_saving_the_same_choices_after_they_were_reordered_is_no_change(ws, web):
    record = add_record(ws, name="A")
    assert (
        web.post(f"{FIELDS}/tags", data={"label": "Tags", "choices": "won\na"}).status_code == 302
    )
    sent_back = {"id": record["id"], "data": record["data"]}
    assert ws.call(ws.admin, "monark_update_record", sent_back)["version"] == 1
