"""Tries a model the way that a chat uses it, and says which part fails."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from myapp.core import llm
from myapp.core.llm.choice import Endpoint
from myapp.core.llm.messages import (
    Answer,
    Message,
    ModelError,
    Prompt,
    PromptTooLong,
    RequestRefused,
    ToolSpec,
)

PARTS = CONNECTS, TAKES_TOOLS, CALLS, READS_ALL, READS_RESULT = (
    "It answers",
    "It accepts the assistant’s tools",
    "It calls a tool",
    "It reads the whole prompt",
    "It uses the tool’s result",
)
NOTE = ToolSpec("read_note", "Read the note.", {"type": "object", "properties": {}})

_REQUEST = "Call read_note. Then tell me the code word in the note."
# No tokenizer joins two of these words, so each counts for at least one token.
_FILLER = ("the", "old", "mill", "by", "our", "lake", "is", "shut", "for", "now.")
_ENLARGE = (
    "Give it a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH), or use the compact prompt."
)


@dataclass(frozen=True)
class Finding:
    part: str
    # None where it could not be told.
    passed: bool | None
    detail: str = ""


def try_out(
    target: Endpoint, system: str, tools: Sequence[ToolSpec], result_bytes: int
) -> Iterator[Finding]:
    """Up to the first part that fails. The tool's result is made up, and about `result_bytes` long."""
    opening = Prompt(system, [Message("user", _REQUEST)], [*tools, NOTE])
    try:
        first = llm.answer(target, opening)
    except ModelError as error:
        yield from _refused(target, error)
        return
    yield from (Finding(CONNECTS, True), Finding(TAKES_TOOLS, True))
    if not any(call.name == NOTE.name for call in first.calls):
        did = f"called {first.calls[0].name}" if first.calls else "did not"
        advice = "The model may not support tools, or its server may have cut the prompt."
        yield Finding(CALLS, False, f"Asked to call {NOTE.name}, it {did}. {advice} {_ENLARGE}")
        return
    yield Finding(CALLS, True)

    code, words = f"plum{secrets.randbelow(9000) + 1000}", _FILLER * (result_bytes // 40)
    note = f"The code word is {code}. {' '.join(words)}"
    calls = [replace(call, result=note if call.name == NOTE.name else "{}") for call in first.calls]
    made = Message("assistant", first.text, calls, first.opaque)
    try:
        second = llm.answer(target, replace(opening, messages=[*opening.messages, made]))
    except PromptTooLong:
        yield Finding(READS_ALL, False, f"It has no room for a tool’s result. {_ENLARGE}")
        return
    except ModelError as error:
        yield Finding(READS_RESULT, False, error.message)
        return
    yield (whole := _whole(first, second, len(words)))
    if whole.passed is not False:
        has_code = code in second.text.lower()
        missed = "Its answer did not repeat the result’s code word."
        yield Finding(
            READS_RESULT,
            has_code,
            "" if has_code else missed,
        )


def _refused(target: Endpoint, error: ModelError) -> Iterator[Finding]:
    """A request with no tools tells a refusal of them from one of everything."""
    if isinstance(error, PromptTooLong):
        yield Finding(CONNECTS, True)
        yield Finding(READS_ALL, False, f"It has no room for the prompt. {_ENLARGE}")
        return
    if not isinstance(error, RequestRefused) and not error.retryable:
        yield Finding(CONNECTS, False, error.message)
        return
    try:
        llm.answer(target, Prompt("", [Message("user", "Say hello.")]))
    except ModelError as again:
        yield Finding(CONNECTS, False, again.message)
    else:
        yield from (Finding(CONNECTS, True), Finding(TAKES_TOOLS, False, error.message))


def _whole(first: Answer, second: Answer, added_words: int) -> Finding:
    if not second.usage.input:
        return Finding(READS_ALL, None, "The server does not say how many tokens it read.")
    if second.usage.input >= (least := first.usage.input + added_words):
        return Finding(READS_ALL, True, f"{second.usage.input:,} tokens.")
    counted = f"The server read {second.usage.input:,} of at least {least:,} tokens"
    return Finding(READS_ALL, False, f"{counted}, and cut the rest without an error. {_ENLARGE}")
