"""Another MCP server, written with the official SDK and served on loopback."""

import inspect
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import uvicorn
from mcp import types
from mcp.server import Server
from starlette.responses import JSONResponse

from tests.support.programs import wait_for

QUERY = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}


def says(text, *, sources=None, **more):
    meta = sources and {"sitevision": {"assistant": {"sources": sources}}}
    return types.CallToolResult(content=[types.TextContent(text=text)], meta=meta, **more)


class ToolServer:
    """With `handshake_only` it is a server from before protocol 2026-07-28."""

    def __init__(self, *, handshake_only=False):
        self.handshake_only = handshake_only
        self.tools, self.answers = {}, {}
        self.calls, self.headers = [], []
        # A response that is sent in place of every answer.
        self.nonsense = None
        self.url = None
        server = Server("docs", on_list_tools=self._list, on_call_tool=self._call)
        self.app = server.streamable_http_app()

    def offer(self, name, answer, *, schema=QUERY, description="Search the handbook."):
        """`answer` is a result, or a function of the arguments that gives one."""
        self.tools[name] = types.Tool(name=name, description=description, input_schema=schema)
        self.answers[name] = answer

    def register(self, ws, *options, stdin=None):
        """`monark tool-server add`, off the main thread, where Playwright may have a loop running."""
        with ThreadPoolExecutor(1) as pool:
            command = ("tool-server", "add", "docs", self.url, *options)
            result = pool.submit(ws.command, *command, stdin=stdin).result()
        assert result.exit_code == 0, result.stderr

    async def _list(self, _context, params):
        """One tool a page, so that paging is always needed."""
        position = int(params.cursor) if params and params.cursor else 0
        following = str(position + 1) if position + 1 < len(self.tools) else None
        page = list(self.tools.values())[position : position + 1]
        return types.ListToolsResult(tools=page, next_cursor=following)

    async def _call(self, _context, params):
        self.calls.append((params.name, params.arguments))
        answer = self.answers[params.name]
        answer = answer(params.arguments) if callable(answer) else answer
        return await answer if inspect.isawaitable(answer) else answer

    async def __call__(self, scope, receive, send):
        answering = self.app
        if scope["type"] == "http":
            headers = {name.decode(): value.decode() for name, value in scope["headers"]}
            self.headers.append(headers)
            if self.handshake_only and headers.get("mcp-protocol-version", "") >= "2026":
                error = {"code": -32600, "message": "Bad Request: Missing session ID"}
                answering = JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 400)
            answering = self.nonsense or answering
        await answering(scope, receive, send)


@contextmanager
def tool_server(ws, monkeypatch, **options):
    """Yields it running, and allowed in the workspace's MONARK_OUTBOUND_ALLOW."""
    docs = ToolServer(**options)
    config = uvicorn.Config(
        docs, log_level="critical", interface="asgi3", timeout_graceful_shutdown=0
    )
    server = uvicorn.Server(config)
    listener = socket.create_server(("127.0.0.1", 0))
    address = f"127.0.0.1:{listener.getsockname()[1]}"
    docs.url = f"http://{address}/mcp"
    monkeypatch.setattr(ws.settings, "outbound_allow", address)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    wait_for(lambda: server.started, what="the tool server")

    def stop():
        server.should_exit = True
        thread.join()

    docs.stop = stop
    try:
        yield docs
    finally:
        server.should_exit = True  # It takes 0.2 s, and then closes the listener.
