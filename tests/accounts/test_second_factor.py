from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.accounts import codes
from myapp.accounts.operations.second_factor import TRIES_BEFORE_A_PAUSE
from tests.support.accounts import (
    Authenticator,
    add_app,
    follow,
    is_signed_in,
    link_in,
    problem_in,
    sign_in,
)
from tests.support.oauth import App
from tests.support.workspace import PASSWORD

once = pytest.mark.one_database

PAGE = "/account/second-factor"


@pytest.fixture
def app(ws):
    """The member's authenticator."""
    return add_app(ws.web(ws.member))


def halfway(ws, user=None, **options):
    browser, response = sign_in(ws, (user or ws.member).email, **options)
    assert response.location.startswith("/login/code")
    follow(browser, response)
    return browser


def send(browser, code):
    return browser.post("/login/code", data={"code": code})


def require(ws):
    admin = ws.web(ws.admin)
    add_app(admin)
    admin.post("/admin/sign-in/second-factor", data={"rule": "password"})
    return admin


@once
def test_adding_an_app_takes_its_code_and_the_password_and_ends_other_sessions(ws):
    browser, elsewhere, script = ws.web(ws.member), ws.web(ws.member), ws.with_token(ws.member)
    app = Authenticator(browser.get(PAGE).text)
    assert app.secret not in browser.get_cookie("monark_session").value
    wrong_code = browser.post(PAGE, data={"first_code": app.code(5), "current": PASSWORD})
    assert "code is not right" in problem_in(wrong_code)
    wrong_password = browser.post(PAGE, data={"first_code": app.code(), "current": "guess"})
    assert "not your current password" in problem_in(wrong_password)
    assert Authenticator(wrong_password.text).secret == app.secret
    assert is_signed_in(sign_in(ws, ws.member.email)[0])
    assert len(set(add_app(browser).recovery_codes)) == 10
    assert [is_signed_in(browser), is_signed_in(elsewhere)] == [True, False]
    assert script.get("/api/v1/me").status_code == 200


@once
def test_a_password_alone_opens_nothing_and_next_survives_the_code(ws, app):
    consent = App(ws).address()
    browser = ws.web()
    asked = browser.post(
        browser.get(consent).location, data={"email": ws.member.email, "password": PASSWORD}
    )
    follow(browser, asked)
    assert browser.get(consent).location.startswith("/login?")
    assert browser.get(PAGE).location.startswith("/login?")
    assert browser.post("/mcp", json={}).status_code == 401
    assert ws.activity("sign_in.succeeded") == []
    spaced = f" {app.code(1)[:3]} {app.code(1)[3:]}"
    assert "Allow" in follow(browser, browser.post(asked.location, data={"code": spaced})).text
    assert [row.after["with"] for row in ws.activity("sign_in.s")] == ["password and a code"]


@once
def test_a_code_works_once_and_within_a_step_of_its_time(ws, advance_clock, monkeypatch):
    stopped = codes.clock.now()
    monkeypatch.setattr(codes.clock, "now", lambda: stopped)
    app = add_app(ws.web(ws.member))
    assert "has been used" in problem_in(send(halfway(ws), app.code()))
    advance_clock(minutes=5)
    assert [send(halfway(ws), app.code(on)).status_code for on in (-2, 2, -1, 1, 1, 0)] == [
        *(400, 400),
        *(302, 302),
        *(400, 400),
    ]


def test_of_those_who_send_one_code_together_one_gets_in(ws, app):
    for code in (app.code(1), app.recovery_codes[0]):
        browsers = [halfway(ws) for _ in range(4)]
        with ThreadPoolExecutor(4) as pool:
            answers = pool.map(send, browsers, [code] * 4)
        assert sorted(answer.status_code for answer in answers) == [302, 400, 400, 400]


def test_guessing_pauses_ever_longer_on_every_network_but_recovery_codes_work(
    ws, app, advance_clock
):
    def guess(number):
        return send(halfway(ws, address=f"192.0.2.{number}"), "no").status_code

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(guess, range(7))) == [400] * TRIES_BEFORE_A_PAUSE + [429] * 2
    for minutes in (1, 2, 4):
        assert f"Try again in {minutes} min" in problem_in(send(halfway(ws), app.code(1)))
        advance_clock(minutes=minutes)
        assert guess(9) == 400
    assert len(ws.activity("sign_in.failed")) == TRIES_BEFORE_A_PAUSE + 3
    assert send(halfway(ws), app.recovery_codes[0]).status_code == 302
    assert send(halfway(ws), app.code()).status_code == 302


@once
def test_guessing_recovery_codes_is_throttled(ws, app):
    browser = halfway(ws)
    assert [send(browser, "a" * 16).status_code for _ in range(6)] == [400] * 5 + [429]


@once
def test_recovery_codes_work_once_and_new_ones_replace_them(ws, app):
    first, second, third, *_ = app.recovery_codes
    browser = halfway(ws)
    follow(browser, send(browser, first.upper().replace("-", " ")))
    assert "Recovery codes left: 9" in browser.get("/account").text
    assert "has been used" in problem_in(send(halfway(ws), first))
    renewing = f"{PAGE}/recovery-codes"
    assert browser.post(renewing, data={"current": PASSWORD, "code": first}).status_code == 400
    app.keep_recovery_codes(
        browser.post(
            renewing, data={"current": PASSWORD, "code": second}, follow_redirects=True
        ).text
    )
    assert send(halfway(ws), third).status_code == 400
    assert send(halfway(ws), app.recovery_codes[0]).status_code == 302
    with ws.engine.connect() as connection:
        stored = str(connection.exec_driver_sql("SELECT * FROM second_factors").all())
    stored += str([vars(row) for row in ws.activity()])
    assert not any(secret in stored for secret in (app.secret, first, *app.recovery_codes))


@once
def test_recovery_codes_outlive_the_secret_key(ws, app, monkeypatch):
    monkeypatch.setattr(ws.settings, "secret_key", "another")
    assert "Use a recovery code" in problem_in(send(halfway(ws), app.code(1)))
    assert send(halfway(ws), app.recovery_codes[0]).status_code == 302


@given(st.text(max_size=40))
def test_any_text_is_merely_a_wrong_code(typed):
    assert codes.step_of("A" * 32, f"x{typed}") is None


@once
def test_a_password_reset_still_asks_for_the_code(ws, app):
    browser = ws.web()
    link = link_in(
        ws.web(ws.admin).post(f"/admin/users/{ws.member.id}/link", follow_redirects=True).text
    )
    follow(browser, browser.post(link, data={"password": "a new password"}))
    assert not is_signed_in(browser)
    send(browser, app.code(1))
    assert is_signed_in(browser)


@once
def test_a_half_done_sign_in_ends_with_time_and_with_the_users_sessions(ws, app, advance_clock):
    slow = halfway(ws)
    advance_clock(minutes=16)
    assert send(slow, app.code()).location == "/login"
    overtaken = halfway(ws)
    ws.web(ws.member).post("/account/sign-out-elsewhere")
    assert send(overtaken, app.code()).location == "/login"


@once
def test_turning_it_off_takes_the_password_and_a_code(ws, app):
    browser = ws.web(ws.member)
    for data in ({"current": PASSWORD}, {"code": app.code(1)}):
        assert browser.post(f"{PAGE}/off", data=data).status_code == 400
    browser.post(f"{PAGE}/off", data={"current": PASSWORD, "code": app.code(1)})
    assert is_signed_in(sign_in(ws, ws.member.email)[0])
    actions = [row.action for row in ws.activity("second_factor.")]
    assert actions == ["second_factor.added", "second_factor.removed"]


def test_moving_to_another_app_takes_a_code_of_the_old_one(ws, app):
    browser = ws.web(ws.member)
    new = Authenticator(browser.get(PAGE).text)
    for codes_typed in ({"first_code": new.code()}, {"first_code": "no", "code": app.code(1)}):
        assert browser.post(PAGE, data={"current": PASSWORD} | codes_typed).status_code == 400
    add_app(browser, code=app.code(1))
    assert send(halfway(ws), app.recovery_codes[0]).status_code == 400
    assert send(halfway(ws), new.code(1)).status_code == 302


@once
def test_who_may_reset_a_second_factor(ws, app):
    ws.set_role("desk", "users.manage")
    admin, signed_in = ws.web(ws.admin), ws.web(ws.member)
    add_app(admin)
    members, admins = (
        f"/admin/users/{one.id}/reset-second-factor" for one in (ws.member, ws.admin)
    )
    assert ws.web(ws.teammate).post(members).status_code == 403
    assert ws.web(ws.add_user("desk", ["desk"])).post(admins).status_code == 403
    assert "your own second factor" in follow(admin, admin.post(admins)).text
    assert members in admin.get(f"/admin/users/{ws.member.id}").text
    admin.post(members)
    assert not is_signed_in(signed_in)
    assert ws.command("user", "reset-second-factor", ws.admin.email).exit_code == 0
    assert all(is_signed_in(sign_in(ws, user.email)[0]) for user in (ws.member, ws.admin))
    assert [row.user_id for row in ws.activity("second_factor.reset")] == [ws.admin.id, None]


def test_once_it_is_required_nobody_has_a_session_without_it(ws):
    earlier = ws.web(ws.member)
    assert is_signed_in(require(ws)) and not is_signed_in(earlier)
    browser, rival = halfway(ws), halfway(ws)
    rivals = Authenticator(rival.get("/login/code").text)
    assert browser.post("/login/code", data={"first_code": "no"}).status_code == 400
    assert not is_signed_in(browser)
    app = add_app(browser, "/login/code")
    assert is_signed_in(browser)
    assert rival.post("/login/code", data={"first_code": rivals.code()}).location == "/login"
    refused = ws.web(ws.member).post(f"{PAGE}/off", data={"current": PASSWORD, "code": app.code(1)})
    assert "cannot be turned off" in problem_in(refused)


@once
def test_an_invitation_from_before_the_rule_leads_to_adding_an_app(ws):
    invited = ws.web(ws.admin).post(
        "/admin/users/new", data={"email": "new@example.com"}, follow_redirects=True
    )
    require(ws)
    browser = ws.web()
    page = follow(browser, browser.post(link_in(invited.text), data={"password": PASSWORD}))
    assert "Add a second factor" in page.text and not is_signed_in(browser)


@once
def test_the_hosts_link_is_the_way_back_in(ws):
    require(ws)
    browser = ws.web()
    browser.get(link_in(ws.command("user", "link", ws.admin.email).stdout))
    assert is_signed_in(browser)
