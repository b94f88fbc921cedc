from concurrent.futures import ThreadPoolExecutor

import pytest

from myapp.core.audit.previews import describe, preview
from myapp.core.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from myapp.core.registry import registry
from myapp.core.schemas import PageArguments
from myapp.data.operations.history import record_history, revert_record, save_edits
from myapp.data.operations.undo import undo
from tests.support.deals import DEAL_FIELDS, add_record, make_model, read_record, titles


@pytest.fixture
def deal(ws):
    make_model(ws, fields=[*DEAL_FIELDS, {"key": "code", "unique": True}])
    return add_record(ws, name="Acme", amount=10, code="A1", email="buyer@example.com")


def update(ws, record, **data):
    return ws.call(ws.member, "monark_update_record", {"id": record["id"], "data": data})


def history(ws, user, record):
    with ws.acting_as(user) as actor:
        entries = [row.entry for row in record_history(actor, record["id"], PageArguments()).rows]
        return [
            [(f.label, f.before, f.after) for f in change.fields]
            for change in describe(actor, entries)
        ]


def test_data_may_arrive_as_a_json_string(ws, deal):
    record = ws.call(ws.member, "monark_create_record", {"key": "deals", "data": '{"name":"A"}'})
    assert record["title"] == "A"


def test_a_save_that_changes_nothing_is_not_a_change(ws, deal):
    assert update(ws, deal, name="Acme", amount="10.00")["version"] == 1
    assert ws.activity("record.updated") == []


def test_concurrent_edits_to_different_fields_all_survive(ws, deal):
    edits = {
        "name": "New",
        "notes": "Noted",
        "amount": 7,
        "stage": "won",
        "due": "2027-01-01",
        "code": "B",
    }
    with ThreadPoolExecutor(len(edits)) as pool:
        list(pool.map(lambda key: update(ws, deal, **{key: edits[key]}), edits))
    saved = read_record(ws, deal)
    assert ({key: saved["data"][key] for key in edits}, saved["version"]) == (edits, 7)
    assert titles(ws, ws.member, search="new noted won") == ["New"]


def test_an_edit_from_an_old_version_conflicts_only_on_the_same_field(ws, deal):
    update(ws, deal, amount=20)
    with ws.acting_as(ws.teammate) as actor:
        assert save_edits(actor, deal["id"], {"name": "Mine"}, seen_version=1).data["amount"] == 20
        with pytest.raises(Conflict) as conflict:
            save_edits(actor, deal["id"], {"amount": 30}, seen_version=1)
    assert list(conflict.value.fields) == ["data.amount"]


def test_a_unique_value_is_free_while_its_record_is_in_the_trash(ws, deal):
    with pytest.raises(Conflict, match=r"data\.code"):
        add_record(ws, name="Copy", code="A1")
    ws.call(ws.member, "monark_delete_record", {"id": deal["id"]})
    add_record(ws, name="Copy", code="A1")
    with pytest.raises(Conflict, match=r"data\.code"):
        ws.call(ws.member, "monark_restore_record", {"id": deal["id"]})
    assert titles(ws, ws.member) == ["Copy"]


def test_only_one_of_many_racing_for_a_unique_value_wins(ws, deal):
    def claim(number):
        try:
            return add_record(ws, name=f"Try {number}", code="Z")
        except Conflict:
            return None

    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(claim, range(8)))) == 1


def test_a_batch_is_all_or_nothing(ws, deal):
    batch = {
        "key": "deals",
        "update": [{"id": deal["id"], "data": {"name": "New"}}],
        "create": [{"name": "B"}],
    }
    with pytest.raises(Invalid) as refusal:
        ws.call(
            ws.member,
            "monark_write_records",
            batch | {"create": [{"name": "B"}, {"name": "C", "amount": "x"}]},
        )
    assert list(refusal.value.fields) == ["create.1.data.amount"]
    with pytest.raises(TooLarge, match="200"):
        ws.call(ws.member, "monark_write_records", batch | {"create": [{"name": "B"}] * 200})
    scopes = ["data-models.read-schema", "data-models.record-read", "data-models.record-write"]
    with pytest.raises(Forbidden, match="record-delete"):
        ws.call(ws.member, "monark_write_records", batch | {"delete": [deal["id"]]}, scopes=scopes)
    assert titles(ws, ws.member) == ["Acme"]

    ws.call(ws.member, "monark_write_records", batch, scopes=scopes)
    assert titles(ws, ws.member) == ["B", "New"]
    assert len({row.change_id for row in ws.activity("record.")[1:]}) == 1


def test_history_shows_before_and_after_and_reverts(ws, deal):
    update(ws, deal, amount=20, stage="won")
    update(ws, deal, amount=30)
    assert history(ws, ws.member, deal)[1] == [
        ("Amount", "$10.00", "$20.00"),
        ("Stage", None, "won"),
    ]
    assert ("Email", None, "buyer@example.com") in history(ws, ws.member, deal)[-1]
    assert "buyer" not in str(history(ws, ws.viewer, deal))
    with ws.acting_as(ws.viewer) as actor, pytest.raises(Forbidden):
        revert_record(actor, deal["id"], 1)
    with ws.acting_as(ws.member) as actor:
        revert_record(actor, deal["id"], 1)
    assert read_record(ws, deal)["data"] == deal["data"]


def test_a_hard_delete_erases_values_and_keeps_who_did_what(ws, deal):
    update(ws, deal, name="Secret")
    ws.call(ws.member, "monark_delete_record", {"id": deal["id"], "hard": True})
    rows = ws.activity("record.")
    assert [(row.action, bool(row.before or row.after)) for row in rows] == [
        ("record.created", False),
        ("record.updated", False),
        ("record.erased", False),
    ]
    assert rows[1].user_id == ws.member.id
    with pytest.raises(NotFound):
        ws.call(ws.member, "monark_restore_record", {"id": deal["id"]})


def test_undo_walks_back_unless_it_would_overwrite_a_later_change(ws, deal):
    update(ws, deal, amount=20)
    update(ws, deal, amount=30)
    ws.call(ws.member, "monark_delete_record", {"id": deal["id"]})
    created, first, second, deleted = (row.entry for row in ws.activity("record."))
    with ws.acting_as(ws.member) as actor:
        with pytest.raises(Conflict, match="deleted since"):
            undo(actor, second)
        undo(actor, deleted)
        for entry in (first, created):
            with pytest.raises(Conflict, match="Amount has been changed"):
                undo(actor, entry)
        for entry in (second, first, created):
            undo(actor, entry)
    assert titles(ws, ws.member) == []


def test_a_preview_shows_the_write_without_making_it(ws, deal):
    def look():
        with ws.acting_as(ws.member) as actor:
            tool = registry().tool("monark_update_record")
            return preview(actor, tool, {"id": deal["id"], "data": {"amount": 99}})

    first = look()
    (change,) = first.changes
    assert (change.subject.title, change.fields[0].before, change.fields[0].after) == (
        "Acme",
        "$10.00",
        "$99.00",
    )
    assert (read_record(ws, deal), ws.activity("record.updated")) == (deal, [])
    assert look().fingerprint == first.fingerprint
    update(ws, deal, notes="Meanwhile")
    assert look().fingerprint != first.fingerprint


def test_a_caller_who_only_writes_cannot_tell_a_right_guess_from_a_wrong_one(ws, deal):
    scopes = ["data-models.record-write"]
    answers = [
        ws.call(ws.member, "monark_update_record", {"id": deal["id"], "data": guess}, scopes=scopes)
        for guess in ({"amount": 10}, {"amount": 11})
    ]
    assert [answer["version"] for answer in answers] == [2, 3]
    assert answers[0]["updatedAt"] != deal["updatedAt"]


def test_a_blank_slug_changes_nothing_and_clearing_has_its_own_spelling(ws, deal):
    api, path = ws.with_token(ws.member), f"/api/v1/records/{deal['id']}"
    api.patch(path, json={"slug": "mine"})
    for amount, blank in enumerate(("", " ", None)):
        saved = api.patch(path, json={"data": {"amount": amount}, "slug": blank}).json
        assert (saved["slug"], saved["data"]["amount"]) == ("mine", amount)
    assert api.patch(path, json={"slug": "other", "clearSlug": True}).status_code == 400
    assert api.patch(path, json={"clearSlug": True}).json["slug"] == deal["slug"]
    for typed, slug in (("Again", "again"), ("", deal["slug"])):
        ws.web(ws.member).post(f"/data/deals/{deal['id']}/slug", data={"slug": typed})
        assert read_record(ws, deal)["slug"] == slug
