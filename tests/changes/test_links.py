"""Undo, Revert and deletion where records link to each other."""

from unittest.mock import ANY

import pytest

from myapp.data.query import incoming_links
from tests.support.chat import Chat, words_of
from tests.support.deals import add_record, limit_model, make_model, read_record, set_rule
from tests.support.transfers import run_import


@pytest.fixture
def staff(ws):
    """Cy, Di and Ed report to Bob. Members own them all."""
    fields = [{"key": "name"}, {"key": "owner", "type": "user"}, {"key": "email", "type": "email"}]
    make_model(ws, "staff", fields)
    manager = {"key": "manager", "type": "relation", "target": "staff"}
    ws.call(ws.admin, "monark_add_field", {"key": "staff", "field": manager})
    people = {}
    for name in ("Ann", "Bob", "Cy", "Di", "Ed"):
        boss = people.get("Bob")
        people[name] = add_record(ws, "staff", name=name, owner=ws.member.id, manager=boss)["id"]
    return people


def change(ws, user, record, **data):
    ws.call(user, "monark_update_record", {"id": record, "data": data})
    return latest(ws)


def latest(ws):
    return ws.activity("record.")[-1].change_id


def undo(ws, change_id):
    """The refusal's message, if there is one."""
    answer = ws.web(ws.member).post("/account/changes/undo", json={"changes": [change_id]}).json
    return answer.get("error", {}).get("message")


def revert(ws, record, version):
    address = f"/data/staff/{record}/revert"
    page = ws.web(ws.member).post(address, data={"version": version}, follow_redirects=True)
    return words_of(page.text)


def manager_of(ws, record):
    return read_record(ws, {"id": record})["data"]["manager"]


def hide(ws, *records):
    set_rule(ws, "member", [{"field": "owner", "value": "@me"}], "staff")
    for record in records:
        change(ws, ws.admin, record, owner=ws.teammate.id)


def test_undoing_a_handover_gives_everyone_their_manager_back(ws, staff):
    reports = [staff[name] for name in ("Cy", "Di", "Ed")]
    moves = [{"id": one, "data": {"manager": "Ann"}} for one in reports]
    batch = {"key": "staff", "update": moves, "delete": [staff["Bob"]]}
    assert "linkedFrom" not in ws.call(ws.member, "monark_write_records", batch)
    listed = words_of(ws.web(ws.member).get("/account/changes").text)
    assert listed.count("Bob Ann") == 3
    assert undo(ws, latest(ws)) is None
    assert [manager_of(ws, one) for one in reports] == [staff["Bob"]] * 3


@pytest.mark.parametrize("way", ["undo", "revert"])
@pytest.mark.parametrize("fate", ["trashed", "hidden", "erased"])
def test_a_link_comes_back_whether_or_not_its_record_is_in_sight(ws, staff, way, fate):
    moved, bob = change(ws, ws.member, staff["Cy"], manager="Ann"), {"id": staff["Bob"]}
    if fate == "hidden":
        hide(ws, staff["Bob"])
    else:
        ws.call(ws.admin, "monark_delete_record", bob | {"hard": fate == "erased"})
    told = (undo(ws, moved) if way == "undo" else revert(ws, staff["Cy"], 1)) or ""
    if fate == "erased":
        assert "Manager linked to a record that has been erased since" in told
        assert manager_of(ws, staff["Cy"]) == staff["Ann"]
        return
    if fate == "trashed":
        assert "Bob (in the trash)" in ws.web(ws.member).get(f"/data/staff/{staff['Cy']}").text
        ws.call(ws.admin, "monark_restore_record", bob)
    else:
        assert "Bob" not in told + ws.web(ws.member).get("/account/changes").text
    assert manager_of(ws, staff["Cy"]) == staff["Bob"]


def test_a_deletion_counts_the_links_in_sight_at_every_door(ws, staff):
    hide(ws, staff["Ed"])
    sentence = "Links to it from 2 records in Staff show as empty until it is restored."
    chat, web = Chat(ws, ws.member), ws.web(ws.member)
    card = chat.submit_form("monark_delete_record", {"arg.id": staff["Bob"], "run": "1"})
    assert sentence in card.text
    assert sentence in web.get(f"/data/staff/{staff['Bob']}").text
    api = ws.with_token(ws.member)
    answer = api.delete(f"/api/v1/records/{staff['Bob']}").json
    assert answer == {"ok": True, "changeId": ANY, "linkedFrom": 2, "notice": sentence}
    assert api.delete(f"/api/v1/records/{staff['Ann']}").json == {"ok": True, "changeId": ANY}
    erased = web.post(
        "/data/staff/selected/erase", data={"ids": staff["Bob"]}, follow_redirects=True
    )
    assert "Links to it from 2 records in Staff are lost." in erased.text


def test_deleting_a_model_names_the_fields_that_link_to_it(ws, staff):
    for key in ("desks", "secrets"):
        make_model(ws, key, [{"key": "name"}, {"key": "by", "type": "relation", "target": "staff"}])
    limit_model(ws, "secrets", ["admin"])
    ws.set_role("builder", "data-models.manage-schema", "data-models.record-delete")
    web = ws.web(ws.add_user("builder", ["member", "builder"]))
    assert "Links to" not in web.get("/data/desks/settings").text
    assert "from By in Desks, show as empty" in web.get("/data/staff/settings").text
    web.post("/data/staff/settings/delete")
    assert "from By in Desks, are lost" in web.get("/data/-/trash").text


@pytest.mark.parametrize("is_hidden", [False, True])
def test_undoing_a_creation_is_refused_while_something_links_to_it(ws, staff, is_hidden):
    data = {"name": "Flo", "owner": "@me"}
    flo = ws.call(ws.member, "monark_create_record", {"key": "staff", "data": data})["id"]
    created = latest(ws)
    hide(ws, *[staff["Ed"]] * is_hidden)
    change(ws, ws.admin, staff["Ed"], manager=flo)
    told = undo(ws, created)
    assert told.startswith("Nothing was undone.")
    assert ("linked to it since" in told) != is_hidden
    assert manager_of(ws, staff["Ed"]) == flo
    change(ws, ws.admin, staff["Ed"], manager=None)
    assert undo(ws, created) is None


def test_undoing_a_restore_minds_only_the_links_made_since(ws, staff):
    for tool in ("monark_delete_record", "monark_restore_record"):
        ws.call(ws.member, tool, {"id": staff["Bob"]})
    restored = latest(ws)
    change(ws, ws.admin, staff["Cy"], name="Cyril")
    change(ws, ws.admin, staff["Ann"], manager="Bob")
    assert "linked to it since" in undo(ws, restored)
    change(ws, ws.admin, staff["Ann"], manager=None)
    assert undo(ws, restored) is None


def test_a_refusal_does_not_name_a_personal_field(ws, staff):
    actions = ("record-read", "record-write", "record-delete", "read-schema")
    ws.set_role("member", *(f"data-models.{action}" for action in actions))
    flo = ws.call(ws.member, "monark_create_record", {"key": "staff", "data": {"name": "Flo"}})
    created = latest(ws)
    arguments = {"id": flo["id"], "data": {"email": "flo@example.com"}}
    ws.call(ws.admin, "monark_update_record", arguments, opt_ins=["data-models:pii"])
    assert "changed or used since" in undo(ws, created)
    assert "Personal fields, which you cannot see, were left alone" in revert(ws, flo["id"], 1)


def test_an_imported_record_goes_back_to_its_imported_values(ws, staff):
    assert run_import(ws, "name,manager\nGus,Ann\n", model="staff").exit_code == 0
    (gus,) = ws.call(ws.admin, "monark_list_records", {"key": "staff", "search": "Gus"})["items"]
    change(ws, ws.member, gus["id"], name="Gustav", manager="Bob")
    page = ws.web(ws.member).get(f"/data/staff/{gus['id']}").text
    assert 'name="version" value="1"' in page
    assert "imported it" in page
    assert "as they were in version 1" in revert(ws, gus["id"], 1)
    assert read_record(ws, gus)["data"] == gus["data"] | {"email": None}


def test_counting_links_takes_one_query_a_field_and_stops_at_its_limit(ws, staff, monkeypatch):
    monkeypatch.setattr(incoming_links, "MAX_COUNTED", 2)
    set_rule(
        ws,
        "member",
        [{"field": "manager", "value": staff["Bob"]}, {"field": "name", "value": "Bob"}],
        "staff",
        "any",
    )
    with ws.queries() as statements:
        answer = ws.call(ws.member, "monark_delete_record", {"id": staff["Bob"]})
    assert "from at least 2 records in Staff" in answer["notice"]
    assert sum("incoming" in statement for statement in statements) == 1
