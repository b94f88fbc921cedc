"""A whole conversation, to take away."""

from collections.abc import Iterator, Sequence
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from myapp.assistant.display.thread import ShownTurn
from myapp.assistant.models import Conversation
from myapp.core.actor import Actor
from myapp.core.settings import settings
from myapp.core.util import codec
from myapp.core.web.urls import absolute_url, app_path
from myapp.data.operations.attachments import access_file, may_read_file


def as_json(conversation: Conversation, turns: Sequence[ShownTurn]) -> dict[str, Any]:
    return {
        "id": conversation.id,
        "title": conversation.title,
        "tokens": conversation.tokens,
        "messages": [message for turn in turns for message in _messages(turn)],
    }


def as_markdown(conversation: Conversation, turns: Sequence[ShownTurn]) -> str:
    parts: list[str | None] = [f"# {conversation.title}"]
    for turn in turns:
        parts += ["## You", turn.question.text]
        parts += [*(f"File: {file['name']}" for file in turn.question.files or ()), "## Assistant"]
        for message, cards in turn.replies:
            parts.append(message.text)
            for card in cards:
                parts.append(f"**{card.call.label}** ({card.status})")
                parts.append(f"    {codec.dumps(card.arguments)}")
        parts.append(turn.ending and f"*{turn.ending}*")
        if cited := [f"- {one['name']} {one.get('url', '')}".rstrip() for one in _sources(turn)]:
            parts += ["Sources:", "\n".join(cited)]
    return "\n\n".join(filter(None, parts)) + "\n"


def as_zip(actor: Actor, conversation: Conversation, turns: Sequence[ShownTurn]) -> IO[bytes]:
    """Both forms, and the files that the actor can still open."""
    packed = TemporaryFile(dir=settings().data_dir)  # noqa: SIM115 The response closes it.
    with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("conversation.md", as_markdown(conversation, turns))
        archive.writestr("conversation.json", codec.dumps(as_json(conversation, turns)))
        for listed in (file for turn in turns for file in turn.question.files or ()):
            if may_read_file(actor, listed["id"]):
                path = access_file(actor, listed["id"]).existing_path()
                archive.write(path, f"files/{listed['id']}/{listed['name']}")
    packed.seek(0)
    return packed


def _messages(turn: ShownTurn) -> Iterator[dict[str, Any]]:
    ending = {"ending": turn.ending} if turn.ending else {}
    files = {"files": turn.question.files} if turn.question.files else {}
    yield {"role": "user", "text": turn.question.text, **files, **ending}
    for message, cards in turn.replies:
        calls = [
            {
                "id": card.call.id,
                "name": card.call.name,
                "input": card.arguments,
                "status": card.status,
                "result": card.result,
                "error": card.error,
            }
            for card in cards
        ]
        cited = _sources(turn) if message is turn.replies[-1][0] else []
        yield {"role": "assistant", "text": message.text, "calls": calls, "sources": cited}


def _sources(turn: ShownTurn) -> list[dict[str, Any]]:
    return [
        source | {"url": absolute_url(source["url"].removeprefix(app_path("")))}
        if source["type"] == "internal"
        else source
        for source in turn.sources
    ]
