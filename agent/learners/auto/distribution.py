"""From the leader's estimate of a number to that row's distribution.

label = centre + scale z. `scales` predicts the one, and `shapes` counts the other. Each horizon has
its own of both, and the steady one learns from what old copies of the experts say.
"""

import math
from typing import NamedTuple

import numpy as np

from agent.kernels import kernel, part, scalars, settled
from agent.learners.auto import scales, shapes
from agent.learners.auto.mixer import AGED, CENTRE, DISSENT
from agent.learners.auto.scales import FEATURES, GRADUAL, MEMORY, QUICK, SHIFTED
from agent.learners.auto.shapes import BANDS, Shapes
from agent.learners.parts.margin import MISSES
from agent.learners.parts.quantiles import HIGH, LOW, MEAN, MEDIAN, WIDTH
from agent.learners.parts.vectors import chance, clip, dot, f32, fill, local

NEAR, FAR = range(HORIZONS := 2)
RANKED, RENEWAL = 128, 1 / 32  # Centres that others are ranked among; the least rate of new ones.
ROUNDING = 1e-13  # Of the centre, below which no scale falls.
# Where errors change faster than they can be counted, an interval's own misses keep it honest
# (Gibbs and Candes 2021).
STRETCH_RATE, MOST_STRETCH = 0.015, 3.0
SCALE, ISSUED = 0, 3  # A late label needs its row's scale, and its features QUICK and GRADUAL.


class Spread(NamedTuple):
    errors: np.ndarray  # These five are by horizon.
    weights: np.ndarray
    precisions: np.ndarray
    stretches: np.ndarray  # Of each band's quantiles, away from the median.
    shapes: Shapes
    centres: np.ndarray  # A sample, in which recent ones are more likely.
    moments: np.ndarray
    totals: np.ndarray  # Of the centres; and which signs the labels have had.

    @classmethod
    def new(cls) -> "Spread":
        weights, precisions = np.zeros((2, HORIZONS, FEATURES), f32)
        horizons = scales.ERRORS.repeat(HORIZONS), weights, precisions, np.ones((HORIZONS, BANDS))
        totals = scalars(count=0, size=0.0, negative=0, positive=0)
        spread = cls(
            *horizons, Shapes.new(HORIZONS), np.zeros(RANKED), np.zeros((3, scales.COLUMNS)), totals
        )
        spread.restart(0.0, 0)
        return spread

    def restart(self, error: float, count: int = scales.LONE) -> None:
        """Forget all errors, and expect them to be of this mean size, as if from so many rows."""
        self.errors[:], self.weights[:], self.precisions[:] = scales.ERRORS, 0, scales.PRECISIONS[0]
        self.errors["usual"], self.errors["count"] = error, count
        self.weights[NEAR, GRADUAL] = scales.FIRST_GRADUAL
        self.stretches[:] = 1
        self.shapes.clear()

    def expect(self, error: float) -> None:
        """Another leader answers from now on, whose errors have been of this mean size."""
        if not error / SHIFTED <= self.errors["usual"][NEAR] <= error * SHIFTED:
            self.restart(error)


@settled
@kernel
def distribute(
    spread: Spread,
    values: np.ndarray,
    steady: np.ndarray,
    estimates: np.ndarray,
    targets: np.ndarray,
    exact: bool,
    late: bool,
    issued: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Answer each row and then, unless its target is absent or NaN, learn it.

    Answers keep to the signs that labels have had, unless the centre is a formula that is mostly
    `exact`. Its exceptions are taken for wrong labels, until they clearly add up to something. For
    a row that is `late`, `issued` has what it was answered with; otherwise it gets that.
    """
    total, features = spread.totals[0], local(FEATURES, f32)
    fill(features, 0)
    for row in range(len(values)):
        target, estimate = targets[row] if len(targets) else np.nan, estimates[row]
        scales.read_inputs(spread.moments, values[row], features)
        for aged in range(1 if np.isnan(target + estimate[AGED]) else 2):
            horizon, centre = (
                FAR if aged or steady[row] else NEAR,
                estimate[AGED if aged else CENTRE],
            )
            errors, rank = spread.errors[horizon], _rank(spread.centres[: total.count], centre)
            scales.read_centre(rank, abs(centre) / total.size, features)
            features[QUICK] = features[GRADUAL] = features[scales.DISSENT] = 0
            if horizon == NEAR:
                scales.read_errors(errors, estimate[DISSENT], features)
            scale = errors.usual * math.exp(clip(dot(spread.weights[horizon], features), 8.0))
            scale, band = max(scale, ROUNDING * abs(centre)), int(rank * BANDS)
            stretches = spread.stretches[horizon]
            if late and not aged:
                scale, features[QUICK], features[GRADUAL] = (
                    issued[SCALE],
                    issued[QUICK],
                    issued[GRADUAL],
                )
            if not aged:
                issued[SCALE], issued[QUICK], issued[GRADUAL] = (
                    scale,
                    features[QUICK],
                    features[GRADUAL],
                )
                shape, record = spread.shapes.answers[horizon, band], spread.shapes.totals[horizon]
                length = shapes.yardstick(record, scale, errors.usual) * (record.clear or not exact)
                least = -np.inf if total.negative or exact else 0.0
                most = np.inf if total.positive or exact else 0.0
                for column in range(WIDTH):
                    step = shape[MEDIAN] + (shape[column] - shape[MEDIAN]) * stretches[band]
                    step = shape[MEAN] * length if column == MEAN else step * scale
                    outputs[row, column] = min(max(centre + step, least), most)
            if np.isnan(target):
                continue
            errors.count += 1
            if horizon == NEAR and not late:
                missed = not outputs[row, LOW] <= target <= outputs[row, HIGH]
                stretch = stretches[band] * (1 + STRETCH_RATE * (missed - MISSES))
                stretches[band] = min(max(stretch, 1 / MOST_STRETCH), MOST_STRETCH)
            if not (scale > 0 and errors.usual > 0):
                errors.usual = abs(target - centre) / min(errors.count, MEMORY)
                continue
            z, wider = (target - centre) / scale, max(scale, errors.usual)
            counted = scales.counted(errors, (target - centre) / wider) * wider / scale
            error = counted * scale
            if aged and not steady[row]:  # The near mean has seen far more labels than this one.
                error = clip(
                    outputs[row, MEAN] - centre, scales.LONE_REACH * errors.reach * errors.usual
                )
            shapes.count(spread.shapes, horizon, band, z, error, scale, errors.usual)
            scales.fit(
                errors, spread.weights[horizon], spread.precisions[horizon], features, counted
            )
            scales.follow(errors, counted * scale, estimate[DISSENT])
        if not np.isnan(target):
            scales.observe_inputs(spread.moments, values[row])
            _keep(spread, estimate[CENTRE], target)


@part
def _rank(known: np.ndarray, centre: float) -> float:
    halves = 0
    for i in range(len(known)):
        halves += (known[i] < centre) + (known[i] <= centre)
    return (halves + 1) / (2 * len(known) + 2)


@part
def _keep(spread: Spread, centre: float, target: float) -> None:
    total = spread.totals[0]
    total.negative, total.positive = total.negative | (target < 0), total.positive | (target > 0)
    place = int(chance(total.count, 3) * min(total.count + 1, RANKED / RENEWAL))
    if min(place, total.count) < RANKED:
        spread.centres[total.count if total.count < RANKED else place] = centre
    total.count += 1
    total.size += (abs(centre) - total.size) / min(total.count, 10 * MEMORY)
