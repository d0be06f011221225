"""What an experiment found, and its files."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

HEADINGS = ("figure", "paper", "ours", "auto")


class Figure(NamedTuple):
    """`ours` and `auto` hold a number, or a row of them, for each seed. NaN is "never reached"."""

    name: str
    paper: str
    ours: Sequence[Any]
    auto: Sequence[Any] = ()
    format: str = ".3g"

    def cells(self) -> tuple[str, ...]:
        return self.name, self.paper or "-", self._text(self.ours), self._text(self.auto)

    def _text(self, seeds: Sequence[Any]) -> str:
        """Means over the seeds that have a value, and how many do if some do not."""
        texts = []
        for values in _columns(seeds):
            known = values[~np.isnan(values)]
            share = f" ({len(known)} of {len(values)})" * (len(known) < len(values))
            texts.append(f"{known.mean():{self.format}}{share}" if len(known) else "none")
        return " / ".join(texts) or "-"


class Plot(NamedTuple):
    name: str
    x: str
    y: str
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]]
    log: str = ""  # The axes that are logarithmic: "x", "y" or "xy".


@dataclass
class Report:
    title: str
    figures: list[Figure]
    plots: list[Plot] = field(default_factory=list)

    def means(self) -> dict[str, dict[str, Any]]:
        """Plain data: by each figure's name, the paper's words and our means, with None for NaN."""

        def of(seeds: Sequence[Any]) -> list[float | None]:
            return [None if np.isnan(c).all() else float(np.nanmean(c)) for c in _columns(seeds)]

        return {
            f.name: {"paper": f.paper, "ours": of(f.ours), "auto": of(f.auto)} for f in self.figures
        }

    def write(self, folder: Path, name: str) -> list[Path]:
        """Write every seed's figures, and the plots' points, as CSV."""
        figures = (
            (figure.name, figure.paper, system, part, seed, "" if value != value else value)
            for figure in self.figures
            for system, seeds in (("ours", figure.ours), ("auto", figure.auto))
            for part, values in enumerate(_columns(seeds), 1)
            for seed, value in enumerate(values.tolist())
        )
        points = (
            (plot.name, label, *point)
            for plot in self.plots
            for label, line in plot.lines.items()
            for point in np.column_stack(line).tolist()
        )
        return [
            _csv(folder / f"{name}.csv", "figure paper system part seed value", figures),
            _csv(folder / f"{name}-plots.csv", "plot line x y", points),
        ]

    def draw(self, path: Path) -> Path:
        """Draw the plots on one sheet. This needs Matplotlib."""
        from matplotlib.figure import Figure as Sheet

        across = min(3, len(self.plots))
        down = -(-len(self.plots) // across)
        sheet = Sheet((5 * across, 3.8 * down), layout="constrained")
        for place, plot in enumerate(self.plots, 1):
            axes = sheet.add_subplot(down, across, place)
            for label, line in plot.lines.items():
                axes.plot(*line, ".-", label=label, linewidth=1.2, markersize=3)
            scales = {f"{axis}scale": "log" for axis in plot.log}
            axes.set(title=plot.name, xlabel=plot.x, ylabel=plot.y, **scales)
            axes.legend(fontsize="small")
        sheet.savefig(path)
        return path


def curve(seeds: Any, points: int = 50) -> tuple[np.ndarray, np.ndarray]:
    """Errors by example, averaged over the seeds and within equal stretches."""
    stretches = np.array_split(np.mean(seeds, axis=0), points)
    return np.cumsum([len(s) for s in stretches]), np.array([s.mean() for s in stretches])


def _columns(seeds: Sequence[Any]) -> np.ndarray:
    return np.array(seeds, float).reshape(len(seeds), -1).T if len(seeds) else np.zeros((0, 0))


def _csv(path: Path, header: str, rows: Iterable[Sequence[Any]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return path
