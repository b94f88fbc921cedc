"""Long texts in the activity log, stored as differences so that a small edit takes little room.

An entry's first form of a text is a delta from its base: an earlier entry of the same subject that
holds that text whole. Its second is a delta from its first. Once a text has drifted too far, it is
stored whole and becomes the next base. So reading an entry takes at most one other.
"""

from collections.abc import Callable, Collection
from typing import Any

from myapp.core.util.deltas import delta_from, with_delta

Side = dict[str, Any] | None
# An entry's `before` and `after`.
Sides = tuple[Side, Side]

MIN_LENGTH = 2000
# In a side: by key, `{"parts": delta, "base": id}`. With no base, it is from the other side.
DELTAS = "$deltas"


def is_long(value: object) -> bool:
    return isinstance(value, str) and len(value) >= MIN_LENGTH


def whole_text(sides: Sides, key: str) -> str | None:
    """What an entry offers as a base."""
    texts = (side.get(key) for side in reversed(sides) if side)
    return next(filter(is_long, texts), None)


def base_of(sides: Sides, key: str) -> int | None:
    deltas = (side.get(DELTAS, {}).get(key, {}) for side in sides if side)
    return next((delta["base"] for delta in deltas if "base" in delta), None)


def packed(
    sides: Sides, keys: Collection[str], find_base: Callable[[str], tuple[int, str] | None]
) -> Sides:
    before, after = (side and dict(side) for side in sides)
    for key in keys:
        if not (holders := [side for side in (before, after) if side and is_long(side.get(key))]):
            continue
        first, *second = holders
        if second:
            _replace_by_delta(second[0], key, first[key])
        if base := find_base(key):
            _replace_by_delta(first, key, base[1], base=base[0])
    return before, after


def unpacked(sides: Sides, read_base: Callable[[int], Sides]) -> Sides:
    before, after = (side and dict(side) for side in sides)
    for side in filter(None, (before, after)):
        for key, delta in side.pop(DELTAS, {}).items():
            has_base = "base" in delta
            base = whole_text(read_base(delta["base"]) if has_base else (before, None), key)
            # The subject may have been erased between the two reads.
            side[key] = base and with_delta(base, delta["parts"])
    return before, after


def _replace_by_delta(side: dict[str, Any], key: str, text: str, **source: int) -> None:
    if parts := delta_from(text, side[key], len(side[key]) // 8):
        del side[key]
        side.setdefault(DELTAS, {})[key] = {"parts": parts, **source}
