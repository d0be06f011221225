"""One layer of soft threshold units under a linear head, with steps that need no tuning."""

import math
from typing import NamedTuple

import numpy as np

from agent.kernels import kernel, part, settled
from agent.learners.parts.vectors import HALF, ONE, add, dot, f32, fill, local, softmax
from agent.state import grown

FIRST_LENGTH, FIRST_BIAS, BIAS_SPREAD, FIRST_MEAN = 1.5, -0.8, 0.3, 0.25
SUPPLE, SOFTENING = 1.25, 0.9  # Past so many first lengths, a new task shrinks the weights.
UNIT_STEP = 2.5
NUMBER_STEP, CLASS_STEP, BIAS_STEP = 0.5, 0.9, 0.01  # Of the head.
DIRECT_DAMPING = 600.0  # With few inputs, the head's direct weights leave the work to the units.
SHRINKAGE = f32(1e-4)  # An L1 pull on a number's head, which lets spare units fall silent.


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
        incoming, outgoing = self.incoming.take(units, 1), self.outgoing.take(units, 1)
        return Layer(incoming, self.means[units], outgoing, self.direct)

    def reach(self) -> np.ndarray:
        """The squared weight of each input's paths to the outputs."""
        through = np.sum((self.incoming[1:] * np.abs(self.outgoing).max(axis=0)) ** 2, axis=1)
        return through + np.max(self.direct[:, 1:] ** 2, axis=0)

    def soften(self) -> None:
        """Task after task pushes the weights outward, where units saturate and stop learning."""
        if np.linalg.norm(self.incoming[1:], axis=0).mean() > SUPPLE * FIRST_LENGTH:
            self.incoming[:] *= SOFTENING
            self.outgoing[:] *= SOFTENING

    def renew(self, units: np.ndarray, seed: int) -> None:
        """Put new units here, which fire on about a quarter of the rows and have no say yet."""
        random, inputs = np.random.default_rng(seed), len(self.incoming) - 1
        deviation = FIRST_LENGTH / math.sqrt(inputs or 1)
        self.incoming[1:, units] = random.normal(0, deviation, (inputs, len(units)))
        self.incoming[0, units] = random.normal(FIRST_BIAS, BIAS_SPREAD, len(units))
        self.means[units], self.outgoing[:, units] = FIRST_MEAN, 0


class Activity(NamedTuple):
    """One row's way through a layer."""

    signals: np.ndarray
    hidden: np.ndarray
    slopes: np.ndarray
    estimate: np.ndarray


@part
def forward(layer: Layer, activity: Activity, classes: bool) -> None:
    """hidden = 0.5 + 0.5 a / sqrt(1 + a^2) - mean, with a = incoming' signals."""
    signals, hidden, slopes, estimate = activity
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
    layer: Layer, activity: Activity, classes: bool, errors: np.ndarray, pushes: np.ndarray
) -> None:
    """The head follows `errors` by normalised LMS, and the units follow `pushes` by gradient."""
    signals, hidden, slopes, _ = activity
    energy, hidden_energy = dot(signals, signals), dot(hidden, hidden)
    blame = local(len(hidden), f32)
    fill(blame, 0)
    for output in range(len(errors)):
        outgoing = layer.outgoing[output]
        step = (CLASS_STEP if classes else NUMBER_STEP) * errors[output]
        add(blame, pushes[output], outgoing)
        add(outgoing, step / (hidden_energy + 1), hidden)
        add(layer.direct[output], step / (energy + DIRECT_DAMPING), signals)
        layer.direct[output, 0] += step * BIAS_STEP
        for unit in range(0 if classes else len(hidden)):
            outgoing[unit] -= min(max(outgoing[unit], -SHRINKAGE), SHRINKAGE)
    unit_step = f32(UNIT_STEP / (energy + 1))
    for unit in range(len(hidden)):
        blame[unit] *= unit_step * slopes[unit]
    for i in range(len(signals)):
        add(layer.incoming[i], signals[i], blame)


@settled
@kernel
def approach(average: Layer, layer: Layer, rate: float) -> None:
    """Move the average of the weights toward the current ones."""
    for means, currents in (
        (average.incoming, layer.incoming),
        (average.outgoing, layer.outgoing),
        (average.direct, layer.direct),
    ):
        for i in range(len(means)):
            for j in range(means.shape[1]):
                means[i, j] += f32(rate) * (currents[i, j] - means[i, j])
    for unit in range(len(layer.means)):
        average.means[unit] += f32(rate) * (layer.means[unit] - average.means[unit])
