"""The experts that hold over time. They change only between stretches."""

from typing import NamedTuple

import numpy as np

from agent.kernels import kernel, settled
from agent.learners.auto.network.forest import Trees, add_score, interpret
from agent.learners.auto.network.sheet import BIAS, CONSTANT, FOREST, LEARN, LIMIT, LINE, NET, Sheet
from agent.learners.auto.network.units import Activity, Layer, forward
from agent.learners.parts import kalman
from agent.learners.parts.kalman import Filter
from agent.learners.parts.vectors import clip, dot, f32, fill
from agent.state import grown

LINE_DRIFT, LINE_REACH = 1e-9, 2.0


class Steady(NamedTuple):
    constant: np.ndarray  # The classes' shares, or 0 for the mean.
    line: np.ndarray  # (outputs, signals)
    layer: Layer  # A running average of the slow weights.
    trees: Trees

    @classmethod
    def new(cls) -> "Steady":
        return cls(np.zeros(0, f32), np.zeros((0, 0), f32), Layer.new(), Trees.new())

    def resized(self, signals: int, outputs: int, forested: int) -> "Steady":
        layer = self.layer.resized(signals, len(self.layer.means), outputs)
        linear = grown(self.constant, outputs), grown(self.line, outputs, signals)
        return Steady(*linear, layer, self.trees.resized(forested))


@settled
@kernel
def estimate(steady: Steady, want: int, sheet: Sheet) -> None:
    units = len(steady.layer.means)
    hidden, slopes = sheet.scratch[0, :units], sheet.scratch[1, :units]
    for row in range(len(sheet.cells)):
        if not sheet.wants[want, row]:
            continue
        signals, estimates = sheet.signals[row, BIAS:], sheet.estimates[row]
        for output in range(len(steady.constant)):
            estimates[CONSTANT, output] = steady.constant[output]
            estimates[LINE, output] = clip(dot(steady.line[output], signals), LIMIT)
        forward(steady.layer, Activity(signals, hidden, slopes, estimates[NET]), sheet.classes)
        if len(steady.trees.biases):
            fill(sheet.scores[0, row], 0)
            add_score(steady.trees, sheet.cells[row], sheet.scores[0, row])
            interpret(sheet.scores[0, row], sheet.classes, sheet.frames[row], estimates[FOREST])


@settled
@kernel
def fit(line: Filter, losses: np.ndarray, sheet: Sheet) -> None:
    """Teach the line, by recursive least squares, and sum each steady expert's squared errors."""
    size, scratch = len(line.reads), sheet.scratch
    z, gain, errors = scratch[0, :size], scratch[1, :size], scratch[2, : len(line.weights)]
    for row in range(len(sheet.cells)):
        if not sheet.wants[LEARN, row]:
            continue
        kalman.gather(line, sheet.signals[row], z)
        for output, goal in enumerate(sheet.goals[row]):
            errors[output] = goal - dot(line.weights[output], z)
            for expert in range(len(losses)):
                losses[expert] += (goal - sheet.estimates[row, expert, output]) ** 2
        spread = kalman.spread(line, z, gain, 1.0)
        variance = kalman.weigh(line, dot(errors, errors) / len(errors), spread, LINE_REACH)
        kalman.correct(line, z, gain, errors, variance, LINE_DRIFT)
