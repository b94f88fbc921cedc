"""Where to draw the tables of an import, and the links between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from myapp.data.importing.linking.order import targets_first

WIDTH, HEIGHT = 164, 40
_ACROSS, _DOWN, _MARGIN = 228, 60, 16


@dataclass(frozen=True)
class Box:
    key: str
    x: int
    y: int


@dataclass(frozen=True)
class Diagram:
    boxes: list[Box]
    # For each link, in the order given, an SVG path.
    paths: list[str]
    width: int
    height: int


def draw(keys: Sequence[str], links: Sequence[tuple[str, str]]) -> Diagram:
    """Links point to the right."""
    keys = list(dict.fromkeys([*keys, *(target for _, target in links)]))
    sources = {key: [source for source, target in links if target == key != source] for key in keys}
    columns: dict[str, int] = {}
    for key in targets_first(sources):
        columns[key] = 1 + max((columns.get(source, -1) for source in sources[key]), default=-1)
    boxes: dict[str, Box] = {}
    for column in range(max(columns.values()) + 1):
        bottom = _MARGIN
        heights = {key: _beside(sources[key], boxes) for key in keys if columns[key] == column}
        for key in sorted(heights, key=heights.__getitem__):
            boxes[key] = Box(key, 1 + column * _ACROSS, max(bottom, heights[key]))
            bottom = boxes[key].y + _DOWN
        if column == 0 and len(heights) < len(keys):  # With room for what each links to.
            boxes = {
                k: Box(k, b.x, b.y + _DOWN // 2 + n * _DOWN)
                for n, (k, b) in enumerate(boxes.items())
            }
    return Diagram(
        list(boxes.values()),
        [_path(boxes[source], boxes[target]) for source, target in links],
        max(box.x for box in boxes.values()) + WIDTH + 2,
        max(box.y for box in boxes.values()) + HEIGHT + 2,
    )


def _beside(sources: Sequence[str], boxes: Mapping[str, Box]) -> int:
    heights = [boxes[source].y for source in sources if source in boxes]
    return sum(heights) // len(heights) - _DOWN // 2 if heights else 0


def _path(source: Box, target: Box) -> str:
    if source is target:
        return f"M{source.x + WIDTH - 44} {source.y} c0 -18 28 -18 28 0"
    x, y, end_x, end_y = source.x + WIDTH, source.y + HEIGHT // 2, target.x, target.y + HEIGHT // 2
    return f"M{x} {y} C{x + 36} {y} {end_x - 36} {end_y} {end_x} {end_y}"
