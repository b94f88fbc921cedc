"""Language models: one small interface over the Anthropic and OpenAI-compatible APIs."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from importlib import import_module
from threading import Thread
from types import ModuleType

from myapp.core.db.transactions import release_connection
from myapp.core.llm.choice import PROVIDERS, Endpoint, endpoint, is_connected
from myapp.core.llm.messages import Answer, Message, ModelError, Prompt, ToolCall
from myapp.core.util import codec

__all__ = [
    "ModelError",
    "answer",
    "ask",
    "embed",
    "endpoint",
    "is_connected",
    "model_names",
    "stream",
    "warm_up",
]


def stream(target: Endpoint, prompt: Prompt) -> Generator[str | Answer, None, None]:
    """Pieces of text as they arrive, then the whole answer. It needs no app, so any thread may read it."""
    try:
        with closing(_api(target.api).stream(target, prompt)) as items:
            yield from map(_storable, items)
    except ModelError as error:
        error.message = codec.storable(error.message)
        raise


def _storable(item: str | Answer) -> str | Answer:
    if isinstance(item, str):
        return codec.storable(item)
    calls = [ToolCall(**codec.storable(vars(call))) for call in item.calls]
    return replace(
        item, text=codec.storable(item.text), calls=calls, opaque=codec.storable(item.opaque)
    )


@cache
def warm_up(model: str) -> None:
    """Load the model's SDK in the background, while someone is typing the first message."""
    if (provider := model.partition(":")[0]) in PROVIDERS:
        api = "chat" if provider == "openai" else provider
        Thread(target=_api, args=(api,), name="model-warm-up").start()


def ask(prompt: str, *, system: str = "") -> str:
    """One plain-text answer from the workspace's model. Any failure is a `ModelError`."""
    whole = answer(endpoint(), Prompt(system, [Message("user", prompt)]))
    if whole.cut:
        raise ModelError("The model's answer was cut off at its length limit.")
    return whole.text


def answer(target: Endpoint, prompt: Prompt) -> Answer:
    release_connection()
    *_, whole = stream(target, prompt)
    assert isinstance(whole, Answer)  # noqa: S101
    return whole


def model_names(target: Endpoint) -> list[str]:
    """The provider's own list."""
    release_connection()
    names: list[str] = codec.storable(_api(target.api).model_names(target))
    return names


def embed(model: str, texts: Sequence[str], *, is_awaited: bool = False) -> list[list[float]]:
    """A vector for each text, from `openai:NAME`. If someone waits for it, it gives up soon."""
    from myapp.core.llm.openai_client import embeddings

    target = endpoint(model)
    release_connection()
    return embeddings(target, texts, is_awaited)


def _api(name: str) -> ModuleType:
    """Imported on first use, since each SDK takes a second."""
    return import_module(f"myapp.core.llm.{name}_api")
