"""What OpenAI's two APIs share."""

from functools import lru_cache
from typing import Any

import openai

from myapp.core.llm import failures
from myapp.core.llm.choice import Endpoint
from myapp.core.util import codec


@lru_cache(maxsize=8)
def _client(base_url: str | None, key: str) -> openai.OpenAI:
    return openai.OpenAI(
        api_key=key, base_url=base_url, timeout=failures.TIMEOUT, max_retries=failures.RETRIES
    )


def post(target: Endpoint, path: str, body: dict[str, Any]) -> openai.Stream[object]:
    """Plain JSON both ways, which also keeps the fields that the SDK's types do not know."""
    return _client(target.base_url, target.key).post(
        path,
        content=codec.dump_bytes(body),
        cast_to=object,
        stream=True,
        stream_cls=openai.Stream[object],
    )


def model_names(target: Endpoint) -> list[str]:
    with failures.explained(openai, target):
        page = _client(target.base_url, target.key).models.list(timeout=failures.LISTING_SECONDS)
        return sorted(model.id for model in page.data)
