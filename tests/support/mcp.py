"""Clients for the MCP endpoint: a small one on Flask's test client, and the official one."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx2

from myapp.accounts.actors import host_actor
from myapp.core.util import codec
from myapp.mcp.operations import change_exposure

MODERN = "2026-07-28"
HANDSHAKE = "2025-11-25"
ERAS = (MODERN, HANDSHAKE)


class Refused(Exception):
    """A JSON-RPC error, or a result with `isError`. `error` has its code and message."""

    def __init__(self, error):
        super().__init__(error["message"])
        self.error = error


def message(method, params=None, version=MODERN):
    """The body and the headers of one request."""
    params, headers = dict(params or {}), {"MCP-Protocol-Version": version}
    if version == MODERN:
        params["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        headers["Mcp-Method"] = method
        if name := params.get("name") or params.get("uri"):
            headers["Mcp-Name"] = name
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers


class Mcp:
    """`Mcp(ws.with_token(user, *scopes))`, or `Mcp(ws.web(user))` for a cookie session."""

    def __init__(self, client, version=MODERN, path="/mcp"):
        self.client, self.version, self.path = client, version, path

    def post(self, method, params=None, **headers):
        body, routing = message(method, params, self.version)
        send = partial(self.client.post, self.path, json=body, headers=routing | headers)
        if not asyncio._get_running_loop():
            return send()
        with ThreadPoolExecutor(1) as pool:  # Playwright's loop has this thread.
            return pool.submit(send).result()

    def request(self, method, params=None):
        answer = codec.loads(self.post(method, params).data)
        if "error" in answer:
            raise Refused(answer["error"])
        return answer["result"]

    def tool_names(self):
        return [tool["name"] for tool in self.request("tools/list")["tools"]]

    def call(self, tool, arguments=None):
        """The tool's JSON. Any refusal raises `Refused`."""
        result = self.request("tools/call", {"name": tool, "arguments": arguments or {}})
        value = codec.loads(result["content"][0]["text"])
        if result["isError"]:
            raise Refused(value["error"])
        return value


def expose(ws, *areas, exposed=True):
    with ws.context():
        change_exposure(host_actor(), dict.fromkeys(areas, exposed))


def with_official_client(url, use, *, version=MODERN, token=None, auth=None, **options):
    """Run `await use(client)` with the SDK's client connected to `url`, and return its result."""
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    async def run():
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with httpx2.AsyncClient(
            headers=headers, auth=auth, timeout=60, trust_env=False
        ) as http:
            transport = streamable_http_client(url, http_client=http)
            mode = "auto" if version == MODERN else "legacy"
            async with Client(transport, mode=mode, **options) as client:
                assert client.protocol_version == version
                return await use(client)

    # In a thread, because Playwright may have an event loop running in this one.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, run()).result()
