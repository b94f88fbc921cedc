"""The address rule as a pure function, and the client against loopback servers of our own."""

import gzip
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from werkzeug.utils import redirect
from werkzeug.wrappers import Response

from myapp.core.net.outbound import OutboundError, fetch, is_public, may_connect
from tests.support.website import website

pytestmark = pytest.mark.one_database

PRIVATE = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.16.0.1 192.168.1.1 198.18.0.1
224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fc00::1 fec0::1 ff02::1 ::127.0.0.1
::ffff:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_private_addresses_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "172.32.0.1", "2606:2800:220:1::1"])
def test_public_addresses_need_no_entry(address):
    assert may_connect("example.com", 443, address, [])


@given(st.ip_addresses(v=4))
def test_an_address_inside_an_ipv6_one_is_judged_as_itself(address):
    assert (
        is_public(f"::ffff:{address}")
        == is_public(f"64:ff9b::{address}")
        == is_public(str(address))
    )


@pytest.mark.parametrize(
    ("entry", "allowed"),
    [
        ("erp.internal", True),
        ("erp.internal:8080", True),
        ("10.0.0.5", True),
        ("10.0.0.0/24", True),
        ("erp.internal:80", False),
        ("internal", False),
        ("10.0.1.0/24", False),
        ("fc00::/7", False),
    ],
)
def test_an_entry_allows_only_what_it_names(entry, allowed):
    assert may_connect("erp.internal", 8080, "10.0.0.5", [entry]) is allowed


@pytest.fixture
def site(ws):
    with website(ws.settings) as site, ws.context():
        yield site


def refusal(*arguments, **options):
    with pytest.raises(OutboundError) as caught:
        fetch(*arguments, **options)
    return caught.value


def test_a_request_and_its_answer(site):
    site.answers.append(
        Response("Grüße".encode("latin-1"), 201, content_type="text/plain; charset=latin-1")
    )
    reply = fetch("POST", f"{site.url}/a?b=c", headers={"X-Key": "k"}, content=b"body")
    (request,) = site.requests
    assert (reply.status, reply.text) == (201, "Grüße")
    assert (request.full_path, request.host, request.data) == ("/a?b=c", site.host, b"body")
    assert request.headers["X-Key"] == "k"


def test_a_server_that_is_not_allowed_hears_nothing(site):
    with website() as other:
        site.answers.append(redirect(other.url))
        for url in (other.url, other.url.replace("127.0.0.1", "localhost"), site.url):
            error = refusal("GET", url)
            assert "MONARK_OUTBOUND_ALLOW" in error.message
            assert not error.retryable
    assert not other.requests


def test_headers_and_bodies_stay_with_their_site(ws, site):
    with website(ws.settings) as other:
        site.answers += [redirect("/moved"), redirect(other.url), redirect(other.url, 307)]
        assert fetch("GET", site.url, headers={"X-Key": "k"}).status == 200
        assert "another site" in refusal("POST", site.url, content=b"private").message
    assert site.requests[1].headers["X-Key"] == "k"
    assert ["X-Key" in request.headers for request in other.requests] == [False]


def test_redirects_are_bounded(site):
    site.answers += [redirect("/again")] * 10
    assert fetch("GET", site.url, follow_redirects=False).status == 302
    assert "redirected more than 5" in refusal("GET", site.url).message


def test_size_is_bounded(site):
    packed = Response(gzip.compress(bytes(2**22)), headers={"Content-Encoding": "gzip"})
    site.answers += [Response(bytes(2048)), Response(bytes(2049)), packed]
    assert len(fetch("GET", site.url, max_bytes=2048).content) == 2048
    assert "larger than 2 kB" in refusal("GET", site.url, max_bytes=2048).message
    assert "compressed" in refusal("GET", site.url).message


def test_an_answer_that_trickles_runs_out_of_time(site):
    over = threading.Event()

    def trickle():
        while not over.wait(0.02):
            yield b"."

    site.answers.append(Response(trickle()))
    error = refusal("GET", site.url, seconds=0.3)
    over.set()
    assert (error.message, error.retryable) == ("There was no answer in 0.3 seconds.", True)


def test_a_server_that_has_stopped_is_worth_a_retry(ws, monkeypatch):
    with website() as stopped:
        monkeypatch.setattr(ws.settings, "outbound_allow", stopped.host)
    with ws.context():
        assert refusal("GET", stopped.url).retryable


def test_malformed_requests_are_refused_for_good(site):
    for url in (
        "",
        "no-scheme",
        f"ftp://{site.host}",
        "http://",
        "http://127.0.0.1:99999",
        "http://127.0.0.1:port",
    ):
        assert not refusal("GET", url).retryable
    for value in ("a\r\nX-Other: b", "snow ☃"):
        assert "not valid" in refusal("GET", site.url, headers={"X-Key": value}).message
    assert not site.requests
