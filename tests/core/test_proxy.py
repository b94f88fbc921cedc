"""Outbound requests behind a proxy of our own. No name here is looked up for real."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import anyio
import pytest
from werkzeug.wrappers import Request, Response

from myapp.core.net import outbound
from myapp.core.net.outbound import OutboundError, fetch
from tests.support.oauth import serving_tls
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


@contextmanager
def tunnelling_to(port):
    """A CONNECT proxy that takes every name to that local port. Yields its address and log."""
    asked = []

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            asked.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
            with socket.create_connection(("127.0.0.1", port)) as site:
                self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                other = {site: self.connection, self.connection: site}
                while ready := select.select(list(other), [], [], 10)[0]:
                    if not (data := ready[0].recv(65536)):
                        return
                    other[ready[0]].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}", asked
        finally:
            server.shutdown()


def test_https_goes_through_a_tunnel_and_checks_the_certificate(proxy, monkeypatch, tmp_path):
    @Request.application
    def site(request):
        return Response(f"{request.host} {request.data} {'Proxy-Authorization' in request.headers}")

    with (
        serving_tls(site, tmp_path) as (url, trusting),
        tunnelling_to(urlsplit(url).port) as (address, asked),
    ):
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:secret@{address}")
        monkeypatch.setattr(outbound, "_tls", lambda: trusting)
        reply = fetch("POST", "https://hooks.test/private", content=b"hi")
        assert reply.text == "hooks.test b'hi' False"
        assert asked[0].startswith("CONNECT hooks.test:443 ")
        assert "Proxy-Authorization: Basic bWU6c2VjcmV0" in asked[0]
        with pytest.raises(OutboundError, match="connection failed"):
            fetch("GET", "https://other.test/")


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
