"""The experts that hold over time. They change only between stretches."""

from typing import NamedTuple

import numpy as np

from agent.kernels import kernel
from agent.learners.auto.network.archive import interpret
from agent.learners.auto.network.forest import Trees, add_score
from agent.learners.auto.network.maths import clip, dot, fill
from agent.learners.auto.network.sheet import BIAS, CONSTANT, FOREST, LINE, NET, Sheet
from agent.learners.auto.network.units import Layer, forward
from agent.state import grown


class Steady(NamedTuple):
    constant: np.ndarray  # The classes' shares, or 0 for the mean.
    line: np.ndarray  # (outputs, signals)
    layer: Layer  # A running average of the slow weights.
    trees: Trees

    def resized(self, signals: int, outputs: int, forested: int) -> "Steady":
        layer = self.layer.resized(signals, len(self.layer.means), outputs)
        linear = grown(self.constant, outputs), grown(self.line, outputs, signals)
        return Steady(*linear, layer, self.trees.resized(forested))


@kernel
def estimate(steady: Steady, classes: bool, wanted: np.ndarray, sheet: Sheet) -> None:
    scratch = sheet.scratch
    hidden, slopes = scratch[0, : len(steady.layer.means)], scratch[1, : len(steady.layer.means)]
    for row in range(len(wanted)):
        if not wanted[row]:
            continue
        signals, estimates = sheet.signals[row, BIAS:], sheet.estimates[row]
        for output in range(len(steady.constant)):
            estimates[CONSTANT, output] = steady.constant[output]
            estimates[LINE, output] = clip(dot(steady.line[output], signals), 30.0)
        forward(steady.layer, signals, classes, hidden, slopes, estimates[NET])
        if len(steady.trees.biases):
            fill(sheet.boosts[0, row], 0)
            add_score(steady.trees, sheet.cells[row], sheet.boosts[0, row])
            interpret(sheet.boosts[0, row], classes, sheet.frames[row], estimates[FOREST])
