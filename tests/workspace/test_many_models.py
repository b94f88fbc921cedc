"""Pages that draw on every model cost no query for those that they show nothing of."""

import random
import re

import pytest
from playwright.sync_api import expect

from myapp.comments import finding
from myapp.core.db import scalars
from myapp.data.query import indexing
from myapp.data.views import record as record_page
from myapp.workspace import home, search
from tests.support.accessibility import assert_usable
from tests.support.deals import add_record, make_model, set_rule

FIELDS = [
    {"key": "name"},
    {"key": "owner", "type": "user"},
    {"key": "company", "type": "relation", "target": "companies"},
]
MINE = [{"field": "owner", "value": "@me"}]


@pytest.fixture
def acme(ws):
    make_model(ws, "companies", [{"key": "name"}])
    return add_record(ws, "companies", name="Acme")["id"]


def add_model(ws, key, *records):
    make_model(ws, key, FIELDS)
    return [add_record(ws, key, **record)["id"] for record in records]


def test_more_models_take_no_more_queries(ws, acme):
    mine = {"name": "Urgent", "owner": ws.member.id, "company": acme}
    add_model(ws, "tasks")
    web, counts = ws.web(ws.member), []
    paths = ("/", "/search?q=urgent", "/search?q=nowhere", f"/data/companies/{acme}")
    for keys in (range(record_page.MAX_TABLES), range(20, 24)):
        for key in keys:
            add_model(ws, f"old-{key}", {"name": "Other", "owner": ws.member.id})
        ws.call(ws.admin, "monark_write_records", {"key": "tasks", "create": [mine] * 30})
        web.post("/inbox/read")  # Home names the records of what is unread.
        for path in paths:
            web.get(path)
            with ws.queries() as statements:
                assert ("Urgent" in web.get(path).text) == ("nowhere" not in path)
            counts.append(len(statements))
    assert counts[: len(paths)] == counts[len(paths) :]


@pytest.mark.parametrize("large_from", [4, 5000])
def test_home_and_search_show_just_what_the_viewer_sees(ws, acme, monkeypatch, large_from):
    monkeypatch.setattr(indexing, "MIN_ROWS", large_from)
    monkeypatch.setattr(scalars, "_AT_ONCE", 2)
    monkeypatch.setattr(home, "MAX_ITEMS", 4)
    chance, keys, seen, own = random.Random(3), ["ruled", "hers", "open", "empty"], [], []
    for key in keys:
        add_model(ws, key)
    for key in keys[:2]:
        set_rule(ws, "member", MINE, key)
    for number in range(24):
        key, owner = chance.choice(keys[:3]), chance.choice([ws.member.id, ws.admin.id, None])
        add_record(ws, key, name=f"Task {number}", owner=owner)
        own += [f"Task {number}"] * (owner == ws.member.id)
        seen += [f"Task {number}"] * (owner == ws.member.id or key == "open")
    with ws.acting_as(ws.member) as actor:
        assert [item.title for item in home.recent(actor)] == seen[::-1][:4]
        assert [item.title for item in home.assigned(actor)] == own[::-1][:4]
    found = ws.call(ws.member, "workspace_search", {"query": "task"})["items"]
    assert sorted(one["title"] for one in found) == sorted(seen)


def test_home_follows_each_write_and_asks_only_about_its_model(ws, acme, monkeypatch):
    monkeypatch.setattr(home, "MAX_ITEMS", 1)
    first, _ = (add_model(ws, key, {"name": key})[0] for key in ("audits", "bills"))
    add_model(ws, "calls")

    def shown(user):
        """The latest record, the latest of their own, and how many times were looked up."""
        with ws.acting_as(user) as actor, ws.queries() as statements:
            titles = [item.title for item in (*home.recent(actor), *home.assigned(actor))]
        return titles, sum(one.count("max(records_") for one in statements)

    assert shown(ws.member) == (["bills"], 4 + 3)
    assert shown(ws.member) == (["bills"], 0)
    ws.call(ws.admin, "monark_update_record", {"id": first, "data": {"owner": ws.member.id}})
    assert shown(ws.member) == (["audits", "audits"], 2)
    assert shown(ws.teammate) == (["audits"], 3)
    call = add_record(ws, "calls", name="calls", owner=ws.member.id)["id"]
    assert shown(ws.member) == (["calls", "calls"], 2)
    ws.call(ws.admin, "monark_delete_record", {"id": call})
    assert shown(ws.member) == (["audits", "audits"], 2)


def test_of_many_relations_the_first_with_visible_records_get_a_table(ws, acme, monkeypatch):
    monkeypatch.setattr(record_page, "MAX_TABLES", 1)
    add_model(ws, "audits", {"name": "Hidden", "company": acme})
    add_model(ws, "bills", {"name": "Shown", "company": acme})
    add_model(ws, "calls", *[{"name": "Counted", "company": acme}] * 2)
    set_rule(ws, "member", MINE, "audits")
    page = ws.web(ws.member).get(f"/data/companies/{acme}").text
    assert [name for name in ("Hidden", "Shown", "Counted") if name in page] == ["Shown"]
    assert re.findall(r'data-count-of="[^"]+">(\d+)', page) == ["1", "2", "0"]
    assert page.count("As a table") == 2
    assert "1 record in Bills and 2 records in Calls" in page


def test_relations_without_a_table_are_named_counted_and_opened(ws, acme, open_page):
    for number in range(record_page.MAX_TABLES + 2):
        add_model(ws, f"list-{number}", {"name": f"Entry {number}", "company": acme})
    add_record(ws, "list-9", name="Another company's")
    page = open_page(ws.member, f"/data/companies/{acme}")
    expect(page.locator(".linked-grid")).to_have_count(record_page.MAX_TABLES)
    expect(page.locator("main")).to_contain_text("These are only counted here.")
    assert_usable(page)
    last = page.get_by_role("listitem").filter(has_text="List 9 by Company · 1 record")
    last.get_by_role("link", name="As a table").click()
    expect(page.get_by_role("link", name="Entry 9")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("Another company's")


def test_a_comment_is_found_behind_many_hidden_ones(ws, acme):
    (hidden,) = add_model(ws, "audits", {"name": "Hidden"})
    set_rule(ws, "member", MINE, "audits")
    for subject in (acme, *[hidden] * 4):
        ws.call(ws.admin, "monark_add_comment", {"id": subject, "text": "Paperwork"})
    for limit in (1, 10):
        with ws.acting_as(ws.member) as actor:
            found = finding.find_comments(actor, "paper", limit)
            assert [link.title for _, link in found] == ["Acme"]


@pytest.mark.parametrize("word", ["Task", "Tâche", "Задача"])
def test_once_models_fill_the_results_later_ones_offer_only_their_namesake(
    ws, acme, monkeypatch, word
):
    monkeypatch.setattr(search, "MAX_RESULTS", 2)
    for key in ("audits", "bills", "calls", "drafts"):
        add_model(ws, key, {"name": f"{word} of {key}"})
    set_rule(ws, "member", MINE, "audits")
    add_model(ws, "errands", {"name": word.upper()}, {"name": f"{word} two"})
    read, records = [], search._records
    monkeypatch.setattr(
        search, "_records", lambda access, q: read.append(access.model.key) or records(access, q)
    )
    found = ws.call(ws.member, "workspace_search", {"query": word.lower()})["items"]
    assert [one["title"] for one in found] == [word.upper(), f"{word} of bills"]
    assert read == ["audits", "bills", "calls", "errands"]
