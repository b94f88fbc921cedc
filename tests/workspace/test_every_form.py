"""Every form of the demo is safe to send twice and to leave open, so a new one cannot forget."""

import re

import pytest
from sqlalchemy import func, select

from myapp.accounts.directory import person_by_email
from myapp.core import area
from myapp.core.audit.activity import Activity
from myapp.core.db import db
from myapp.core.util.folders import TEMPLATES
from myapp.core.web.baseline import BASELINE_INPUT
from myapp.core.web.repeats import KEY_INPUT
from myapp.demo import seed_demo
from tests.support.crawling import Crawl
from tests.support.html_forms import input_values, post_forms
from tests.support.workspace import Workspace

# What tells a form's view the state that it was drawn from.
KNOWS_ITS_STATE = {BASELINE_INPUT, "version", "seen"}
# Their inputs start filled in, and edit nothing that another person could change.
ONLY_SUGGEST = {
    "account.new_token",
    "analysis.add_summary",
    "analysis.new_dashboard",
    "automations.try_out",
}
SENT_LAST = re.compile("delete|erase|remove|trash|archive|deactivate|call_off|logout|sign_out")


@pytest.fixture(scope="module")
def demo(new_settings):
    workspace = Workspace(new_settings("sqlite"))
    with workspace.context():
        seed_demo()
        workspace.admin = person_by_email("admin@example.com")
    yield workspace
    workspace.engine.dispose()


@pytest.fixture(scope="module")
def forms(demo):
    """For each endpoint that a form posts to: a page that has it, its address and its HTML."""
    found, browser, routes = {}, demo.web(demo.admin), demo.app.url_map.bind("localhost")
    for path in Crawl(demo, demo.admin).pages.values():
        for action, html in post_forms(browser.get(path).text, path):
            endpoint = routes.match(action.partition("?")[0], "POST")[0]
            found.setdefault(endpoint, (path, action, html))
    assert len(found) > 50
    return found


def count_activity(ws):
    with ws.context():
        return db.session.scalar(select(func.count(Activity.id)))


def test_every_form_in_a_template_carries_a_key():
    for path in TEMPLATES.rglob("*.html"):
        for _, html in post_forms(path.read_text(), "/"):
            assert "csrf_input()" in html, path


def test_every_route_that_a_form_can_post_to_looks_for_a_repeat(demo, monkeypatch):
    monkeypatch.setattr(area, "acting_once", lambda _view: "Looked")
    for rule in demo.app.url_map.iter_rules():
        view = demo.app.view_functions[rule.endpoint]
        if "POST" in rule.methods and not hasattr(view, "checks_own_credentials"):
            assert view(**dict.fromkeys(rule.arguments)) == "Looked", rule


def test_every_form_that_starts_filled_in_can_tell_that_it_is_stale(forms):
    def starts_filled_in(html):
        # A switch is sent by itself, with the value that is wanted.
        typed = re.sub(r'<input[^>]*(type="hidden"|role="switch")[^>]*>', "", html)
        return any(any(values) for values in input_values(typed).values())

    unaware = {
        endpoint
        for endpoint, (_, _, html) in forms.items()
        if starts_filled_in(html) and KNOWS_ITS_STATE.isdisjoint(input_values(html))
    }
    assert unaware <= ONLY_SUGGEST


def test_every_form_is_accepted_as_drawn_and_acts_once(demo, forms):
    acted = set()
    for endpoint in sorted(forms, key=lambda name: bool(SENT_LAST.search(name))):
        path, action, _ = forms[endpoint]
        browser = demo.web(demo.admin)
        html = dict(post_forms(browser.get(path).text, path)).get(action)
        if html is None:  # An earlier form has taken it away.
            continue
        data, cookie = input_values(html), browser.get_cookie("monark_session").value
        assert data[KEY_INPUT], endpoint
        for name in data.keys() & {"name", "title", "label"}:
            data[name] = data[name] if any(data[name]) else [f"New {len(acted)}"]
        before = count_activity(demo)
        first = browser.post(action, data=data)
        assert first.status_code < 500 and "changed meanwhile" not in first.text, endpoint
        if (after := count_activity(demo)) > before:
            acted.add(endpoint)
            assert first.location, f"{endpoint} writes, and a reload would send it again"
            browser.set_cookie("monark_session", cookie)
            again = browser.post(action, data=data)
            assert (again.location, count_activity(demo)) == (first.location, after), endpoint
    assert len(acted) > 20 and "account.new_token" in acted
