"""oidc-provider, which is OpenID certified. It needs Node, so pytest runs this only when named."""

import subprocess
from pathlib import Path

from tests.support.company_sign_in import behind_https, from_set_up_to_consent
from tests.support.identity_provider import CLIENT_SECRET
from tests.support.node import node_packages
from tests.support.programs import free_port

SCRIPT = Path(__file__).with_name("certified_provider.mjs")


def test_from_set_up_to_consent(new_workspace, open_page, tmp_path):
    # Another site than ours at 127.0.0.1, so that the browser applies its rules for cookies.
    issuer = f"http://localhost:{free_port()}"

    def open_offline(*arguments, **options):
        page = open_page(*arguments, **options)
        page.route("https://fonts.googleapis.com/**", lambda route: route.abort())
        return page

    def sign_in_there(page, name):
        page.locator("[name=login]").fill(name)
        page.locator("[name=password]").fill("any")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Continue").click()

    with behind_https(new_workspace, tmp_path) as (ws, base):
        # As an argument, so that its imports are looked up beside the packages.
        node = ["node", "--input-type=module", "--eval", SCRIPT.read_text()]
        command = [*node, issuer, f"{base}/sso/callback", CLIENT_SECRET]
        pipe = {"stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=node_packages(), **pipe) as provider:
            try:
                assert "listening\n" in provider.stderr
                from_set_up_to_consent(ws, base, open_offline, issuer, sign_in_there)
            finally:
                provider.kill()
