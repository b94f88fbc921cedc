"""The two providers' wire formats, and their rules for a request."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from itertools import count

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
PROPERTY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 100, 60, 10


class Refusal(Exception):
    pass


def demand(condition, message):
    if not condition:
        raise Refusal(message)


@dataclass
class Seen:
    """One request, in the same terms for both providers."""

    body: dict
    system: str = ""
    # Schemas by name.
    tools: dict = field(default_factory=dict)
    user_texts: list = field(default_factory=list)
    # The text of every tool result, in order.
    results: list = field(default_factory=list)
    # Each as a data URL.
    pictures: list = field(default_factory=list)
    # How many it says that it read.
    tokens: int = INPUT_TOKENS

    def text_of(self, content):
        """Of text, or of a list of parts, whose pictures are noted."""
        if isinstance(content, str):
            return content
        for part in content:
            if source := part.get("source"):
                self.pictures.append(f"data:{source['media_type']};base64,{source['data']}")
            elif url := part.get("image_url"):
                self.pictures.append(url["url"] if part["type"] == "image_url" else url)
        return "".join(part.get("text", "") for part in content)

    def add_tool(self, name, schema):
        demand(NAME.fullmatch(name), f"tools: the name {name} does not match {NAME.pattern}")
        demand(name not in self.tools, "tools: names must be unique")
        demand(schema.get("type") == "object", f"{name}: the schema's type must be object")
        _check_schema(schema)
        self.tools[name] = schema


def _check_schema(schema):
    """The rules of the strictest provider."""
    unknown = schema.keys() & {"$ref", "$defs", "definitions", "anyOf", "oneOf", "allOf", "const"}
    demand(not unknown, f"Unknown name {unknown} in a schema")
    demand(isinstance(schema.get("type"), str), "A schema needs one type")
    demand(schema["type"] != "array" or "items" in schema, "array schema missing items")
    for name in schema.get("properties", ()):
        demand(PROPERTY.fullmatch(name), f"Property keys should match pattern {PROPERTY.pattern}")
    is_defined = set(schema.get("required", ())) <= schema.get("properties", {}).keys()
    demand(is_defined, "required: property is not defined")
    for part in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        _check_schema(part)


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


class Anthropic:
    base_path, path = "", "/v1/messages"
    too_long = "prompt is too long: 200001 tokens > 200000 maximum"

    def __init__(self):
        self.numbers = count(1)

    def error(self, status, message):
        kinds = {401: "authentication", 429: "rate_limit", 500: "api", 529: "overloaded"}
        kind = kinds.get(status, "invalid_request")
        return {"type": "error", "error": {"type": f"{kind}_error", "message": message}}

    def read(self, request):
        body = request.get_json()
        demand("anthropic-version" in request.headers, "anthropic-version: header is required")
        demand(body.keys() >= {"model", "max_tokens", "messages"}, "Field required")
        known = {"model", "max_tokens", "messages", "system", "tools", "stream"}
        demand(body.keys() <= known, "Extra inputs are not permitted")
        demand(request.data.count(b'"cache_control":') <= 4, "At most 4 blocks with cache_control")
        seen = Seen(body, "".join(block["text"] for block in body.get("system", ())))
        for tool in body.get("tools", ()):
            seen.add_tool(tool["name"], tool["input_schema"])
        messages, waiting, used = body["messages"], [], []
        demand(messages[0]["role"] == "user", "The first message must use the user role")
        demand(messages[-1]["role"] == "user", "The conversation must end with a user message")
        for position, message in enumerate(messages):
            blocks = message["content"]
            demand(blocks, "All messages must have non-empty content")
            answered = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
            demand(answered == waiting, "tool_use ids were found without tool_result blocks")
            seen.results += [seen.text_of(block["content"]) for block in blocks[: len(waiting)]]
            for block in blocks[len(waiting) :]:
                self._check_block(block, seen, position)
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            used += waiting
        demand(len(used) == len(set(used)), "tool_use ids must be unique")
        return seen

    def _check_block(self, block, seen, position):
        demand(block["type"] != "tool_result", "Unexpected tool_use_id in a tool_result block")
        if block["type"] == "text":
            demand(block["text"].strip(), "Text content blocks must contain non-whitespace text")
            if seen.body["messages"][position]["role"] == "user":
                seen.user_texts.append(block["text"])
        elif block["type"] == "image":
            seen.text_of([block])
        elif block["type"] == "tool_use":
            demand(NAME.fullmatch(block["id"]), "tool_use.id does not match its pattern")
            demand(isinstance(block["input"], dict), "tool_use.input must be a dictionary")
        else:
            expected = self._thinking(seen.body, position)
            demand(block == expected, "Invalid `signature` in `thinking` block")

    def _thinking(self, body, position):
        """Signed with the system prompt, the tools and the messages before it."""
        prefix = json.dumps([body.get("system"), body.get("tools"), body["messages"][:position]])
        prefix = prefix.replace(', "cache_control": {"type": "ephemeral"}', "")
        signature = hashlib.sha256(prefix.encode()).hexdigest()
        return {"type": "thinking", "thinking": "Let me see.", "signature": signature}

    def answer(self, seen, words, calls=(), *, cut=False, ends=True):
        def event(kind, **data):
            return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"

        def block(index, start, deltas):
            yield event("content_block_start", index=index, content_block=start)
            for kind, part, text in deltas:
                delta = {"type": f"{kind}_delta", part: text}
                yield event("content_block_delta", index=index, delta=delta)
            yield event("content_block_stop", index=index)

        usage = {
            "input_tokens": seen.tokens - CACHED_TOKENS,
            "cache_read_input_tokens": CACHED_TOKENS,
            "output_tokens": 1,
        }
        opening = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
        yield event("message_start", message=opening | {"model": "stand-in", "usage": usage})
        yield event("ping")
        thinking = self._thinking(seen.body, len(seen.body["messages"]))
        yield from block(
            0,
            {"type": "thinking", "thinking": "", "signature": ""},
            [(part, part, thinking[part]) for part in ("thinking", "signature")],
        )
        yield from block(1, {"type": "text", "text": ""}, (("text", "text", w) for w in words))
        for index, (name, arguments) in enumerate(calls, 2):
            start = {"type": "tool_use", "id": f"toolu_{next(self.numbers)}", "name": name}
            pieces = [("input_json", "partial_json", half) for half in halves(arguments)]
            yield from block(index, start | {"input": {}}, pieces)
        if ends:
            reason = "max_tokens" if cut else "tool_use" if calls else "end_turn"
            usage = {"output_tokens": OUTPUT_TOKENS}
            yield event("message_delta", delta={"stop_reason": reason}, usage=usage)
            yield event("message_stop")


class OpenAI:
    base_path, path = "/v1", "/v1/chat/completions"
    too_long = "This model's maximum context length is 128000 tokens."

    def __init__(self):
        self.numbers = count(1)
        # As Gemini does, it signs each call and wants the signature back.
        self.signatures = {}

    def error(self, status, message):
        return {"error": {"message": message, "type": "invalid_request_error", "code": None}}

    def read(self, request):
        body = request.get_json()
        known = {"model", "messages", "tools", "stream", "stream_options"}
        demand({"model", "messages"} <= body.keys() <= known, "Unrecognized request argument")
        demand(0 < len(body.get("tools", [1])) <= 128, "tools: 1 to 128 are allowed")
        seen, waiting = Seen(body), []
        for tool in body.get("tools", ()):
            seen.add_tool(tool["function"]["name"], tool["function"]["parameters"])
        for message in body["messages"]:
            role, content = message["role"], message["content"]
            content = seen.text_of(content) if role == "user" else content
            demand(isinstance(content, str) or message.get("tool_calls"), "content: not a string")
            if role == "tool":
                demand(message["tool_call_id"] in waiting, "A tool message must answer a call")
                waiting.remove(message["tool_call_id"])
                seen.results.append(content)
                continue
            demand(not waiting, "tool_calls must be followed by tool messages")
            demand(message.get("tool_calls") != [], "tool_calls: empty array")
            waiting = [self._checked_id(call) for call in message.get("tool_calls", ())]
            if role == "system":
                seen.system = content
            elif role == "user":
                seen.user_texts.append(content)
        demand(not waiting, "tool_calls must be followed by tool messages")
        return seen

    def _checked_id(self, call):
        demand(len(call["id"]) <= 40, "tool_calls.id: string too long")
        demand(NAME.fullmatch(call["function"]["name"]), "function.name does not match its pattern")
        demand(call["function"]["arguments"].startswith("{"), "function.arguments must be JSON")
        signature = self.signatures.get(call["id"], call.get("extra_content"))
        demand(call.get("extra_content") == signature, "A call is missing its thought_signature")
        return call["id"]

    def answer(self, seen, words, calls=(), *, cut=False, ends=True):
        def chunk(choices, **more):
            data = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": choices}
            return f"data: {json.dumps(data | more)}\n\n"

        def delta(finish_reason=None, **parts):
            return chunk([{"index": 0, "delta": parts, "finish_reason": finish_reason}])

        yield delta(role="assistant", content="")
        for half in halves("Let me see."):
            yield delta(reasoning_content=half)
        for word in words:
            yield delta(content=word)
        for index, (name, arguments) in enumerate(calls):
            call_id = f"call_x{next(self.numbers)}"
            self.signatures[call_id] = {"google": {"thought_signature": f"signed-{call_id}"}}
            start = {"id": call_id, "type": "function", "extra_content": self.signatures[call_id]}
            function = {"name": name, "arguments": ""}
            yield delta(tool_calls=[{"index": index, **start, "function": function}])
            for half in halves(arguments):
                yield delta(tool_calls=[{"index": index, "function": {"arguments": half}}])
        if ends:
            yield delta("length" if cut else "tool_calls" if calls else "stop")
            if seen.body.get("stream_options", {}).get("include_usage"):
                usage = {"prompt_tokens": seen.tokens, "completion_tokens": OUTPUT_TOKENS}
                details = {"prompt_tokens_details": {"cached_tokens": CACHED_TOKENS}}
                yield chunk([], usage=usage | details)
            yield "data: [DONE]\n\n"
