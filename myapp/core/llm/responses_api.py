"""OpenAI's Responses API. Nothing is stored there, so the reasoning travels with the history."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import openai

from myapp.core.llm import failures
from myapp.core.llm.choice import Endpoint
from myapp.core.llm.messages import (
    Answer,
    Message,
    Picture,
    Prompt,
    ToolCall,
    Usage,
    arguments_or_none,
    plain_name,
    replayable,
)
from myapp.core.llm.openai_client import model_names, post
from myapp.core.util import codec

__all__ = ["model_names", "stream"]

Json = dict[str, Any]

_UNREADABLE_REASONING = re.compile("encrypted.content|different Azure OpenAI resource")
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


def stream(target: Endpoint, prompt: Prompt) -> Iterator[str | Answer]:
    messages = list(replayable(prompt.messages, target.model, "items"))
    body: Json = {"model": target.name, "stream": True, "store": False}
    if prompt.system:
        body["instructions"] = prompt.system
    if prompt.tools:
        body["tools"] = [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.schema,
                # Strict, which is the default here, would make every argument required.
                "strict": False,
            }
            for tool in prompt.tools
        ]

    def send(*, with_reasoning: bool) -> openai.Stream[object]:
        items = [item for message in messages for item in _items(message, with_reasoning)]
        return post(target, "/responses", body | {"input": items})

    with failures.explained(openai, target):
        try:
            events = send(with_reasoning=True)
        except openai.BadRequestError as error:
            # The key is now another organization's. Azure says so without the error's code.
            if not _UNREADABLE_REASONING.search(f"{error.code} {error.message}"):
                raise
            events = send(with_reasoning=False)
        with events:
            yield from _read(events, target)


def _items(message: Message, with_reasoning: bool) -> Iterator[Json]:
    if message.opaque and with_reasoning:
        yield from message.opaque["items"]
    else:
        if message.text:
            yield {"role": message.role, "content": message.text}
        for call in message.calls:
            yield {
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": codec.dumps(arguments_or_none(call.arguments)),
            }
    for call in message.calls:
        output = _content(call.result, call.pictures)
        yield {"type": "function_call_output", "call_id": call.id, "output": output}


def _content(text: str, pictures: Iterable[Picture]) -> str | list[Json]:
    shown = [{"type": "input_image", "image_url": one.url, "detail": "auto"} for one in pictures]
    return [{"type": "input_text", "text": text}, *shown] if shown else text


def _read(events: Iterable[Any], target: Endpoint) -> Iterator[str | Answer]:
    text: list[str] = []
    items: list[Json] = []
    response = None
    for event in events:
        if event["type"] in ("response.output_text.delta", "response.refusal.delta"):
            text.append(event["delta"])
            yield event["delta"]
        elif event["type"] == "response.output_item.done":
            items.append({key: value for key, value in event["item"].items() if value is not None})
        elif event["type"] == "error":
            raise failures.in_stream(event, target)
        elif event["type"] in _ENDINGS:
            response = event["response"]
    if response is None:
        raise failures.broke_off()
    if response.get("error"):
        raise failures.in_stream(response["error"], target)
    reason = (response.get("incomplete_details") or {}).get("reason")
    if reason == "content_filter":
        raise failures.filtered()

    calls = [
        ToolCall(item["call_id"], item["name"], item["arguments"])
        for item in items
        if item["type"] == "function_call"
    ]
    usage = response.get("usage") or {}
    cached = (usage.get("input_tokens_details") or {}).get("cached_tokens")
    counts = (usage.get("input_tokens"), usage.get("output_tokens"), cached)
    yield Answer(
        "".join(text),
        calls,
        {"model": target.model, "items": items} if not reason and _can_go_back(items) else None,
        Usage(*(int(count or 0) for count in counts)),
        cut=bool(reason),
    )


def _can_go_back(items: list[Json]) -> bool:
    """The API takes reasoning back only with its content, and with the item that followed it."""
    reasoning = [item for item in items if item["type"] == "reasoning"]
    is_whole = all(item.get("encrypted_content") for item in reasoning)
    has_odd_name = any(plain_name(item["name"]) != item["name"] for item in items if "name" in item)
    return is_whole and not has_odd_name and bool(items) and items[-1] not in reasoning
