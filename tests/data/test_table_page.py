import re
from urllib.parse import parse_qs, urlsplit

import pytest

from myapp.data.operations import browsing
from myapp.data.operations.fields import ChangeField, archive_field, change_field, restore_field
from myapp.data.types import FIELD_TYPES
from tests.support.deals import add_record, make_model, read_record, set_rule, titles
from tests.support.record_pages import (
    EVERY_TYPE,
    address,
    link_in,
    make_deals_and_firms,
    path_of,
    row_titles,
    submit,
)

TABLE = "/data/deals"
WON = [{"field": "stage", "op": "eq", "value": "won"}]
MINE = [{"field": "owner", "value": "@me"}]
BY_EMAIL = [{"field": "email", "op": "eq", "value": "ada@example.org"}]


@pytest.fixture
def web(ws):
    make_deals_and_firms(ws)
    return ws.web(ws.member)


@pytest.fixture
def deals(ws, web):
    me, email = ws.member.id, "ada@example.org"
    return [
        add_record(
            ws, name="Alpha", stage="won", amount=0.1, owner=me, email=email, due="2027-01-05"
        ),
        add_record(ws, name="Beta", stage="won", amount=0.2, tags=["big", "new"], due="2027-02-05"),
        add_record(ws, name="Gamma", stage="lead", amount=-7, owner=me, tags=["big"]),
    ]


def add_many(ws, count, key="deals", /, **data):
    rows = [{"name": f"R{n:03}", **data} for n in range(count)]
    written = ws.call(ws.admin, "monark_write_records", {"key": key, "create": rows})
    return [record["id"] for record in written["created"]]


def headings(page):
    return re.findall(r'data-field="(\w+)"', page.text)


def bars(page):
    figures = re.findall(r'<td class="numeric">(?:<a[^>]*>)?([^<]*)<', page.text)
    labels = re.findall(r'<th scope="row">(?:<a[^>]*>)?([^<]*)<', page.text)
    return dict(zip([*labels, "overall"], figures, strict=True))


def test_the_address_holds_the_state_in_the_words_of_the_api(ws, web, deals):
    assert row_titles(web.get(TABLE)) == ["Gamma", "Beta", "Alpha"]
    assert row_titles(web.get(address(TABLE, search="alp"))) == ["Alpha"]
    either = [*WON, {"field": "amount", "op": "lt", "value": 0}]
    page = web.get(
        address(TABLE, filter=either, match="any", sort="amount", fields="due,createdBy")
    )
    assert row_titles(page) == ["Gamma", "Alpha", "Beta"]
    assert headings(page) == ["name", "due"] and "3 records" in page.text

    query = urlsplit(link_in(page, "Export as CSV")).query.replace("versions=true", "")
    assert parse_qs(query).keys() == {"filter", "match", "sort", "fields"}
    listed = ws.with_token(ws.member).get(f"/api/v1/models/deals/records?{query}").json
    assert [record["title"] for record in listed["items"]] == row_titles(page)
    for link in ("Export as CSV", "/kanban/deals", "/calendar/deals"):
        assert web.get(link_in(page, link)).status_code == 200


def test_pages_follow_each_other_and_a_long_count_stops(ws, web, monkeypatch):
    add_many(ws, 60, stage="won")
    first = web.get(address(TABLE, sort="name"))
    second = web.get(link_in(first, "Show more"))
    assert row_titles(first) + row_titles(second) == [f"R{n:03}" for n in range(60)]
    assert "60 records" in second.text and not link_in(second, "Show more")
    assert "60 records" in web.get(address(TABLE, filter=WON)).text
    monkeypatch.setattr(browsing, "MAX_COUNTED", 55)
    assert "More than 55 records" in web.get(address(TABLE, filter=WON)).text


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"filter": [{"field": "stag", "value": "won"}]}, "Valid: name"),
        ({"filter": [{"field": "amount", "op": "gt", "value": "lots"}]}, "is not a number"),
        ({"filter": [{"field": "tags", "op": "in", "value": '["big'}]}, "cannot be shown"),
        ({"filter": "[{"}, "Filter"),
        ({"sort": "tags"}, "has no order"),
        ({"cursor": "nonsense"}, "nextCursor"),
    ],
)
@pytest.mark.one_database
def test_a_bad_address_says_why_and_shows_no_rows(web, deals, query, cause):
    page = web.get(address(TABLE, **query))
    assert page.status_code == 400 and re.search(cause, page.text) and "Alpha" not in page.text


@pytest.mark.one_database
def test_the_builder_has_a_row_for_every_type_and_operator(web):
    assert {field.get("type", "text") for field in EVERY_TYPE} == FIELD_TYPES.keys()
    for field in EVERY_TYPE:
        for op in ("", *FIELD_TYPES[field.get("type", "text")].operators):
            row = web.get(f"{TABLE}/condition?field={field['key']}&op={op}")
            assert f'<option value="{field["key"]}" selected' in row.text
            assert not op or f'<option value="{op}" selected' in row.text


@pytest.mark.one_database
def test_values_stay_text(ws, web):
    markup = '"><img src=x>'
    firm = add_record(ws, "firms", name=markup)
    record = add_record(
        ws, name=markup, notes=markup, firms=[firm["id"]], site=f"a.example/{markup}"
    )
    filtered = address(TABLE, search=markup, filter=[{"field": "name", "value": markup}])
    for path in (TABLE, filtered, path_of(record), f"{TABLE}/summary?groupBy=name"):
        page = web.get(path).text
        assert "&lt;img src=x&gt;" in page and "<img src=x" not in page


def test_personal_fields_and_row_rules_hold(ws, web, deals):
    viewer = ws.web(ws.viewer)
    assert "ada@example.org" in web.get(TABLE).text
    for query in ({}, {"fields": "name,email"}, {"search": "ada"}):
        assert "ada@example.org" not in viewer.get(address(TABLE, **query)).text
    assert "Alpha" not in viewer.get(address(TABLE, search="ada")).text
    assert viewer.get(f"{TABLE}/suggestions?search=ada").json["items"] == []
    for path in (
        address(TABLE, filter=BY_EMAIL),
        address(TABLE, sort="email"),
        f"{TABLE}/summary?groupBy=email",
        f"{TABLE}/condition?field=email",
    ):
        assert (web.get(path).status_code, viewer.get(path).status_code) == (200, 403)

    set_rule(ws, "member", MINE)
    assert row_titles(web.get(TABLE)) == ["Gamma", "Alpha"]
    assert bars(web.get(f"{TABLE}/summary")) == {"lead": "1", "won": "1", "overall": "2"}
    assert ws.web(ws.outsider).get(TABLE).status_code == 403
    assert ws.web().get(TABLE).location.startswith("/login")


def test_a_filter_does_not_name_a_hidden_record(ws, web):
    firm = add_record(ws, "firms", name="Secret")
    path = address(TABLE, filter=[{"field": "firms", "value": firm["id"]}])
    assert "Secret" in web.get(path).text
    set_rule(ws, "member", MINE, "firms")
    assert "Secret" not in web.get(path).text


def test_the_query_count_does_not_grow_with_the_rows(ws, web):
    def cost_after(count):
        add_many(ws, count, owner=ws.member.id, firms=add_many(ws, count, "firms"))
        web.get(TABLE)
        with ws.queries() as statements:
            web.get(TABLE)
        return len(statements)

    assert (cost_after(2), cost_after(40), cost_after(40)) == (5, 5, 6)  # The last also counts.


@pytest.mark.one_database
def test_a_wide_model_starts_with_its_first_columns(ws):
    make_model(ws, fields=[{"key": "name"}] + [{"key": f"c{n}"} for n in range(299)])
    add_record(ws, name="Wide", c298="far")
    page = ws.web(ws.member).get(TABLE)
    assert len(headings(page)) == 20 and "280 hidden" in page.text
    assert ">far</td>" in ws.web(ws.member).get(address(TABLE, fields="c298")).text


def test_a_cell_is_edited_alone(ws, web, deals):
    cell = f"{path_of(deals[0])}/cells/amount"
    opened = web.get(cell)
    assert "is not a number" in submit(web, cell, opened, amount="lots").json["html"]
    saved = submit(web, cell, opened, amount="5", name="Not this").json
    assert saved["saved"] and "$5.00" in saved["html"]
    clash = submit(web, cell, opened, amount="6")
    assert "Someone else changed" in clash.json["html"]
    assert read_record(ws, deals[0])["data"] == deals[0]["data"] | {"amount": 5}

    assert ws.web(ws.viewer).get(cell).status_code == 403
    assert web.get(f"{path_of(deals[0])}/cells/createdAt").status_code == 400
    ws.set_role("member", "data-models.record-read", "data-models.record-write")
    assert web.get(f"{path_of(deals[0])}/cells/email").status_code == 403
    ws.set_role("member", "data-models.firms-record-read", "data-models.record-write")
    assert web.get(cell).status_code == 403


def test_selected_records_change_together_or_not_at_all(ws, web):
    ids = add_many(ws, 200, owner=ws.member.id) + add_many(ws, 1, owner=ws.member.id)
    (theirs,) = add_many(ws, 1)
    set_rule(ws, "member", MINE)

    def change(client, chosen, stage):
        sent = {"ids": " ".join(chosen), "field": "stage", "data.stage": stage}
        return client.post(f"{TABLE}/selected/change", data=sent)

    def won():
        return ws.call(ws.admin, "monark_list_records", {"key": "deals", "filter": WON})["total"]

    assert "No record was changed" in change(web, [*ids, theirs], "won").json["html"]
    assert "is not a choice" in change(web, ids, "maybe").json["html"]
    assert change(ws.web(ws.viewer), ids, "won").status_code == 403
    assert won() == 0
    assert change(web, ids[:3], "won").json == {"saved": True}
    assert won() == 3

    delete = f"{TABLE}/selected/delete"
    assert ws.web(ws.viewer).post(delete, data={"ids": ids[0]}).status_code == 403
    web.post(delete, data={"ids": f"{ids[0]} {theirs}"})
    assert won() == 3
    web.post(delete, data={"ids": " ".join(ids[:2])})
    assert titles(ws, ws.admin, filter=WON) == ["R002"]


def test_the_summary_adds_up_exactly_and_leads_to_its_records(web, deals):
    summary = f"{TABLE}/summary"
    page = web.get(address(summary, metric="sum:amount"))
    assert bars(page) == {"lead": "-$7.00", "won": "$0.30", "overall": "-$6.70"}
    assert row_titles(web.get(link_in(page, ">won<"))) == ["Beta", "Alpha"]
    by_tag = web.get(address(summary, groupBy="tags"))
    assert bars(by_tag) == {"big": "2", "new": "1", "Empty": "1", "overall": "3"}
    assert row_titles(web.get(link_in(by_tag, ">Empty<"))) == ["Alpha"]
    by_month = web.get(address(summary, groupBy="due:month", filter=WON))
    assert bars(by_month) == {"Jan 2027": "1", "Feb 2027": "1", "overall": "2"}
    assert bars(web.get(address(summary, groupBy="owner")))["Member"] == "2"
    assert web.get(address(summary, metric="max:name")).status_code == 400


def test_every_summary_on_offer_works(ws, web, deals):
    firm = add_record(ws, "firms", name="Acme")
    add_record(
        ws, name="Z", firms=[firm["id"]], signed=True, met="2027-01-01T10:00", seats=3, weight=0.5
    )
    page = web.get(f"{TABLE}/summary").text
    for name in ("metric", "groupBy"):
        offered = re.search(rf'name="{name}".*?</select>', page, re.DOTALL)[0]
        for value in re.findall(r'value="([^"-]+)"', offered):
            assert len(bars(web.get(address(f"{TABLE}/summary", **{name: value})))) > 1


@pytest.mark.one_database
def test_a_summary_by_a_field_called_count(ws):
    make_model(ws, fields=[{"key": "name"}, {"key": "count", "type": "integer"}])
    add_many(ws, 2, count=7)
    assert bars(ws.web(ws.member).get(f"{TABLE}/summary?groupBy=count")) == {
        "7": "2",
        "overall": "2",
    }


@pytest.mark.one_database
def test_a_summary_starts_with_a_field_whose_values_repeat(ws):
    make_model(ws, fields=[{"key": "name"}, {"key": "country"}, {"key": "city"}])
    for number, city in enumerate(("Oslo", "Oslo", "Oslo", "Bergen")):
        add_record(ws, name=f"Shop {number}", country="Norway", city=city)
    page = ws.web(ws.member).get(f"{TABLE}/summary")
    assert bars(page) == {"Oslo": "3", "Bergen": "1", "overall": "4"}


def save_view(web, name, shared=False, **state):
    sent = {"name": name} | ({"shared": "on"} if shared else {})
    landed = web.post(address(f"{TABLE}/views", **state), data=sent).location
    return f"{TABLE}/views/{parse_qs(urlsplit(landed).query)['view'][0]}"


def test_a_view_is_personal_until_it_is_shared(ws, web, deals):
    view, teammate = save_view(web, "Winners", filter=WON, sort="name"), ws.web(ws.teammate)
    assert row_titles(web.get(view, follow_redirects=True)) == ["Alpha", "Beta"]
    for other in (teammate, ws.web(ws.admin)):
        assert "Winners" not in other.get(TABLE).text
        assert other.get(view).status_code == other.post(f"{view}/delete").status_code == 404

    web.post(f"{view}/settings", data={"name": "Our wins", "shared": "on"})
    assert link_in(teammate.get(TABLE), "Our wins") == view
    assert teammate.post(f"{view}/delete").status_code == teammate.post(view).status_code == 403
    web.post(address(view, filter=MINE))
    assert row_titles(web.get(view, follow_redirects=True)) == ["Gamma", "Alpha"]
    assert row_titles(teammate.get(view, follow_redirects=True)) == []
    ws.web(ws.admin).post(f"{view}/delete")
    assert web.get(view).status_code == 404

    viewer = ws.web(ws.viewer)
    assert viewer.get(save_view(viewer, "Own", sort="name")).status_code == 302
    assert viewer.post(f"{TABLE}/views", data={"name": "All", "shared": "on"}).status_code == 403


def test_a_shared_view_gives_nothing_personal_away(ws, web, deals):
    by_email = save_view(web, "About Ada", shared=True, filter=BY_EMAIL)
    with_email = save_view(
        web, "Contacts", shared=True, search="ada", sort="email", fields="email,due"
    )
    viewer = ws.web(ws.viewer)
    assert "About Ada" in ws.web(ws.teammate).get(TABLE).text
    assert "About Ada" not in viewer.get(TABLE).text and viewer.get(by_email).status_code == 404
    assert parse_qs(urlsplit(viewer.get(with_email).location).query).keys() == {"fields", "view"}
    assert "fields=due&" in viewer.get(with_email).location
    assert not any("ada" in str(row.after).lower() for row in ws.activity("view."))


def test_a_view_outlives_renamed_and_archived_fields(ws, web, deals):
    view = save_view(web, "Winners", filter=WON, sort="-amount", fields="stage,amount")
    with ws.acting_as(ws.admin) as actor:
        change_field(actor, "deals", "stage", ChangeField(key="phase"))
    page = web.get(view, follow_redirects=True)
    assert row_titles(page) == ["Beta", "Alpha"] and headings(page) == ["name", "phase", "amount"]
    assert "Save changes" not in page.text
    with ws.acting_as(ws.admin) as actor:
        archive_field(actor, "deals", "phase")
    page = web.get(view, follow_redirects=True)
    assert len(row_titles(page)) == 3 and "filter on Stage is left out" in page.text
    with ws.acting_as(ws.admin) as actor:
        restore_field(actor, "deals", "phase")
    assert row_titles(web.get(view, follow_redirects=True)) == ["Beta", "Alpha"]


def test_only_records_in_the_trash_are_erased(ws, web, deals):
    ids = [record["id"] for record in deals]
    web.post(f"{TABLE}/selected/delete", data={"ids": " ".join(ids[:2])})
    for action in ("erase", "restore"):
        path = f"{TABLE}/selected/{action}"
        assert ws.web(ws.viewer).post(path, data={"ids": ids[0]}).status_code == 403
        page = web.post(path, data={"ids": " ".join(ids)}, follow_redirects=True).text
        assert "No record was changed" in page and "Alpha" in page and "Beta" in page
    web.post(f"{TABLE}/selected/erase", data={"ids": ids[0]})
    assert [web.get(path_of(record)).status_code for record in deals] == [404, 200, 200]


@pytest.mark.one_database
def test_every_address_works_under_a_path_prefix(new_workspace):
    ws = new_workspace(base_url="http://localhost/team")
    make_deals_and_firms(ws)
    firm = add_record(ws, "firms", name="Acme")
    record, web = add_record(ws, name="A", stage="won", firms=[firm["id"]]), ws.web(ws.admin)
    pages = ["?sort=name", "/summary", "/new", "/trash", "/settings", "/settings/access"]
    for path in ("/data", path_of(record), path_of(firm), *(TABLE + page for page in pages)):
        page = web.get(f"/team{path}")
        found = re.findall(
            r'(?:href|action|data-picker|data-grid|data-builder)="(/[^"]*)"', page.text
        )
        assert page.status_code == 200 and found
        assert [link for link in found if not link.startswith("/team/")] == []


def test_selecting_all_keeps_to_the_filter_the_row_rule_and_the_limit(ws, web, monkeypatch):
    mine = [add_record(ws, name=name, owner=ws.member.id)["id"] for name in ("A x", "B x", "C x")]
    add_record(ws, name="D", owner=ws.member.id)
    add_record(ws, name="Another's x")
    set_rule(ws, "member", [{"field": "owner", "value": "@me"}])
    address = f"{TABLE}/selected/matching?search=x&sort=name"
    assert ws.web(ws.member).get(address).json == {"ids": mine}
    assert ws.web(ws.outsider).get(address).status_code == 403
    monkeypatch.setattr("myapp.data.operations.bulk.selected.MAX_SELECTED", 2)
    assert ws.web(ws.member).get(address).json == {"ids": mine[:2]}
