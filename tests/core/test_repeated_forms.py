"""A form that is sent twice acts once, and a secret is shown once."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from myapp.api.tasks import prune_answers
from myapp.core.db import db
from myapp.core.web.receipts import Receipt
from tests.support.accounts import Authenticator, is_signed_in, link_in
from tests.support.deals import make_model, titles
from tests.support.html_forms import OpenForm, validate_together
from tests.support.workspace import PASSWORD

NEW_DEAL = "/data/deals/new"


def twin_of(ws, browser):
    """The same browser, if the answer to its next request never arrived."""
    twin = ws.web()
    twin.set_cookie("monark_session", browser.get_cookie("monark_session").value)
    return twin


def receipts(ws):
    with ws.context():
        return db.session.scalars(select(Receipt.answer)).all()


def test_one_drawn_form_acts_once_and_each_repeat_lands_where_the_first_did(ws, advance_clock):
    make_model(ws)
    browser = ws.web(ws.member)
    form, twin = OpenForm(browser, NEW_DEAL), twin_of(ws, browser)
    first = form.send({"data.name": "Acme"})
    assert form.send({"data.name": "Acme"}, browser=twin).location == first.location
    assert twin.get(first.location).text.count("Created.") == 1
    advance_clock(hours=1)
    late = form.send({"data.name": "Acme"}, browser=twin, follow_redirects=True)
    assert "had been sent already" in late.text and "Created." not in late.text
    assert titles(ws, ws.member) == ["Acme"]

    form.send({"data.name": "Bolt"})
    OpenForm(browser, NEW_DEAL).send({"data.name": "Acme"})
    assert sorted(titles(ws, ws.member)) == ["Acme", "Acme", "Bolt"]
    advance_clock(days=8)
    with ws.context():
        prune_answers()
    assert receipts(ws) == []


@pytest.mark.parametrize(
    ("path", "typed", "action"),
    [
        ("/account/tokens/new", {"name": "Sync"}, "token.created"),
        ("/admin/users/new", {"email": "new@example.com"}, "user.created"),
    ],
)
def test_repeats_that_arrive_together_act_once(ws, monkeypatch, path, typed, action):
    browser = ws.web(ws.admin)
    form, before = OpenForm(browser, path), len(ws.activity(action))
    twins = [twin_of(ws, browser) for _ in range(3)]
    validate_together(monkeypatch, 3)
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda twin: form.send(typed, browser=twin), twins))
    assert {(one.status_code, one.location) for one in answers} == {(302, answers[0].location)}
    assert len(ws.activity(action)) == before + 1


def test_a_refused_form_can_be_sent_again(ws):
    form = OpenForm(ws.web(), "/login")
    for _ in "12":
        refused = form.send({"email": ws.member.email, "password": "wrong"})
        assert refused.status_code == 400 and "sent already" not in refused.text
    assert receipts(ws) == []


def test_a_double_tap_keeps_the_session_and_the_codes_that_the_first_tap_made(ws):
    browser, path = ws.web(ws.member), "/account/second-factor"
    app = Authenticator(browser.get(path).text)
    form, twin = OpenForm(browser, path), twin_of(ws, browser)
    typed = {"first_code": app.code(), "current": PASSWORD}
    form.send(typed)
    assert "Save your recovery codes" in form.send(typed, browser=twin, follow_redirects=True).text
    assert is_signed_in(twin)


def test_a_secret_is_shown_once_and_lies_readable_nowhere(ws):
    browser = ws.web(ws.member)
    sent = OpenForm(browser, "/account/tokens/new").send({"name": "Sync"})
    copy = twin_of(ws, browser)
    with browser.session_transaction() as session:
        on_the_way = [str(dict(session)), sent.text, sent.location, *receipts(ws)]
    assert "mrk_" not in browser.get("/account").text
    assert browser.head(sent.location).status_code == 200
    secret = re.search(r"mrk_[\w-]{43}", browser.get(sent.location).text)[0]
    later = [one.get(sent.location).text for one in (browser, copy)]
    assert not any(secret in text for text in on_the_way + later)


def test_reloading_a_reset_link_leaves_it_working(ws):
    admin = ws.web(ws.admin)
    shown = admin.post(f"/admin/users/{ws.member.id}/link").location
    link = link_in(admin.get(shown).text)
    reloaded = admin.get(shown, follow_redirects=True).text
    assert "shown only once" in reloaded and link not in reloaded
    assert ws.web().get(link).status_code == 200
    assert ws.web(ws.member).get(shown).status_code == 403


@pytest.mark.one_database
def test_a_secret_that_nobody_came_for_lapses(ws, advance_clock):
    browser = ws.web(ws.member)
    sent = OpenForm(browser, "/account/tokens/new").send({"name": "Sync"})
    advance_clock(minutes=11)
    assert not re.search(r"mrk_[\w-]{43}", browser.get(sent.location).text)
