"""From the leader's estimate of a number to that row's distribution.

label = centre + scale z. The scale is log-linear in the row, and learned by Laplace's likelihood.
The distribution of z is counted, for each fifth of the centres. Each horizon has its own of both.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from agent.kernels import kernel, part, scalars, settled
from agent.learners.auto import shapes
from agent.learners.auto.mixer import AGED, CENTRE, DISSENT
from agent.learners.auto.shapes import BANDS, Shapes
from agent.learners.parts.quantiles import KNOTS
from agent.learners.parts.vectors import chance, clip, dot, f32, fill, local

NEAR, FAR = HORIZONS = range(2)
COLUMNS = 32  # The first so many inputs bear on the scale.
RANKED, RENEWAL = 128, 1 / 32  # Centres that others are ranked among; the least rate of new ones.
STEPS = 9  # Of the scale's piecewise linear function of the rank.

# The scale's features: a 1; the logarithms of two averages of recent errors, of the experts'
# dissent and of the centre's size; the rank's steps; and each input, its size and its absence.
BIAS, QUICK, GRADUAL, DISSENTING, SIZE, RANKS = range(6)
VALUES, SIZES, ABSENCES, FEATURES = range(16, 16 + 4 * COLUMNS, COLUMNS)
# A weight's precision starts at the first of these, and grows with its use up to the second.
_PRECISIONS = np.empty((2, FEATURES), f32)
_PRECISIONS.T[:RANKS], _PRECISIONS.T[RANKS:VALUES] = (20, 1000), (10, 300)
_PRECISIONS.T[VALUES:ABSENCES], _PRECISIONS.T[ABSENCES:] = (100, 5000), (1, 100)

QUICK_RATE, GRADUAL_RATE, MEMORY = 0.3, 0.05, 400  # Of the averages, and of the usual error.
FIRST_GRADUAL = 0.5  # The weight that this average starts with.
SHIFTED = 4.0  # If it is so many times the usual error, or as much less, it becomes the usual one.
# Errors count up to `reach` scales. Each lone one beyond that doubles it, as a heavy tail needs.
LEAST_REACH, LONE, REACH_FADE = 10.0, 8, 0.9995
ROUNDING = 1e-13  # Of the centre, below which no scale falls.

# What a row is answered with, and is later learned by: its scale and the two recent averages.
SCALE, ISSUED = 0, 3

HORIZON = scalars(
    count=0,
    usual=0.0,
    unit=0.0,
    quick=1.0,
    gradual=1.0,
    scatter=1.0,
    dissent=0.0,
    reach=0.0,
    calm=0,
)


class Spread(NamedTuple):
    horizons: np.ndarray
    weights: np.ndarray  # (horizons, FEATURES)
    precisions: np.ndarray
    shapes: Shapes
    centres: np.ndarray  # A sample, in which recent ones are more likely.
    moments: np.ndarray  # Each input's mean, mean distance from that, and count.
    totals: np.ndarray

    @classmethod
    def new(cls) -> "Spread":
        filters = np.zeros((2, len(HORIZONS), FEATURES), f32)
        totals = scalars(count=0, size=0.0, negative=0, positive=0)
        spread = cls(
            HORIZON.repeat(len(HORIZONS)),
            filters[0],
            filters[1],
            Shapes.new(len(HORIZONS)),
            np.zeros(RANKED),
            np.zeros((3, COLUMNS)),
            totals,
        )
        spread.restart(0.0, 0)
        return spread

    def restart(self, error: float, count: int) -> None:
        """Forget all errors, and expect them to be of this mean size, as if from so many rows."""
        self.horizons[:], self.weights[:], self.precisions[:] = HORIZON, 0, _PRECISIONS[0]
        self.horizons["usual"], self.horizons["count"] = error, count
        self.weights[NEAR, GRADUAL] = FIRST_GRADUAL
        self.shapes.clear()

    def expect(self, error: float) -> None:
        """Another leader answers from now on, whose errors have been of this mean size."""
        if not error / SHIFTED <= self.horizons["usual"][NEAR] <= error * SHIFTED:
            self.restart(error, LONE)


@settled
@kernel
def distribute(
    spread: Spread,
    values: np.ndarray,
    steady: np.ndarray,
    estimates: np.ndarray,
    targets: np.ndarray,
    bounded: bool,
    late: bool,
    issued: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Answer each row and then, unless its target is absent or NaN, learn it.

    If `bounded`, answers keep to the signs that labels have had. For a row that is `late`,
    `issued` has what it was answered with; otherwise it gets that.
    """
    total, features = spread.totals[0], local(FEATURES, f32)
    fill(features, 0)
    for row in range(len(values)):
        learning = len(targets) > 0 and targets[row] == targets[row]
        _read_inputs(spread.moments, values[row], features)
        for aged in range(2 if learning and estimates[row, AGED] == estimates[row, AGED] else 1):
            index = FAR if aged or steady[row] else NEAR
            horizon, centre = spread.horizons[index], estimates[row, AGED if aged else CENTRE]
            band = _read_estimate(spread, horizon, centre, estimates[row, DISSENT], features)
            if late and not aged:
                features[QUICK], features[GRADUAL] = issued[QUICK], issued[GRADUAL]
            elif index == FAR:
                features[QUICK] = features[GRADUAL] = features[DISSENTING] = 0
            scale = horizon.usual * math.exp(clip(dot(spread.weights[index], features), 8.0))
            scale = issued[SCALE] if late and not aged else max(scale, ROUNDING * abs(centre))
            if not aged:
                issued[SCALE], issued[QUICK], issued[GRADUAL] = (
                    scale,
                    features[QUICK],
                    features[GRADUAL],
                )
                least = -np.inf if total.negative or not bounded else 0.0
                most = np.inf if total.positive or not bounded else 0.0
                for column in range(1 + KNOTS):
                    value = centre + scale * spread.shapes.answers[index, band, column]
                    outputs[row, column] = min(max(value, least), most)
            if learning:
                if estimates[row, DISSENT] > 0:
                    change = min(estimates[row, DISSENT], 100 * horizon.usual) - horizon.dissent
                    horizon.dissent += change / min(horizon.count + 1, MEMORY)
                _learn(spread, index, band, features, scale, targets[row] - centre)
        if learning:
            _keep(spread, values[row], estimates[row, CENTRE], targets[row])


@part
def _read_inputs(moments: np.ndarray, values: np.ndarray, features: np.ndarray) -> None:
    for i in range(min(len(values), COLUMNS)):
        signal, known = (values[i] - moments[0, i]) / moments[1, i], moments[1, i] > 0
        absent = values[i] != values[i]
        signal = clip(signal, 3.0) if known and not absent else 0.0
        features[VALUES + i], features[ABSENCES + i] = signal, absent
        features[SIZES + i] = abs(signal) - 1 if known and not absent else 0.0


@part
def _read_estimate(
    spread: Spread, horizon: Any, centre: float, dissent: float, features: np.ndarray
) -> int:
    """Set the features that the inputs don't. Return the centre's band."""
    total, halves = spread.totals[0], 0
    known = spread.centres[: total.count]
    for i in range(len(known)):
        halves += (known[i] < centre) + (known[i] <= centre)
    rank = (halves + 1) / (2 * len(known) + 2)
    for step in range(STEPS):
        features[RANKS + step] = max(1 - abs(rank * (STEPS - 1) - step), 0.0)
    features[BIAS], features[SIZE] = 1, _log_ratio(abs(centre), total.size)
    features[QUICK], features[GRADUAL] = (
        _log_ratio(horizon.quick, 1),
        _log_ratio(horizon.gradual, 1),
    )
    features[DISSENTING] = _log_ratio(dissent, horizon.dissent)
    return int(rank * BANDS)


@part
def _log_ratio(amount: float, usual: float) -> float:
    return math.log(f32(min(0.95 * amount / usual + 0.05, 100.0))) if usual > 0 <= amount else 0.0


@part
def _learn(
    spread: Spread, index: int, band: int, features: np.ndarray, scale: float, error: float
) -> None:
    """w += (|z| - 1) x / (precision scatter), where `scatter` is the variance of |z|."""
    horizon, weights, precisions = (
        spread.horizons[index],
        spread.weights[index],
        spread.precisions[index],
    )
    horizon.count += 1
    if not (scale > 0 and horizon.usual > 0):
        horizon.usual = abs(error) / min(horizon.count, MEMORY)
        return
    z, reach = error / scale, max(horizon.reach, LEAST_REACH)
    horizon.reach = 2 * reach if abs(z) > reach and horizon.calm >= LONE else REACH_FADE * reach
    horizon.calm = 0 if abs(z) > reach else horizon.calm + 1
    counted = clip(z, 2 * reach)
    horizon.unit += (horizon.usual - horizon.unit) / min(horizon.count, 10 * MEMORY)
    horizon.unit = min(max(horizon.unit, horizon.usual / SHIFTED), horizon.usual * SHIFTED)
    shapes.count(
        spread.shapes, index, band, z, counted, scale / horizon.unit, horizon.count, index == FAR
    )
    excess, variance = abs(counted) - 1, f32(1)
    horizon.scatter += (excess * excess - horizon.scatter) / min(horizon.count + 10, 4 * MEMORY)
    scatter = max(horizon.scatter, 0.5)
    for i in range(FEATURES):
        variance += features[i] * features[i] / precisions[i]
    step, information = f32(clip(excess / scatter, 4.0) / variance), f32(1 / scatter)
    for i in range(FEATURES):
        weights[i] += step * features[i] / precisions[i]
        precisions[i] = min(precisions[i] + information * features[i] ** 2, _PRECISIONS[1, i])
    size = abs(counted) * scale / horizon.usual
    horizon.quick += QUICK_RATE * (min(size, LEAST_REACH * max(horizon.quick, 1.0)) - horizon.quick)
    horizon.gradual += GRADUAL_RATE * (min(size, LEAST_REACH * horizon.quick) - horizon.gradual)
    change, light = 1 + (size - 1) / min(horizon.count, MEMORY), reach < 4 * LEAST_REACH
    if horizon.gradual > SHIFTED or (light and horizon.gradual < 1 / SHIFTED):
        change = horizon.gradual
    horizon.usual *= change
    horizon.quick, horizon.gradual = horizon.quick / change, horizon.gradual / change


@part
def _keep(spread: Spread, values: np.ndarray, centre: float, target: float) -> None:
    total, moments = spread.totals[0], spread.moments
    total.negative, total.positive = total.negative | (target < 0), total.positive | (target > 0)
    place = int(chance(total.count, 3) * min(total.count + 1, RANKED / RENEWAL))
    if min(place, total.count) < RANKED:
        spread.centres[total.count if total.count < RANKED else place] = centre
    total.count += 1
    total.size += (abs(centre) - total.size) / min(total.count, 10 * MEMORY)
    for i in range(min(len(values), COLUMNS)):
        gap = values[i] - moments[0, i]
        if gap == gap:
            moments[2, i] = count = min(moments[2, i] + 1, 10 * MEMORY)
            gap = clip(gap, 100 * moments[1, i]) if moments[1, i] > 0 else gap
            moments[0, i] += gap / count
            moments[1, i] += (abs(gap) - moments[1, i]) / count if count > 1 else 0.0
