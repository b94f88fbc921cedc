"""A field's pages name the automations that a rename would break."""

import re

import pytest

from tests.support.deals import make_model
from tests.support.graphs import MANUAL, create, node, on, save

pytestmark = pytest.mark.one_database

STAGE = "/data/deals/settings/fields/stage"
IS_WON = node("won", "condition", left="{{ trigger.record.data.stage }}", op="eq", right="Won")
NOTE = node("note", "notify", message='{{ trigger.record.data["stage"] }}')
FIND = node("find", "monark_list_records", key="deals")


def listed(ws, path, user=None):
    notice = re.search(r'(?s)id="dependents".*?</div>', ws.web(user or ws.admin).get(path).text)
    items = re.findall(r"(?s)<li>(.*?)</li>", notice[0] if notice else "")
    return sorted(" ".join(re.sub("<.*?>", "", item).split()) for item in items)


def test_those_that_name_the_field_or_a_choice_are_listed(ws):
    make_model(ws)
    make_model(ws, "leads")
    assert listed(ws, STAGE) == []
    for name, nodes in {
        "Condition": (on("record.updated", model="deals"), IS_WON),
        "Any model": (on("record.created"), NOTE),
        "Watch": (on("record.updated", model="deals", changed=["Stage"]),),
        "Write": (MANUAL, create("add", "deals", name="A", stage="lead")),
        "Sort": (MANUAL, FIND | {"config": {"key": "deals", "sort": "due,-stage"}}),
        "Other field": (MANUAL, FIND, create("add", "deals", name="We won the next stage")),
        "Other model": (on("record.updated", model="leads"), IS_WON),
    }.items():
        save(ws, *nodes, name=name)

    assert listed(ws, STAGE) == ["Any model", "Condition (won)", "Sort", "Watch", "Write (lead)"]
    assert listed(ws, f"{STAGE}/choices") == ["Condition (won)", "Write (lead)"]


def test_one_that_the_person_may_not_see_is_listed_without_its_name(ws):
    make_model(ws)
    save(ws, on("record.updated", model="deals"), IS_WON, name="Bonus")
    ws.set_role("builder", "data-models.read-schema", "data-models.manage-schema")
    builder = ws.add_user("builder", ["builder"])
    assert listed(ws, f"{STAGE}/choices", builder) == ["An automation that you may not open (won)"]
