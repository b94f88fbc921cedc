"""Which model the workspace uses, and where it is reached: an admin's choice, else the environment's."""

import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from myapp.core.errors import quoted
from myapp.core.llm.messages import ModelError
from myapp.core.preferences import Preference
from myapp.core.settings import settings
from myapp.core.util import crypto

PROVIDERS = {"anthropic": "Anthropic", "openai": "OpenAI or compatible"}
OPENAI_APIS = {"responses": "Responses", "chat": "Chat Completions"}
NO_MODEL = (
    "No AI model is connected. An admin can connect one under Admin, AI model, or set MONARK_MODEL."
)

# Such as `anthropic:NAME`.
CHOSEN_MODEL = Preference("model.name", "")
# By provider: its `base_url`, its `key`, encrypted, `compact`, and which of OpenAI's is its `api`.
CONNECTIONS = Preference[dict[str, dict[str, Any]]]("model.connections", {})


@dataclass(frozen=True)
class Endpoint:
    provider: str
    name: str
    base_url: str | None
    key: str = field(repr=False)
    # anthropic, or one of OPENAI_APIS.
    api: str

    @property
    def model(self) -> str:
        return f"{self.provider}:{self.name}"


def workspace_model() -> str:
    return CHOSEN_MODEL.get() or settings().model


def is_connected() -> bool:
    return bool(workspace_model())


def is_compact(model: str = "") -> bool:
    """Whether `model`, or else the workspace's, has a small context and is to be sent less."""
    provider = (model or workspace_model()).partition(":")[0].lower()
    return bool(CONNECTIONS.get().get(provider, {}).get("compact", settings().compact_prompt))


def split_model(model: str) -> tuple[str, str]:
    provider, _, name = model.strip().partition(":")
    if provider.lower() not in PROVIDERS or not name.strip():
        raise ModelError(f"{quoted(model)} is not a model. Write anthropic:NAME or openai:NAME.")
    return provider.lower(), name.strip()


def endpoint(model: str = "") -> Endpoint:
    """Where to reach `model`, or else the workspace's."""
    if not (model := model or workspace_model()):
        raise ModelError(NO_MODEL)
    provider, name = split_model(model)
    return endpoint_at(provider, name, CONNECTIONS.get().get(provider, {}))


def endpoint_at(provider: str, name: str, saved: dict[str, Any]) -> Endpoint:
    key = crypto.decrypt(saved["key"]) if saved.get("key") else ""
    base_url = saved.get("base_url")
    variable = f"{provider.upper()}_API_KEY"
    if not base_url:  # The host's key never goes to an address that was typed on a page.
        base_url = os.environ.get(f"{provider.upper()}_BASE_URL") or None
        key = key or os.environ.get(variable, "")
    if not key and not base_url:
        raise ModelError(
            f"{provider}:{name} has no API key. Enter one under Admin, AI model, or set {variable}."
        )
    api = provider if provider != "openai" else saved.get("api") or _openai_api(base_url)
    # A local server needs no key, but the SDKs insist on one.
    return Endpoint(provider, name, base_url, key or "none", api)


def _openai_api(base_url: str | None) -> str:
    """OpenAI's newer models take tools only through Responses, which few other servers speak."""
    host = urlsplit(base_url).hostname if base_url else "api.openai.com"
    return settings().openai_api or (
        "responses" if f".{host}".endswith(".api.openai.com") else "chat"
    )
