"""What depends on a field follows it, and what cannot is named first."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from myapp.data.model_schemas import TypeSpec
from myapp.data.operations.conversion import convert_field
from tests.support.accounts import set_profile
from tests.support.deals import add_record, make_model, read_record, set_rule, titles
from tests.support.fields import (
    FieldPages,
    accepted,
    left_behind,
    listed_dependents,
    save_view,
    view_state,
)
from tests.support.long_work import between_steps, treat_as_large

FIELDS = [
    {"key": "name"},
    {"key": "amount", "type": "decimal"},
    {"key": "city"},
    {"key": "stage", "type": "select", "choices": ["lead", "won", "lost"]},
    {"key": "at", "type": "datetime"},
]


@pytest.fixture
def deals(ws):
    make_model(ws, fields=FIELDS)
    return [
        add_record(ws, name="Small", amount=5, city="9", stage="lead"),
        add_record(ws, name="Large", amount=500, city="10", stage="won"),
        add_record(ws, name="Huge", amount=900.5, city="Oslo", at="2027-03-14T01:30:00Z"),
    ]


def shown_by(ws, view):
    return titles(ws, ws.admin, **{k: v for k, v in view_state(ws, view).items() if k != "key"})


def test_a_view_keeps_its_filter_sort_and_columns_when_a_field_gets_a_currency(ws, deals):
    over = [{"field": "amount", "op": "gt", "value": "100"}]
    view = save_view(ws, "Big", filter=over, sort="amount", fields=["amount", "city"])
    amount = FieldPages(ws, "amount")
    assert listed_dependents(amount.preview(type="decimal", currency="EUR", decimals="")) == [
        "Saved view: Big Follows"
    ]
    amount.convert(type="decimal", currency="EUR", decimals="")
    assert (shown_by(ws, view), view_state(ws, view)["fields"]) == (
        ["Large", "Huge"],
        ["amount", "city"],
    )


def test_a_filter_that_cannot_follow_is_named_before_and_on_the_view(ws, deals):
    view = save_view(ws, "O", filter=[{"field": "city", "op": "starts", "value": "O"}])
    save_view(ws, "Secret plan", user=ws.member, shared=False, sort="city")
    city = FieldPages(ws, "city")
    assert listed_dependents(city.preview(type="integer")) == [
        "Saved view: O Its filter on this field does not fit this type, and is left out. Check",
        "Saved view: Someone else’s view Follows",
    ]
    city.convert(type="integer")
    page = ws.web(ws.admin).get(f"/data/deals/views/{view}", follow_redirects=True)
    assert "filter on City (as text) is left out" in page.text
    FieldPages(ws, "city_as_text").press("restore")
    assert shown_by(ws, view) == ["Huge"]


def test_a_preview_holds_only_for_the_dependents_that_it_named(ws, deals):
    city = FieldPages(ws, "city")
    preview = city.preview(type="integer")
    save_view(ws, "No city", filter=[{"field": "city", "op": "empty"}])
    assert "has changed since the preview" in city.confirm(preview, type="integer").text
    assert "may pick other records" in listed_dependents(city.preview(type="integer"))[0]


def test_a_row_rule_follows_where_it_picks_the_same_records(ws, deals):
    set_rule(ws, "viewer", [{"field": "amount", "op": "lt", "value": 100}])
    FieldPages(ws, "amount").convert(type="decimal", currency="EUR", decimals="")
    add_record(ws, name="Later", amount=101)
    assert titles(ws, ws.viewer) == ["Small"]


@pytest.mark.parametrize(
    ("condition", "spec"),
    [
        # Oslo would become empty.
        ({"field": "city", "op": "empty"}, {"type": "integer"}),
        # The same today, but tomorrow's 100 is more than 95 only as a number.
        ({"field": "city", "op": "gt", "value": "95"}, {"type": "number"}),
        ({"field": "amount", "op": "lt", "value": 100}, {"type": "text"}),
        ({"field": "at", "op": "lte", "value": "@today"}, {"type": "date"}),
        ({"field": "stage", "op": "ne", "value": "won"}, {"type": "select", "choices": "lead"}),
    ],
)
def test_a_row_rule_that_could_widen_stops_the_change(ws, deals, condition, spec):
    set_rule(ws, "viewer", [condition])
    seen, pages = titles(ws, ws.viewer), FieldPages(ws, condition["field"])
    preview = pages.preview(**spec)
    assert listed_dependents(preview)[0].endswith("Change that rule first. Stops this")
    assert "accepted_losses" not in preview.text
    forced = pages.browser.post(f"{pages.path}/type", data=spec | {"accepted_losses": 9})
    assert "Change that rule first" in forced.text
    assert titles(ws, ws.viewer) == seen


def test_what_uses_a_field_is_named_before_it_is_archived(ws, deals):
    view = save_view(ws, "By city", sort="city")
    city = FieldPages(ws, "city")
    assert city.used_by() == ["Saved view: By city"]
    assert "Saved view “By city”: It is no longer sorted" in city.browser.get(city.path).text
    city.press("archive")
    page = city.browser.get(f"/data/deals/views/{view}", follow_redirects=True)
    assert "not sorted by City" in page.text


def test_removing_a_choice_that_a_view_needs_asks_first(ws, deals):
    save_view(ws, "Lost", filter=[{"field": "stage", "value": "lost"}])
    stage = FieldPages(ws, "stage")
    asked = stage.save(choices="lead\nwon")
    assert left_behind(asked)[0].startswith("Saved view: Lost. It filters by a choice")
    assert titles(ws, ws.admin, filter=[{"field": "stage", "value": "lost"}]) == []
    assert left_behind(stage.save(choices="lead\nwon", accepted="something else"))
    assert stage.save(choices="lead\nwon", accepted=accepted(asked)).status_code == 302


def test_defaults_and_unique_follow_or_are_named(ws):
    fields = [
        {"key": "name", "unique": True},
        {"key": "due", "type": "date", "default": "@today"},
        {"key": "size", "unique": True, "default": "7"},
    ]
    make_model(ws, fields=fields)
    add_record(ws, name="A", size="1")
    twin = add_record(ws, name="B", size="1.0")
    due, size = FieldPages(ws, "due"), FieldPages(ws, "size")
    assert listed_dependents(due.preview(type="datetime")) == ["Setting: Default Follows"]
    assert "is removed" in listed_dependents(due.preview(type="text"))[0]
    assert "values may repeat" in listed_dependents(size.preview(type="long_text"))[0]
    assert "1 would have the same value" in listed_dependents(size.preview(type="integer"))[0]
    ws.call(ws.admin, "monark_delete_record", {"id": twin["id"]})
    size.convert(type="integer")
    FieldPages(ws, "name").convert(type="select", choices="A\nB\nC")
    made = add_record(ws, name="C")
    assert (made["title"], made["data"]["size"]) == ("C", 7)


def viewer_finds(ws, record, word):
    """On the record's page with its history, through a tool, or by search."""
    page = ws.web(ws.viewer).get(f"/data/deals/{record['id']}").text
    read = ws.call(ws.viewer, "monark_get_record", {"id": record["id"]})
    return word in page or word in str(read) or bool(titles(ws, ws.viewer, search=word))


@pytest.mark.parametrize("marked", ["city", "city_as_text"])
def test_the_personal_mark_is_shared_with_the_copies_that_changes_of_type_left(ws, deals, marked):
    FieldPages(ws, "city").convert(type="long_text")
    FieldPages(ws, "city").convert(type="text")
    FieldPages(ws, "city_as_text").press("restore")
    pages = FieldPages(ws, marked)
    asked = pages.save(personal=True)
    assert left_behind(asked)[0].endswith("and becomes personal too.")
    assert viewer_finds(ws, deals[2], "Oslo")
    pages.save(personal=True, accepted=accepted(asked))
    FieldPages(ws, "city_as_long_text").press("restore")
    assert not viewer_finds(ws, deals[2], "Oslo")

    pages.save(personal=False, accepted=accepted(pages.save(personal=False)))
    assert ws.call(ws.viewer, "monark_get_record", {"id": deals[2]["id"]}).get("notice") is None


def test_a_copy_of_the_title_cannot_be_made_personal(ws, deals):
    FieldPages(ws, "name").convert(type="text")
    copy = FieldPages(ws, "name_as_text")
    copy.press("restore")
    assert "has the same values, and is the title" in copy.save(personal=True).text


@pytest.mark.parametrize(
    ("kind", "expected", "caution"),
    [
        ("date", "2027-03-13", "Times of day are dropped"),
        ("text", "2027-03-13 17:30-08:00", "as they are in America/Los_Angeles"),
    ],
)
def test_a_time_converts_as_it_reads_on_the_clock(ws, deals, kind, expected, caution):
    set_profile(ws.web(ws.admin), timezone="America/Los_Angeles")
    at = FieldPages(ws, "at")
    preview = at.preview(type=kind).text
    assert caution in preview and "None is lost" not in preview
    at.convert(type=kind)
    assert read_record(ws, deals[2])["data"]["at"] == expected


def test_links_to_the_trash_are_kept_or_counted_as_lost(ws, deals):
    links = {"key": "links", "type": "relation", "target": "deals", "multiple": True}
    ws.call(ws.admin, "monark_add_field", {"key": "deals", "field": links})
    child = add_record(ws, name="Child", links=[deal["id"] for deal in deals])
    ws.call(ws.admin, "monark_delete_record", {"id": deals[0]["id"]})
    ws.call(ws.admin, "monark_delete_record", {"id": deals[1]["id"], "hard": True})
    pages = FieldPages(ws, "links")
    assert "counting any in the trash" in pages.preview(type="relation", target="deals").text
    pages.convert(type="text")
    assert read_record(ws, child)["data"]["links"] == "Small; Huge"


def test_links_that_one_cannot_see_are_counted_as_lost(ws, deals):
    make_model(
        ws, "notes", [{"key": "name"}, {"key": "deal", "type": "relation", "target": "deals"}]
    )
    add_record(ws, "notes", name="Call", deal=deals[2]["id"])
    permissions = ("read-schema", "manage-schema", "record-read")
    ws.set_role("builder", *(f"data-models.{name}" for name in permissions))
    set_rule(ws, "builder", [{"field": "stage", "value": "won"}])
    preview = FieldPages(ws, "deal", "notes", ws.add_user("bo", ["builder"])).preview(type="text")
    assert "a record that you cannot see" in preview.text and "Huge" not in preview.text


def test_dependents_of_a_large_model_follow_only_once_its_values_have(ws, deals, monkeypatch):
    treat_as_large(monkeypatch, rows_a_step=1)
    set_rule(ws, "viewer", [{"field": "city", "value": "9"}])
    view = save_view(ws, "Ten", filter=[{"field": "city", "value": "10"}])
    seen = []

    def look(_step):
        with ThreadPoolExecutor() as other:
            seen.append(other.submit(lambda: (titles(ws, ws.viewer), shown_by(ws, view))).result())

    with between_steps(look), ws.acting_as(ws.admin) as admin:
        convert_field(admin, "deals", "city", TypeSpec(type="integer"), accepted_losses=1)
    assert len(seen) > 3 and all(one == (["Small"], ["Large"]) for one in seen)
    assert view_state(ws, view)["filter"] == [{"field": "city", "value": 10}]
