"""A whole conversation, to take away."""

from collections.abc import Iterator, Sequence
from typing import Any

from myapp.assistant.display.thread import ShownTurn
from myapp.assistant.models import Conversation
from myapp.core.util import codec
from myapp.core.web.urls import absolute_url, app_path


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
        parts += ["## You", turn.question.text, "## Assistant"]
        for message, cards in turn.replies:
            parts.append(message.text)
            for card in cards:
                parts.append(f"**{card.call.label}** ({card.status})")
                parts.append(f"    {codec.dumps(card.arguments)}")
        parts.append(turn.ending and f"*{turn.ending}*")
        if cited := [f"- {one['name']} {one.get('url', '')}".rstrip() for one in _sources(turn)]:
            parts += ["Sources:", "\n".join(cited)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _messages(turn: ShownTurn) -> Iterator[dict[str, Any]]:
    ending = {"ending": turn.ending} if turn.ending else {}
    yield {"role": "user", "text": turn.question.text, **ending}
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
