"""A page that was in use before it became private, as other areas show it afterwards."""

import re

import pytest

from tests.support.approval import Agent, main_words
from tests.support.chat import Chat
from tests.support.comments import add_comment, inbox_titles, unread
from tests.support.crawling import Crawl
from tests.support.graphs import node, on, save, stored_runs
from tests.support.mcp import expose
from tests.support.models import Calls, stand_in_model
from tests.support.pages import add_page, edit_page, limit_page

SECRET = "Zebra|Okapi"


@pytest.fixture
def third(ws):
    builds = (f"automation.{verb}" for verb in ("view", "create", "run", "manage"))
    ws.set_role("auditor", "activity.read", *builds)
    return ws.add_user("third", ["member", "auditor"])


@pytest.fixture
def page(ws):
    return add_page(ws, "Zebra pay", "Okapi earns most.")


def test_comments_notices_runs_and_proposals_go_out_of_sight(ws, third, page):
    expose(ws, "wiki")
    for event in ("comment.created", "activity.logged"):
        save(ws, on(event), node("a", "set", values={"a": "b"}), user=third, enabled=True)
    add_comment(ws, third, page, "Why Okapi?")
    add_comment(ws, ws.member, page, "@Third Okapi is senior.")
    agent = Agent(ws, third)
    done = agent.call("wiki_update_page", id=page, icon="🦓")
    agent.approve(done)
    waiting = agent.call("wiki_update_page", id=page, icon="🐎")
    ws.run_jobs()
    assert re.search(SECRET, str(inbox_titles(ws, third)))
    assert "Zebra" in agent.card(waiting)

    limit_page(ws, page, edit=[ws.member])
    ws.run_jobs()
    notices, runs = unread(ws, third), len(stored_runs(ws))
    add_comment(ws, ws.member, page, "@Third Okapi again.")
    edit_page(ws, page, append="More")
    ws.run_jobs()
    assert (unread(ws, third), len(stored_runs(ws))) == (notices, runs)
    paths = [*Crawl(ws, third).pages.values(), "/search?q=senior", "/inbox"]
    paths += [f"/changes/{one['changeId']}" for one in (done, waiting)]
    assert [path for path in paths if re.search(SECRET, ws.web(third).get(path).text)] == []
    assert not re.search(SECRET, str([agent.outcome(done), agent.outcome(waiting)]))


def test_the_activity_log_does_not_grow_by_what_happens_there(ws, third, page):
    def log():
        return main_words(ws.web(third).get("/admin/activity").text)

    limit_page(ws, page, edit=[ws.member])
    before = log()
    add_comment(ws, ws.member, page, "Okapi is senior.")
    edit_page(ws, page, append="More")
    assert log() == before
    limit_page(ws, page, "read")
    assert "Comment created" in log()


def test_a_conversation_that_found_a_comment_there_is_withheld(ws, page, monkeypatch):
    add_comment(ws, ws.member, page, "Okapi is senior.")
    with stand_in_model(ws, monkeypatch) as model:
        model.will(Calls(("workspace_search", {"query": "senior"})), "It is Okapi.")
        (chat := Chat(ws, ws.teammate)).say("Who?")
    assert "Okapi" in chat.page()
    limit_page(ws, page, edit=[ws.member])
    assert not re.search(SECRET, chat.page())
