"""`tools/list` and `tools/call`."""

import logging
from dataclasses import replace
from functools import cache
from typing import Any

import mcp_types as types
import orjson
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext

from myapp.changes.approval.asking import (
    call_or_propose,
    outcome_of,
    with_change_id_argument,
)
from myapp.core.actor import Actor
from myapp.core.audit.logs import note_call
from myapp.core.budget import MAX_RESULT_BYTES, fit, within_budget
from myapp.core.db.outages import outage_behind
from myapp.core.errors import DomainError, NotFound, choices, quoted
from myapp.core.json_schema import Schema, for_models
from myapp.core.registry import registry
from myapp.core.resources import WithAttachments
from myapp.core.schemas import Output
from myapp.core.tools import AnyTool, Pending, with_change_id
from myapp.core.util import codec
from myapp.mcp.content import size, text_block, with_attachments
from myapp.mcp.elicitation import elicit

log = logging.getLogger("monark.mcp")

_FAILED = {"error": {"code": "error", "message": "The tool failed. The server's log says why."}}


def list_tools(actor: Actor, params: types.PaginatedRequestParams) -> dict[str, Any]:
    return {"tools": [_listed(actor, tool) for tool in registry().tools_for(actor)]}


def _listed(actor: Actor, tool: AnyTool) -> dict[str, Any]:
    hints = {"readOnlyHint": not tool.writes}
    owner = registry().areas.get(tool.area)
    if owner and not owner.is_plugin:  # What a plugin's tool reaches, we cannot vouch for.
        hints["openWorldHint"] = False
    if tool.writes:
        hints |= {"destructiveHint": tool.destructive, "idempotentHint": tool.idempotent}
    return {
        "name": tool.name,
        "title": tool.label,
        "description": tool.description,
        "inputSchema": with_change_id_argument(actor, tool, _lean_schema(tool)),
        "annotations": hints,
        "_meta": {"monark/group": tool.area},
    }


@cache
def _lean_schema(tool: AnyTool) -> Schema:
    """Clients pass schemas on as they are, and Gemini refuses one with `additionalProperties`."""
    return for_models(tool.input_schema)


def call_tool(actor: Actor, params: types.CallToolRequestParams) -> dict[str, Any]:
    tool, arguments = registry().tools.get(params.name), params.arguments or {}
    # One that the caller only lacks access to goes on, so that the refusal is explained and logged.
    if tool is None or not registry().serves(actor, tool):
        note_call(actor, tool.name if tool else "?", "not_served", 0)
        valid = choices(offered.name for offered in registry().tools_for(actor))
        raise NotFound(f"There is no tool named {quoted(params.name)}. Tools: {valid}.")
    actor = with_change_id(actor, tool)
    try:
        if params.request_state:  # The retry after an elicitation. Only one's own change is found.
            actor = replace(actor, change_id=params.request_state)
            output: Output = outcome_of(actor, params.request_state)
        else:
            output = call_or_propose(actor, tool, arguments)
            if isinstance(output, Pending) and (question := elicit(tool, params, output)):
                return question
        text = within_budget(actor, tool, arguments, output)[1].decode()
    except DomainError as error:
        return _failure(fit(error.as_json(), "Correct these, and call again."))
    except Exception as error:
        if outage := outage_behind(error):
            return _failure(outage.as_json())
        log.exception("The tool %s failed", tool.name)
        return _failure(_FAILED)
    if isinstance(output, WithAttachments):
        return {"content": with_attachments([text, *output.attachments]), "isError": False}
    return {"content": [text_block(text)], "isError": False}


def _failure(error: dict[str, Any]) -> dict[str, Any]:
    return {"content": [text_block(codec.dumps(error))], "isError": True}


async def add_structured_content(
    ctx: ServerRequestContext[Actor, Any], call_next: CallNext
) -> HandlerResult:
    """Repeat a result's JSON where both copies fit. Past the SDK's encoder, decimals stay numbers."""
    result = await call_next(ctx)
    if ctx.method == "tools/call" and isinstance(result, dict) and result.get("isError") is False:
        text = result["content"][0]["text"]
        both = result | {"structuredContent": orjson.Fragment(text)}
        if len(text) * 2 < MAX_RESULT_BYTES and size(both) <= MAX_RESULT_BYTES:
            return both
    return result
