"""The layer graph, to be dragged, zoomed and clicked."""

import heapq
from collections.abc import Callable
from typing import Any

from bokeh import events
from bokeh.core.properties import value
from bokeh.core.property.descriptors import UnsetValueError
from bokeh.models import HoverTool, PanTool, Range1d, WheelZoomTool
from bokeh.plotting import figure

from clients import layout, snapshots
from clients.dashboard.parts import ACCENT, INK, MONO, MUTED, SANS, Rows
from clients.layout import HEIGHT, MARGIN, TOP
from clients.snapshots import Node, Snapshot
from clients.words import shown

EDGES = 600  # Of more, only the strongest are drawn: those beneath the chosen node first.
FONT, SMALLEST_FONT, LARGEST_SCALE = 12, 5, 1.25


class Graph:
    """The whole plan stays in view as it grows, until the reader moves it."""

    def __init__(self, choose: Callable[[str], None]) -> None:
        self._choose, self._moved = choose, False
        self._snapshot: Snapshot = {"nodes": [], "edges": []}
        self._plan, self._chosen = layout.plan(self._snapshot), ""
        self._x, self._y = Range1d(0, 1), Range1d(1, 0)
        self._edges = Rows("x0", "y0", "bend", "x1", "y1", "colour", "thickness", "alpha")
        self._nodes = Rows("x", "y", "width", "text", "tip", "fill", "outline", "ink")
        self._headings = Rows("x", "y", "text")

        zoom = WheelZoomTool(maintain_focus=False)
        plot = self.model = figure(name="graph", x_range=self._x, y_range=self._y, tools=[])
        plot.update(sizing_mode="stretch_both", toolbar_location=None, min_border=0)
        plot.outline_line_color = None
        plot.axis.visible = plot.grid.visible = False
        plot.bezier(
            *("x0", "y0", "x1", "y1", "bend", "y0", "bend", "y1"),
            line_color="colour",
            line_width="thickness",
            line_alpha="alpha",
            source=self._edges.source,
        )
        nodes, box = self._nodes.source, {"fill_color": "fill", "line_color": "outline"}
        boxes = plot.rect("x", "y", "width", HEIGHT, border_radius=5, source=nodes, **box)
        centred: dict[str, Any] = {"text_align": "center", "text_baseline": "middle"}
        labels = plot.text(text_font=value(MONO), text_color="ink", source=nodes, **centred)
        self._labels = labels
        centred |= {"text_font": value(SANS), "text_font_size": "11px", "text_color": MUTED}
        plot.text(source=self._headings.source, **centred)
        plot.add_tools(PanTool(), zoom, HoverTool(renderers=[boxes], tooltips=[("", "@tip")]))
        plot.toolbar.active_scroll = zoom
        plot.on_event(events.Tap, self._tapped)
        plot.on_event(events.RangesUpdate, self._was_moved)
        for side in ("inner_width", "inner_height"):
            plot.on_change(side, lambda attr, old, new: self._frame())

    @property
    def edges_left_out(self) -> int:
        return len(self._plan.curves) - len(self._edges.rows)

    def show(self, snapshot: Snapshot, chosen: str) -> None:
        if snapshot == self._snapshot and chosen == self._chosen:
            return
        if snapshot != self._snapshot:
            self._snapshot, self._plan = snapshot, layout.plan(snapshot)
        self._chosen, plan = chosen, self._plan
        lit = {node["id"] for node in snapshots.beneath_nodes(snapshot, [chosen])["nodes"]}
        curves = heapq.nlargest(EDGES, plan.curves, lambda c: (c.edge["to"] in lit, c.strength))
        faint = (0.25 if lit else 0.5) * min(1, 200 / (len(curves) + 1)) ** 0.5
        self._edges.show(
            (*c[1:6], c.colour, c.thickness, 0.75 if c.edge["to"] in lit else faint)
            for c in reversed(curves)
        )
        self._nodes.show(self._node(node, node["id"] in lit or not lit) for node in plan.nodes)
        self._headings.show((b.x + b.width / 2, b.middle, t) for t, b in plan.headings.items())
        self._frame()

    def fit(self) -> None:
        self._moved = False
        self._frame()

    def _node(self, node: Node, lit: bool) -> tuple[Any, ...]:
        box, (fill, outline) = self._plan.boxes[node["id"]], snapshots.colours(node)
        look = (fill, outline, INK) if lit else ("#ffffff", f"{outline}80", "#475569")
        if node["id"] == self._chosen:
            look = ACCENT, ACCENT, "#ffffff"
        tip = snapshots.label(node) + f" = {shown(node.get('rule'))}" * ("rule" in node)
        return box.x + box.width / 2, box.middle, box.width, layout.short(node), tip, *look

    def _frame(self) -> None:
        """Fit the plan, and size the labels to their boxes."""
        try:
            width, height = max(self.model.inner_width, 1), max(self.model.inner_height, 1)
        except UnsetValueError:  # The browser has not laid out the page yet.
            return
        if not self._moved:
            top, bottom = TOP - MARGIN - 8, self._plan.height - MARGIN / 2
            for axis, start, end, pixels in (
                (self._x, 0, self._plan.width, width),
                (self._y, bottom, top, -height),
            ):
                span = max(end - start, pixels / LARGEST_SCALE, key=abs)
                axis.update(start=(start + end - span) / 2, end=(start + end + span) / 2)
        across = width / (self._x.end - self._x.start)
        down = height / (self._y.start - self._y.end)
        size = min(FONT * across, 0.75 * HEIGHT * down)
        self._labels.visible = size >= SMALLEST_FONT
        self._labels.glyph.text_font_size = f"{size:.1f}px"

    def _was_moved(self) -> None:
        self._moved = True
        self._frame()

    def _tapped(self, tap: Any) -> None:
        for id, box in self._plan.boxes.items():
            if 0 <= tap.x - box.x <= box.width and abs(tap.y - box.middle) <= HEIGHT / 2:
                self._choose(id)
                return
        self._choose("")
