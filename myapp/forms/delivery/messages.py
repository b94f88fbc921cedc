"""A submission as a mail, and as a signed webhook."""

import base64
import hmac
import secrets
import textwrap

from myapp.core.files import file_names
from myapp.core.net import outbound
from myapp.core.net.mail import send_mail
from myapp.core.preferences import ORGANIZATION_TIMEZONE
from myapp.core.util import clock, codec, crypto
from myapp.core.util.formats import Formats
from myapp.forms import presenting
from myapp.forms.access import questions_at
from myapp.forms.models import Delivery
from myapp.forms.questions import is_file

_SECRET_PREFIX = "whsec_"  # noqa: S105


def new_webhook_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def _mail(delivery: Delivery) -> None:
    submission = delivery.submission
    (info,) = presenting.submissions([submission], with_answers=True)
    questions, answers = questions_at(submission.form_id, submission.version), submission.answers
    names = file_names([value for key, value in answers.items() if is_file(questions.fields[key])])
    who = f"{info.submitter.name} ({info.submitter.email})" if info.submitter else "A visitor"
    parts = [f"{who} submitted {submission.form.name}.", info.url]
    # Indented, so that an answer cannot pass for a part of the message around it.
    parts += [
        f"{asked.label}\n{textwrap.indent(text, '    ')}"
        for asked, text in questions.readable(answers, names, Formats(ORGANIZATION_TIMEZONE.get()))
    ]
    subject = f"{submission.form.name}: submission #{submission.number}"
    send_mail([delivery.destination.target], subject, "\n\n".join(parts), message_id=delivery.id)


def _webhook(delivery: Delivery) -> None:
    announcement = presenting.announcement(delivery.submission, with_answers=True)
    body = codec.dump_bytes({"type": "form.submitted", **announcement})
    secret = crypto.decrypt(str(delivery.destination.secret)).removeprefix(_SECRET_PREFIX)
    timestamp = str(int(clock.now().timestamp()))
    signed = f"{delivery.id}.{timestamp}.".encode() + body
    signature = base64.b64encode(hmac.digest(base64.b64decode(secret), signed, "sha256")).decode()
    headers = {
        "Content-Type": "application/json",
        "webhook-id": delivery.id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{signature}",
    }
    reply = outbound.fetch(
        "POST", delivery.destination.target, headers=headers, content=body, follow_redirects=False
    )
    if not 200 <= reply.status < 300:
        raise outbound.OutboundError(f"It answered {reply.status}.", retryable=reply.status != 410)


SENDERS = {"mail": _mail, "webhook": _webhook}
