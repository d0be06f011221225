"""Slow features: soft threshold units, and the slow head that they learn through."""

import math
from typing import NamedTuple

import numpy as np

from agent.kernels import kernel, part
from agent.learners.auto.network.maths import HALF, ONE, add, dot, f32, fill, softmax
from agent.state import grown


class Layer(NamedTuple):
    """A function of the signals, which start with a 1."""

    incoming: np.ndarray  # (signals, units)
    means: np.ndarray  # Of the units' outputs, which are centred on them.
    outgoing: np.ndarray  # (outputs, units)
    direct: np.ndarray  # (outputs, signals)

    @classmethod
    def new(cls) -> "Layer":
        empty = np.zeros((0, 0), f32)
        return cls(empty, np.zeros(0, f32), empty, empty)

    def resized(self, signals: int, units: int, outputs: int) -> "Layer":
        return Layer(
            grown(self.incoming, signals, units),
            grown(self.means, units),
            grown(self.outgoing, outputs, units),
            grown(self.direct, outputs, signals),
        )

    def keeping(self, units: np.ndarray) -> "Layer":
        return Layer(
            self.incoming.take(units, 1),
            self.means[units],
            self.outgoing.take(units, 1),
            self.direct,
        )


def newborn(signals: int, units: int, random: np.random.Generator) -> np.ndarray:
    """Incoming weights for units that fire on about a quarter of the rows."""
    weights = random.normal(0, 1.5 / math.sqrt(max(signals - 1, 1)), (signals, units))
    weights[0] = -0.8 + 0.3 * random.normal(size=units)
    return weights


@part
def forward(
    layer: Layer,
    signals: np.ndarray,
    classes: bool,
    hidden: np.ndarray,
    slopes: np.ndarray,
    estimate: np.ndarray,
) -> None:
    """hidden = 0.5 + 0.5 a / sqrt(1 + a^2) - mean, with a = incoming' signals."""
    fill(hidden, 0)
    for i in range(len(signals)):
        add(hidden, signals[i], layer.incoming[i])
    for unit in range(len(hidden)):
        inverse = ONE / np.sqrt(ONE + hidden[unit] * hidden[unit])
        slopes[unit] = HALF * inverse * inverse * inverse
        hidden[unit] = HALF + HALF * hidden[unit] * inverse - layer.means[unit]
    for output in range(len(estimate)):
        estimate[output] = dot(layer.outgoing[output], hidden) + dot(layer.direct[output], signals)
    if classes:
        softmax(estimate)


@part
def backward(
    layer: Layer,
    signals: np.ndarray,
    classes: bool,
    hidden: np.ndarray,
    slopes: np.ndarray,
    errors: np.ndarray,
    pushes: np.ndarray,
    blame: np.ndarray,
    pace: float,
) -> None:
    """The head follows `errors` by normalised LMS, and the units follow `pushes` by gradient."""
    energy = dot(signals, signals)
    fill(blame, 0)
    rate = (0.9 if classes else 0.5) * pace
    step, pull = rate / (dot(hidden, hidden) + 1.0), f32(0.0001 * pace * (not classes))
    for output in range(len(errors)):
        outgoing = layer.outgoing[output]
        add(blame, pushes[output], outgoing)
        add(outgoing, step * errors[output], hidden)
        add(
            layer.direct[output],
            rate * (0.3 if classes else 0.03) * errors[output] / energy,
            signals,
        )
        layer.direct[output, 0] += rate * 0.01 * errors[output]
        for unit in range(len(hidden)):
            outgoing[unit] -= min(max(outgoing[unit], -pull), pull)
    step = f32(3.0 * (1 + 0.0 * classes) * pace / (energy + 1.0))
    for unit in range(len(hidden)):
        blame[unit] *= step * slopes[unit]
    for i in range(len(signals)):
        add(layer.incoming[i], signals[i], blame)
    add(layer.incoming[0], 0.0, blame)


@kernel
def approach(average: Layer, layer: Layer, rate: float) -> None:
    """Move the average of the weights toward the current ones."""
    for mean, current in (
        (average.incoming, layer.incoming),
        (average.outgoing, layer.outgoing),
        (average.direct, layer.direct),
    ):
        for i in range(mean.shape[0]):
            for j in range(mean.shape[1]):
                mean[i, j] += f32(rate) * (current[i, j] - mean[i, j])
    for unit in range(len(layer.means)):
        average.means[unit] += f32(rate) * (layer.means[unit] - average.means[unit])
