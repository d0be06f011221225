"""A snapshot as SVG: a column for each layer, with curves between the boxes."""

from collections import defaultdict
from statistics import fmean
from typing import Any, NamedTuple
from xml.etree import ElementTree

from rich.cells import cell_len, set_cell_size

from clients.cli import pictures
from clients.cli.output import count, shown
from clients.cli.pictures import COLOURS, NEGATIVE, POSITIVE, Node, Snapshot

HEIGHT, PITCH, GAP, MARGIN, TOP = 28, 44, 80, 24, 56
CHARACTER, LONGEST = 7.3, 36  # A character's width in pixels at our font size, and a label's limit.
CROWD = 12  # More inputs than this, all read by the same nodes, share one box.
SWEEPS = 4


class Box(NamedTuple):
    x: float
    middle: float
    width: float


def svg(snapshot: Snapshot) -> str:
    title, snapshot = pictures.summary(snapshot), _folded(snapshot)
    layers = pictures.by_layer(snapshot)
    boxes = _placed(layers, snapshot["edges"])
    width = max([300, *(box.x + box.width for box in boxes.values())]) + MARGIN
    height = max([TOP, *(box.middle + HEIGHT for box in boxes.values())]) + MARGIN
    root = _add(None, "svg", xmlns="http://www.w3.org/2000/svg", width=width, height=height)
    root.attrib |= {"viewBox": f"0 0 {width:g} {height:g}", "font-size": "12"}
    root.set("font-family", "ui-monospace, Menlo, Consolas, monospace")
    _add(root, "rect", width="100%", height="100%", fill="white")
    _add(root, "text", title, x=MARGIN, y=MARGIN, font_weight="bold", fill="#0f172a")
    for edges in pictures.edges_into(snapshot).values():
        largest = max(abs(edge["weight"]) for edge in edges) or 1
        for edge in edges:
            _curve(root, boxes[edge["from"]], boxes[edge["to"]], edge["weight"], largest)
    for layer, nodes in layers.items():
        heading = f"layer {layer}" if layer else "inputs"
        _centred(root, heading, boxes[nodes[0]["id"]]._replace(middle=TOP - 10), "#64748b")
        for node in nodes:
            _box(root, node, boxes[node["id"]])
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode")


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


def _placed(layers: dict[int, list[Node]], edges: list[dict[str, Any]]) -> dict[str, Box]:
    """Each node is drawn towards the mean height of its neighbours, which uncrosses edges."""
    neighbours = defaultdict(list)
    for edge in edges:
        neighbours[edge["to"]].append(edge["from"])
        neighbours[edge["from"]].append(edge["to"])
    columns = [[node["id"] for node in nodes] for nodes in layers.values()]
    tallest = max(map(len, columns), default=0)

    def spread(ids: list[str]) -> dict[str, float]:
        return {id: (place + 0.5) * tallest / len(ids) for place, id in enumerate(ids)}

    heights = {id: height for ids in columns for id, height in spread(ids).items()}
    for ids in columns * SWEEPS:
        ids.sort(key=lambda id: fmean(heights[other] for other in neighbours[id] or [id]))
        heights |= spread(ids)
    boxes: dict[str, Box] = {}
    x = MARGIN
    for nodes in layers.values():
        width = round(CHARACTER * max(6, *(cell_len(_short(node)) for node in nodes))) + 20
        boxes |= {node["id"]: Box(x, TOP + PITCH * heights[node["id"]], width) for node in nodes}
        x += width + GAP
    return boxes


def _short(node: Node) -> str:
    label = pictures.label(node)
    return label if cell_len(label) <= LONGEST else set_cell_size(label, LONGEST - 1) + "…"


def _curve(root: ElementTree.Element, start: Box, end: Box, weight: float, largest: float) -> None:
    left, between = start.x + start.width, (start.x + start.width + end.x) / 2
    bend = f"{between:g},{start.middle:g} {between:g},{end.middle:g}"
    path = _add(
        root,
        "path",
        d=f"M{left:g},{start.middle:g} C{bend} {end.x:g},{end.middle:g}",
        fill="none",
        stroke=NEGATIVE if weight < 0 else POSITIVE,
        stroke_width=round(0.6 + 1.2 * abs(weight) / largest, 2),
        stroke_opacity=0.55,
    )
    _add(path, "title", f"weight {weight:.3g}")


def _box(root: ElementTree.Element, node: Node, box: Box) -> None:
    fill, outline = COLOURS.get(node["type"], COLOURS[None])
    group = _add(root, "g")
    _add(group, "title", shown(node["rule"]) if node.get("rule") else pictures.label(node))
    size = {"x": box.x, "y": box.middle - HEIGHT / 2, "width": box.width, "height": HEIGHT}
    _add(group, "rect", None, **size, rx=7, fill=fill, stroke=outline)
    _centred(group, _short(node), box, "#0f172a")


def _centred(parent: ElementTree.Element, text: str, box: Box, fill: str) -> None:
    _add(
        parent,
        "text",
        text,
        x=box.x + box.width / 2,
        y=box.middle + 4,
        text_anchor="middle",
        fill=fill,
    )


def _add(
    parent: ElementTree.Element | None, tag: str, text: str | None = None, **attributes: Any
) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    element.text = text
    for name, value in attributes.items():
        element.set(name.replace("_", "-"), value if isinstance(value, str) else f"{value:g}")
    if parent is not None:
        parent.append(element)
    return element
