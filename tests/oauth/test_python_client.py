"""The official Python client, from the bare address to revocation, with consent in Chromium."""

import queue
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.deals import make_model
from tests.support.mcp import HANDSHAKE, MODERN, with_official_client
from tests.support.oauth import consent_in_browser, listening_for_redirects, revoke_in_browser


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


@pytest.mark.parametrize(
    ("hosted", "version"), [("", MODERN), ("/monark", HANDSHAKE)], indirect=["hosted"]
)
def test_from_the_bare_address_to_revocation(hosted, open_page, version):
    from mcp.client.auth import OAuthClientProvider
    from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

    (ws, base), storage, asked = hosted, Storage(), queue.Queue()
    make_model(ws)
    page = open_page(None, "about:blank")

    async def create(client):
        arguments = {"key": "deals", "data": {"name": "Roof"}}
        return (await client.call_tool("monark_create_record", arguments)).structured_content

    async def open_browser(address):
        asked.put(address)

    async def wait_for_code():
        return AuthorizationCodeResult(**arrived.get(timeout=60))

    with listening_for_redirects() as (port, arrived), ThreadPoolExecutor(1) as pool:
        metadata = OAuthClientMetadata(
            client_name="Python client", redirect_uris=[f"http://127.0.0.1:{port}/callback"]
        )
        auth = OAuthClientProvider(f"{base}/mcp", metadata, storage, open_browser, wait_for_code)

        def start_call():
            return pool.submit(
                with_official_client, f"{base}/mcp", create, version=version, auth=auth
            )

        call = start_call()
        consent_in_browser(page, asked.get(timeout=60), ws.member)
        assert call.result()["url"].startswith(f"{base}/data/deals/")
        assert ws.activity("record.created")[0].client == "Python client"

        first, auth.context.token_expiry_time = storage.tokens, 1
        assert start_call().result()["title"] == "Roof"
        assert storage.tokens.refresh_token != first.refresh_token
        assert asked.empty()

        revoke_in_browser(page, base)
        call = start_call()
        page.goto(asked.get(timeout=60))
        page.get_by_role("button", name="Deny").click()
        assert call.exception()
        assert len(ws.activity("record.created")) == 2
