"""Where a snapshot's nodes and edges go, in pixels: layers from left to right."""

import math
from collections import defaultdict
from statistics import fmean
from typing import Any, NamedTuple

from rich.cells import cell_len, set_cell_size

from clients import snapshots
from clients.snapshots import NEGATIVE, POSITIVE, Node, Snapshot
from clients.words import count

HEIGHT, PITCH, GAP, MARGIN, TOP = 28, 44, 80, 24, 56
CHARACTER, LONGEST = 7.3, 36  # A character's width in pixels at our font size, and a label's limit.
CROWD = 12  # More inputs than this, all read by the same nodes, share one box.
ROWS, GUTTER = 24, 14  # A layer of more nodes takes several columns, this far apart.
SWEEPS = 4


class Box(NamedTuple):
    x: float
    middle: float
    width: float


class Curve(NamedTuple):
    """A cubic Bézier curve, whose control points are at `bend`, level with its ends."""

    edge: dict[str, Any]
    x0: float
    y0: float
    bend: float
    x1: float
    y1: float
    strength: float  # As a share of the strongest edge into the same node.

    @property
    def colour(self) -> str:
        return NEGATIVE if self.edge["weight"] < 0 else POSITIVE

    @property
    def thickness(self) -> float:
        return round(0.6 + 1.2 * self.strength, 2)


class Plan(NamedTuple):
    nodes: list[Node]
    boxes: dict[str, Box]  # By node id.
    curves: list[Curve]
    headings: dict[str, Box]
    width: float
    height: float


def plan(snapshot: Snapshot) -> Plan:
    snapshot = _folded(snapshot)
    layers = snapshots.by_layer(snapshot)
    tallest = max(map(len, layers.values()), default=0)
    most = max(ROWS, round(math.sqrt(1.5 * tallest)))  # Which keeps a huge layer wider than tall.
    rows = max((math.ceil(len(n) / math.ceil(len(n) / most)) for n in layers.values()), default=0)
    boxes: dict[str, Box] = {}
    headings: dict[str, Box] = {}
    left = MARGIN
    for layer, ids in zip(layers, _ordered(layers, snapshot["edges"]), strict=True):
        width = round(CHARACTER * max(6, *(cell_len(short(node)) for node in layers[layer]))) + 20
        columns = math.ceil(len(ids) / most)
        for place, id in enumerate(ids):
            row, column = divmod(place, columns)
            middle = TOP + PITCH * (row + 0.5) * rows / math.ceil(len(ids) / columns)
            boxes[id] = Box(left + column * (width + GUTTER), middle, width)
        span = columns * (width + GUTTER) - GUTTER
        headings[f"layer {layer}" if layer else "inputs"] = Box(left, TOP - 10, span)
        left += span + GAP
    size = max(300, left - GAP) + MARGIN, TOP + PITCH * rows + MARGIN
    return Plan(snapshot["nodes"], boxes, _curves(snapshot, boxes), headings, *size)


def short(node: Node) -> str:
    label = snapshots.label(node)
    return label if cell_len(label) <= LONGEST else set_cell_size(label, LONGEST - 1) + "…"


def _folded(snapshot: Snapshot) -> Snapshot:
    """An image's pixels, say, would make a column too tall to read."""
    readers, crowds = defaultdict(set), defaultdict(list)
    for edge in snapshot["edges"]:
        readers[edge["from"]].add(edge["to"])
    for node in snapshot["nodes"]:
        if node["type"] == "input":
            crowds[frozenset(readers[node["id"]])].append(node)
    names, hidden = {}, set()
    for first, *others in (crowd for crowd in crowds.values() if len(crowd) > CROWD):
        names[first["id"]] = f"{first['name']} and {count(len(others), 'other')}"
        hidden |= {node["id"] for node in others}
    nodes = [{**node, "name": names.get(node["id"], node["name"])} for node in snapshot["nodes"]]
    return {
        "nodes": [node for node in nodes if node["id"] not in hidden],
        "edges": [edge for edge in snapshot["edges"] if edge["from"] not in hidden],
    }


def _ordered(layers: dict[int, list[Node]], edges: list[dict[str, Any]]) -> list[list[str]]:
    """Each node is drawn towards the mean height of its neighbours, which uncrosses edges."""
    neighbours = defaultdict(list)
    for edge in edges:
        neighbours[edge["to"]].append(edge["from"])
        neighbours[edge["from"]].append(edge["to"])
    columns = [[node["id"] for node in nodes] for nodes in layers.values()]

    def spread(ids: list[str]) -> dict[str, float]:
        return {id: (place + 0.5) / len(ids) for place, id in enumerate(ids)}

    heights = {id: height for ids in columns for id, height in spread(ids).items()}
    for ids in columns * SWEEPS:
        ids.sort(key=lambda id: fmean([heights[other] for other in neighbours[id] or [id]]))
        heights |= spread(ids)
    return columns


def _curves(snapshot: Snapshot, boxes: dict[str, Box]) -> list[Curve]:
    curves = []
    for edges in snapshots.edges_into(snapshot).values():
        largest = max(abs(edge["weight"]) for edge in edges) or 1
        for edge in edges:
            start, end = boxes[edge["from"]], boxes[edge["to"]]
            left, strength = start.x + start.width, abs(edge["weight"]) / largest
            bend = (left + end.x) / 2
            curves.append(Curve(edge, left, start.middle, bend, end.x, end.middle, strength))
    return curves
