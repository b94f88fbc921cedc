"""OpenAI's Responses API. Requests are checked against the SDK's types, and answers are built from them."""

import hashlib
from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import get_type_hints

from pydantic import TypeAdapter, ValidationError

from tests.support.model_protocols import (
    CACHED_TOKENS,
    NAME,
    OUTPUT_TOKENS,
    OpenAI,
    Refusal,
    Seen,
    demand,
    halves,
)


@cache
def _types():
    from openai.types import responses
    from openai.types.responses import response_create_params, response_input_param

    return responses, {
        "request": response_create_params.ResponseCreateParamsStreaming,
        "function": responses.FunctionToolParam,
        None: responses.EasyInputMessageParam,
        "message": responses.ResponseOutputMessageParam,
        "reasoning": responses.ResponseReasoningItemParam,
        "function_call": responses.ResponseFunctionToolCallParam,
        "function_call_output": response_input_param.FunctionCallOutput,
    }


@cache
def _shape(kind):
    declared = _types()[1][kind]
    return get_type_hints(declared).keys(), kind != "request" and TypeAdapter(declared)


def _check(kind, value):
    demand(kind in _types()[1], f"Invalid value: '{kind}'")
    known, adapter = _shape(kind)
    demand(value.keys() <= known, f"Unknown parameter: {value.keys() - known}")
    try:
        for part in adapter.validate_python(value).values() if adapter else ():
            if isinstance(part, Iterator):  # Pydantic checks an Iterable only as it is read.
                list(part)
    except ValidationError as error:
        raise Refusal(str(error)) from None


class Responses(OpenAI):
    path = "/v1/responses"
    too_long = "Your input exceeds the context window of this model."
    # A change stands for a key of another organization.
    organization = "first"

    def __init__(self):
        self.numbers = count(1)
        # The id of the item that followed each reasoning item.
        self.followers = {}

    def error(self, status, message):
        body = super().error(status, message)
        if "encrypted content" in message:
            body["error"]["code"] = "invalid_encrypted_content"
        return body

    def read(self, request):
        body = request.get_json()
        _check("request", body)
        demand(body.get("store") is False, "Stand-in: this request would be stored")
        seen, waiting = Seen(body, body.get("instructions", "")), []
        for tool in body.get("tools", ()):
            _check("function", tool)
            demand(tool["strict"] is False, "In strict mode, 'required' must name every property")
            seen.add_tool(tool["name"], tool["parameters"])
        ids = [None, *(item.get("id") for item in body["input"]), None]
        for before, item, after in zip(ids, body["input"], ids[2:], strict=False):
            _check(kind := item.get("type"), item)
            if item.get("id") in self.followers.values():
                is_paired = self.followers.get(before) == item["id"]
                demand(
                    is_paired, f"{item['id']} was provided without its required 'reasoning' item"
                )
            if kind == "reasoning":
                self._check_reasoning(item, after)
            elif kind == "function_call":
                demand(NAME.fullmatch(item["name"]), "name does not match its pattern")
                demand(len(item["call_id"]) <= 64, "call_id: string too long")
                waiting.append(item["call_id"])
            elif kind == "function_call_output":
                demand(item["call_id"] in waiting, "No tool call found for function call output")
                waiting.remove(item["call_id"])
                seen.results.append(seen.text_of(item["output"]))
            elif item["role"] == "user":
                seen.user_texts.append(seen.text_of(item["content"]))
        demand(not waiting, "No tool output found for function call")
        return seen

    def _check_reasoning(self, item, following_id):
        demand("encrypted_content" in item, "Items are not persisted when `store` is set to false")
        is_ours = item["encrypted_content"] == self._encrypted(item["id"])
        demand(is_ours, f"The encrypted content for item {item['id']} could not be verified")
        is_followed = following_id and self.followers.get(item["id"]) == following_id
        demand(is_followed, f"{item['id']} was provided without its required following item")

    def _encrypted(self, item_id):
        return hashlib.sha256(f"{self.organization} {item_id}".encode()).hexdigest()

    def answer(self, seen, words, calls=(), *, cut=False, ends=True):
        sdk, sequence, output = _types()[0], count(), []

        def event(model, kind, **data):
            built = model(type=f"response.{kind}", sequence_number=next(sequence), **data)
            return f"event: {built.type}\ndata: {built.model_dump_json(exclude_unset=True)}\n\n"

        def added(kind, prefix, **item):
            output.append({"type": kind, "id": f"{prefix}_{next(self.numbers)}", **item})
            if len(output) == 2:
                self.followers[output[0]["id"]] = output[1]["id"]
            return event(
                sdk.ResponseOutputItemAddedEvent, "output_item.added", **place(), item=output[-1]
            )

        def done(**rest):
            output[-1] |= rest
            return event(
                sdk.ResponseOutputItemDoneEvent, "output_item.done", **place(), item=output[-1]
            )

        def place():
            return {"output_index": len(output) - 1}

        def delta(model, kind, piece, **more):
            return event(
                model, f"{kind}.delta", **place(), item_id=output[-1]["id"], delta=piece, **more
            )

        def response(**more):
            named = {"id": "resp_1", "object": "response", "created_at": 1, "model": "stand-in"}
            tools = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
            return named | tools | {"output": output} | more

        yield event(sdk.ResponseCreatedEvent, "created", response=response(status="in_progress"))
        yield added("reasoning", "rs", summary=[], encrypted_content="incomplete")
        yield done(encrypted_content=self._encrypted(output[0]["id"]))
        said = []
        for word in words:
            if not said:
                yield added("message", "msg", role="assistant", status="in_progress", content=[])
            said.append(word)
            yield delta(
                sdk.ResponseTextDeltaEvent, "output_text", word, content_index=0, logprobs=[]
            )
        if said:
            text = {"type": "output_text", "text": "".join(said), "annotations": []}
            yield done(status="completed", content=[text], phase="final_answer")
        for name, arguments in calls:
            call_id = f"call_x{next(self.numbers)}"
            yield added("function_call", "fc", call_id=call_id, name=name, arguments="")
            for half in halves(arguments):
                kind = sdk.ResponseFunctionCallArgumentsDeltaEvent
                yield delta(kind, "function_call_arguments", half)
            yield done(status="completed", arguments=arguments)
        usage = {
            "input_tokens": seen.tokens,
            "input_tokens_details": {"cached_tokens": CACHED_TOKENS, "cache_write_tokens": 0},
            "output_tokens": OUTPUT_TOKENS,
            "output_tokens_details": {"reasoning_tokens": 1},
            "total_tokens": seen.tokens + OUTPUT_TOKENS,
        }
        if cut:
            why = {"reason": "max_output_tokens"}
            ended = response(status="incomplete", incomplete_details=why, usage=usage)
            yield event(sdk.ResponseIncompleteEvent, "incomplete", response=ended)
        elif ends:
            ended = response(status="completed", usage=usage)
            yield event(sdk.ResponseCompletedEvent, "completed", response=ended)
