"""OpenAI's Chat Completions API, as Ollama, llama.cpp, vLLM and Gemini also speak it."""

import re
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import openai

from myapp.core.llm import failures
from myapp.core.llm.choice import Endpoint
from myapp.core.llm.messages import (
    Answer,
    Message,
    Prompt,
    ToolCall,
    Usage,
    arguments_or_none,
    replayable,
)
from myapp.core.llm.openai_client import model_names, post
from myapp.core.util import codec

__all__ = ["model_names", "stream"]

Json = dict[str, Any]

# The fields, under each server's own names, that must go back with the message they came in.
_OPAQUE = re.compile("reasoning|thinking|thought|signature|extra_content|provider_specific")


def stream(target: Endpoint, prompt: Prompt) -> Iterator[str | Answer]:
    history = [{"role": "system", "content": prompt.system}] if prompt.system else []
    for message in replayable(prompt.messages, target.model, "calls"):
        history += _entries(message)
    body: Json = {
        "model": target.name,
        "messages": history,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if prompt.tools:
        body["tools"] = [
            {
                "type": "function",
                "function": {
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.schema,
                },
            }
            for tool in prompt.tools
        ]
    with failures.explained(openai, target), post(target, "/chat/completions", body) as chunks:
        yield from _read(chunks, target.model)


def _entries(message: Message) -> Iterator[Json]:
    opaque = message.opaque or {"message": {}, "calls": {}}
    entry = {"role": message.role, "content": message.text or None, **opaque["message"]}
    if message.calls:
        entry["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name,
                    "arguments": codec.dumps(arguments_or_none(call.arguments)),
                },
                **opaque["calls"].get(call.id, {}),
            }
            for call in message.calls
        ]
    yield entry
    for call in message.calls:
        yield {"role": "tool", "tool_call_id": call.id, "content": call.result}
    # A tool's message takes only text.
    if pictures := [picture for call in message.calls for picture in call.pictures]:
        caption = {"type": "text", "text": "The pictures in those tool results:"}
        shown = [{"type": "image_url", "image_url": {"url": one.url}} for one in pictures]
        yield {"role": "user", "content": [caption, *shown]}


@dataclass
class _Draft:
    """A tool call whose pieces are still arriving."""

    index: int | None
    id: str
    name: str = ""
    arguments: str = ""
    opaque: Json = field(default_factory=dict)


def _read(chunks: Iterable[Any], model: str) -> Iterator[str | Answer]:
    text: list[str] = []
    drafts: list[_Draft] = []
    opaque: Json = {}
    usage: Json = {}
    finish_reason = None
    for chunk in chunks:
        usage = chunk.get("usage") or usage
        for choice in chunk.get("choices") or ():
            delta = choice.get("delta") or {}
            finish_reason = choice.get("finish_reason") or finish_reason
            _gather(opaque, {name: delta[name] for name in filter(_OPAQUE.search, delta)})
            for piece in delta.get("tool_calls") or ():
                _add_piece(drafts, piece)
            if words := delta.get("content") or delta.get("refusal"):
                text.append(words)
                yield words
    if finish_reason is None:
        raise failures.broke_off()
    if finish_reason == "content_filter":
        raise failures.filtered()

    extras: dict[str, Json] = {}
    for draft in drafts:
        if not draft.id or draft.id in extras:
            draft.id = f"call_{secrets.token_hex(8)}"
        extras[draft.id] = draft.opaque
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    counts = (usage.get("prompt_tokens"), usage.get("completion_tokens"), cached)
    yield Answer(
        "".join(text),
        [ToolCall(draft.id, draft.name, draft.arguments) for draft in drafts],
        {"model": model, "message": opaque, "calls": extras},
        Usage(*(int(count or 0) for count in counts)),
        cut=finish_reason == "length",
    )


def _add_piece(drafts: list[_Draft], piece: Json) -> None:
    """Some servers leave `index` out, and some give every call the same one."""
    index, call_id = piece.pop("index", None), piece.pop("id", None) or ""
    function = piece.pop("function", None) or {}
    draft = next((draft for draft in reversed(drafts) if index in (None, draft.index)), None)
    name = function.get("name")
    if draft is None or (name and draft.name and (not call_id or call_id != draft.id)):
        drafts.append(draft := _Draft(index, call_id))
    draft.name = name or draft.name
    arguments = function.get("arguments") or ""
    draft.arguments += arguments if isinstance(arguments, str) else codec.dumps(arguments)
    piece.pop("type", None)
    draft.opaque |= {key: value for key, value in piece.items() if value is not None}


def _gather(whole: Json, pieces: Json) -> None:
    for name, piece in pieces.items():
        if isinstance(piece, str | list) and name in whole:
            whole[name] += piece
        elif piece is not None:
            whole[name] = piece
