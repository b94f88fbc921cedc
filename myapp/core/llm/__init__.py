"""Language models: one small interface over the Anthropic and OpenAI-compatible APIs."""

from collections.abc import Generator
from importlib import import_module

from myapp.core.llm.choice import Endpoint, endpoint, is_connected
from myapp.core.llm.messages import Answer, Message, ModelError, Prompt
from myapp.core.transactions import release_connection

__all__ = ["ModelError", "ask", "endpoint", "is_connected", "stream"]


def stream(target: Endpoint, prompt: Prompt) -> Generator[str | Answer, None, None]:
    """Pieces of text as they arrive, then the whole answer. It needs no app, so any thread may read it."""
    # On first use, since each SDK takes a second to import.
    provider = import_module(f"myapp.core.llm.{target.provider}_api")
    yield from provider.stream(target, prompt)


def ask(prompt: str, *, system: str = "", target: Endpoint | None = None) -> str:
    """One plain-text answer from the workspace's model. Any failure is a `ModelError`."""
    target = target or endpoint()
    release_connection()
    *_, answer = stream(target, Prompt(system, [Message("user", prompt)]))
    assert isinstance(answer, Answer)  # noqa: S101
    if answer.cut:
        raise ModelError("The model's answer was cut off at its length limit.")
    return answer.text
