"""A snapshot as SVG: a column for each layer, with curves between the boxes."""

from typing import Any
from xml.etree import ElementTree

from clients import layout, snapshots
from clients.layout import HEIGHT, MARGIN, Box
from clients.snapshots import Node, Snapshot
from clients.words import shown


def svg(snapshot: Snapshot) -> str:
    title, plan = snapshots.summary(snapshot), layout.plan(snapshot)
    width, height = plan.width, plan.height
    root = _add(None, "svg", xmlns="http://www.w3.org/2000/svg", width=width, height=height)
    root.attrib |= {"viewBox": f"0 0 {width:g} {height:g}", "font-size": "12"}
    root.set("font-family", "ui-monospace, Menlo, Consolas, monospace")
    _add(root, "rect", width="100%", height="100%", fill="white")
    _add(root, "text", title, x=MARGIN, y=MARGIN, font_weight="bold", fill="#0f172a")
    for curve in plan.curves:
        _curve(root, curve)
    for heading, box in plan.headings.items():
        _centred(root, heading, box, "#64748b")
    for node in plan.nodes:
        _box(root, node, plan.boxes[node["id"]])
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode")


def _curve(root: ElementTree.Element, curve: layout.Curve) -> None:
    bend = f"{curve.bend:g},{curve.y0:g} {curve.bend:g},{curve.y1:g}"
    path = _add(
        root,
        "path",
        d=f"M{curve.x0:g},{curve.y0:g} C{bend} {curve.x1:g},{curve.y1:g}",
        fill="none",
        stroke=curve.colour,
        stroke_width=curve.thickness,
        stroke_opacity=0.55,
    )
    _add(path, "title", f"weight {curve.edge['weight']:.3g}")


def _box(root: ElementTree.Element, node: Node, box: Box) -> None:
    fill, outline = snapshots.colours(node)
    group = _add(root, "g")
    _add(group, "title", shown(node["rule"]) if node.get("rule") else snapshots.label(node))
    size = {"x": box.x, "y": box.middle - HEIGHT / 2, "width": box.width, "height": HEIGHT}
    _add(group, "rect", None, **size, rx=7, fill=fill, stroke=outline)
    _centred(group, layout.short(node), box, "#0f172a")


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
