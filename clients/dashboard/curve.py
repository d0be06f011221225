"""One concept's errors against its examples, with its events."""

from bokeh.models import HoverTool, NumeralTickFormatter, PrintfTickFormatter, Range1d
from bokeh.plotting import figure

from clients.dashboard.parts import ACCENT, LINE, MUTED, SANS, Rows, event_colour
from clients.dashboard.watcher import History, Point
from clients.words import event_details


class Curve:
    def __init__(self) -> None:
        self._points = Rows(*Point._fields)
        self._latest = Rows(*Point._fields)
        self._events = Rows("example", "height", "colour", "type", "details")
        self._formats = NumeralTickFormatter(format="0.[00]%"), PrintfTickFormatter(format="%.6g")
        self._x, self._y = Range1d(0, 1), Range1d(0, 1)

        plot = self.model = figure(name="curve", x_range=self._x, y_range=self._y, tools=[])
        plot.update(sizing_mode="stretch_both", toolbar_location=None, outline_line_color=None)
        for axis in plot.axis:
            axis.update(axis_line_color=None, major_tick_line_color=None)
            axis.update(minor_tick_line_color=None, major_label_text_color=MUTED)
            axis.update(major_label_text_font=SANS, axis_label_text_font=SANS)
            axis.update(axis_label_text_color=MUTED, axis_label_text_font_size="11px")
        plot.xaxis[0].update(axis_label="examples", axis_label_text_font_style="normal")
        plot.xaxis.formatter = NumeralTickFormatter(format="0,0")
        plot.xaxis.ticker.min_interval = 1
        plot.xgrid.visible, plot.ygrid.grid_line_color = False, LINE

        points, events = self._points.source, self._events.source
        plot.vspan("example", line_color="colour", line_alpha=0.25, source=events)
        plot.varea("examples", 0, "recent_error", color=ACCENT, alpha=0.08, source=points)
        plot.line("examples", "error", color=MUTED, line_dash=[4, 4], source=points)
        line = plot.line("examples", "recent_error", color=ACCENT, line_width=2, source=points)
        plot.scatter("examples", "recent_error", color=ACCENT, size=7, source=self._latest.source)
        dot = {"size": 9, "fill_color": "colour", "line_color": "white"}
        marks = plot.scatter("example", "height", source=events, **dot)
        errors = [("recent", "@recent_error{%.4g}"), ("overall", "@error{%.4g}")]
        plot.add_tools(
            HoverTool(
                renderers=[line],
                tooltips=[("examples", "@examples{0,0}"), *errors],
                formatters={"@recent_error": "printf", "@error": "printf"},
            ),
            HoverTool(renderers=[marks], tooltips=[("event", "@type"), ("", "@details")], limit=5),
        )

    def show(self, history: History, kind: str | None) -> None:
        points, events = history.points, history.events
        top = max((max(point.recent_error, point.error) for point in points), default=0) or 1
        last = max([1, *(p.examples for p in points[-1:]), *(e["example"] for e in events)])
        self._x.update(start=-0.015 * last, end=1.03 * last)
        self._y.update(start=-0.03 * top, end=1.16 * top)
        self.model.yaxis.formatter = self._formats[kind != "class"]
        self._points.show(points)
        self._latest.show(points[-1:])
        self._events.show(
            (e["example"], 1.1 * top, event_colour(e), e["type"], event_details(e)) for e in events
        )
