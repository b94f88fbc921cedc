"""A text as its differences from another, however its lines run."""

from collections.abc import Sequence

# In order: new text, or the start and end of a stretch of the base.
Delta = Sequence[str | Sequence[int]]

_BLOCK = 32
# About what the two numbers of a stretch take in JSON.
_STRETCH_SIZE = 16


def delta_from(base: str, text: str, limit: int) -> Delta | None:
    """None if it would take more than `limit` characters, which also bounds the work."""
    blocks = range(0, len(base) - _BLOCK + 1, _BLOCK)
    starts = {base[start : start + _BLOCK]: start for start in reversed(blocks)}
    parts: list[str | Sequence[int]] = []
    position = new_from = size = 0
    while position < len(text):
        if (start := starts.get(text[position : position + _BLOCK])) is None:
            position, size = position + 1, size + 1
        else:
            length = _shared_length(base, start, text, position)
            parts += [text[new_from:position], [start, start + length]]
            position = new_from = position + length
            size += _STRETCH_SIZE
        if size > limit:
            return None
    return [part for part in (*parts, text[new_from:]) if part]


def with_delta(base: str, delta: Delta) -> str:
    return "".join(part if isinstance(part, str) else base[part[0] : part[1]] for part in delta)


def _shared_length(base: str, start: int, text: str, position: int) -> int:
    length = 0
    for step in (_BLOCK**2, _BLOCK, 1):
        while (piece := base[start + length : start + length + step]) and text.startswith(
            piece, position + length
        ):
            length += len(piece)
    return length
