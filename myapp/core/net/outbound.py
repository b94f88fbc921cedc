"""The one way out to other web servers. It refuses private addresses, and bounds time and size."""

import re
import socket
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv6Address, ip_address, ip_network
from ssl import SSLContext
from urllib.request import getproxies, proxy_bypass

import anyio
import httpx2

from myapp import __version__
from myapp.core.db.transactions import release_connection
from myapp.core.net.errors import ServiceError
from myapp.core.settings import settings
from myapp.core.util.text import printable

MAX_REDIRECTS = 5
_HEADERS = {"User-Agent": f"Monark/{__version__}", "Accept-Encoding": "identity"}
# A pooled connection is keyed by address, and could otherwise serve another host name.
_NO_REUSE = httpx2.Limits(max_keepalive_connections=0)
_NAT64 = ip_network("64:ff9b::/96")
_LOCAL_NAME = re.compile(r"^[^.]*$|\.(localhost|local|internal|home\.arpa)$")


class OutboundError(ServiceError):
    """The request gave no usable answer. The message holds no URL path."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx2.Headers
    content: bytes
    text: str


def is_public(address: str) -> bool:
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv6Address):
        translated = ip_address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
        if embedded := ip.ipv4_mapped or ip.sixtofour or translated:
            return is_public(str(embedded))
        if ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def may_connect(host: str, port: int, address: str, allowed: Collection[str]) -> bool:
    """The address rule. An entry of `allowed` is a host, a `host:port`, an address or a network."""
    if is_public(address) or host in allowed or f"{host}:{port}" in allowed:
        return True
    for entry in allowed:
        with suppress(ValueError):
            if ip_address(address) in ip_network(entry, strict=False):
                return True
    return False


def host_and_port(url: str) -> str:
    """The entry that allows this one server."""
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL:
        raise OutboundError("The address is not valid.") from None
    return f"{parsed.host}:{_port_of(parsed)}"


def _port_of(url: httpx2.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def fetch(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    content: bytes | None = None,
    seconds: float = 15,
    max_bytes: int = 2**20,
    follow_redirects: bool = True,
    allow: Collection[str] = (),
) -> Reply:
    """Make one request, within `seconds` in all. Our `headers` never follow a redirect elsewhere.

    `allow` adds to `MONARK_OUTBOUND_ALLOW`, for a server that an admin has set.
    """
    release_connection()
    client = async_client(seconds=seconds, max_bytes=max_bytes, allow=allow)

    async def exchange() -> httpx2.Response:
        async with client:
            with anyio.fail_after(seconds):
                request = client.build_request(method, url, headers=headers, content=content)
                for _ in range(MAX_REDIRECTS + 1):
                    response = await client.send(request)
                    if not (follow_redirects and response.next_request):
                        return response
                    request = _without_secrets(response.next_request, request, headers or {})
        raise OutboundError(f"It redirected more than {MAX_REDIRECTS} times.")

    try:
        response = anyio.run(exchange)
    except (TimeoutError, httpx2.TimeoutException):
        raise OutboundError(
            f"There was no answer in {seconds:g} seconds.", retryable=True
        ) from None
    except (httpx2.InvalidURL, httpx2.LocalProtocolError, UnicodeError):
        raise OutboundError("The address or a header is not valid.") from None
    except httpx2.ProxyError as error:
        raise OutboundError(
            f"The proxy answered {printable(str(error))[:200]}.", retryable=True
        ) from None
    except httpx2.HTTPError as error:
        cause = type(error).__name__
        raise OutboundError(f"The connection failed ({cause}).", retryable=True) from None
    return Reply(response.status_code, response.headers, response.content, response.text)


def async_client(
    *,
    seconds: float = 15,
    max_bytes: int = 2**20,
    headers: Mapping[str, str] | None = None,
    allow: Collection[str] = (),
) -> httpx2.AsyncClient:
    """A guarded client for a library to use. `seconds` bounds each wait; bound the whole yourself."""
    allowed = {entry.strip().lower() for entry in settings().outbound_allow.split(",")} - {""}
    return httpx2.AsyncClient(
        transport=_GuardedTransport({*allowed, *allow}, max_bytes),
        headers={**_HEADERS, **(headers or {})},
        timeout=seconds,
        trust_env=False,
    )


def _without_secrets(
    following: httpx2.Request, previous: httpx2.Request, headers: Mapping[str, str]
) -> httpx2.Request:
    if (following.url.scheme, following.url.netloc) != (previous.url.scheme, previous.url.netloc):
        if following.method not in ("GET", "HEAD"):
            raise OutboundError("It asked for the request's body to be sent to another site.")
        for name in headers:
            following.headers.pop(name, None)
    return following


def _proxy_for(url: httpx2.URL) -> str | None:
    """By `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`."""
    proxy = getproxies().get(url.scheme)
    if not proxy or proxy_bypass(f"{url.host}:{_port_of(url)}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


@cache
def _tls() -> SSLContext:
    return httpx2.create_ssl_context()


class _GuardedTransport(httpx2.AsyncBaseTransport):
    """Connects to the very address that it checked, so DNS cannot change its answer in between.

    A proxy is given the name instead, since its rules go by names.
    """

    def __init__(self, allowed: Collection[str], max_bytes: int) -> None:
        self._allowed = allowed
        self._max_bytes = max_bytes
        # By proxy. None is no proxy.
        self._networks: dict[str | None, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy = _proxy_for(request.url)
        addresses = await self._checked_addresses(request.url, has_proxy=proxy is not None)
        # The proxy's loopback is not ours.
        if proxy and not any(ip_address(one).is_loopback for one in addresses):
            return await self._exchange(request, proxy)
        *others, last = addresses
        for address in others:
            with suppress(httpx2.ConnectError):
                return await self._send(request, address)
        return await self._send(request, last)

    async def _checked_addresses(self, url: httpx2.URL, *, has_proxy: bool) -> list[str]:
        if url.scheme not in ("http", "https") or not url.host:
            raise OutboundError("The address must start with http:// or https://.")
        port = _port_of(url)
        if not 0 < port < 2**16:
            raise OutboundError("The port must be between 1 and 65535.")
        try:
            found = await anyio.getaddrinfo(url.raw_host, port, type=socket.SOCK_STREAM)
        except OSError:
            # Behind a proxy, it may be the only one that can look outside names up.
            if has_proxy and not _LOCAL_NAME.search(url.host.rstrip(".")):
                return []
            raise OutboundError(f"The host {url.host} was not found.", retryable=True) from None
        addresses = [str(entry[4][0]) for entry in found]
        permitted = [ip for ip in addresses if may_connect(url.host, port, ip, self._allowed)]
        if not permitted or (has_proxy and permitted != addresses):
            raise OutboundError(
                f"{url.host} is a private address. To allow it, add it to MONARK_OUTBOUND_ALLOW."
            )
        return permitted

    async def _send(self, request: httpx2.Request, address: str) -> httpx2.Response:
        pinned = httpx2.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
        )
        return await self._exchange(pinned, None)

    async def _exchange(self, request: httpx2.Request, proxy: str | None) -> httpx2.Response:
        if proxy not in self._networks:
            try:
                network = httpx2.AsyncHTTPTransport(verify=_tls(), limits=_NO_REUSE, proxy=proxy)
            except (ValueError, ImportError, httpx2.InvalidURL):
                raise OutboundError(
                    "The proxy's address must look like http://host:port."
                ) from None
            self._networks[proxy] = network
        response = await self._networks[proxy].handle_async_request(request)
        assert isinstance(response.stream, httpx2.AsyncByteStream)  # noqa: S101
        # We ask for none, and a compressed body could unpack far past the size limit.
        if response.headers.get("Content-Encoding", "identity").lower() != "identity":
            await response.aclose()
            raise OutboundError("The answer was compressed, though it was asked not to be.")
        response.stream = _BoundedStream(response.stream, self._max_bytes)
        return response

    async def aclose(self) -> None:
        for network in self._networks.values():
            await network.aclose()


class _BoundedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, max_bytes: int) -> None:
        self._stream = stream
        self._max_bytes = max_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > self._max_bytes:
                raise OutboundError(f"The answer is larger than {self._max_bytes // 1024} kB.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
