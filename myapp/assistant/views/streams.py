"""The requests that make a conversation move."""

from flask import Response, request

from myapp.assistant.area import assistant
from myapp.assistant.operations import decisions, files, turns
from myapp.assistant.permissions import USE_CHAT
from myapp.assistant.schemas import Addressed, Choices, NewMessage
from myapp.assistant.views.sse import streamed
from myapp.core.actor import Actor
from myapp.core.errors import Invalid
from myapp.core.files import MAX_ATTACHMENT_MEGABYTES
from myapp.core.guards import requires
from myapp.core.web.responses import json_body, json_response
from myapp.core.web.security import accepts_uploads


@assistant.post("/chat/stream")
@requires(USE_CHAT)
def send(actor: Actor) -> Response:
    args = NewMessage.parse(json_body())
    return streamed(actor, lambda: turns.send_message(actor, args))


@assistant.post("/chat/files")
@accepts_uploads(MAX_ATTACHMENT_MEGABYTES)
@requires(USE_CHAT)
def upload(actor: Actor) -> Response:
    box = turns.toolbox_of(actor, Addressed.parse(request.args.to_dict()))
    if (sent := request.files.get("file")) is None:
        raise Invalid.at("file", "Choose a file.")
    file = files.add_file(box, sent.stream, sent.filename or "")
    return json_response({"id": file.id, "name": file.name})


@assistant.post("/chat/calls/confirm", endpoint="confirm_several")
@assistant.post("/chat/calls/<call_id>/confirm")
@requires(USE_CHAT)
def confirm(actor: Actor, call_id: str | None = None) -> Response:
    args = _choices(call_id)
    return streamed(actor, lambda: decisions.confirm(actor, args))


@assistant.post("/chat/calls/reject", endpoint="reject_several")
@assistant.post("/chat/calls/<call_id>/reject")
@requires(USE_CHAT)
def reject(actor: Actor, call_id: str | None = None) -> Response:
    args = _choices(call_id)
    return streamed(actor, lambda: decisions.reject(actor, args))


@assistant.post("/chat/<conversation_id>/retry")
@requires(USE_CHAT)
def retry(actor: Actor, conversation_id: str) -> Response:
    return streamed(actor, lambda: turns.retry(actor, conversation_id))


@assistant.post("/chat/<conversation_id>/stop")
@requires(USE_CHAT)
def stop(actor: Actor, conversation_id: str) -> Response:
    turns.stop(actor, conversation_id)
    return json_response({"ok": True})


def _choices(call_id: str | None) -> Choices:
    body = json_body()
    one = {"id": call_id, "fingerprint": body.get("fingerprint")}
    return Choices.parse({"calls": [one]} if call_id else body)
