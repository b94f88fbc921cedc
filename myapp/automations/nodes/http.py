"""The step that calls another web server."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal
from urllib.parse import quote, urlencode

from pydantic import Field

from myapp.automations.language.filling import Filler
from myapp.automations.language.references import Path, Reference, is_template, lone_path, parse
from myapp.automations.language.values import as_text
from myapp.automations.nodes.base import Call, Config, Faults, NodeType, StepFailed
from myapp.automations.secrets import Vault, mask, origin_of, origins_by_name
from myapp.core.actor import Actor
from myapp.core.errors import DomainError, Invalid, choices, quoted
from myapp.core.net import outbound
from myapp.core.schemas import Input
from myapp.core.util import codec

# Names the automations behind a request, so that a cycle through our own webhooks is stopped too.
CAUSED_BY_HEADER = "Monark-Caused-By"

_FORM = "application/x-www-form-urlencoded"
_OUR_HEADERS = ("host", "content-length", "transfer-encoding", "accept-encoding", "range")
_PASSING_STATUSES = (408, 425, 429)
_JSON_START = re.compile(r"\s*(\[\s*[\"{\d]|\{\s*\")")
_FIXED_HOST = re.compile(r"[^{]*?//[^{/?#]*[/?#]")


class Request(Input):
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] | None = Field(
        default=None, description="Default: POST with a body, otherwise GET."
    )
    url: str = Field(max_length=8000, description="References inside it are percent-encoded.")
    headers: dict[str, str] = Field(default={}, description="A secret is {{ secrets.NAME }}.")
    body: Any = Field(
        default=None,
        description="An object is sent as JSON, and text as it is.",
        json_schema_extra={"type": "object"},
    )
    timeout: float = Field(default=15, gt=0, le=60, description="In seconds.")


class Http(NodeType):
    name, label, icon, group = "http", "Call a web address", "globe", "Outside"
    description = (
        "Makes a web request with an Idempotency-Key, and retries it while the other side is "
        "unavailable. A status of 400 or more fails the step. A JSON answer is parsed."
    )
    config = Request
    synonyms = {"json": "body", "timeoutSeconds": "timeout"}
    outputs = ("status", "headers", "body")
    slow = irreversible = only_waits = True

    def fill(self, call: Call) -> dict[str, Any]:
        return _filled(call, mask)

    def run(self, call: Call, config: Request) -> dict[str, Any]:
        vault = Vault()
        request = Request.parse(_filled(call, vault.reveal))
        origin = origin_of(request.url.strip())
        vault.check_destination(origin)
        try:
            reply = _send(call, request)
        except outbound.OutboundError as error:
            raise StepFailed(
                vault.scrub(error.message, origin), retryable=error.retryable
            ) from None
        headers = {name: text for name, text in reply.headers.items() if name != "set-cookie"}
        output = {"status": reply.status}
        output |= vault.scrub({"headers": headers, "body": _body_of(reply)}, origin)
        if reply.status >= 400:
            passing = reply.status >= 500 or reply.status in _PASSING_STATUSES
            message = f"{origin} answered with the status {reply.status}."
            raise StepFailed(message, retryable=passing, output=output)
        return output

    def faults(self, actor: Actor, config: Config) -> Faults:
        url, headers = config.get("url"), config.get("headers")
        if isinstance(url, str) and _has_fixed_host(url) and not origin_of(_start_of(url)):
            yield "url", f"{quoted(url)} is not an address that starts with https:// or http://."
        for name in headers if isinstance(headers, dict) else ():
            if name.lower() in _OUR_HEADERS:
                yield f"headers.{name}", "A step cannot set this header."

    def summary(self, config: Config) -> str:
        return f"{as_text(config.get('method'))} {as_text(config.get('url'))}".strip()

    def contacts(self, config: Config) -> list[str]:
        url, whole = as_text(config.get("url")), lone_path(config.get("url"))
        if whole and whole.keys[0] == "secrets":
            hosts = choices(origins_by_name().get(whole.keys[-1], ()))
            return [f"Calls the address kept in the secret {whole.keys[-1]}, at {hosts}."]
        return [
            f"Calls {url}{'' if _has_fixed_host(url) else ', a host taken from the run’s data'}."
        ]


def fixed_origin(config: Config) -> str | None:
    """Where the request goes, if that is known before the run."""
    url = as_text(config.get("url"))
    return origin_of(_start_of(url)) if _has_fixed_host(url) else None


def _start_of(url: str) -> str:
    return url.partition("{{")[0].strip()


def _has_fixed_host(url: str) -> bool:
    return not is_template(url) or bool(_FIXED_HOST.match(url))


def _filled(call: Call, secret: Callable[[str], str]) -> dict[str, Any]:
    """Each value is escaped for where it lands, so that data cannot reshape the request."""
    filler = Filler(
        lambda root: secret(root[1]) if root[0] == "secrets" else call.filler.lookup(root),
        call.filler.reader,
    )
    rest = dict(call.template)
    url, body = as_text(rest.pop("url")), rest.pop("body", None)
    filled: dict[str, Any] = filler.fill(rest)
    # A reference at the very start supplies the address itself.
    starts_it = iter([url.lstrip().startswith("{{")])

    def in_url(reference: Reference, value: object) -> str:
        text = as_text(value)
        if next(starts_it, False) or (secret is mask and _is_secret(reference)):
            return text
        if text in (".", ".."):
            raise Invalid.at("url", f"{quoted(text)} would lead to another path.")
        return quote(text, safe=":/" if _is_secret(reference) else "")

    filled["url"] = filler.text(url.strip(), in_url)
    headers = filled.get("headers")
    if isinstance(headers, dict):
        headers = filled["headers"] = {name: as_text(value) for name, value in headers.items()}
    if not isinstance(body, str) or len(parse(body)) < 2:
        filled["body"] = filler.fill(body)
    elif _JSON_START.match(body):
        filled["body"] = filler.text(body, _in_json)
    elif isinstance(headers, dict) and any(_FORM in value for value in headers.values()):
        filled["body"] = filler.text(body, lambda _, value: quote(as_text(value), safe=""))
    else:
        filled["body"] = filler.text(body)
    return filled


def _is_secret(reference: Reference) -> bool:
    return isinstance(reference.head, Path) and reference.head.keys[0] == "secrets"


def _in_json(reference: Reference, value: object) -> str:
    is_json_already = bool(reference.filters) and reference.filters[-1][0] == "json"
    if isinstance(value, str):
        return value if is_json_already else codec.dumps(value)[1:-1]
    return codec.dumps(value)


def _send(call: Call, request: Request) -> outbound.Reply:
    ours = {"Idempotency-Key": call.key, CAUSED_BY_HEADER: ",".join(call.actor.caused_by)}
    given = {name.title(): value for name, value in request.headers.items()}
    if refused := [name for name in given if name.lower() in _OUR_HEADERS]:
        raise Invalid.at("headers", f"A step cannot set {choices(refused)}.")
    body, content = request.body, None
    if request.method in (None, "GET") and body in ("", {}):
        body = None
    if isinstance(body, dict) and _FORM in given.get("Content-Type", ""):
        content = urlencode({name: as_text(value) for name, value in body.items()})
    elif body is not None:
        content = as_text(body)
        is_json = not isinstance(body, str) or _JSON_START.match(body)
        ours["Content-Type"] = "application/json" if is_json else "text/plain; charset=utf-8"
    return outbound.fetch(
        request.method or ("GET" if content is None else "POST"),
        request.url.strip(),
        headers=ours | given,
        content=None if content is None else content.encode(),
        seconds=request.timeout,
    )


def _body_of(reply: outbound.Reply) -> Any:
    if "json" in reply.headers.get("Content-Type", ""):
        with suppress(DomainError):
            return codec.parse(reply.text, mending=True)
    return codec.storable(reply.text)
