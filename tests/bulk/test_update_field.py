import pytest

from myapp.core.errors import Forbidden, Invalid
from tests.support.deals import add_record, make_model, read_record

STAGE = {"key": "deals", "field": "stage"}


@pytest.fixture
def deal(ws):
    make_model(ws)
    return add_record(ws, name="Acme", amount=10, stage="won")


def test_only_what_is_sent_changes(ws, deal):
    api, path = ws.with_token(ws.admin), "/api/v1/models/deals/fields/stage"
    api.patch(path, json={"label": "Step", "required": True, "help": "Where it stands."})
    field = api.patch(path, json={"addChoices": ["WON", "paused"], "default": "paused"}).json
    assert (field["label"], field["required"], field["help"]) == ("Step", True, "Where it stands.")
    assert field["choices"] == ["lead", "won", "lost", "paused"]
    assert add_record(ws, name="New")["data"]["stage"] == "paused"
    assert "default" not in api.patch(path, json={"default": None}).json
    assert read_record(ws, deal)["version"] == 1


def test_a_formula_can_be_changed(ws, deal):
    ws.call(
        ws.admin, "monark_add_field", {"key": "deals", "field": {"key": "tax", "formula": "amount"}}
    )
    ws.call(
        ws.admin, "monark_update_field", {"key": "deals", "field": "tax", "formula": "amount * 2"}
    )
    assert read_record(ws, deal)["data"]["tax"] == 20


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "at least one"),
        ({"field": "nothing", "label": "X"}, "Valid: name"),
        ({"field": "name", "addChoices": ["x"]}, "addChoices: A text field"),
        ({"formula": "1"}, "not a formula"),
        ({"default": "maybe"}, "not a choice"),
        ({"field": "email", "personal": False}, "personal"),
    ],
)
def test_a_refusal_says_what_to_correct(ws, deal, arguments, words):
    with pytest.raises(Invalid, match=words):
        ws.call(ws.admin, "monark_update_field", STAGE | arguments)


def test_it_needs_manage_schema(ws, deal):
    with pytest.raises(Forbidden):
        ws.call(ws.member, "monark_update_field", STAGE | {"label": "Step"})
