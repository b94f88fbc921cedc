import pytest

from myapp.core.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from myapp.data.model_schemas import TypeSpec
from myapp.data.operations import fields, models
from myapp.data.operations.conversion import convert_field, preview_conversion
from myapp.data.operations.fields import ChangeField
from tests.support.deals import add_record, make_model, read_record, set_rule, titles


@pytest.fixture
def deal(ws):
    make_model(ws)
    return add_record(ws, name="Acme", notes="urgent", stage="won", amount=12.5)


def as_admin(ws, operation, *arguments, **keywords):
    with ws.acting_as(ws.admin) as actor:
        return operation(actor, "deals", *arguments, **keywords)


def test_a_model_describes_itself(ws):
    specs = [
        {"label": "E-mail", "type": "email"},
        {"label": "Cost Total $", "type": "decimal"},
        {"label": "Who"},
    ]
    ws.call(ws.admin, "monark_create_model", {"name": "Big Customers", "fields": specs})
    model = ws.call(ws.viewer, "monark_get_model", {"key": "big-customers"})
    assert [(field["key"], field["personal"]) for field in model["fields"]] == [
        ("e_mail", True),
        ("cost_total", False),
        ("who", False),
    ]
    assert model["titleField"] == "who"
    assert (
        ws.call(ws.viewer, "monark_list_model_fields", {"key": "big-customers"})["items"]
        == model["fields"]
    )


def test_models_are_listed_in_pages(ws):
    for key in ("c", "a", "b"):
        make_model(ws, key, [])
    first = ws.call(ws.viewer, "monark_list_models", {"limit": 2})
    rest = ws.call(ws.viewer, "monark_list_models", {"cursor": first["nextCursor"]})
    assert [model["key"] for model in first["items"] + rest["items"]] == ["a", "b", "c"]
    assert (first["total"], rest["nextCursor"]) == (3, None)


@pytest.mark.parametrize(
    ("specs", "error", "cause"),
    [
        ([{"key": "a"}, {"label": "A"}], Invalid, "fields.1.key"),
        ([{"key": "a", "type": "money"}], Invalid, "Valid: text, long_text"),
        ([{"key": "a", "type": "select"}], Invalid, "fields.0.choices"),
        ([{"key": "a", "choices": ["x"]}], Invalid, "has no choices"),
        ([{"key": "a", "type": "decimal", "currency": "XYZ"}], Invalid, "not a currency"),
        ([{"key": "a", "type": "relation", "target": "nothing"}], Invalid, "fields.0.target"),
        ([{"key": "a", "type": "date", "default": "soon"}], Invalid, "fields.0.default"),
        ([{"key": f"f{n}"} for n in range(301)], TooLarge, "300"),
    ],
)
def test_a_bad_model_leaves_nothing_behind(ws, specs, error, cause):
    with pytest.raises(error, match=cause):
        make_model(ws, "things", specs)
    assert make_model(ws, "things", [])["key"] == "things"


def test_only_those_who_manage_the_schema_add_fields(ws, deal):
    arguments = {"key": "deals", "field": {"key": "parent", "type": "relation", "target": "deals"}}
    with pytest.raises(Forbidden):
        ws.call(ws.member, "monark_add_field", arguments)
    ws.call(ws.admin, "monark_add_field", arguments)
    assert add_record(ws, name="Child", parent="acme")["data"]["parent"] == deal["id"]
    assert titles(ws, ws.member, filter=[{"field": "parent", "op": "present"}]) == ["Child"]


def test_a_field_keeps_its_values_through_rename_reorder_archive_and_restore(ws, deal):
    as_admin(ws, fields.change_field, "notes", ChangeField(key="memo", label="Memo"))
    as_admin(ws, fields.reorder_fields, ["memo"])
    assert next(iter(read_record(ws, deal)["data"].items())) == ("memo", "urgent")
    as_admin(ws, fields.archive_field, "memo")
    assert ("memo" in read_record(ws, deal)["data"], titles(ws, ws.member, search="urgent")) == (
        False,
        [],
    )
    as_admin(ws, fields.restore_field, "memo")
    assert titles(ws, ws.member, search="urgent") == ["Acme"]


def test_making_a_field_personal_takes_it_out_of_search(ws, deal):
    as_admin(ws, fields.change_field, "notes", ChangeField(personal=True))
    assert titles(ws, ws.admin, search="urgent") == []


def test_a_change_that_existing_records_or_rules_contradict_is_refused(ws, deal):
    add_record(ws, name="Acme")
    set_rule(ws, "viewer", [{"field": "stage", "value": "won"}])
    refused = [
        ((fields.change_field, "name", ChangeField(unique=True)), "same Name"),
        ((fields.change_field, "name", ChangeField(personal=True)), "title"),
        ((fields.change_field, "stage", ChangeField(choices=["lead"])), "still have “won”"),
        ((fields.archive_field, "name"), "title"),
        ((fields.archive_field, "stage"), "row rule"),
    ]
    for call, cause in refused:
        with pytest.raises(Invalid, match=cause):
            as_admin(ws, *call)


def test_a_type_change_reports_its_losses_first_and_the_old_values_can_be_recovered(ws):
    make_model(ws, fields=[{"key": "name"}, {"key": "size", "unique": True}])
    good, bad = add_record(ws, name="Good", size="12"), add_record(ws, name="Bad", size="n/a")
    number = TypeSpec(type="integer")
    seen = as_admin(ws, preview_conversion, "size", number)
    assert (seen.converted, [(loss.record.title, loss.value) for loss in seen.examples]) == (
        1,
        [("Bad", "n/a")],
    )
    with pytest.raises(Conflict):
        as_admin(ws, convert_field, "size", number, accepted_losses=0)
    assert read_record(ws, good)["data"]["size"] == "12"

    as_admin(ws, convert_field, "size", number, accepted_losses=1)
    assert [read_record(ws, record)["data"]["size"] for record in (good, bad)] == [12, None]
    with pytest.raises(Conflict):
        add_record(ws, name="Same", size=12)
    as_admin(ws, fields.restore_field, "size_as_text")
    assert read_record(ws, bad)["data"]["size_as_text"] == "n/a"


def test_conversions_carry_values_between_kinds(ws, deal):
    make_model(ws, "tags", [])
    tag = add_record(ws, "tags", name="Urgent")
    steps = [
        ("stage", {"type": "multi_select"}, ["won"]),
        ("stage", {"type": "text"}, "won"),
        ("stage", {"type": "select"}, "won"),
        ("amount", {"type": "text"}, "12.5"),
        ("notes", {"type": "relation", "target": "tags"}, tag["id"]),
        ("notes", {"type": "text"}, "Urgent"),
    ]
    for key, spec, expected in steps:
        as_admin(ws, convert_field, key, TypeSpec(**spec), accepted_losses=0)
        assert read_record(ws, deal)["data"][key] == expected


def test_a_deleted_model_comes_back_whole(ws, deal):
    as_admin(ws, models.delete_model)
    with pytest.raises(NotFound):
        read_record(ws, deal)
    with pytest.raises(Conflict, match="trash"):
        make_model(ws)
    as_admin(ws, models.restore_model)
    assert read_record(ws, deal) == deal


def test_a_new_model_inherits_nothing_from_an_erased_one_with_its_key(ws, deal):
    ws.set_role("viewer", "data-models.read-schema", "data-models.deals-record-read")
    token = ws.with_token(ws.admin, "data-models.read-schema", "data-models.deals-record-read")
    as_admin(ws, models.delete_model)
    as_admin(ws, models.erase_model)
    make_model(ws)
    assert titles(ws, ws.member) == []
    assert [row.after for row in ws.activity("record.")] == [None]
    with pytest.raises(Forbidden):
        titles(ws, ws.viewer)
    assert token.get("/api/v1/models/deals/records").status_code == 403


def test_a_personal_field_leaves_no_trace_through_a_change_of_type(ws, deal):
    as_admin(ws, convert_field, "notes", TypeSpec(type="text"), accepted_losses=0)
    as_admin(ws, fields.change_field, "notes", ChangeField(personal=True))
    page = f"/data/deals/{deal['id']}"
    assert "urgent" not in ws.web(ws.viewer).get(page).text
    assert "Notes (as long text)" in ws.web(ws.member).get(page).text
    with pytest.raises(Invalid, match="These values are personal"):
        as_admin(ws, convert_field, "notes", TypeSpec(type="select"), accepted_losses=0)


def test_a_wrong_key_lists_the_models_only_for_those_who_read_the_schema(ws, deal):
    batch, delete = {"key": "nope", "delete": [deal["id"]]}, "data-models.record-delete"
    for scopes, listed in (([delete], False), ([delete, "data-models.read-schema"], True)):
        with pytest.raises(NotFound) as refused:
            ws.call(ws.admin, "monark_write_records", batch, scopes=scopes)
        assert ("deals" in refused.value.message) == listed


def test_a_person_as_a_default_is_kept_by_id(ws):
    make_model(ws, fields=[{"key": "owner", "type": "user", "default": ws.admin.email}])
    (field,) = ws.call(ws.viewer, "monark_list_model_fields", {"key": "deals"})["items"]
    made = ws.call(ws.member, "monark_create_record", {"key": "deals", "data": {}})
    assert field["default"] == made["data"]["owner"] == ws.admin.id


def test_allowing_several_links_keeps_those_to_records_in_the_trash(ws, deal):
    parent = {"key": "parent", "type": "relation", "target": "deals"}
    ws.call(ws.admin, "monark_add_field", {"key": "deals", "field": parent})
    child = add_record(ws, name="Child", parent=deal["id"])
    ws.call(ws.admin, "monark_delete_record", {"id": deal["id"]})
    several = TypeSpec(type="relation", target="deals", multiple=True)
    as_admin(ws, convert_field, "parent", several, accepted_losses=0)
    ws.call(ws.admin, "monark_restore_record", {"id": deal["id"]})
    assert read_record(ws, child)["data"]["parent"] == [deal["id"]]
    assert titles(ws, ws.admin, filter=[{"field": "parent", "value": "Acme"}]) == ["Child"]
