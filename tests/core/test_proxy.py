"""Outbound requests behind a proxy of our own. No name here is looked up for real."""

import socket

import anyio
import pytest
from werkzeug.wrappers import Response

from myapp.core.net.outbound import OutboundError, fetch
from tests.support.website import website

pytestmark = pytest.mark.one_database

ADDRESSES = {"erp.test": ["10.0.0.5"], "127.0.0.1": ["127.0.0.1"]}


@pytest.fixture
def proxy(ws, monkeypatch):
    async def look_up(host, port, **_options):
        if host.decode() not in ADDRESSES:
            raise socket.gaierror
        return [(0, 0, 0, "", (address, port)) for address in ADDRESSES[host.decode()]]

    monkeypatch.setattr(anyio, "getaddrinfo", look_up)
    with website() as proxy, ws.context():
        monkeypatch.setenv("HTTP_PROXY", proxy.host)
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, ".near.test")
        yield proxy


def test_the_proxy_is_asked_by_name(proxy):
    assert fetch("POST", "http://hooks.test/in", content=b"hi").status == 200
    assert (proxy.requests[0].host, proxy.requests[0].data) == ("hooks.test", b"hi")
    proxy.answers.append(Response(status=403))
    with pytest.raises(OutboundError, match="The proxy answered 403"):
        fetch("GET", "https://hooks.test/secret")
    tunnel = proxy.requests[1]
    assert (tunnel.method, tunnel.environ["RAW_URI"]) == ("CONNECT", "hooks.test:443")


@pytest.mark.parametrize(
    ("host", "refusal"),
    [("erp.test", "private address"), ("a.near.test", "not found"), ("printer", "not found")],
)
def test_it_is_no_way_to_private_hosts_and_no_proxy_is_heeded(proxy, host, refusal):
    with pytest.raises(OutboundError, match=refusal):
        fetch("GET", f"http://{host}/")
    assert proxy.requests == []


def test_loopback_is_reached_directly(ws, proxy):
    with website(ws.settings) as site:
        fetch("GET", site.url)
    assert (len(site.requests), proxy.requests) == (1, [])


def test_a_malformed_proxy_is_named(proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "gopher://127.0.0.1")
    with pytest.raises(OutboundError, match="proxy's address"):
        fetch("GET", "http://hooks.test/")
