"""What OpenAI's two APIs share."""

from collections.abc import Sequence
from functools import lru_cache
from math import isfinite
from typing import Any

import openai

from myapp.core.llm import failures
from myapp.core.llm.choice import Endpoint
from myapp.core.util import codec

_AWAITED_SECONDS = 5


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


def embeddings(target: Endpoint, texts: Sequence[str], is_awaited: bool) -> list[list[float]]:
    client = _client(target.base_url, target.key)
    if is_awaited:
        client = client.with_options(timeout=_AWAITED_SECONDS, max_retries=0)
    with failures.explained(openai, target):
        answer = client.embeddings.create(
            model=target.name, input=list(texts), encoding_format="float"
        )
        vectors = [
            list(map(float, one.embedding))
            for one in sorted(answer.data, key=lambda one: one.index)
        ]
        if len(vectors) != len(texts) or not all(one and isfinite(sum(one)) for one in vectors):
            raise ValueError("Not one vector for each text")
        return vectors
