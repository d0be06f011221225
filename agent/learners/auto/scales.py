"""How large a number's error will be: a log-linear function of the row, times the usual error.

Its weights follow Laplace's likelihood, by a Kalman filter with a diagonal covariance.
"""

from typing import Any

import numpy as np

from agent.kernels import part, scalars
from agent.learners.parts.vectors import clip, f32, logarithm

COLUMNS = 32  # The first so many inputs bear on the scale.
STEPS = 9  # Of its piecewise linear function of the centre's rank.

# The features: a 1; the logarithms of two averages of recent errors, of the experts' dissent and
# of the centre's size; the rank's steps; and each input, its size and its absence.
BIAS, QUICK, GRADUAL, DISSENT, SIZE, RANKS = range(6)
VALUES, SIZES, ABSENCES, FEATURES = range(16, 16 + 4 * COLUMNS, COLUMNS)
FIRST_GRADUAL = 0.5  # The weight that this feature starts with.
# A weight's precision starts at the first of these, and grows with its use up to the second.
PRECISIONS = np.empty((2, FEATURES), f32)
PRECISIONS.T[:RANKS], PRECISIONS.T[RANKS:VALUES] = (20, 1000), (10, 300)
PRECISIONS.T[VALUES:ABSENCES], PRECISIONS.T[ABSENCES:] = (100, 5000), (1, 100)

QUICK_RATE, GRADUAL_RATE = 0.3, 0.05
MEMORY = 400  # Rows, of the usual error where tails are light. Heavier ones need more.
SHIFTED = 4.0  # If the gradual average is so many times the usual error, or as much less, it leads.
# An error counts up to the reach. A lone one counts up to LONE_REACH times that, and doubles it.
LEAST_REACH, LONE_REACH, REACH_FADE = 10.0, 8.0, 0.9995
LONE = 8  # Rows since the last error beyond the reach.

ERRORS = scalars(
    count=0,
    usual=0.0,  # The mean size of the errors,
    quick=1.0,  # and two recent averages, as multiples of that.
    gradual=1.0,
    scatter=1.0,  # The variance of an error's size, in scales.
    reach=LEAST_REACH,
    calm=0,
    dissent=0.0,  # Its usual size.
)


@part
def read_inputs(moments: np.ndarray, values: np.ndarray, features: np.ndarray) -> None:
    """`moments` has each input's mean, its mean distance from that, and its count."""
    for i in range(min(len(values), COLUMNS)):
        signal, absent = (values[i] - moments[0, i]) / moments[1, i], values[i] != values[i]
        known = (moments[1, i] > 0) & (not absent)
        features[VALUES + i], features[ABSENCES + i] = clip(signal, 3.0) if known else 0.0, absent
        features[SIZES + i] = abs(features[VALUES + i]) - 1 if known else 0.0


@part
def observe_inputs(moments: np.ndarray, values: np.ndarray) -> None:
    means, spreads, counts = moments[0], moments[1], moments[2]
    for i in range(min(len(values), COLUMNS)):
        gap = values[i] - means[i]
        if gap == gap:
            counts[i] = min(counts[i] + 1, 10 * MEMORY)
            gap = clip(gap, 100 * spreads[i]) if spreads[i] > 0 else gap
            means[i] += gap / counts[i]
            spreads[i] += (abs(gap) - spreads[i]) / counts[i] if counts[i] > 1 else 0.0


@part
def read_centre(rank: float, size: float, features: np.ndarray) -> None:
    """`size` is the centre's, over the usual one."""
    features[BIAS], features[SIZE] = 1, _feature(size)
    for step in range(STEPS):
        features[RANKS + step] = max(1 - abs(rank * (STEPS - 1) - step), 0.0)


@part
def read_errors(errors: Any, dissent: float, features: np.ndarray) -> None:
    telling = min(2 / errors.scatter, 1.0)  # Under a heavy tail, a few errors tell little.
    features[QUICK] = telling * _feature(errors.quick)
    features[GRADUAL] = telling * _feature(errors.gradual)
    features[DISSENT] = _feature(dissent / errors.dissent)


@part
def _feature(ratio: float) -> Any:
    return logarithm(f32(min(0.95 * ratio + 0.05, 100.0))) if ratio < np.inf else 0.0


@part
def counted(errors: Any, z: float) -> float:
    """What counts of an error in scales. A heavy tail's come alone, and a change's in a row."""
    reach, lone = errors.reach, errors.calm >= LONE
    errors.reach = 2 * reach if abs(z) > reach and lone else max(REACH_FADE * reach, LEAST_REACH)
    errors.calm = 0 if abs(z) > reach else errors.calm + 1
    return clip(z, LONE_REACH * reach if lone else reach)


@part
def fit(
    errors: Any, weights: np.ndarray, precisions: np.ndarray, features: np.ndarray, z: float
) -> None:
    """w += (|z| - 1) x / (precision scatter)."""
    excess, variance = min(abs(z), errors.reach) - 1, f32(1)
    errors.scatter += (excess * excess - errors.scatter) / min(errors.count + 10, 4 * MEMORY)
    scatter = max(errors.scatter, 0.5)
    for i in range(FEATURES):
        variance += features[i] * features[i] / precisions[i]
    step, information = f32(clip(excess / scatter, 4.0) / variance), f32(1 / scatter)
    for i in range(FEATURES):
        weights[i] += step * features[i] / precisions[i]
        precisions[i] = min(precisions[i] + information * features[i] ** 2, PRECISIONS[1, i])


@part
def follow(errors: Any, error: float, dissent: float) -> None:
    """Move the averages toward the size of an error."""
    size, scatter = abs(error) / errors.usual, max(errors.scatter, errors.reach / LEAST_REACH)
    errors.quick += QUICK_RATE * (min(size, LEAST_REACH * max(errors.quick, 1.0)) - errors.quick)
    errors.gradual += GRADUAL_RATE * (min(size, LEAST_REACH * errors.quick) - errors.gradual)
    change = 1 + (size - 1) / min(errors.count, MEMORY * scatter)
    risen = errors.gradual > SHIFTED * errors.reach / LEAST_REACH
    if risen or (errors.gradual < 1 / SHIFTED and scatter < SHIFTED):
        change = errors.gradual
    change = max(change, 1 / SHIFTED**2)
    errors.usual *= change
    errors.quick, errors.gradual = errors.quick / change, errors.gradual / change
    if dissent >= 0:
        gap = min(dissent, 100 * errors.usual) - errors.dissent
        errors.dissent += gap / min(errors.count, MEMORY)
