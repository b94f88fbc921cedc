"""The MCP Inspector and mcp-remote. They need Node, so pytest runs this file only when it is named."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.approval import Agent, waits
from tests.support.deals import make_model, titles
from tests.support.mcp import HANDSHAKE
from tests.support.node import node_packages
from tests.support.programs import free_port

ROOF = {"key": "deals", "data": {"name": "Roof"}}


@contextmanager
def started(home, program, *arguments):
    """With a home of its own, and no browser to open."""
    environment = {
        "PATH": f"{Path(shutil.which('node')).parent}:{os.defpath}",
        "HOME": str(home),
        "MCP_INSPECTOR_SECRET_STORE": "file",
        "BROWSER": "true",
        "MCP_AUTO_OPEN_ENABLED": "true",
        "MCP_OAUTH_CALLBACK_URL": f"http://127.0.0.1:{free_port()}/oauth/callback",
    }
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [node_packages() / "node_modules" / ".bin" / program, *arguments]
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


def consent(process, ws, open_page):
    """Opens the address that the program prints, and allows writes, which then ask first."""
    printed = (re.search(r"http\S+/oauth/authorize\?\S+", line) for line in process.stderr)
    page = open_page(ws.member, next(filter(None, printed))[0])
    page.get_by_label("Create and change records").check()
    page.get_by_role("button", name="Allow").click()
    page.wait_for_url(re.compile(r"/callback\?"))


def answer_in(result):
    return json.loads(result["content"][0]["text"])


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_inspector(ws, live, open_page, tmp_path, advance_clock, era):
    make_model(ws)
    inspector = (tmp_path, "mcp-inspector", "--cli", f"{live}/mcp", "--protocol-era", era)

    def calling(tool, arguments):
        call = ("--method", "tools/call", "--tool-name", tool)
        return started(*inspector, *call, "--tool-args-json", json.dumps(arguments))

    with calling("monark_create_record", ROOF) as process:
        consent(process, ws, open_page)
        asked = answer_in(json.loads(process.communicate(timeout=30)[0]))
    assert waits(asked)
    Agent(ws).approve(asked)
    advance_clock(hours=2)  # So that it must refresh its token.
    with calling("monark_get_change", {"id": asked["changeId"]}) as process:
        assert answer_in(json.loads(process.communicate(timeout=30)[0]))["status"] == "applied"
    with started(*inspector, "--method", "tools/list", "--strict") as process:
        complaints = process.communicate(timeout=30)[1]
        assert process.returncode == 0, complaints
    assert titles(ws, ws.admin) == ["Roof"]


def test_mcp_remote(ws, live, open_page, tmp_path, advance_clock):
    make_model(ws)
    with started(tmp_path, "mcp-remote", f"{live}/mcp", str(free_port())) as process:

        def request(method, **params):
            sent = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(sent), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())["result"]

        consent(process, ws, open_page)
        client = {"name": "Desk", "version": "1"}
        request("initialize", protocolVersion=HANDSHAKE, capabilities={}, clientInfo=client)
        asked = answer_in(request("tools/call", name="monark_create_record", arguments=ROOF))
        assert waits(asked)
        Agent(ws).approve(asked)
        advance_clock(hours=2)
        looked = request(
            "tools/call", name="monark_get_change", arguments={"id": asked["changeId"]}
        )
        assert answer_in(looked)["status"] == "applied"
