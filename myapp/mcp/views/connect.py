"""How to connect, and exactly which tools each of one's credentials gets."""

from dataclasses import dataclass

from flask import render_template, request
from flask.typing import ResponseReturnValue

from myapp.accounts.actors import actor_for
from myapp.accounts.operations.tokens import list_tokens
from myapp.accounts.permissions import MANAGE_OWN_TOKENS
from myapp.core.actor import Actor, Mode
from myapp.core.errors import NotFound
from myapp.core.guards import requires
from myapp.core.registry import exposable_areas, exposed_areas, registry
from myapp.core.tools import AnyTool
from myapp.mcp.area import mcp
from myapp.mcp.guides import guides_for
from myapp.oauth.addresses import endpoint_url, is_loopback, is_secure
from myapp.oauth.operations.applications import OPEN_TO_NEW_APPS
from myapp.oauth.operations.grants import my_grants


@dataclass(frozen=True)
class _Credential:
    id: str
    kind: str
    name: str
    scopes: list[str] | None
    mode: Mode = "direct"
    expired: bool = False

    @property
    def label(self) -> str:
        return f"{self.kind}: {self.name}"


_PLAIN_TOKEN = _Credential("new", "New token", "follows my roles", None)


@mcp.get("/account/connect")
@requires(MANAGE_OWN_TOKENS)
def connect(actor: Actor) -> ResponseReturnValue:
    url, credentials = endpoint_url(), _credentials_of(actor)
    credential = credentials.get(request.args.get("credential", _PLAIN_TOKEN.id))
    if credential is None:
        raise NotFound("You have no such token or connected app.")
    guides, local = guides_for(url), is_loopback(url) or not is_secure(url)
    workable = next(one for one in guides if not (one.hosted and local))
    return render_template(
        "mcp/connect.html",
        url=url,
        secure=is_secure(url),
        local=local,
        is_open=OPEN_TO_NEW_APPS.get(),
        guides=guides,
        guide=next((one for one in guides if one.key == request.args.get("client")), workable),
        credentials=credentials.values(),
        credential=credential,
        tools=_tools_of(actor, credential),
        titles={area.name: area.title for area in exposable_areas()},
        hidden=[area.title for area in exposable_areas() if area.name not in exposed_areas()],
    )


def _credentials_of(actor: Actor) -> dict[str, _Credential]:
    tokens = [
        _Credential(token.id, "Token", token.name, token.scopes, token.mode, token.has_expired)
        for token in list_tokens(actor, actor.me)
    ]
    apps = [
        _Credential(grant.id, "App", grant.application.name, grant.scopes, grant.mode)
        for grant in my_grants(actor)
    ]
    return {each.id: each for each in (_PLAIN_TOKEN, *tokens, *apps)}


def _tools_of(actor: Actor, credential: _Credential) -> list[AnyTool]:
    if credential.expired:
        return []
    scopes = None if credential.scopes is None else tuple(credential.scopes)
    agent = actor_for(
        actor.me,
        "mcp",
        scopes=scopes,
        credential=credential.id,
        client=credential.name,
        mode=credential.mode,
    )
    return registry().tools_for(agent)
