"""Mail over TLS with a sign-in, and requests over HTTPS, against servers on loopback."""

import pytest

from myapp.core.net import outbound
from tests.support.certificates import server_context
from tests.support.graphs import node, run_steps
from tests.support.servers import serving
from tests.support.smtp import mail_server
from tests.support.website import Website

pytestmark = pytest.mark.one_database


@pytest.mark.parametrize("scheme", ["smtps", "smtp"])
def test_mail_signs_in_only_to_a_server_whose_certificate_holds(ws, tmp_path, monkeypatch, scheme):
    context, trusted = server_context(tmp_path)
    starttls = {"tls_context": context, "require_starttls": True, "auth_require_tls": True}
    options = {"ssl_context": context} if scheme == "smtps" else starttls
    letter = node("mail", "email", to=["a@example.com"], subject="S", body="B")
    # Not 127.0.0.1, where no network is crossed and STARTTLS is not asked for.
    with mail_server(ws.settings, host="127.0.0.2", **options) as mailbox:
        ws.settings.mail_url = mailbox.url.replace("smtp://", f"{scheme}://monark:p%40ss@")
        assert "certificate verify failed" in run_steps(ws, letter)["steps"][1]["error"]
        assert mailbox.logins == []
        monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
        assert run_steps(ws, letter)["status"] == "succeeded"
    assert (mailbox.logins, mailbox.recipients) == ([("monark", "p@ss")], [["a@example.com"]])


def test_a_request_goes_only_to_a_server_whose_certificate_holds(
    ws, tmp_path, monkeypatch, request
):
    (context, trusted), site = server_context(tmp_path), Website()
    request.addfinalizer(outbound._tls.cache_clear)
    with serving(site, ssl_context=context) as url:
        monkeypatch.setattr(ws.settings, "outbound_allow", url.removeprefix("https://"))
        call = node("call", "http", url=url, body={"a": 1})
        assert (run_steps(ws, call)["status"] != "succeeded", site.requests) == (True, [])
        monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
        outbound._tls.cache_clear()
        assert run_steps(ws, call)["steps"][1]["output"]["body"] == {"ok": True}
    assert site.requests[0].json == {"a": 1}
