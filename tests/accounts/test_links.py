import pytest

from myapp.accounts.operations.organization import issue_setup_link
from tests.support.accounts import is_signed_in, link_in, save_user, sign_in
from tests.support.smtp import mail_server

NEW_PASSWORD = {"password": "a new password"}
FIRST_ADMIN = {
    "organization": "Acme",
    "name": "Ana",
    "email": "ana@example.com",
    "timezone": "Europe/Oslo",
} | NEW_PASSWORD


def invite(ws, email="new@example.com", *roles):
    return ws.web(ws.admin).post(
        "/admin/users/new", data={"email": email, "roles": list(roles)}, follow_redirects=True
    )


def reset_link(ws, user, issuer=None):
    return link_in(
        ws.web(issuer or ws.admin).post(f"/admin/users/{user.id}/link", follow_redirects=True).text
    )


def test_the_set_up_link_makes_one_admin(new_workspace):
    ws = new_workspace(cast=False)
    with ws.context():
        first, second = issue_setup_link(), issue_setup_link()
    browser = ws.web()
    assert "Open the set-up link" in browser.get("/login").text
    assert browser.post("/setup/guessed", data=FIRST_ADMIN).status_code == 404
    refused = browser.post(first, data=FIRST_ADMIN | {"password": "short"})
    assert refused.status_code == 400
    assert 'value="ana@example.com"' in refused.text
    assert browser.post(first, data=FIRST_ADMIN).status_code == 302
    assert "· Acme</title>" in browser.get("/admin/users").text
    assert "A visitor" not in browser.get("/admin/activity").text
    for path in (first, second):
        assert ws.web().post(path, data=FIRST_ADMIN | {"email": "b@example.com"}).status_code == 404
    with ws.context():
        assert issue_setup_link() is None


@pytest.mark.one_database
def test_the_set_up_link_dies_once_any_user_exists(new_workspace):
    ws = new_workspace(cast=False)
    with ws.context():
        path = issue_setup_link()
    assert ws.web().get(path).status_code == 200
    ws.command("user", "add", "someone@example.com")
    assert ws.web().get(path).status_code == 404


def test_a_sign_in_link_works_once_by_being_opened(ws, advance_clock):
    first, late = (link_in(ws.command("user", "link", ws.member.email).stdout) for _ in range(2))
    browser, other = ws.web(), ws.web()
    other.head(first)
    assert browser.get(first).location == "/"
    assert other.get(first).status_code == 404
    advance_clock(minutes=61)
    assert other.get(late).status_code == 404
    assert [is_signed_in(browser), is_signed_in(other)] == [True, False]


def test_an_invitation_survives_a_mail_scanner_and_works_once(ws):
    path = link_in(invite(ws, "New@Example.com", "viewer").text)
    scanner, browser = ws.web(), ws.web()
    assert scanner.get(path).status_code == 200
    assert scanner.get(path.replace("/password/", "/login/")).status_code == 404
    assert not is_signed_in(scanner)
    assert browser.post(path, data={"password": "short"}).status_code == 400
    browser.post(path, data=NEW_PASSWORD | {"name": "Noor"})
    assert "Noor" in browser.get("/account").text
    assert scanner.post(path, data={"password": "something else"}).status_code == 404
    assert is_signed_in(sign_in(ws, "new@example.com", NEW_PASSWORD["password"])[0])
    assert path.rpartition("/")[2] not in str([vars(row) for row in ws.activity()])


def test_a_reset_ends_the_sessions_and_replaces_earlier_links(ws):
    old_session = ws.web(ws.member)
    earlier, path = reset_link(ws, ws.member), reset_link(ws, ws.member)
    assert is_signed_in(old_session)
    assert ws.web().get(earlier).status_code == 404
    assert ws.web().post(path, data=NEW_PASSWORD).status_code == 302
    assert not is_signed_in(old_session)
    assert sign_in(ws, ws.member.email)[1].status_code == 400


def test_a_link_dies_with_its_makers_right_to_make_it(ws):
    ws.set_role("people", "users.manage")
    manager, admin = ws.add_user("manager", ["people", "member"]), ws.web(ws.admin)
    promoted, other = (reset_link(ws, user, manager) for user in (ws.member, ws.viewer))
    save_user(admin, ws.member, "admin")
    assert [ws.web().get(path).status_code for path in (promoted, other)] == [404, 200]
    for action in ("deactivate", "reactivate"):
        admin.post(f"/admin/users/{manager.id}/{action}")
        assert ws.web().post(other, data=NEW_PASSWORD).status_code == 404


def test_a_new_email_cancels_links_sent_to_the_old_one(ws):
    path = reset_link(ws, ws.member)
    save_user(ws.web(ws.admin), ws.member, "member", email="right@example.com")
    assert ws.web().get(path).status_code == 404


def test_with_mail_an_invitation_is_sent_by_a_job_that_retries(ws, advance_clock):
    with mail_server(ws.settings) as mailbox:
        mailbox.replies.append("451 Try later")
        assert "An invitation is on its way" in invite(ws).text
        ws.run_jobs()
        assert not mailbox.messages
        advance_clock(minutes=1)
        ws.run_jobs()
    [message] = mailbox.messages
    assert (message["To"], message["Subject"]) == ("new@example.com", "Join Monark")
    assert ws.web().post(link_in(message.get_content()), data=NEW_PASSWORD).status_code == 302


def test_an_admin_sees_that_a_link_could_not_be_mailed(ws):
    with mail_server(ws.settings) as mailbox:
        mailbox.refused["new@example.com"] = "550 No such user"
        page = invite(ws).request.path
        ws.run_jobs()
    assert "The link could not be mailed." in ws.web(ws.admin).get(page).text


def test_a_forgotten_password_tells_a_stranger_nothing_and_floods_nobody(ws):
    browser = ws.web()
    assert "ask an admin" in browser.get("/forgot-password").text
    with mail_server(ws.settings) as mailbox:
        for email in ["nobody@example.com", *[ws.member.email] * 5]:
            answer = browser.post("/forgot-password", data={"email": email}, follow_redirects=True)
            assert "has an account, a link is on its way" in answer.text
        ws.run_jobs()
    assert mailbox.recipients == [[ws.member.email]] * 3
    first, second, _ = (link_in(message.get_content()) for message in mailbox.messages)
    assert browser.post(first, data=NEW_PASSWORD).status_code == 302
    assert ws.web().get(second).status_code == 404


@pytest.mark.one_database
def test_a_mailed_link_never_follows_the_host_header(ws):
    browser = ws.web()
    cookie = browser.get_cookie("monark_session").value
    browser.set_cookie("monark_session", cookie, domain="10.6.6.6")
    with mail_server(ws.settings) as mailbox:
        browser.post("http://10.6.6.6/forgot-password", data={"email": ws.member.email})
        ws.run_jobs()
    assert "http://127.0.0.1:8000/password/" in mailbox.messages[0].get_content()
