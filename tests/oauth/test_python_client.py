"""The official Python client, from the bare address to revocation, with consent in Chromium."""

import queue
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.accessibility import assert_usable
from tests.support.deals import make_model, titles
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


@pytest.mark.parametrize("hosted", ["/monark"], indirect=True)
def test_a_job_is_proposed_approved_on_a_phone_read_and_undone(hosted, open_page):
    from mcp.client.auth import OAuthClientProvider
    from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

    (ws, base), asked, phone = hosted, queue.Queue(), {"width": 375, "height": 740}
    make_model(ws)
    link = {"key": "deal", "type": "relation", "target": "deals"}
    make_model(ws, "orders", [{"key": "name"}, link])
    page = open_page(None, "about:blank", viewport=phone)

    async def propose(client):
        async def call(tool, **arguments):
            return (await client.call_tool(tool, arguments)).structured_content

        job = await call("monark_create_record", key="deals", data={"name": "Roof"})
        (roof,), more = job["creates"], {"changeId": job["changeId"]}
        await call(
            "monark_create_record", key="orders", data={"name": "Tiles", "deal": roof}, **more
        )
        return await call("monark_update_record", id=roof, data={"stage": "won"}, **more)

    async def look(client):
        return (
            await client.call_tool("monark_get_change", {"id": job["changeId"]})
        ).structured_content

    async def open_browser(address):
        asked.put(address)

    async def wait_for_code():
        return AuthorizationCodeResult(**arrived.get(timeout=60))

    with listening_for_redirects() as (port, arrived), ThreadPoolExecutor(1) as pool:
        metadata = OAuthClientMetadata(
            client_name="Python client", redirect_uris=[f"http://127.0.0.1:{port}/callback"]
        )
        auth = OAuthClientProvider(f"{base}/mcp", metadata, Storage(), open_browser, wait_for_code)
        call = pool.submit(with_official_client, f"{base}/mcp", propose, auth=auth)
        consent_in_browser(page, asked.get(timeout=60), ws.member, mode=None)
        job = call.result()
    assert (job["status"], titles(ws, ws.admin)) == ("pending_approval", [])

    page.goto(f"{base}/changes")
    page.get_by_label("Tick all").check()
    assert page.get_by_label("Change 1, by Python client").is_checked()
    assert_usable(page)
    page.goto(job["url"])
    assert_usable(page)
    page.set_viewport_size(phone)
    page.get_by_role("button", name="Approve").click()
    page.get_by_text("Approved and applied").wait_for()
    outcome = with_official_client(f"{base}/mcp", look, auth=auth)
    assert outcome["status"] == "applied"
    assert [item["title"] for item in outcome["result"]["items"]] == ["Roof", "Tiles", "Roof"]

    page.goto(f"{base}/account/apps")
    page.get_by_role("link", name="Python client").click()
    assert_usable(page)
    page.get_by_role("button", name="Preview").click()
    page.get_by_text("1 can be undone").wait_for()
    assert_usable(page)
    page.goto(job["url"])
    page.get_by_role("button", name="Undo").click()
    page.get_by_text("has been undone").wait_for()
    assert titles(ws, ws.admin) == titles(ws, ws.admin, "orders") == []
    assert with_official_client(f"{base}/mcp", look, auth=auth)["status"] == "undone"
