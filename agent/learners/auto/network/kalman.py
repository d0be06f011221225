"""A Kalman filter over weights, whose process noise is learned per weight.

All outputs share one covariance P. With gain k = P z / S, S = z'Pz + R and error e, the trace
h = (h + k e)(1 - k z) follows how each weight depends on its noise q, as IDBD's does for step
sizes, and q climbs the gradient g = e z h / S.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from agent.kernels import part, scalars
from agent.learners.auto.network.maths import ONE, ZERO, add, dot, f32, fill

SMOOTHING = f32(0.002)  # Of the squared gradient.
WINDUP = f32(4)  # A weight's variance takes no noise past this.


class Filter(NamedTuple):
    reads: np.ndarray  # Which entry of a longer vector each weight multiplies.
    weights: np.ndarray  # (outputs, size)
    traces: np.ndarray
    covariance: np.ndarray  # P is this less the outer product of `owed` with itself.
    owed: np.ndarray
    drifts: np.ndarray  # q
    gradients: np.ndarray  # The running mean of g^2.
    levels: np.ndarray

    @classmethod
    def new(cls) -> "Filter":
        matrices, vectors = np.zeros((3, 0, 0), f32), np.zeros((3, 0), f32)
        return cls._make(
            [np.zeros(0, np.int64), *matrices, *vectors, scalars(noise=1.0, surprise=1.0)]
        )

    def reading(self, priors: dict[int, float], outputs: int, drift: float, pad: int) -> "Filter":
        """The filter for these entries. New ones start at 0 with the given prior variance.

        The size is made up to whole vector registers with the entry `pad`, which is always 0.
        """
        reads = np.array([*priors, *[pad] * (-len(priors) % 16)])
        if np.array_equal(reads, self.reads) and outputs == len(self.weights):
            return self
        places = {read: place for place, read in enumerate(self.reads.tolist())}
        new = [place for place, read in enumerate(priors) if read in places]
        old = [places[read] for read in priors if read in places]
        weights, traces = np.zeros((2, outputs, len(reads)), f32)
        owed, drifts, gradients, variances = np.zeros((4, len(reads)), f32)
        variances[: len(priors)], drifts[:] = list(priors.values()), drift
        covariance = np.diag(variances)
        covariance[np.ix_(new, new)] = self.covariance[np.ix_(old, old)]
        weights[: len(self.weights), new] = self.weights[:, old]
        traces[: len(self.weights), new] = self.traces[:, old]
        owed[new], drifts[new], gradients[new] = (
            self.owed[old],
            self.drifts[old],
            self.gradients[old],
        )
        return Filter(reads, weights, traces, covariance, owed, drifts, gradients, self.levels)

    def without(self, reads: np.ndarray, pad: int) -> "Filter":
        """The filter with these entries unknown to it, so that `reading` starts them afresh."""
        return self._replace(reads=np.where(np.isin(self.reads, reads), pad, self.reads))


@part
def gather(filter: Filter, vector: np.ndarray, z: np.ndarray) -> None:
    for i in range(len(z)):
        z[i] = vector[filter.reads[i]]


@part
def spread(filter: Filter, z: np.ndarray, gain: np.ndarray, stirring: float) -> float:
    """Add the process noise to P, set `gain` to P z, and return z'Pz. P is read only once."""
    covariance, owed = filter.covariance, filter.owed
    for i in range(len(z)):
        if covariance[i, i] < WINDUP:
            covariance[i, i] += f32(stirring) * filter.drifts[i]
    for i in range(len(z)):
        debt, total = owed[i], ZERO
        for j in range(len(z)):
            covariance[i, j] -= debt * owed[j]
            total += covariance[i, j] * z[j]
        gain[i] = total
    variance = dot(gain, z)
    if not variance >= 0:  # Rounding has cost P its positive definiteness: keep the diagonal.
        for i in range(len(z)):
            diagonal = abs(covariance[i, i])
            fill(covariance[i], 0)
            covariance[i, i], gain[i] = diagonal, diagonal * z[i]
        variance = dot(gain, z)
    return variance


@part
def correct(
    filter: Filter,
    z: np.ndarray,
    gain: np.ndarray,
    errors: np.ndarray,
    variance: float,
    most: float,
) -> None:
    """Update by the errors, whose variance is S. No weight's process noise exceeds `most`."""
    gradient, inverse, root = filter.owed, f32(1 / variance), f32(1 / math.sqrt(variance))
    fill(gradient, 0)
    for output in range(len(errors)):
        traces, step = filter.traces[output], errors[output] * inverse
        add(filter.weights[output], step, gain)
        for i in range(len(z)):
            gradient[i] += step * z[i] * traces[i]
            keep = min(max(ONE - gain[i] * z[i] * inverse, ZERO), ONE)
            traces[i] = (traces[i] + step * gain[i]) * keep
    total: Any = ZERO
    for i in range(len(z)):
        total += filter.drifts[i]
    meta, least, top = f32(0.02), f32(max(1e-09, 0.001 * total / len(z))), f32(most)
    for i in range(len(z)):
        square = filter.gradients[i] + SMOOTHING * (gradient[i] * gradient[i] - filter.gradients[i])
        filter.gradients[i] = max(square, f32(1e-24))
        drift = filter.drifts[i] * (ONE + meta * gradient[i] / np.sqrt(filter.gradients[i]))
        filter.drifts[i] = min(max(drift, least), top)
        filter.owed[i] = gain[i] * root


@part
def regress(
    filter: Filter,
    z: np.ndarray,
    gain: np.ndarray,
    errors: np.ndarray,
    most: float,
    reach: float,
    jump: float,
) -> None:
    """Update, and learn the noise R too. An error beyond `reach` deviations counts for less."""
    level, square = filter.levels[0], dot(errors, errors) / len(errors)
    stirring = 1.0
    if jump > 0:
        level.surprise += 0.01 * (square - level.surprise)
        stirring = 1 - jump + jump * min(square / (level.surprise + 1e-9), 25.0)
    variance = spread(filter, z, gain, stirring) + level.noise
    surprise = square / variance
    correct(filter, z, gain, errors, variance * max(1.0, math.sqrt(surprise) / reach), most)
    level.noise *= 1 + 0.01 * (min(surprise, 25.0) - 1) * level.noise / variance
    level.noise = max(level.noise, 0.001)
