"""A linear learner with a step size for each weight (Mahmood, Sutton, Degris and Pilarski 2012)."""

import math
from typing import NamedTuple

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, part, scalars
from agent.learners.contract import Context, Edge, Learner, Node
from agent.learners.parts.scaler import WILD, Scaler, observe, standardised, unstandardised
from agent.state import grown

FIRST_STEP, META_STEP, NORMALISER_MEMORY = 0.1, 0.01, 10_000  # The paper's values.


class Linear(NamedTuple):
    inputs: Scaler
    target: Scaler
    weights: np.ndarray  # (outputs, 1 + columns): the bias comes first.
    step_sizes: np.ndarray
    traces: np.ndarray
    normalisers: np.ndarray
    counts: np.ndarray


class Autostep(Learner):
    """Least squares on standardised columns. Classes are one target each."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        empty = np.zeros((0, 0))
        self.state = Linear(
            Scaler.new(), Scaler.new(1), empty, empty, empty, empty, scalars(work=0)
        )

    def resize(self) -> None:
        old, shape = self.state, (self.context.outputs, 1 + len(self.context.columns))
        self.state = old._replace(
            inputs=old.inputs.widened(shape[1] - 1),
            weights=grown(old.weights, *shape),
            step_sizes=grown(old.step_sizes, *shape, fill=FIRST_STEP),
            traces=grown(old.traces, *shape),
            normalisers=grown(old.normalisers, *shape),
        )

    def learn(self, rows: Rows, targets: np.ndarray) -> np.ndarray:
        outputs, signals = np.empty((rows.size, self.context.outputs)), np.ones(self._width)
        _run(self.state, rows.values, targets, self.context.kind == "class", signals, outputs)
        return outputs

    def predict(self, rows: Rows) -> np.ndarray:
        return self.learn(rows, np.zeros(0))

    def describe(self) -> list[Node | Edge]:
        weights = self.state.weights[:, 1:]
        strongest = weights[np.abs(weights).argmax(axis=0), np.arange(weights.shape[1])]
        pairs = zip(self.context.columns, strongest.tolist(), strict=True)
        return [Edge(column, self.context.node, weight) for column, weight in pairs]

    @property
    def work(self) -> int:
        return int(self.state.counts["work"][0])

    @property
    def _width(self) -> int:
        return self.state.weights.shape[1]


@kernel
def _run(
    linear: Linear,
    values: np.ndarray,
    targets: np.ndarray,
    classes: bool,
    signals: np.ndarray,
    outputs: np.ndarray,
) -> None:
    for row in range(len(values)):
        for column in range(values.shape[1]):
            signals[1 + column] = standardised(linear.inputs, column, values[row, column], WILD)
        total = 0.0
        for output in range(outputs.shape[1]):
            estimate = 0.0
            for index in range(len(signals)):
                estimate += linear.weights[output, index] * signals[index]
            if classes:
                outputs[row, output] = max(estimate, 1e-3)
                total += outputs[row, output]
            else:
                outputs[row, output] = unstandardised(linear.target, 0, estimate)
            if len(targets):
                y = targets[row]
                goal = 1.0 * (y == output) if classes else standardised(linear.target, 0, y, 20.0)
                _update(linear, output, signals, goal - estimate)
        if classes:
            for output in range(outputs.shape[1]):
                outputs[row, output] /= total
        if len(targets):
            observe(linear.target, 0, targets[row])
            for column in range(values.shape[1]):
                observe(linear.inputs, column, values[row, column])
            linear.counts[0].work += 8 * linear.weights.size


@part
def _update(linear: Linear, output: int, x: np.ndarray, error: float) -> None:
    """a *= exp(0.01 e x h / v); a /= max(1, sum a x^2); w += a e x; h = h (1 - a x^2) + a e x."""
    steps, traces = linear.step_sizes[output], linear.traces[output]
    normalisers, effect = linear.normalisers[output], 0.0
    for i in range(len(x)):
        gradient = error * x[i] * traces[i]
        decay = steps[i] * x[i] ** 2 * (abs(gradient) - normalisers[i]) / NORMALISER_MEMORY
        normalisers[i] = max(abs(gradient), normalisers[i] + decay)
        if normalisers[i] > 0:
            steps[i] *= math.exp(META_STEP * gradient / normalisers[i])
        effect += steps[i] * x[i] ** 2
    for i in range(len(x)):
        steps[i] /= max(1.0, effect)
        linear.weights[output, i] += steps[i] * error * x[i]
        traces[i] = traces[i] * (1 - steps[i] * x[i] ** 2) + steps[i] * error * x[i]
