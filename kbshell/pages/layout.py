"""Places a graph in columns, with evidence to the left of what it bears on (after Sugiyama)."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple
from unicodedata import east_asian_width

import networkx as nx

from kbshell.errors import KbshellError
from kbshell.pages.shapes import Arrow, Box

MOST_PLACES = 20_000
LINE, PADDING, GUTTER, MARGIN, ARROW = 16, 9, 56, 14, 7
SWEEPS = 8

Point = tuple[float, float]


@dataclass(eq=False)
class Place:
    """The box of a node or, with none, a lane in which the edges from one node pass a column."""

    node: Box | None
    column: int
    width: float = 0
    height: float = 0
    x: float = 0  # of the left side
    y: float = 0  # of the middle
    before: list["Place"] = field(default_factory=list)
    after: list["Place"] = field(default_factory=list)


class Stroke(NamedTuple):
    path: str
    head: str
    sense: str


class Drawing(NamedTuple):
    width: int
    height: int
    boxes: list[Place]
    strokes: list[Stroke]


def lay_out(nodes: list[Box], edges: list[Arrow]) -> Drawing:
    boxes = [_box(node, column) for node, column in zip(nodes, _columns(len(nodes), edges))]
    lanes: dict[tuple[Place, int], Place] = {}
    routes = []
    for edge in edges:
        routes.append(_route(boxes[edge.source], boxes[edge.target], lanes))
        if len(boxes) + len(lanes) > MOST_PLACES:
            raise KbshellError("This is too large to draw as SVG. Choose a goal, or a depth.")
    columns: list[list[Place]] = [[] for _ in range(1 + max((box.column for box in boxes), default=-1))]
    for place in (*boxes, *lanes.values()):
        columns[place.column].append(place)
    _arrange(columns)
    width, height = _frame(columns)
    return Drawing(width, height, boxes, _strokes(edges, boxes, routes))


def _columns(count: int, edges: list[Arrow]) -> list[int]:
    """Each node stands as far right as its uses allow. The edge that closes a cycle runs backward."""
    needs = nx.DiGraph()
    needs.add_nodes_from(range(count))
    needs.add_edges_from((edge.target, edge.source) for edge in edges)
    depths: dict[int, int] = {}
    for node in reversed(list(nx.dfs_postorder_nodes(needs))):
        depths[node] = max((depths[user] + 1 for user in needs.pred[node] if user in depths), default=0)
    deepest = max(depths.values(), default=0)
    return [deepest - depths[node] for node in needs]


def _box(node: Box, column: int) -> Place:
    lines, details = node.lines, node.details
    size = 12 if node.kind == "rule" else 14  # the others are larger, and bold
    widths = [size * _ems(line) for line in lines] + [11 * _ems(line) for line in details]
    return Place(node, column, max(widths, default=0) + 2 * PADDING + 4, LINE * len(widths) + PADDING + 3)


def _ems(text: str) -> float:
    """About how wide a text is in Helvetica, rather more than less."""
    return sum(
        0.31 if letter in " fijlrtI.,:;'|()[]{}/"
        else 1 if letter in "mwMW@%…→" or east_asian_width(letter) in "WF"
        else 0.73 if letter.isupper()
        else 0.58
        for letter in text
    )  # fmt: skip


def _route(source: Place, target: Place, lanes: dict[tuple[Place, int], Place]) -> list[Place]:
    """The places that an edge passes, from left to right."""
    left, right = sorted((source, target), key=lambda place: place.column)
    route = [left]
    for column in range(left.column + 1, right.column):
        if (left, column) not in lanes:
            lanes[left, column] = _tie(route[-1], Place(None, column))
        route.append(lanes[left, column])
    return route if left is right else [*route, _tie(route[-1], right)]


def _tie(left: Place, right: Place) -> Place:
    left.after.append(right)
    right.before.append(left)
    return right


def _arrange(columns: list[list[Place]]) -> None:
    """Sweep to and fro, moving each place toward the mean height of its neighbours."""
    for column in columns:
        _stack(column, [0.0] * len(column))
    for sweep in range(SWEEPS + 1):
        leftward = sweep % 2 == 0
        for column in reversed(columns) if leftward else columns:
            sides = {each: (each.after if leftward else each.before) or [each] for each in column}
            wanted = {each: fmean(other.y for other in side) for each, side in sides.items()}
            column.sort(key=wanted.__getitem__)
            _stack(column, [wanted[each] for each in column])


def _stack(column: list[Place], wanted: list[float]) -> None:
    """The heights nearest to those wanted at which nothing overlaps: places that collide move as one."""
    offsets = [0.0, *accumulate((a.height + b.height) / 2 + 12 for a, b in pairwise(column))]
    runs: list[tuple[float, int]] = []
    for height, offset in zip(wanted, offsets):
        total, count = height - offset, 1
        while runs and runs[-1][0] / runs[-1][1] > total / count:
            above = runs.pop()
            total, count = total + above[0], count + above[1]
        runs.append((total, count))
    shifts = (total / count for total, count in runs for _ in range(count))
    for place, offset, shift in zip(column, offsets, shifts):
        place.y = offset + shift


def _frame(columns: list[list[Place]]) -> tuple[int, int]:
    """Gives each column one width, moves everything into view, and returns the size of the view."""
    places = [place for column in columns for place in column]
    top = min((place.y - place.height / 2 for place in places), default=0) - MARGIN
    right = float(MARGIN)
    for column in columns:
        # Edges that climb far need room to stay apart.
        climb = max((abs(place.y - other.y) for place in column for other in place.before), default=None)
        left = right if climb is None else right + min(GUTTER + climb / 12, 4 * GUTTER)
        width = max(place.width for place in column)
        for place in column:
            place.x, place.y, place.width = left, place.y - top, width
        right = left + width
    bottom = max((place.y + place.height / 2 for place in places), default=0)
    return round(right + MARGIN), round(bottom + MARGIN)


def _strokes(edges: list[Arrow], boxes: list[Place], routes: list[list[Place]]) -> list[Stroke]:
    arrivals: dict[Place, list[int]] = defaultdict(list)
    for index in sorted(range(len(routes)), key=lambda index: routes[index][-2:][0].y):
        arrivals[routes[index][-1]].append(index)
    strokes = []
    for box, indices in arrivals.items():
        spacing = min(9, (box.height - PADDING) / len(indices))
        for rank, index in enumerate(indices):
            end = box.x, box.y + spacing * (rank - (len(indices) - 1) / 2)
            strokes.append(_stroke(routes[index], end, box is boxes[edges[index].target], edges[index].sense))
    return strokes


def _stroke(route: list[Place], end: Point, forward: bool, sense: str) -> Stroke:
    first, *lanes = route[:-1] or route
    x, y = start = first.x + first.width, first.y + (0 if forward else PADDING)
    if len(route) == 1:  # a name that rests on itself
        top = first.y - first.height / 2
        return Stroke(f"M{x - 10:.0f} {top:.0f}c0-13-24-13-24-4", f"M{x - 34:.0f} {top:.0f}l-3-6h7z", sense)
    path = f"M{x:.0f} {y:.0f}"
    stops = [(lane.x, lane.y, lane.width) for lane in lanes] + [(end[0] - ARROW, end[1], ARROW - 2)]
    for left, height, width in stops:
        middle = (x + left) / 2
        path += f"C{middle:.0f} {y:.0f} {middle:.0f} {height:.0f} {left:.0f} {height:.0f}h{width:.0f}"
        x, y = left + width, height
    tip, back = (end, -ARROW) if forward else (start, ARROW)
    return Stroke(path, f"M{tip[0]:.0f} {tip[1]:.0f}l{back} -3.5v7z", sense)
