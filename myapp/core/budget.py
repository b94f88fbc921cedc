"""Keeps a result for a model under its size limit, as valid JSON that says how to get the rest."""

from typing import Any

from myapp.core.actor import Actor
from myapp.core.schemas import Output, ResumablePage
from myapp.core.tools import AnyTool, answer, run
from myapp.core.util import codec

MAX_RESULT_BYTES = 58_000  # Leaves room for a protocol envelope within 60 kB.
# Ends every shortened text, so that a write can refuse to store one over the whole.
CUT_MARK = "… [cut]"

_ROOM_FOR_NOTICE = 600


def within_budget(
    actor: Actor, tool: AnyTool, arguments: object, output: Output
) -> tuple[dict[str, Any], bytes]:
    """The result, and its JSON."""
    result = answer(actor, tool, output)
    listed = output.listed if isinstance(output, ResumablePage) else "items"
    count = len(result.get(listed, ())) if not tool.writes and "nextCursor" in result else 0
    # Again if need be: a cursor holds sort values, so the new one may be long.
    while not (fits := _fits(text := codec.dump_bytes(result))) and count > 1:
        count = _how_many_fit(result[listed][:count], _escaped_size(text))
        if isinstance(output, ResumablePage):
            result = output.first(count).model_dump()
        else:  # Ask again for fewer, so that the tool's own cursor resumes at the first left out.
            fewer = tool.input.parse(arguments).model_copy(update={"limit": count})
            result = run(actor, tool, fewer).model_dump()
        _add_notice(
            result,
            f"Cut to {len(result[listed])} {listed} to stay under 60 kB. "
            "Pass nextCursor as cursor to get the rest.",
        )
    if fits:
        return result, text
    result = fit(result, tool.when_cut)
    return result, codec.dump_bytes(result)


def fit(result: dict[str, Any], how_to_get_rest: str) -> dict[str, Any]:
    """Shorten the longest texts, then the longest lists, until the result fits."""
    if _size(result) <= MAX_RESULT_BYTES:
        return result
    limit, cursor = MAX_RESULT_BYTES, result.get("nextCursor")
    # Cut, it would lead nowhere. Another server's may be of any size, though.
    whole = {"nextCursor": cursor} if cursor and _size(cursor) < limit // 2 else {}
    while True:
        limit = limit * 2 // 3
        shortened: dict[str, Any] = _shorten(result, max(limit, 200), limit) | whole
        if _size(shortened) <= MAX_RESULT_BYTES - _ROOM_FOR_NOTICE:
            break
    _add_notice(shortened, f"Long texts or lists were cut to stay under 60 kB. {how_to_get_rest}")
    shortened["truncated"] = True
    return shortened


def _size(value: object) -> int:
    return _escaped_size(codec.dump_bytes(value))


def _escaped_size(text: bytes) -> int:
    """As it travels: JSON inside a JSON string, where every quotation mark is escaped."""
    return len(text) + text.count(b'"') + (text.count(b"\\") if b"\\" in text else 0) + 2


def _fits(text: bytes) -> bool:
    if len(text) > MAX_RESULT_BYTES:
        return False
    return len(text) * 2 < MAX_RESULT_BYTES or _escaped_size(text) <= MAX_RESULT_BYTES


def _how_many_fit(items: list[Any], size: int) -> int:
    count = len(items)
    while count > 1 and size > MAX_RESULT_BYTES - _ROOM_FOR_NOTICE:
        count -= 1
        size -= _size(items[count]) - 1
    return count


def _shorten(value: Any, characters: int, entries: int) -> Any:
    if isinstance(value, str) and len(value) > characters:
        return value[:characters] + CUT_MARK
    if isinstance(value, list):
        return [_shorten(item, characters, entries) for item in value[:entries]]
    if isinstance(value, dict):
        kept = list(value.items())[: entries * 4]
        return {key: _shorten(item, characters, entries) for key, item in kept}
    return value


def _add_notice(result: dict[str, Any], notice: str) -> None:
    result["notice"] = f"{result.get('notice') or ''} {notice}".strip()


def text_part(text: str, offset: int, room: int = 48_000) -> tuple[str, int | None]:
    """As much of a long text from `offset` as fits one result, and where the next part starts."""
    part = text[offset : offset + room]
    while (size := _size(part)) > room:
        part = part[: len(part) * room // size - 1]
    end = offset + len(part)
    return part, end if end < len(text) else None
