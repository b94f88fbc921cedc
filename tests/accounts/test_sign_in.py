from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from myapp.accounts import throttle
from myapp.accounts.operations import sign_in as operations
from myapp.accounts.tasks import prune_expired
from tests.support.accounts import is_signed_in, sign_in
from tests.support.workspace import PASSWORD


def copy_of(ws, browser):
    other = ws.web()
    other.set_cookie("monark_session", browser.get_cookie("monark_session").value)
    return other


def test_the_email_may_be_typed_in_any_case_and_the_sign_in_is_logged(ws):
    browser, response = sign_in(ws, " Member@Example.com ", path="/login?next=/account/tokens")
    assert response.location == "/account/tokens"
    assert is_signed_in(browser)
    [entry] = ws.activity("sign_in.")
    assert (entry.action, entry.user_id) == ("sign_in.succeeded", ws.member.id)


@pytest.mark.one_database
def test_next_never_leaves_the_site(ws):
    assert sign_in(ws, ws.member.email, path="/login?next=//other.example")[1].location == "/"


def test_a_wrong_password_an_unknown_email_and_a_closed_account_look_alike(ws):
    ws.web(ws.admin).post(f"/admin/users/{ws.viewer.id}/deactivate")
    for email, password in [
        (ws.member.email, "wrong"),
        ("nobody@example.com", PASSWORD),
        (ws.viewer.email, PASSWORD),
    ]:
        browser, response = sign_in(ws, email, password)
        assert response.status_code == 400
        assert "The email or the password is wrong." in response.text
        assert f'value="{email}"' in response.text
        assert not is_signed_in(browser)
    failures = ws.activity("sign_in.failed")
    assert [(row.user_id, row.subject_id) for row in failures] == [
        (None, ws.member.id),
        (None, ws.viewer.id),
    ]


@pytest.mark.one_database
def test_signing_in_needs_the_csrf_token(ws):
    client = ws.app.test_client()
    response = client.post("/login", data={"email": ws.member.email, "password": PASSWORD})
    assert response.status_code == 400
    assert not is_signed_in(client)


def test_guessing_is_stopped_for_a_while_and_locks_out_nobody_else(ws, advance_clock):
    for _ in range(throttle.TRIES_AT_ONE_ACCOUNT):
        assert sign_in(ws, ws.member.email, "guess", address="192.0.2.1")[1].status_code == 400
    browser, refused = sign_in(ws, ws.member.email, address="192.0.2.1")
    assert refused.status_code == 429
    assert "Try again in 5 min" in refused.text
    assert not is_signed_in(browser)
    assert is_signed_in(sign_in(ws, ws.member.email, address="192.0.2.2")[0])
    assert is_signed_in(sign_in(ws, ws.viewer.email, address="192.0.2.1")[0])
    advance_clock(minutes=5)
    assert is_signed_in(sign_in(ws, ws.member.email, address="192.0.2.1")[0])


def test_guesses_from_many_networks_get_one_try_each(ws):
    for number in range(throttle.UNDER_ATTACK_FROM):
        sign_in(ws, ws.member.email, "guess", address=f"192.0.2.{number}")
    assert sign_in(ws, ws.member.email, "guess", address="192.0.2.3")[1].status_code == 429
    assert is_signed_in(sign_in(ws, ws.member.email, address="198.51.100.1")[0])


def test_one_network_cannot_try_every_account(ws):
    for number in range(throttle.TRIES_AT_ALL_ACCOUNTS):
        sign_in(ws, f"user{number}@example.com", "guess", address=f"2001:db8::{number}")
    assert sign_in(ws, ws.member.email, address="2001:db8::ffff")[1].status_code == 429


def test_guesses_sent_together_all_count(ws):
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda _: sign_in(ws, ws.member.email, "guess")[1], range(12))
    assert sorted(answer.status_code for answer in answers) == [400] * 5 + [429] * 7


def test_good_sign_ins_are_not_throttled(ws):
    assert all(is_signed_in(sign_in(ws, ws.member.email)[0]) for _ in range(8))


@given(st.ip_addresses(v=6), st.integers(0, 2**64 - 1))
def test_an_ipv6_customer_is_one_network(address, host):
    sibling = type(address)(int(address) >> 64 << 64 | host)
    if not (address.ipv4_mapped or sibling.ipv4_mapped):
        assert throttle.network_of(str(address)) == throttle.network_of(str(sibling))


@given(st.ip_addresses(v=4))
def test_ipv4_through_an_ipv6_socket_is_still_one_address(address):
    assert throttle.network_of(f"::ffff:{address}") == str(address)


def test_signing_out_ends_that_session_on_the_server_and_no_other(ws, advance_clock):
    browser, phone = ws.web(ws.member), ws.web(ws.member)
    copied = copy_of(ws, browser)
    assert is_signed_in(copied)
    browser.post("/logout")
    assert [is_signed_in(one) for one in (browser, copied, phone)] == [False, False, True]
    advance_clock(days=31)
    with ws.context():
        prune_expired()
    assert [is_signed_in(one) for one in (copied, phone)] == [False, False]


def test_changing_the_password_ends_the_other_sessions(ws):
    browser, phone = ws.web(ws.member), ws.web(ws.member)
    copied = copy_of(ws, browser)
    refused = browser.post(
        "/account/password", data={"current": "no", "password": "a new password"}
    )
    assert refused.status_code == 400
    assert "This is not your current password." in refused.text
    assert is_signed_in(phone)
    browser.post("/account/password", data={"current": PASSWORD, "password": "a new password"})
    assert [is_signed_in(one) for one in (browser, copied, phone)] == [True, False, False]
    assert sign_in(ws, ws.member.email)[1].status_code == 400
    assert is_signed_in(sign_in(ws, ws.member.email, "a new password")[0])
    assert "a new password" not in str([vars(row) for row in ws.activity()])


def test_a_stolen_session_cannot_guess_the_password_for_ever(ws):
    browser, data = ws.web(ws.member), {"current": "guess", "password": "a new password"}
    answers = [browser.post("/account/password", data=data).status_code for _ in range(6)]
    assert answers == [400] * 5 + [429]


def test_a_password_that_changes_while_it_is_checked_does_not_sign_in(ws, monkeypatch):
    owner = ws.web(ws.member)
    check = operations.password_matches

    def change_meanwhile(stored, typed):
        monkeypatch.setattr(operations, "password_matches", check)
        with ThreadPoolExecutor(1) as pool:
            data = {"current": PASSWORD, "password": "a new password"}
            assert (
                pool.submit(owner.post, "/account/password", data=data).result().status_code == 302
            )
        return check(stored, typed)

    monkeypatch.setattr(operations, "password_matches", change_meanwhile)
    assert sign_in(ws, ws.member.email)[1].status_code == 400


def test_signing_out_everywhere_else(ws):
    browser, phone = ws.web(ws.member), ws.web(ws.member)
    browser.post("/account/sign-out-elsewhere")
    assert [is_signed_in(browser), is_signed_in(phone)] == [True, False]


def test_the_profile_keeps_a_name_and_a_time_zone(ws):
    browser = ws.web(ws.outsider)
    assert browser.post("/account", data={"name": " ", "timezone": "Asia/Tokyo"}).status_code == 400
    assert browser.post("/account", data={"name": "A", "timezone": "Mars/Base"}).status_code == 400
    browser.post("/account", data={"name": "<b>Ana</b>", "timezone": "Asia/Tokyo"})
    assert "<b>Ana" not in browser.get("/account").text
    with ws.acting_as(ws.outsider) as actor:
        assert (actor.name, actor.timezone) == ("<b>Ana</b>", "Asia/Tokyo")
    ws.web(ws.admin).post("/admin/organization", data={"name": "Acme", "timezone": "Europe/Oslo"})
    browser.post("/account", data={"name": "Ana", "timezone": ""})
    with ws.acting_as(ws.outsider) as actor:
        assert actor.timezone == "Europe/Oslo"
    assert "· Acme</title>" in browser.get("/account").text
