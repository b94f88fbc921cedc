"""A mail server on loopback that keeps what it is sent."""

import email
import email.policy
from contextlib import contextmanager

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.programs import free_port


class Mailbox:
    """`messages` are `EmailMessage`s, and `recipients` their envelopes' addresses.

    Put SMTP replies in `replies` to answer the next messages with, and in `refused` by address.
    """

    def __init__(self):
        self.url = ""
        self.messages, self.recipients, self.logins = [], [], []
        self.replies, self.refused = [], {}

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address in self.refused:
            return self.refused[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        if self.replies:
            return self.replies.pop(0)
        content = envelope.content.replace(b"\r\n", b"\n")
        self.messages.append(email.message_from_bytes(content, policy=email.policy.default))
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"

    def authenticate(self, _server, _session, _envelope, _mechanism, login):
        self.logins.append((login.login.decode(), login.password.decode()))
        return AuthResult(success=True)


@contextmanager
def mail_server(settings, *, host="127.0.0.1", **options):
    """Yields a `Mailbox` that `settings` point at: `with mail_server(ws.settings) as mailbox`."""
    mailbox, earlier = Mailbox(), settings.mail_url
    controller = Controller(
        mailbox,
        hostname=host,
        port=free_port(),
        server_hostname="localhost",
        ready_timeout=30,
        authenticator=mailbox.authenticate,
        **{"auth_require_tls": False} | options,
    )
    controller.start()
    settings.mail_url = mailbox.url = f"smtp://{host}:{controller.port}"
    try:
        yield mailbox
    finally:
        settings.mail_url = earlier
        controller.stop()
