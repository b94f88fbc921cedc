import pytest

from myapp.core.net.mail import MailError, send_mail
from tests.support.smtp import mail_server

pytestmark = pytest.mark.one_database


@pytest.fixture
def mailbox(ws):
    with mail_server(ws.settings) as mailbox, ws.context():
        yield mailbox


def refusal(to=("ada@example.com",)):
    with pytest.raises(MailError) as caught:
        send_mail(to, "Hello", "Text")
    return caught.value


def test_a_message_arrives_as_written(mailbox):
    text = "Grüße\n.\n" + "long " * 400 + "\n"
    assert send_mail(["ada@example.com", "bo@example.com"], "Café ☕", text, message_id="m1") == []
    (message,) = mailbox.messages
    assert mailbox.recipients == [["ada@example.com", "bo@example.com"]]
    assert (message["Subject"], message.get_content()) == ("Café ☕", text)
    assert message["Message-ID"].startswith("<m1@")


def test_text_never_becomes_a_header(mailbox):
    send_mail(["ada@example.com"], "Hi\r\nBcc: eve@example.com", "Text")
    assert mailbox.recipients == [["ada@example.com"]]
    assert mailbox.messages[0]["Subject"] == "Hi Bcc: eve@example.com"
    for address in ("ada@example.com\r\nBcc: eve@example.com", "a@example.com, b@example.com", ""):
        assert "not valid" in refusal([address]).message


def test_the_url_gives_the_login_and_the_sender(ws, mailbox):
    ws.settings.mail_url = mailbox.url.replace("//", "//me:p%40ss@") + "?from=no+reply@example.com"
    send_mail(["ada@example.com"], "Hello", "Text")
    assert mailbox.logins == [("me", "p@ss")]
    assert mailbox.messages[0]["From"].addresses[0].addr_spec == "no+reply@example.com"


def test_only_passing_refusals_are_worth_a_retry(mailbox):
    mailbox.replies += ["451 Try later", "554 No"]
    assert [refusal().retryable, refusal().retryable] == [True, False]
    mailbox.refused = {"ada@example.com": "550 Unknown", "bo@example.com": "450 Greylisted"}
    assert [refusal().retryable, refusal(["bo@example.com"]).retryable] == [False, True]


def test_recipients_that_were_left_out_are_returned(mailbox):
    mailbox.refused = {"bo@example.com": "550 Unknown"}
    assert send_mail(["ada@example.com", "bo@example.com"], "Hi", "Text") == ["bo@example.com"]


def test_a_server_that_has_stopped_is_worth_a_retry(ws, monkeypatch):
    with mail_server(ws.settings) as stopped:
        pass
    monkeypatch.setattr(ws.settings, "mail_url", stopped.url)
    with ws.context():
        assert refusal().retryable


@pytest.mark.parametrize("url", ["", "mail.example.com", "smtp://127.0.0.1:port"])
def test_a_missing_or_malformed_setting_is_named(ws, monkeypatch, url):
    monkeypatch.setattr(ws.settings, "mail_url", url)
    with ws.context():
        error = refusal()
    assert "MONARK_MAIL_URL" in error.message
    assert not error.retryable


def test_a_refusal_has_the_servers_own_words(mailbox):
    mailbox.replies.append("550-5.7.30 Basic authentication\r\n550 is not supported\x1b")
    assert refusal().message.endswith("550 5.7.30 Basic authentication is not supported\\x1b")
    mailbox.refused = {"ada@example.com": "550 5.1.1 No such user"}
    assert refusal().message.endswith("recipients: 550 5.1.1 No such user")
