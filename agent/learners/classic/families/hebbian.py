"""The generalised Hebbian rule: w_i += rate gate_i (x - anchor_i).

Each named rule is a choice of gate and of anchor. Units that are anchored to their own weights are
prototypes, and answer with their nearness to x. The others answer with y_i = w_i . x.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from agent.kernels import kernel, part, scalars
from agent.learners.classic.families.layer import Unsupervised, unit_count
from agent.learners.contract import Context
from agent.learners.options import Option
from agent.learners.parts.vectors import add, dot, fill, largest, softmax
from agent.state import grown
from agent.wire import limits

# Gates: y; y - its mean; y (y - t) / t with t the mean of y^2; y / the winner's y; 1 for the winner
# alone; and a bell around the winner's place on a grid.
OUTPUT, DEVIATION, THRESHOLD, SHARE, WINNER, NEIGHBOURS = range(6)
# Anchors: 0; the mean of x; the sum of y_k w_k over k <= i, or over all k; and w_i.
ORIGIN, MEAN, EARLIER, ALL, OWN = range(5)

TRACE_RATE = 0.02  # The running means cover about 50 examples, and so outpace the weights.
CONSCIENCE = 100.0  # The handicap of a prototype that wins too often (after DeSieno 1988).
SETTLING = 100.0  # Examples after which a map's neighbourhood has half its first radius.
LEAST_RADIUS = 0.4  # At which a neighbour still takes 4% of the winner's step.
TINY = 1e-200


class Traces(NamedTuple):
    units: np.ndarray  # Each unit's mean of y, of y^2 or of its wins, as its gate needs.
    signals: np.ndarray  # The mean of x.
    sizes: np.ndarray  # The means of |x|^2, and of the squared distance to the nearest prototype.


def _options(units: int, **more: Option) -> Mapping[str, Option]:
    step = Option(0.002, "The least rate. Until then it falls as 1 / sqrt(examples).")
    return {"units": unit_count(units), "step": step, **more, **Unsupervised.options}


class Hebbian(Unsupervised):
    gate: ClassVar[int]
    anchor: ClassVar[int]
    saved = (*Unsupervised.saved, "traces")

    def __init__(self, context: Context, **options: Any) -> None:
        super().__init__(context, **options)
        self.traces = Traces(np.zeros(options["units"]), np.zeros(0), scalars(power=0.0, gap=0.0))
        self.spread = 0.0 if self.anchor == OWN else self.spread

    def resize(self) -> None:
        super().resize()
        self.traces = self.traces._replace(signals=grown(self.traces.signals, len(self.read)))

    def respond(self, signals: np.ndarray, goals: np.ndarray) -> np.ndarray:
        responses, gates = np.empty((len(signals), len(self.weights))), np.empty(len(self.weights))
        rule = self.gate, self.anchor, self.settings["step"], self.settings.get("across", 1)
        rows = signals, self.examples, len(goals) > 0
        _run(self.weights, self.traces, *rule, *rows, gates, np.empty(len(self.read)), responses)
        self.spent += 3 * len(goals) * self.weights.size
        return responses


class Hebb(Hebbian):
    """w += rate y x, and w is brought back to length 1 (Hebb 1949)."""

    gate, anchor, options = OUTPUT, ORIGIN, _options(1)


class Covariance(Hebbian):
    """Hebb's rule on how far x and y lie from their means (Sejnowski 1977)."""

    gate, anchor, options = DEVIATION, MEAN, _options(1)


class Oja(Hebbian):
    """The units come to span the leading principal components (Oja 1982 and 1989)."""

    gate, anchor, options = OUTPUT, ALL, _options(4)


class Sanger(Hebbian):
    """Each unit finds one principal component, in order (Sanger 1989)."""

    gate, anchor, options = OUTPUT, EARLIER, _options(4)


class Bcm(Hebbian):
    """Each unit comes to answer one pattern alone (Bienenstock, Cooper and Munro 1982)."""

    gate, anchor, options = THRESHOLD, ORIGIN, _options(8)


class Instar(Hebbian):
    """Each unit moves toward x as far as it is active (Grossberg 1976)."""

    gate, anchor, options = SHARE, OWN, _options(16)


class Competitive(Hebbian):
    """Only the nearest unit moves toward x (Rumelhart and Zipser 1985)."""

    gate, anchor, options = WINNER, OWN, _options(16)


class Som(Hebbian):
    """The nearest unit takes its neighbours on a grid along (Kohonen 1982)."""

    gate, anchor = NEIGHBOURS, OWN
    options = _options(16, across=Option(4, "The units in a row of the grid.", 1, limits.FEATURES))


@kernel
def _run(
    weights: np.ndarray,
    traces: Traces,
    gate: int,
    anchor: int,
    step: float,
    across: int,
    signals: np.ndarray,
    examples: int,
    learning: bool,
    gates: np.ndarray,
    anchors: np.ndarray,
    responses: np.ndarray,
) -> None:
    sizes = traces.sizes[0]
    for row in range(len(signals)):
        x, y, count = signals[row], responses[row], examples + row + 1
        rate, fade = max(step, 1 / math.sqrt(count)), max(TRACE_RATE, 1 / count)
        if anchor == OWN:
            temperature = max(sizes.gap / max(len(x), 1), TINY)
            gap = _compete(weights, x, temperature, y, gates)
            if not learning:
                continue
            _gate_prototypes(gate, temperature, rate * sizes.gap, traces.units, gates)
            winner = largest(gates)
            if gate == NEIGHBOURS:
                _gate_neighbours(winner, across, count, gates)
            for unit in range(len(y)):
                traces.units[unit] += rate * rate * ((unit == winner) - traces.units[unit])
            sizes.gap += fade * (gap - sizes.gap)
        else:
            for unit in range(len(y)):
                total = dot(weights[unit], x)
                y[unit] = max(total, 0.0) if gate == THRESHOLD else total
            if not learning:
                continue
            _gate_outputs(gate, y, fade, traces.units, gates)
            power = dot(x, x)
            sizes.power += fade * (power - sizes.power)
            rate /= max(sizes.power, 2 * rate * power, TINY)  # No one row may overturn a unit.
            _move(traces.signals, fade, x, traces.signals)
        _update(weights, gate, anchor, rate, gates, x, traces.signals, anchors)


@part
def _update(
    weights: np.ndarray,
    gate: int,
    anchor: int,
    rate: float,
    gates: np.ndarray,
    x: np.ndarray,
    means: np.ndarray,
    anchors: np.ndarray,
) -> None:
    """The rule itself. An anchor that is a sum is built up in `anchors`."""
    fill(anchors, 0.0)
    for unit in range(len(weights) if anchor == ALL else 0):
        add(anchors, gates[unit], weights[unit])
    for unit in range(len(weights)):
        w = weights[unit]
        if anchor == EARLIER:
            add(anchors, gates[unit], w)
        _move(
            w, rate * gates[unit], x, w if anchor == OWN else means if anchor == MEAN else anchors
        )
        if anchor <= MEAN and gate != THRESHOLD:  # Nothing else would stop these from growing.
            add(w, 1 / math.sqrt(max(dot(w, w), TINY)) - 1, w)


@part
def _gate_outputs(
    gate: int, y: np.ndarray, fade: float, means: np.ndarray, gates: np.ndarray
) -> None:
    for unit in range(len(y)):
        followed = y[unit] * y[unit] if gate == THRESHOLD else y[unit]
        means[unit] += fade * (followed - means[unit])
        if gate == THRESHOLD:
            gates[unit] = followed / max(means[unit], TINY) - y[unit]
        else:
            gates[unit] = y[unit] - means[unit] if gate == DEVIATION else y[unit]


@part
def _compete(
    weights: np.ndarray, x: np.ndarray, temperature: float, y: np.ndarray, scores: np.ndarray
) -> float:
    """score_i = -|x - w_i|^2 and y = softmax(scores / temperature). Returns the least distance."""
    for unit in range(len(y)):
        score = 0.0
        for i in range(len(x)):
            score -= (x[i] - weights[unit, i]) ** 2
        scores[unit] = score
    best = scores[largest(scores)]
    for unit in range(len(y)):
        y[unit] = max(scores[unit] - best, -30 * temperature) / temperature
    softmax(y)
    return -best


@part
def _gate_prototypes(
    gate: int, temperature: float, handicap: float, wins: np.ndarray, scores: np.ndarray
) -> None:
    """Turn scores into gates. Frequent winners are held back, so that no unit is left unused."""
    for unit in range(len(scores)):
        scores[unit] -= CONSCIENCE * handicap * len(scores) * wins[unit]
    winner = largest(scores)
    best = scores[winner]
    for unit in range(len(scores)):
        share = math.exp(max(scores[unit] - best, -30 * temperature) / temperature)
        scores[unit] = share if gate == SHARE else 1.0 * (unit == winner)


@part
def _gate_neighbours(winner: int, across: int, count: int, gates: np.ndarray) -> None:
    radius = max(across, len(gates) / across) / 2 * SETTLING / (SETTLING + count)
    for unit in range(len(gates)):
        apart = (unit // across - winner // across) ** 2 + (unit % across - winner % across) ** 2
        gates[unit] = math.exp(max(-apart / (2 * max(radius, LEAST_RADIUS) ** 2), -30.0))


@part
def _move(vector: np.ndarray, amount: float, x: np.ndarray, anchor: np.ndarray) -> None:
    for i in range(len(x)):
        vector[i] += amount * (x[i] - anchor[i])
