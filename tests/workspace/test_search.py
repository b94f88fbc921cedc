import re

import pytest
from playwright.sync_api import expect

from myapp.accounts.actors import actor_for
from myapp.core.db.transactions import transaction
from myapp.core.errors import Invalid
from myapp.core.registry import set_exposed
from myapp.workspace.operations import search_workspace
from tests.support.deals import add_record, make_model, set_rule
from tests.support.forms import add_form
from tests.support.graphs import MANUAL, node, save
from tests.support.pages import add_page
from tests.support.selling import make_event


@pytest.fixture
def filled(ws):
    make_model(ws)
    add_record(
        ws, name="Hotel deal", notes="Wants a tasting", email="zed@example.com", owner=ws.member.id
    )
    add_record(ws, name="Cafe", notes="A deal for next year")
    add_page(ws, "Closing a deal", "Book a tasting first.")


def found(ws, user, query, **credential):
    items = ws.call(user, "workspace_search", {"query": query}, **credential)["items"]
    return [(item["type"], item["title"]) for item in items]


def test_records_pages_and_sections_are_found_together(ws, filled):
    assert found(ws, ws.viewer, "deal") == [
        ("record", "Hotel deal"),
        ("page", "Closing a deal"),
        ("section", "Deals"),
        ("record", "Cafe"),
    ]
    items = ws.call(ws.viewer, "workspace_search", {"query": "tasting"})["items"]
    assert [item["snippet"] for item in items] == ["Book a tasting first.", "Wants a tasting"]
    assert items[1]["url"].endswith(f"/data/deals/{items[1]['id']}")
    with pytest.raises(Invalid, match="2 characters"):
        found(ws, ws.viewer, "d")


def test_only_what_the_caller_may_see_is_found(ws, filled):
    assert found(ws, ws.outsider, "deal") == []
    assert found(ws, ws.admin, "deal", scopes=["wiki.read"]) == [("page", "Closing a deal")]
    assert found(ws, ws.admin, "zed") == []
    assert found(ws, ws.admin, "zed", opt_ins=["data-models:pii"]) == [("record", "Hotel deal")]
    assert "Hotel" not in ws.web(ws.viewer).get("/search?q=zed").text


def test_a_row_rule_holds_in_search_and_on_the_home_page(ws, filled):
    ws.set_role("rep", "data-models.record-read")
    rep = ws.add_user("rep", ["rep"])
    add_record(ws, name="Own deal", owner=rep.id)
    set_rule(ws, "rep", [{"field": "owner", "value": "@me"}])
    assert found(ws, rep, "deal") == [("record", "Own deal")]
    home = ws.web(rep).get("/").text
    assert home.count("Own deal") == 3
    assert not any(title in home for title in ("Hotel deal", "Cafe", "Closing a deal"))


def test_over_mcp_only_exposed_areas_are_searched(ws, filled):
    def kinds(query):
        return {
            hit.type
            for hit in search_workspace(actor_for(ws.admin.id, "mcp"), {"query": query}).items
        }

    with ws.context():
        assert (kinds("tasting"), kinds("wiki"), kinds("home")) == ({"record"}, set(), set())
        with transaction():
            set_exposed("wiki", True)
        assert (kinds("tasting"), kinds("wiki")) == ({"record", "page"}, {"section"})


def test_an_old_record_is_found_by_name_behind_newer_mentions(ws):
    make_model(ws)
    add_record(ws, name="Acme")
    mentions = [{"data": {"name": f"Order {n}", "notes": "For Acme"}} for n in range(40)]
    ws.call(ws.admin, "monark_write_records", {"key": "deals", "create": mentions})
    assert found(ws, ws.viewer, "acme")[0] == ("record", "Acme")


def test_the_home_page_lists_assigned_and_recent_things(ws, filled):
    web = ws.web(ws.member)
    web.post("/inbox/read")
    assigned, _, recent = web.get("/").text.partition("Recently changed")
    assert "Hotel deal" in assigned
    assert "Cafe" not in assigned
    assert recent.index("Closing a deal") < recent.index("Cafe") < recent.index("Hotel deal")
    assert "Nothing is assigned to you" in ws.web(ws.teammate).get("/").text
    with ws.queries() as statements:
        web.get("/")
    assert sum("records_" in statement for statement in statements) == 2


def test_an_empty_workspace_says_where_to_start(ws):
    assert "Add or import data" in ws.web(ws.admin).get("/").text
    assert "Write a page" not in ws.web(ws.viewer).get("/").text
    assert "Ask an admin" in ws.web(ws.outsider).get("/").text


def test_ctrl_k_finds_and_opens_by_keyboard(ws, filled, open_page):
    page = open_page(ws.viewer)
    page.keyboard.press("Control+k")
    expect(page.get_by_role("option", name="Wiki")).to_be_visible()
    page.keyboard.type("d")
    expect(page.get_by_text("Type at least 2 characters")).to_be_visible()
    page.keyboard.type("eal")
    expect(page.get_by_role("option")).to_have_count(4)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".wiki-title")).to_have_text("Closing a deal")


def test_any_person_field_assigns_a_record_once(ws):
    people = [{"key": f"person_{n}", "type": "user"} for n in range(5)]
    make_model(ws, fields=[{"key": "name"}, *people])
    add_record(ws, name="Twice mine", person_0=ws.member.id, person_1=ws.member.id)
    add_record(ws, name="Last mine", person_4=ws.member.id)
    ws.web(ws.member).post("/inbox/read")
    assigned = ws.web(ws.member).get("/").text.partition("Recently changed")[0]
    assert (assigned.count("Twice mine"), assigned.count("Last mine")) == (1, 1)


def test_ctrl_k_finds_events_forms_and_automations_for_those_who_may_open_them(ws):
    make_event(ws, {"name": "Seat"}, name="Été tasting")
    make_event(ws, {"name": "Seat"}, name="Tasting draft", status="draft")
    add_form(ws, name="Tasting notes")
    add_form(ws, name="Tasting by link", slug="secret", access="token")
    save(ws, MANUAL, node("note", "notify", message="Hello"), name="Tasting reminder")

    def offered(user, query="tast"):
        web = ws.web(user)
        html = web.get("/search", query_string={"q": query}).text
        results = re.findall(r'data-path="([^"]+)".*data-title="([^"]+)"', html)
        assert all(web.get(path).status_code == 200 for path, _ in results)
        return {title for _, title in results}

    assert offered(ws.outsider) == set()
    assert offered(ws.viewer) == {"Été tasting", "Tasting reminder"}
    assert offered(ws.member) - offered(ws.viewer) == {"Tasting notes"}
    assert offered(ws.admin) - offered(ws.member) == {"Tasting draft", "Tasting by link"}
    assert offered(ws.member, "ete") == {"Été tasting"}
    assert found(ws, ws.admin, "tasting") == []


@pytest.mark.one_database
def test_first_steps_are_offered_until_someone_else_has_joined(new_workspace):
    ws = new_workspace(cast=False)
    web = ws.web(ws.add_user("first", ["admin"]))
    assert "Invite your team" in web.get("/").text
    ws.add_user("second")
    assert "Invite your team" not in web.get("/").text
