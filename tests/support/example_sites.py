"""Stand-ins at addresses that stay the same, for what a kept workspace remembers."""

import httpx2
from werkzeug.test import Client

from myapp.core.net import outbound
from tests.support.identity_provider import IdentityProvider
from tests.support.website import Website

API = "https://api.example.com"


def example_sites(monkeypatch):
    """An identity provider and a website. No request of `outbound.fetch` leaves this process."""
    provider, site = IdentityProvider(), Website()
    provider.url, site.url = "https://id.example.com", API

    def fetch(method, url, *, headers=None, content=None, **_options):
        (app,) = (one for one in (provider, site) if url.startswith(f"{one.url}/"))
        answer = Client(app).open(url, method=method, headers=headers, data=content)
        answered = httpx2.Headers(list(answer.headers))
        return outbound.Reply(answer.status_code, answered, answer.data, answer.text)

    monkeypatch.setattr(outbound, "fetch", fetch)
    return provider, site
