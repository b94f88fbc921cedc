"""Lays a graph out from top to bottom, in rows, with a lane for each edge that skips a row."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from myapp.automations.graph.outline import summary_of, title_of
from myapp.automations.graph.plan import Plan
from myapp.automations.nodes import node_types
from myapp.automations.schemas import Edge

WIDTH, HEIGHT = 236, 54
_ROW_GAP, _GAP, _MARGIN = 46, 24, 12
_HANDLE_ORDER = ("true", "each", "out", "false", "done", "error")

# A node by its id, or an edge's lane by the edge's number and the row.
Slot = str | tuple[int, int]


@dataclass(frozen=True)
class Box:
    id: str
    x: float
    y: float
    title: str
    summary: str
    icon: str


@dataclass(frozen=True)
class Line:
    edge: Edge
    # SVG path data.
    path: str
    label_x: float
    label_y: float


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    boxes: list[Box]
    lines: list[Line]
    box_width: int = WIDTH
    box_height: int = HEIGHT


def draw(plan: Plan) -> Drawing:
    row_of: dict[str, int] = {}
    for node in plan.in_order:
        above = (row_of.get(edge.source, -1) for edge in plan.arriving[node.id])
        row_of[node.id] = max(above, default=-1) + 1
    rows: dict[int, list[Slot]] = defaultdict(list)
    for node_id, row in row_of.items():
        rows[row].append(node_id)
    # For each slot, the slots right above that lead to it, and the rank of their handle.
    parents: dict[Slot, list[tuple[Slot, int]]] = defaultdict(list)
    routes: list[list[Slot]] = []
    for number, edge in enumerate(plan.edges):
        lanes = [(number, row) for row in range(row_of[edge.source] + 1, row_of[edge.target])]
        routes.append([edge.source, *lanes, edge.target])
        for lane in lanes:
            rows[lane[1]].append(lane)
        if row_of[edge.source] < row_of[edge.target]:
            for upper, lower in pairwise(routes[-1]):
                parents[lower].append((upper, _rank(edge)))
    centres = _centres([rows[row] for row in sorted(rows)], parents)
    tops = {slot: _MARGIN + row * (HEIGHT + _ROW_GAP) for row in rows for slot in rows[row]}
    kinds = node_types()
    boxes = [
        Box(
            node.id,
            centres[node.id] - WIDTH / 2,
            tops[node.id],
            title_of(node),
            summary_of(node),
            kinds[node.type].icon if node.type in kinds else "question-circle",
        )
        for node in plan.in_order
    ]
    lines = [
        _line(edge, [(centres[slot], tops[slot]) for slot in route])
        for edge, route in zip(plan.edges, routes, strict=True)
    ]
    width = max((x + _width(slot) / 2 for slot, x in centres.items()), default=0) + _MARGIN
    return Drawing(width, max(tops.values(), default=0) + HEIGHT + _MARGIN, boxes, lines)


def _rank(edge: Edge) -> int:
    return _HANDLE_ORDER.index(edge.handle) if edge.handle in _HANDLE_ORDER else 0


def _width(slot: Slot) -> int:
    return WIDTH if isinstance(slot, str) else 16


def _centres(
    rows: list[list[Slot]], parents: dict[Slot, list[tuple[Slot, int]]]
) -> dict[Slot, float]:
    """Each slot goes under the middle of its parents, or as near as its neighbours allow."""
    centres: dict[Slot, float] = {}
    for row in rows:
        wanted = {
            slot: fmean([centres[upper] for upper, _ in parents[slot]] or [0]) for slot in row
        }
        row.sort(key=lambda slot: (wanted[slot], min((r for _, r in parents[slot]), default=0)))
        centres[row[0]] = wanted[row[0]]
        for left, slot in pairwise(row):
            nearest = centres[left] + (_width(left) + _width(slot)) / 2 + _GAP
            centres[slot] = max(wanted[slot], nearest)
        drift = fmean(centres[slot] - wanted[slot] for slot in row)
        for slot in row:
            centres[slot] -= drift
    edge = min((x - _width(slot) / 2 for slot, x in centres.items()), default=0)
    return {slot: round(x - edge + _MARGIN) for slot, x in centres.items()}


def _line(edge: Edge, stops: list[tuple[float, float]]) -> Line:
    bend = _ROW_GAP / 2
    path = ""
    for (x1, top1), (x2, top2) in pairwise(stops):
        y1 = top1 + HEIGHT
        path += f"{'L' if path else 'M'}{x1} {y1} C{x1} {y1 + bend} {x2} {top2 - bend} {x2} {top2} "
    (x1, top1), (x2, top2) = stops[:2]
    arrow = "m-4 -6 l4 6 l4 -6"
    return Line(edge, path + arrow, (x1 + x2) / 2, (top1 + HEIGHT + top2) / 2)
