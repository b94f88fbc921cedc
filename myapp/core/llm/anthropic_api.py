"""Anthropic's Messages API, with prompt caching."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import anthropic

from myapp.core.llm import failures
from myapp.core.llm.choice import Endpoint
from myapp.core.llm.messages import (
    Answer,
    Message,
    ModelError,
    Picture,
    Prompt,
    ToolCall,
    Usage,
    arguments_or_none,
    replayable,
)
from myapp.core.util import codec

Json = dict[str, Any]

MAX_OUTPUT_TOKENS = 16_000
_CACHED = {"cache_control": {"type": "ephemeral"}}
_THINKING = ("thinking", "redacted_thinking")


@lru_cache(maxsize=8)
def _client(base_url: str | None, key: str) -> anthropic.Anthropic:
    return anthropic.Anthropic(
        api_key=key,
        base_url=base_url and base_url.rstrip("/").removesuffix("/v1"),
        timeout=failures.TIMEOUT,
        max_retries=failures.RETRIES,
    )


def model_names(target: Endpoint) -> list[str]:
    """The newest first."""
    with failures.explained(anthropic, target):
        models = _client(target.base_url, target.key).models
        return [one.id for one in models.list(limit=1000, timeout=failures.LISTING_SECONDS).data]


def stream(target: Endpoint, prompt: Prompt) -> Iterator[str | Answer]:
    messages = list(replayable(prompt.messages, target.model, "blocks"))
    body: Json = {"model": target.name, "max_tokens": MAX_OUTPUT_TOKENS, "stream": True}
    if prompt.system:  # Tools come before it, so this one mark caches both.
        body["system"] = [{"type": "text", "text": prompt.system, **_CACHED}]
    if prompt.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in prompt.tools
        ]

    def send(*, with_thinking: bool) -> tuple[anthropic.Stream[object], str]:
        history, prefix = _history(body, messages, with_thinking)
        # Plain JSON both ways: the SDK's typed wrappers cost more than the rest of a step.
        return _client(target.base_url, target.key).post(
            "/v1/messages",
            content=codec.dump_bytes(body | {"messages": history}),
            cast_to=object,
            stream=True,
            stream_cls=anthropic.Stream[object],
        ), prefix

    with failures.explained(anthropic, target):
        try:
            events, prefix = send(with_thinking=True)
        except anthropic.BadRequestError as error:
            if "thinking" not in error.message:
                raise
            events, prefix = send(with_thinking=False)
        with events:
            yield from _read(events, {"model": target.model, "prefix": prefix})


def _history(
    body: Json, messages: Sequence[Message], with_thinking: bool
) -> tuple[list[Json], str]:
    """The messages, and a digest of the whole prompt.

    Newer models sign their thinking together with all that precedes it, and refuse it once any of
    that differs. So an earlier turn's goes back only while its digest holds. This turn's always does.
    """
    turn_start = max(n for n, message in enumerate(messages) if message.role == "user")
    prefix = hashlib.sha256(codec.dump_bytes(body))
    history: list[Json] = []
    for position, message in enumerate(messages):
        blocks = _blocks(message)
        holds = (message.opaque or {}).get("prefix") == prefix.hexdigest()
        if not (with_thinking and (holds or position > turn_start)):
            blocks = [block for block in blocks if block["type"] not in _THINKING]
        for role, content in ((message.role, blocks), ("user", list(map(_result, message.calls)))):
            prefix.update(codec.dump_bytes(content))
            if history and history[-1]["role"] == role:
                history[-1]["content"] += content
            elif content:
                history.append({"role": role, "content": list(content)})
    history[-1]["content"][-1] = history[-1]["content"][-1] | _CACHED
    return history, prefix.hexdigest()


def _blocks(message: Message) -> list[Json]:
    if message.opaque:
        blocks: list[Json] = message.opaque["blocks"]
        return blocks
    text: list[Json] = [{"type": "text", "text": message.text}] if message.text.strip() else []
    return text + [
        {
            "type": "tool_use",
            "id": call.id,
            "name": call.name,
            "input": arguments_or_none(call.arguments),
        }
        for call in message.calls
    ]


def _result(call: ToolCall) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": call.id, "content": call.result}
    if call.pictures:
        block["content"] = [{"type": "text", "text": call.result}, *map(_image, call.pictures)]
    return block | {"is_error": True} if call.failed else block


def _image(picture: Picture) -> Json:
    source = {"type": "base64", "media_type": picture.media_type, "data": picture.base64}
    return {"type": "image", "source": source}


def _read(events: Iterable[Any], origin: Json) -> Iterator[str | Answer]:
    blocks: dict[int, Json] = {}
    arguments: dict[int, str] = defaultdict(str)
    usage: Json = {}
    stop_reason = None
    for event in events:
        if event["type"] == "message_start":
            usage |= event["message"].get("usage") or {}
        elif event["type"] == "content_block_start":
            blocks[event["index"]] = event["content_block"]
        elif event["type"] == "content_block_delta":
            block, delta = blocks[event["index"]], event["delta"]
            arguments[event["index"]] += delta.get("partial_json", "")
            for part in delta.keys() & {"text", "thinking", "signature"}:
                block[part] = (block.get(part) or "") + delta[part]
            if delta.get("text"):
                yield delta["text"]
        elif event["type"] == "message_delta":
            stop_reason = event["delta"].get("stop_reason")
            usage |= {name: count for name, count in (event.get("usage") or {}).items() if count}
    if stop_reason is None:
        raise failures.broke_off()
    if stop_reason == "refusal":
        raise ModelError("The model declined to answer this.")

    calls = []
    for index, block in blocks.items():
        if block["type"] == "tool_use":
            written = arguments[index] or codec.dumps(block.get("input") or {})
            block["input"] = arguments_or_none(written)
            calls.append(ToolCall(block["id"], block["name"], written))
    # The API sends blank text blocks, but does not take them back.
    kept = [block for block in blocks.values() if block["type"] != "text" or block["text"].strip()]
    yield Answer(
        "".join(block["text"] for block in kept if block["type"] == "text"),
        calls,
        origin | {"blocks": kept},
        _usage(usage),
        cut=stop_reason in ("max_tokens", "model_context_window_exceeded"),
    )


def _usage(counts: Json) -> Usage:
    fresh, written, read, output = (
        int(counts.get(f"{name}_tokens") or 0)
        for name in ("input", "cache_creation_input", "cache_read_input", "output")
    )
    return Usage(fresh + written + read, output, read)
