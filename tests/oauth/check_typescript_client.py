"""The official TypeScript client. It needs Node, so pytest runs this file only when it is named."""

import json
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest

from tests.support.deals import make_model
from tests.support.mcp import HANDSHAKE, MODERN
from tests.support.node import node_packages
from tests.support.oauth import consent_in_browser, listening_for_redirects, revoke_in_browser

SCRIPT = Path(__file__).with_name("typescript_client.mjs")


@pytest.mark.parametrize(("mode", "version"), [("auto", MODERN), ("legacy", HANDSHAKE)])
def test_from_the_bare_address_to_revocation(hosted, open_page, advance_clock, mode, version):
    ws, base = hosted
    make_model(ws)
    page = open_page(None, "about:blank")
    # As an argument, so that its imports are looked up beside the packages.
    node = ["node", "--input-type=module", "--eval", SCRIPT.read_text(), SCRIPT.name]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def step(reply=None):
        if reply is not None:
            print(reply, file=client.stdin, flush=True)
        return json.loads(client.stdout.readline())

    with listening_for_redirects() as (port, arrived):
        arguments = [f"{base}/mcp", f"http://127.0.0.1:{port}/callback", mode]
        with subprocess.Popen([*node, *arguments], cwd=node_packages(), **pipes) as client:
            consent_in_browser(page, step()["open"], ws.member)
            first = step(urlencode(arrived.get(timeout=60)))
            assert (first["record"]["title"], first["version"]) == ("Roof", version)

            advance_clock(hours=2)
            assert step("expired")["refreshToken"] != first["refreshToken"]

            revoke_in_browser(page, base)
            assert step("revoked")["open"].startswith(f"{base}/oauth/authorize")
    assert [row.client for row in ws.activity("record.created")] == ["TypeScript client"] * 2
