"""One linear unit for each output, and four rules that differ in how far they move its weights."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from agent.kernels import kernel, part
from agent.learners.contract import Context, Edge, Node
from agent.learners.options import Option
from agent.learners.parts.scaled import Scaled
from agent.state import grown
from agent.wire import limits

PERCEPTRON, LMS, IDBD, AUTOSTEP = range(4)
NORMALISER_MEMORY = 10_000  # Autostep's published value.
LEAST_STEP = 1e-30  # A learned step size stays above this, so that it can grow again.

UNGUARDED = 1e6  # Even without the guard, a step's effect stays under this, to stay finite.

_SHARED = {"bias": Option(True, "Add a constant signal."), **Scaled.options}
_GUARD = Option(True, "Shorten any step that would leave its row's error larger than before.")


class Units(NamedTuple):
    weights: np.ndarray  # (outputs, 1 + signals): the bias comes first.
    step_sizes: np.ndarray
    traces: np.ndarray
    normalisers: np.ndarray


class Linear(Scaled):
    rule: ClassVar[int]
    saved = (*Scaled.saved, "units")
    floor = 1e-3

    def __init__(
        self,
        context: Context,
        step: float,
        bias: bool,
        meta_step: float = 0.0,
        guard: bool = False,
        **reading: Any,
    ) -> None:
        super().__init__(context, **reading)
        self.step, self.meta_step, self.bias = step, meta_step, bias
        self._most = 1.0 if self.rule == AUTOSTEP else 2.0 if guard else UNGUARDED
        self._largest = 1e9 if self.scale else limits.MAGNITUDE
        self.units = Units(*np.zeros((4, 0, 0)))

    def resize(self) -> None:
        super().resize()
        shape, fills = (self.context.outputs, 1 + len(self.read)), (0, self.step, 0, 0)
        self.units = Units(
            *(grown(a, *shape, fill=f) for a, f in zip(self.units, fills, strict=True))
        )

    def respond(self, signals: np.ndarray, goals: np.ndarray) -> np.ndarray:
        responses = np.empty((len(signals), self.context.outputs))
        x = np.full(1 + len(self.read), float(self.bias))
        rule = self.rule, self.meta_step, self._most, self._largest
        _run(*self.units, *rule, signals, goals, x, responses)
        self.spent += len(goals) * self.units.weights.size * (8 if self.rule >= IDBD else 2)
        return responses

    def describe(self) -> list[Node | Edge]:
        """Each edge has the weight, and its step size, of the output that weighs it most."""
        strongest = np.abs(self.units.weights).argmax(axis=0), np.arange(1 + len(self.read))
        weights, steps = (array[strongest][1:].tolist() for array in self.units[:2])
        return [
            Edge(column, self.context.node, weight, {"step_size": step})
            for column, weight, step in zip(self.columns, weights, steps, strict=True)
        ]


class Perceptron(Linear):
    """Hard thresholds (Rosenblatt 1958): the largest sum answers 1, and only mistakes teach."""

    rule, kinds, floor = PERCEPTRON, ("class",), 0.0
    options: ClassVar[Mapping[str, Option]] = {"step": Option(0.1, "The step size."), **_SHARED}


class Lms(Linear):
    """Least mean squares with one fixed step size (Widrow and Hoff 1960)."""

    rule = LMS
    options: ClassVar[Mapping[str, Option]] = {
        "step": Option(0.01, "The step size."),
        "guard": _GUARD,
        **_SHARED,
    }


class Idbd(Linear):
    """Incremental delta-bar-delta: each weight learns its own step size (Sutton 1992)."""

    rule = IDBD
    options: ClassVar[Mapping[str, Option]] = {
        "step": Option(0.05, "Each weight's first step size."),
        "meta_step": Option(0.01, "The step size of the step sizes' logarithms."),
        "guard": _GUARD,
        **_SHARED,
    }


class Autostep(Linear):
    """IDBD, normalised so that it needs no tuning (Mahmood, Sutton, Degris and Pilarski 2012)."""

    rule = AUTOSTEP
    options: ClassVar[Mapping[str, Option]] = {
        "step": Option(0.1, "Each weight's first step size."),
        "meta_step": Idbd.options["meta_step"],
        **_SHARED,
    }


@kernel
def _run(
    weights: np.ndarray,
    step_sizes: np.ndarray,
    traces: np.ndarray,
    normalisers: np.ndarray,
    rule: int,
    meta_step: float,
    most: float,
    largest: float,
    signals: np.ndarray,
    goals: np.ndarray,
    x: np.ndarray,
    responses: np.ndarray,
) -> None:
    for row in range(len(signals)):
        for i in range(signals.shape[1]):
            x[1 + i] = signals[row, i]
        winner = 0
        for unit in range(len(weights)):
            total = 0.0
            for i in range(len(x)):
                total += weights[unit, i] * x[i]
            responses[row, unit] = total = min(max(total, -largest), largest)
            winner = unit if total > responses[row, winner] else winner
        for unit in range(len(weights)):
            if rule == PERCEPTRON:
                responses[row, unit] = unit == winner
            if len(goals):
                error, steps = goals[row, unit] - responses[row, unit], step_sizes[unit]
                if rule >= IDBD:
                    _adapt(steps, traces[unit], normalisers[unit], rule, meta_step, x, error)
                _update(weights[unit], steps, traces[unit], rule, most, x, error)


@part
def _adapt(
    a: np.ndarray, h: np.ndarray, v: np.ndarray, rule: int, meta: float, x: np.ndarray, e: float
) -> None:
    """IDBD: a *= exp(meta e x h). Autostep: a *= exp(meta e x h / v), v a fading max of |e x h|."""
    for i in range(len(x)):
        gradient = e * x[i] * h[i]
        if rule == AUTOSTEP:
            decay = min(a[i] * x[i] ** 2 / NORMALISER_MEMORY, 1.0)
            v[i] = max(abs(gradient), v[i] + decay * (abs(gradient) - v[i]))
            gradient /= max(v[i], 1e-300)
        a[i] = min(max(a[i] * _exp(meta * gradient), LEAST_STEP), 1 / LEAST_STEP)


@part
def _exp(z: float) -> float:
    """Pade's (2, 2) approximant, which vectorises. It is within 2e-8 of exp(z) for |z| < 0.1."""
    z = min(max(z, -2.0), 2.0)
    return (12 + z * (z + 6)) / (12 + z * (z - 6))


@part
def _update(
    w: np.ndarray, a: np.ndarray, h: np.ndarray, rule: int, most: float, x: np.ndarray, e: float
) -> None:
    """w += a e x; h = h max(0, 1 - a x^2) + a e x.

    A step takes away the share `sum a x^2` of its row's error. Past `most`, it is shortened to
    take away just all of it, and Autostep keeps the shorter step sizes.
    """
    effect = 0.0
    for i in range(len(x)):
        effect += a[i] * x[i] ** 2
    share = 1 / effect if effect > most else 1.0
    for i in range(len(x)):
        step = share * a[i]
        w[i] += step * e * x[i]
        if rule >= IDBD:
            h[i] = h[i] * max(0.0, 1 - step * x[i] ** 2) + step * e * x[i]
        if rule == AUTOSTEP:
            a[i] = step
