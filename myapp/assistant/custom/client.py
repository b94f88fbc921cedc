"""Talks to a tool server with the official client, through the guarded outbound client."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import anyio
import httpx2

from myapp import __version__
from myapp.assistant.custom.definitions import Definition
from myapp.core.errors import DomainError, Unavailable
from myapp.core.net import outbound
from myapp.core.util import codec

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult

log = logging.getLogger(__name__)

SECONDS = 30
MAX_BYTES = 4 * 2**20
MAX_TOOLS = 200
_MAX_DESCRIPTION = 4000


class Unanswered(Unavailable):
    """A call was sent, and nothing says how it ended."""

    code = "outcome_unknown"


class Unauthorized(Unavailable):
    """The server wants a credential, or another one."""


@dataclass(frozen=True)
class Reply:
    # What the server lists now.
    tools: list[Definition]
    # None if nothing was to be called, or its definition is no longer among those.
    result: dict[str, Any] | None = None
    failed: bool = False
    meta: Any = None


def prepare_visit(
    url: str, headers: Mapping[str, str], call: tuple[Definition, dict[str, Any]] | None = None
) -> Callable[[], Reply]:
    """A function, for any thread, that lists the tools and then makes the call, if there is one."""
    http = outbound.async_client(seconds=SECONDS, max_bytes=MAX_BYTES, headers=headers)
    statuses: list[int] = []

    async def note_status(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            statuses.append(response.status_code)

    http.event_hooks["response"].append(note_status)
    replies: list[Reply] = []
    sent = False

    async def exchange() -> None:
        nonlocal sent
        from mcp import Client
        from mcp.client.streamable_http import streamable_http_client
        from mcp.types import Implementation

        identity = Implementation(name="monark", version=__version__)
        with anyio.fail_after(SECONDS):
            transport = streamable_http_client(url, http_client=http)
            async with http, Client(transport, client_info=identity, cache=None) as client:
                tools = await _listed(client)
                if call and call[0] in tools:
                    sent = True
                    replies.append(_reply(tools, await client.call_tool(call[0].name, call[1])))
                else:
                    replies.append(Reply(tools))

    def visit() -> Reply:
        try:
            anyio.run(exchange)
        except Exception as error:  # Whatever another server does costs one error, and no more.
            if not replies:  # Trouble in saying goodbye takes nothing from an answer.
                cause, status = _first_cause(error), statuses[-1] if statuses else 0
                may_have_run = sent and not _is_refusal(cause, status)
                refusal = Unauthorized if status == 401 else Unavailable
                kind = Unanswered if may_have_run else refusal
                raise kind(_explained(cause, status)) from None
        return replies[0]

    return visit


async def _listed(client: "Client") -> list[Definition]:
    found: dict[str, Definition] = {}
    cursor = None
    for _ in range(MAX_TOOLS):
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            hints = tool.annotations.model_dump(exclude_none=True) if tool.annotations else {}
            title = (tool.title or hints.get("title") or "")[:100]
            description = (tool.description or "")[:_MAX_DESCRIPTION]
            try:
                codec.check_storable([tool.name, title, description, tool.input_schema])
                # Through our own JSON, so that it equals its stored copy.
                schema = codec.loads(codec.dumps(tool.input_schema))
                definition = Definition(tool.name, title, description, schema, hints)
                definition.check_schema()
            except Exception:
                log.warning("The custom tool %r is dropped: its schema is not valid", tool.name)
            else:
                found.setdefault(tool.name, definition)
        if len(found) > MAX_TOOLS:
            break
        if not (cursor := page.next_cursor):
            return list(found.values())
    raise outbound.OutboundError(f"It lists more than {MAX_TOOLS} tools.")


def _reply(tools: list[Definition], answer: "CallToolResult") -> Reply:
    """Text, structured content or both: whatever was sent, said once."""
    parts = [
        getattr(getattr(block, "resource", block), "text", None)
        or f"[{block.type} {getattr(block, 'uri', 'left out')}]"
        for block in answer.content
        if getattr(block, "text", None) != ""
    ]
    text = codec.storable("\n".join(parts))
    parsed: Any = text
    with suppress(DomainError):
        parsed = codec.parse(text, mending=True)
    data = codec.storable(answer.structured_content)
    if data is None and isinstance(parsed, dict | list):
        data = parsed
    elif data == {"result": text}:
        data = None
    data = codec.parse(codec.dumps(data))
    result = {"text": text} if text and data not in (parsed, {"result": parsed}) else {}
    inner_meta = data.pop("_meta", None) if isinstance(data, dict) else None
    result |= {} if data is None else {"data": data}
    return Reply(tools, result, answer.is_error, answer.meta or inner_meta)


def _first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _is_refusal(error: BaseException, status: int) -> bool:
    """Whether the server said that it would not run the call, rather than failing along the way."""
    from mcp import MCPError
    from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND

    is_declined = isinstance(error, MCPError) and error.code in (INVALID_PARAMS, METHOD_NOT_FOUND)
    return is_declined or (400 <= status < 500 and status != 408)


def _explained(error: BaseException, status: int) -> str:
    from mcp import MCPError

    if isinstance(error, outbound.OutboundError):
        return error.message
    if isinstance(error, TimeoutError | httpx2.TimeoutException):
        return f"The tool server gave no answer in {SECONDS} seconds."
    if isinstance(error, httpx2.TransportError):
        return "The tool server could not be reached."
    if status in (401, 403):
        return f"The tool server refused its secret header, or wants one ({status})."
    if status >= 400:
        return f"The tool server answered with the status {status}."
    if isinstance(error, MCPError):
        return f"The tool server's answer was an error: {codec.storable(error.message[:300])}"
    log.warning("A tool server's answer was not read: %s", type(error).__name__)
    return "The tool server's answer could not be read as MCP."
