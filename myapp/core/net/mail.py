"""Mail by SMTP, as `MONARK_MAIL_URL` describes."""

import smtplib
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from email.errors import HeaderParseError
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

from myapp.core.db.transactions import release_connection
from myapp.core.net.errors import ServiceError
from myapp.core.preferences import ORGANIZATION_NAME
from myapp.core.settings import settings
from myapp.core.util.text import printable
from myapp.core.web.urls import trusted_base_url

TIMEOUT_SECONDS = 20
# For a job that sends mail. It lets `MailError` through, and is tried again where that could help.
MAIL_ATTEMPTS = 6
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class MailError(ServiceError):
    """The mail was not sent."""


def mail_is_set_up() -> bool:
    return bool(settings().mail_url)


def send_mail(
    to: Sequence[str],
    subject: str,
    text: str,
    *,
    message_id: str | None = None,
    html: str | None = None,
    files: Mapping[str, tuple[str, bytes]] | None = None,
) -> list[str]:
    """Send now, outside any transaction. Give retries one `message_id`, so inboxes merge them.

    Where the server takes only some of the recipients, the others are returned. `files` have
    their media type and content, by name.
    """
    if not mail_is_set_up():
        raise MailError("No mail server is set up. The host sets one with MONARK_MAIL_URL.")
    url = _server_url()
    domain = urlsplit(trusted_base_url()).hostname
    sender = parse_qs(url.query.replace("+", "%2B")).get("from", [f"monark@{domain}"])[0]
    message = EmailMessage()
    try:
        message["From"] = Address(" ".join(ORGANIZATION_NAME.get().split()), addr_spec=sender)
        message["To"] = [Address(addr_spec=address) for address in to]
    except (ValueError, IndexError, HeaderParseError):
        raise MailError("A sender's or recipient's address is not valid.") from None
    message["Subject"] = " ".join(subject.split())
    message["Date"] = formatdate()
    message["Message-ID"] = f"<{message_id}@{domain}>" if message_id else make_msgid(domain=domain)
    message.set_content(text, cte="quoted-printable")
    if html:
        message.add_alternative(html, subtype="html", cte="quoted-printable")
    for name, (media_type, content) in (files or {}).items():
        main, _, sub = media_type.partition(";")[0].partition("/")
        message.add_attachment(content, maintype=main, subtype=sub, filename=name)
    release_connection()
    with _as_mail_errors(), _connect(url) as server:
        return list(server.send_message(message))


def try_mail_server() -> None:
    """Connect and sign in, and send nothing."""
    with _as_mail_errors(), _connect(_server_url()):
        pass


@contextmanager
def _as_mail_errors() -> Iterator[None]:
    try:
        yield
    except smtplib.SMTPRecipientsRefused as error:
        passing = all(code < 500 for code, _ in error.recipients.values())
        cause = f"The mail server refused the recipients: {_said(*min(error.recipients.values()))}"
        raise MailError(cause, retryable=passing) from None
    except smtplib.SMTPResponseException as error:
        cause = f"The mail server answered: {_said(error.smtp_code, error.smtp_error)}"
        raise MailError(cause, retryable=error.smtp_code < 500) from None
    except (smtplib.SMTPNotSupportedError, ssl.SSLCertVerificationError) as error:
        raise MailError(f"The mail server could not be used: {error}") from None
    except OSError as error:
        raise MailError(f"The mail server could not be used: {error}", retryable=True) from None


def _said(code: int, words: bytes | str) -> str:
    """Its own words say what to do, as when Microsoft 365 takes no passwords."""
    text = words.decode(errors="replace") if isinstance(words, bytes) else words
    return printable(" ".join(f"{code} {text}".split()))[:400]


def _server_url() -> SplitResult:
    with suppress(ValueError):
        url = urlsplit(settings().mail_url)
        if url.scheme in ("smtp", "smtps") and url.port != 0:
            return url
    raise MailError("MONARK_MAIL_URL must look like smtp://user:password@host:587 or smtps://….")


@contextmanager
def _connect(url: SplitResult) -> Iterator[smtplib.SMTP]:
    host, tls = url.hostname or "localhost", ssl.create_default_context()
    if url.scheme == "smtps":
        server: smtplib.SMTP = smtplib.SMTP_SSL(
            host, url.port or 465, timeout=TIMEOUT_SECONDS, context=tls
        )
    else:
        server = smtplib.SMTP(host, url.port or 587, timeout=TIMEOUT_SECONDS)
    with server:
        server.ehlo()
        # A password never crosses a network in the clear: without STARTTLS this fails.
        if (
            url.scheme == "smtp"
            and host not in _LOOPBACK
            and (url.username or server.has_extn("starttls"))
        ):
            server.starttls(context=tls)
        if url.username:
            server.login(unquote(url.username), unquote(url.password or ""))
        yield server
