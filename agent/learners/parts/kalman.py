"""A Kalman filter over weights, whose process noise is learned per weight.

All outputs share one covariance P. With gain k = P z / S, S = z'Pz + R and error e, the trace
h = (h + k e)(1 - k z) follows how each weight depends on its noise q, as IDBD's does for step
sizes, and q climbs the gradient g = e z h / S.
"""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from agent.kernels import part, scalars
from agent.learners.parts.vectors import ONE, ZERO, add, dot, f32, fill
from agent.state import grown

# The step of log q starts large, to find the weights that drift, and shrinks to let them settle.
FIRST_META_STEP, LAST_META_STEP, META_MEMORY = 0.03, 0.007, 10_000
LEAST_DRIFT, LEAST_SHARE = 1e-9, 3e-4  # Of the mean q. From lower down, a q would not recover.
TRACE_DECAY = f32(0.98)  # At least. With a longer trace, a still weight cannot tell that it drifts.
SMOOTHING = f32(0.002)  # Of the squared gradient.
WINDUP = f32(4)  # A weight's variance takes no noise past this.
NOISE_STEP, LEAST_NOISE, MOST_SURPRISE = 0.01, 1e-3, 25.0
REGISTER = 16  # Floats in a vector register.


class Filter(NamedTuple):
    reads: np.ndarray  # Which entry of a longer vector each weight multiplies.
    weights: np.ndarray  # (outputs, size)
    traces: np.ndarray
    covariance: np.ndarray  # P is this less the outer product of `owed` with itself.
    owed: np.ndarray
    drifts: np.ndarray  # q, or 0 for a weight that never drifts.
    gradients: np.ndarray  # The running mean of g^2.
    levels: np.ndarray

    @classmethod
    def new(cls) -> "Filter":
        matrices, vectors = np.zeros((3, 0, 0), f32), np.zeros((3, 0), f32)
        levels = scalars(noise=1.0, meta_step=FIRST_META_STEP)
        return cls._make([np.zeros(0, np.int64), *matrices, *vectors, levels])

    def reading(
        self,
        priors: dict[int, float],
        outputs: int,
        drift: float,
        pad: int,
        still: Collection[int] = (),
    ) -> "Filter":
        """The filter for these entries. New ones start at 0, with the given prior variance.

        The size is made up to whole registers with the entry `pad`, which is always 0.
        """
        reads = np.array([*priors, *[pad] * (-len(priors) % REGISTER)])
        if np.array_equal(reads, self.reads) and outputs == len(self.weights):
            return self
        places = {read: place for place, read in enumerate(self.reads.tolist())}
        new = np.array([place for place, read in enumerate(priors) if read in places], int)
        old = np.array([places[read] for read in priors if read in places], int)
        weights, traces = np.zeros((2, outputs, len(reads)), f32)
        owed, drifts, gradients, variances = np.zeros((4, len(reads)), f32)
        variances[: len(priors)] = list(priors.values())
        drifts[: len(priors)] = [0 if read in still else drift for read in priors]
        covariance = grown(np.zeros((0, 0), f32), len(reads), len(reads))
        np.fill_diagonal(covariance, variances)
        covariance[new[:, None], new] = self.covariance[old[:, None], old]
        for fresh, known in ((weights, self.weights), (traces, self.traces)):
            fresh[: len(known), new] = known[:, old]
        for fresh, known in ((owed, self.owed), (drifts, self.drifts), (gradients, self.gradients)):
            fresh[new] = known[old]
        return Filter(reads, weights, traces, covariance, owed, drifts, gradients, self.levels)

    def without(self, reads: np.ndarray, pad: int) -> "Filter":
        """The filter with these entries unknown to it, so that `reading` starts them afresh."""
        return self._replace(reads=np.where(np.isin(self.reads, reads), pad, self.reads))


@part
def shake(filter: Filter, variance: float) -> None:
    """Doubt every weight that may drift, after the world has changed at a stroke."""
    for i in range(len(filter.drifts)):
        if filter.drifts[i] > 0 and filter.covariance[i, i] < WINDUP:
            filter.covariance[i, i] += variance


@part
def gather(filter: Filter, vector: np.ndarray, z: np.ndarray) -> None:
    for i in range(len(z)):
        z[i] = vector[np.uint64(filter.reads[i])]


@part
def spread(filter: Filter, z: np.ndarray, gain: np.ndarray, stirring: float) -> float:
    """P += stirring q; set `gain` to P z; return z'Pz. P passes through the cache only once."""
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
    if variance < 0:  # Rounding has cost P its positive definiteness: keep only its diagonal.
        variance = ZERO
        for i in range(len(z)):
            diagonal = abs(covariance[i, i])
            fill(covariance[i], 0)
            covariance[i, i], gain[i] = diagonal, diagonal * z[i]
            variance += gain[i] * z[i]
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
            keep = min(max(ONE - gain[i] * z[i] * inverse, ZERO), TRACE_DECAY)
            traces[i] = (traces[i] + step * gain[i]) * keep
    level, total = filter.levels[0], ZERO
    level.meta_step += (LAST_META_STEP - level.meta_step) / META_MEMORY
    for i in range(len(z)):
        total += filter.drifts[i]
    least: Any = max(LEAST_DRIFT, LEAST_SHARE * float(total) / len(z))
    meta_step, floor, ceiling = f32(level.meta_step), f32(least), f32(most)
    for i in range(len(z)):
        square = filter.gradients[i] + SMOOTHING * (gradient[i] * gradient[i] - filter.gradients[i])
        filter.gradients[i] = max(square, f32(1e-24))
        drift = filter.drifts[i] * (ONE + meta_step * gradient[i] / np.sqrt(filter.gradients[i]))
        filter.drifts[i] = min(max(drift, floor), ceiling) if drift > 0 else ZERO
        filter.owed[i] = gain[i] * root


@part
def weigh(filter: Filter, square: float, spread: float, reach: float) -> float:
    """Learn R from a squared error. Return S, enlarged for an error beyond `reach` deviations."""
    level = filter.levels[0]
    variance = spread + level.noise
    level.noise = next_noise(level.noise, square, variance)
    return variance * max(1.0, math.sqrt(square / variance) / reach)


@part
def next_noise(noise: float, square: float, variance: float) -> float:
    """R *= 1 + 0.01 (e^2 / S - 1) R / S."""
    surprise = min(square / variance, MOST_SURPRISE)
    return max(noise * (1 + NOISE_STEP * (surprise - 1) * noise / variance), LEAST_NOISE)
