import base64
import json
import re
import time

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey

from myapp.accounts import directory
from myapp.accounts.claims import GOOGLE, verified_email
from myapp.core.errors import Invalid
from tests.support.accounts import (
    add_app,
    follow,
    is_signed_in,
    link_in,
    problem_in,
    roles_of,
    sign_in,
)
from tests.support.identity_provider import CLIENT_SECRET
from tests.support.programs import free_port
from tests.support.smtp import mail_server
from tests.support.website import website
from tests.support.workspace import PASSWORD, Workspace

once = pytest.mark.one_database


def save(ws, provider, **changes):
    return ws.web(ws.admin).post("/admin/sign-in", data=provider.settings(**changes))


def refusal(ws, provider, subject="member"):
    browser, response = provider.sign_in(ws, subject)
    assert not is_signed_in(browser)
    return problem_in(response)


def switch_passwords_off(ws, provider):
    provider.sign_in(ws, "admin")
    assert save(ws, provider, only="y").status_code == 302


def test_a_verified_email_links_once_and_then_only_the_subject_counts(ws, provider):
    provider.add("member", "Member@Example.com")
    browser, response = provider.sign_in(ws, "member", "/sso/start?next=/account/tokens")
    assert response.location == "/account/tokens"
    assert ws.member.email in browser.get("/account").text
    provider.add("member", ws.admin.email, email_verified=False)
    assert ws.member.email in provider.sign_in(ws, "member")[0].get("/account").text
    assert [row.subject_id for row in ws.activity("identity.linked")] == [ws.member.id]
    assert [row.after["with"] for row in ws.activity("sign_in.s")] == ["single sign-on"] * 2


@once
def test_an_address_that_passed_to_someone_else_opens_nothing_until_unlinked(ws, provider):
    first, _ = provider.sign_in(ws, "member")
    provider.add("successor", ws.member.email)
    assert "linked to another account" in refusal(ws, provider, "successor")
    assert [row.subject_id for row in ws.activity("sign_in.failed")] == [ws.member.id]
    assert ws.web(ws.teammate).post(f"/admin/users/{ws.member.id}/unlink").status_code == 403
    assert "Unlink" in ws.web(ws.admin).get(f"/admin/users/{ws.member.id}").text
    ws.web(ws.admin).post(f"/admin/users/{ws.member.id}/unlink")
    assert not is_signed_in(first)
    assert is_signed_in(provider.sign_in(ws, "successor")[0])


@once
def test_only_verified_people_of_a_named_domain_join(ws, provider):
    provider.add("new", "new@acme.example.com", name=" Nia New ")
    assert "has no account here" in refusal(ws, provider, "new")
    save(ws, provider, join_domains="@ACME.example.com; other.example.com", join_role="member")
    for email in (
        "x@sub.acme.example.com",
        "x@notacme.example.com",
        "acme.example.com@example.org",
    ):
        assert "has no account here" in refusal(ws, provider, provider.add("stranger", email))
    provider.add("stranger", "x@acme.example.com", email_verified=False)
    assert "has not verified" in refusal(ws, provider, "stranger")
    assert is_signed_in(provider.sign_in(ws, "new")[0])
    with ws.context():
        joined = directory.person_by_email("new@acme.example.com")
    assert (joined.name, roles_of(ws, joined)) == ("Nia New", ["member"])


@once
def test_a_deactivated_user_stays_out_linked_or_not(ws, provider):
    save(ws, provider, join_domains="example.com")
    provider.sign_in(ws, "member")
    provider.add("viewer", ws.viewer.email)
    for subject, user in (("member", ws.member), ("viewer", ws.viewer)):
        ws.web(ws.admin).post(f"/admin/users/{user.id}/deactivate")
        assert "deactivated" in refusal(ws, provider, subject)


@pytest.mark.parametrize(
    ("issuer", "claims", "outcome"),
    [
        ("", {"email_verified": "true"}, None),
        ("", {"xms_edov": True}, None),
        (GOOGLE, {"email_verified": True, "hd": "example.com"}, None),
        (GOOGLE, {"email_verified": True, "email": "kim@gmail.com"}, None),
        ("", {}, "not verified"),
        ("", {"email_verified": "false"}, "not verified"),
        ("", {"email_verified": False, "xms_edov": True}, "not verified"),
        (GOOGLE, {"email_verified": True}, "private Google account"),
        ("", {"email_verified": True, "email": None, "upn": "kim@example.com"}, "did not say"),
        ("", {"email_verified": True, "email": "\N{KELVIN SIGN}im@example.com"}, "not a usable"),
    ],
)
def test_what_counts_as_a_verified_email(issuer, claims, outcome):
    claims = {"email": "Kim@example.com"} | claims
    if outcome is None:
        assert verified_email(issuer, claims) == claims["email"].lower()
    else:
        with pytest.raises(Invalid, match=outcome):
            verified_email(issuer, claims)


@once
def test_a_thin_id_token_is_filled_in_from_userinfo_and_never_mixed_with_it(ws, provider):
    provider.claims = {"email_verified": None, "email": ws.admin.email}
    provider.userinfo = {"sub": "someone-else"}
    assert "profile of someone else" in refusal(ws, provider)
    provider.userinfo = {"email": None}
    assert "has not verified" in refusal(ws, provider)
    provider.userinfo = {}
    assert ws.member.email in provider.sign_in(ws, "member")[0].get("/account").text


@once
def test_an_id_token_with_a_wrong_claim_is_refused(ws, provider):
    for claims in (
        {"iss": "https://other.example"},
        {"aud": "another-client"},
        {"aud": ["monark", "another-client"], "azp": "another-client"},
        {"exp": int(time.time()) - 600},
        {"exp": None},
        {"nonce": "another"},
        {"nonce": None},
        {"sub": ""},
        {"at_hash": "another"},
    ):
        provider.claims = claims
        assert "ID token is not valid" in refusal(ws, provider), claims


@once
def test_only_a_key_that_is_published_now_signs(ws, provider):
    def unsigned(claims):
        parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
        return "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)

    old = provider.key
    assert is_signed_in(provider.sign_in(ws, "member")[0])
    provider.rotate_key()
    assert is_signed_in(provider.sign_in(ws, "member")[0])
    kid, shared = provider.key.kid, OctKey.import_key(CLIENT_SECRET)
    for provider.sign in (
        lambda claims: jwt.encode({"alg": "RS256", "kid": old.kid}, claims, old),
        lambda claims: jwt.encode({"alg": "ES256", "kid": kid}, claims, ECKey.generate_key()),
        lambda claims: jwt.encode({"alg": "HS256", "kid": kid}, claims, shared),
        unsigned,
        lambda _: "not a token",
    ):
        assert "ID token is not valid" in refusal(ws, provider)


@once
def test_an_answer_works_once_in_the_browser_that_set_out_and_not_for_long(
    ws, provider, advance_clock
):
    browser, other = ws.web(), ws.web()
    older, answer = provider.answer(browser, "member"), provider.answer(browser, "member")
    replayer = ws.web()
    replayer.set_cookie("monark_session", browser.get_cookie("monark_session").value)
    assert "another browser or tab" in problem_in(other.get(answer))
    assert "another browser or tab" in problem_in(browser.get(older))
    assert browser.get(answer).status_code == 302
    assert "invalid_grant" in problem_in(replayer.get(answer))
    mixed_up = provider.answer(other, "member").replace("iss=http", "iss=https")
    assert other.get(mixed_up).status_code == 400
    late = provider.answer(other, "member")
    advance_clock(minutes=16)
    assert "took too long" in problem_in(other.get(late))
    assert [is_signed_in(one) for one in (browser, other, replayer)] == [True, False, False]


@once
def test_failures_say_what_went_wrong_and_a_strangers_words_are_not_shown(ws, provider):
    assert "access_denied: Not assigned to this app" in refusal(ws, provider, "unassigned")
    assert "Call us" not in ws.web().get("/sso/callback?error=x&error_description=Call us").text
    save(ws, provider, client_secret="wrong")
    assert "refused our client ID or secret" in refusal(ws, provider)
    provider.metadata = {"issuer": "https://moved.example"}
    assert "its issuer is https://moved.example" in problem_in(ws.web().get("/sso/start"))


@once
def test_trying_again_lets_someone_choose_another_account(ws, provider):
    browser, refused = provider.sign_in(ws, provider.add("private", "me@example.org"))
    assert "prompt" not in browser.get("/sso/start").location
    again = re.search(r'href="([^"]+)">Try again', refused.text)[1]
    assert "prompt=login" in browser.get(again).location


@once
def test_the_secret_goes_in_the_form_where_only_that_is_offered(ws, provider):
    provider.metadata = {"token_endpoint_auth_methods_supported": ["client_secret_post"]}
    assert is_signed_in(provider.sign_in(ws, "member")[0])


@once
def test_the_provider_cannot_point_us_at_another_private_server(ws, provider):
    with website() as other:
        provider.metadata = {"token_endpoint": f"{other.url}/token"}
        assert "MONARK_OUTBOUND_ALLOW" in refusal(ws, provider)
        assert other.requests == []


@once
def test_one_server_starts_a_sign_in_and_another_finishes_it(ws, provider):
    browser, second = ws.web(), Workspace(ws.settings)
    answer, there = provider.answer(browser, "member"), second.web()
    there.set_cookie("monark_session", browser.get_cookie("monark_session").value)
    there.get(answer)
    assert is_signed_in(there)
    second.engine.dispose()


@once
def test_only_an_admin_sets_it_up(ws, provider):
    ws.set_role("staff", "organization.manage", "users.manage", "roles.manage")
    browser = ws.web(ws.add_user("staff", ["staff"]))
    assert "/admin/sign-in" not in browser.get("/admin/organization").text
    assert browser.get("/admin/sign-in").status_code == 403
    for path in ("", "/remove", "/second-factor"):
        assert browser.post(f"/admin/sign-in{path}", data=provider.settings()).status_code == 403


@once
def test_settings_are_checked_and_what_was_typed_is_kept(ws, provider):
    for changes, problem in [
        ({"issuer": "ftp://127.0.0.1"}, "must be an https address"),
        ({"issuer": f"http://127.0.0.1:{free_port()}"}, "The connection failed"),
        ({"issuer": f"{provider.url}/realm"}, "answered 404"),
        ({"client_id": "another", "client_secret": ""}, "Enter the secret"),
        ({"join_domains": "example.com, GMail.com"}, "Anyone can get an address at gmail.com"),
        ({"join_domains": "*"}, "is not a domain"),
        ({"join_role": "admin"}, "not one of the choices"),
        ({"only": "y"}, "sign in through the provider once"),
    ]:
        response = save(ws, provider, label="Typed", **changes)
        assert (response.status_code, 'value="Typed"' in response.text) == (400, True)
        assert problem in problem_in(response)
    provider.metadata = {"issuer": "https://login.microsoftonline.com/{tenantid}/v2.0"}
    assert "your own tenant" in problem_in(save(ws, provider))
    provider.metadata = {"jwks_uri": None}
    assert "no https address for jwks_uri" in problem_in(save(ws, provider))


@once
def test_the_secret_is_kept_and_never_shown_or_logged(ws, provider):
    pasted = f" {provider.url}/.well-known/openid-configuration "
    assert save(ws, provider, issuer=pasted, client_secret="", label="Go").status_code == 302
    assert is_signed_in(provider.sign_in(ws, "member")[0])
    admin = ws.web(ws.admin)
    assert "Use Acme ID" in admin.get("/admin/activity").text
    with ws.engine.connect() as connection:
        stored = connection.exec_driver_sql("SELECT value FROM preferences").all()
    seen = [admin.get("/admin/sign-in").text, stored, [vars(row) for row in ws.activity()]]
    assert CLIENT_SECRET not in str(seen)


@once
def test_another_client_links_people_afresh_and_removing_it_closes_the_door(ws, provider):
    provider.sign_in(ws, "member")
    save(ws, provider, client_id="another")
    assert is_signed_in(provider.sign_in(ws, provider.add("pairwise", ws.member.email))[0])
    browser = ws.web()
    answer = provider.answer(browser, "pairwise")
    ws.web(ws.admin).post("/admin/sign-in/remove")
    assert "not set up" in problem_in(browser.get(answer))
    assert "Use Acme ID" not in browser.get("/login").text


def test_single_sign_on_only_closes_every_way_in_but_the_hosts_link(ws, provider):
    earlier, admin = ws.web(ws.member), ws.web(ws.admin)
    reset = link_in(admin.post(f"/admin/users/{ws.viewer.id}/link", follow_redirects=True).text)
    switch_passwords_off(ws, provider)
    assert [is_signed_in(earlier), is_signed_in(admin)] == [False, True]
    assert 'type="password"' not in ws.web().get("/login").text
    for password in (PASSWORD, "wrong"):
        assert "single sign-on only" in problem_in(sign_in(ws, ws.admin.email, password)[1])
    assert ws.web().post(reset, data={"password": "a new password"}).status_code == 404
    assert ws.web().get("/forgot-password").location == "/login"
    assert admin.post(f"/admin/users/{ws.viewer.id}/link").location.endswith(ws.viewer.id)
    change = {"current": PASSWORD, "password": "a new password"}
    assert admin.post("/account/password", data=change).status_code == 409
    rescued = ws.web()
    follow(rescued, rescued.get(link_in(ws.command("user", "link", ws.admin.email).stdout)))
    provider.metadata = {"issuer": "https://broken.example"}
    rescued.post("/admin/sign-in/remove")
    assert is_signed_in(sign_in(ws, ws.member.email)[0])


@once
def test_with_passwords_off_an_invitation_points_to_the_sign_in_page(ws, provider):
    switch_passwords_off(ws, provider)
    with mail_server(ws.settings) as mailbox:
        ws.web(ws.admin).post("/admin/users/new", data={"email": "new@example.com"})
        ws.run_jobs()
    assert mailbox.messages[0].get_content().strip().endswith("/login")
    assert is_signed_in(provider.sign_in(ws, provider.add("new", "new@example.com"))[0])


@once
def test_signing_in_through_the_provider_closes_an_open_invitation(ws, provider):
    invited = ws.web(ws.admin).post(
        "/admin/users/new", data={"email": "new@example.com"}, follow_redirects=True
    )
    assert "Use Acme ID" in ws.web().get(link_in(invited.text)).text
    provider.sign_in(ws, provider.add("new", "new@example.com"))
    assert ws.web().get(link_in(invited.text)).status_code == 404


@once
def test_the_provider_replaces_a_second_factor_only_where_the_rule_says_so(ws, provider):
    app, admin = add_app(ws.web(ws.member)), ws.web(ws.admin)
    add_app(admin)
    browser, response = provider.sign_in(ws, "member", "/sso/start?next=/wiki")
    follow(browser, response)
    assert not is_signed_in(browser)
    assert browser.post(response.location, data={"code": app.code(1)}).location == "/wiki"
    provider.add("viewer", ws.viewer.email)
    admin.post("/admin/sign-in/second-factor", data={"rule": "password"})
    trusted, _ = provider.sign_in(ws, "viewer")
    assert is_signed_in(trusted)
    admin.post("/admin/sign-in/second-factor", data={"rule": "always"})
    browser, response = provider.sign_in(ws, "viewer")
    assert "Add a second factor" in follow(browser, response).text
    assert not is_signed_in(browser) and not is_signed_in(trusted)
