"""Kernels that fit one set of parents, and that rank the candidates for one more.

Matrices are (candidates, rows). A `tolerance` of 0 means two classes, with targets of 0 and 1.
"""

import math

import numpy as np

from agent.kernels import kernel, part
from agent.learners.parts.vectors import dot

RIDGE = 1e-4  # Keeps the weights finite where the classes can be separated.
STEPS = 25
NOISE = 0.15  # The largest share of wrong labels that the ranking allows for.
FENCE = 10.0  # A value is wild if it lies this many 10%-to-90% spans outside that span.
BITS = 1 / math.log(2)  # In a nat.


@kernel
def standardise(
    raw: np.ndarray, sample: np.ndarray, z: np.ndarray, tame: np.ndarray, moments: np.ndarray
) -> None:
    """Fill `raw`'s gaps with the mean, and clip wild values in `z`. `sample` has sorted rows."""
    for j in range(len(raw)):
        known = sample.shape[1]
        while known and sample[j, known - 1] != sample[j, known - 1]:
            known -= 1
        low, high = sample[j, known // 10], sample[j, max(known - 1 - known // 10, 0)]
        origin, reach = (low, FENCE * (high - low)) if known else (0.0, 0.0)
        low, high = (low - reach, high + reach) if reach > 0 else (-math.inf, math.inf)
        count, total = 0, 0.0
        for i in range(raw.shape[1]):
            tame[j, i] = (raw[j, i] >= low) & (raw[j, i] <= high)
            count += tame[j, i]
            total += raw[j, i] - origin if tame[j, i] else 0.0
        mean, squares = origin + total / max(count, 1), 0.0
        for i in range(raw.shape[1]):
            raw[j, i] = raw[j, i] if raw[j, i] == raw[j, i] else mean
            z[j, i] = min(max(raw[j, i], low), high) - mean
            squares += z[j, i] * z[j, i]
        scale = math.sqrt(squares / raw.shape[1])
        scale = scale if scale > 1e-14 * abs(mean) else 0.0
        for i in range(raw.shape[1]):
            z[j, i] *= 1 / scale if scale else 0.0
        moments[j, 0], moments[j, 1] = mean, scale


@kernel
def merge(
    raw: np.ndarray,
    z: np.ndarray,
    chosen: np.ndarray,
    y: np.ndarray,
    table: np.ndarray,
    groups: np.ndarray,
) -> int:
    """Group the rows that are equal on the chosen parents and the target, by hashing.

    `groups` gets each group's first row and its size. The length of `table` is a power of two.
    """
    for slot in range(len(table)):
        table[slot] = -1
    count, mask = 0, len(table) - 1
    for i in range(len(y)):
        key = min(abs(y[i]), 1e3)
        for j in chosen:
            key = 0.7548776662 * key + z[j, i]
        slot = int(key * 1234567.891) & mask
        while table[slot] >= 0:
            first = groups[0, table[slot]]
            same = y[first] == y[i]
            for j in chosen:
                same &= raw[j, first] == raw[j, i]
            if same:
                break
            slot = (slot + 1) & mask
        if table[slot] < 0:
            table[slot], groups[0, count], groups[1, count] = count, i, 0
            count += 1
        groups[1, table[slot]] += 1
    return count


@kernel
def fit(
    z: np.ndarray,
    tame: np.ndarray,
    chosen: np.ndarray,
    y: np.ndarray,
    tolerance: float,
    groups: np.ndarray,
    count: int,
    space: np.ndarray,
    system: np.ndarray,
    weights: np.ndarray,
) -> float:
    """Newton's method from weights of 0, the bias last. Return the loss in bits.

    Classes get logistic regression. Numbers get least squares on the tame rows, reweighted by
    1 / (1 + (r / s)^2), where s is the geometric mean of |r| + tolerance.
    """
    size, sums, slopes, curvatures = len(weights), space[-1], space[-2], space[-3]
    step, trusted, loss, before = system[-1], space[-4], 0.0, math.inf
    for g in range(count):
        space[size - 1, g], trusted[g] = 1.0, groups[1, g]
        for a in range(size - 1):
            space[a, g] = z[chosen[a], groups[0, g]]
            trusted[g] *= tame[chosen[a], groups[0, g]]
    for turn in range(STEPS):
        _combine(space, weights, count, sums)
        loss = 0.0
        for g in range(count):
            target, rows = y[groups[0, g]], groups[1, g]
            if tolerance:
                loss += rows * math.log(1 + abs(target - sums[g]) / tolerance)
            else:
                odds = math.exp(-abs(sums[g]))
                slopes[g] = rows * (target - (1.0 if sums[g] > 0 else odds) / (1 + odds))
                curvatures[g] = rows * odds / (1 + odds) ** 2
                loss += rows * (math.log(1 + odds) + max(sums[g], 0.0) - target * sums[g])
        if abs(before - loss) < 0.02 + 1e-3 * loss or turn == STEPS - 1:
            break
        if loss > before and not tolerance:  # The last step was too long.
            for a in range(size):
                step[a] /= 2
                weights[a] -= step[a]
            continue
        before = loss
        if tolerance:
            typical = tolerance * math.exp(loss / len(y)) if turn else 10.0
            for g in range(count):
                residual = y[groups[0, g]] - sums[g]
                curvatures[g] = trusted[g] / (1 + (residual / typical) ** 2)
                slopes[g] = curvatures[g] * residual
        _normal_equations(space, size, count, 1e-9 if tolerance else RIDGE, system)
        for a in range(size):
            step[a] -= 0.0 if tolerance else RIDGE * weights[a]
        _forward(system, size, step)
        for a in range(size - 1, -1, -1):
            for b in range(a + 1, size):
                step[a] -= system[b, a] * step[b]
            step[a] /= system[a, a]
            weights[a] += step[a]
    return loss * BITS


@kernel
def rank(
    z: np.ndarray,
    chosen: np.ndarray,
    y: np.ndarray,
    tolerance: float,
    weights: np.ndarray,
    space: np.ndarray,
    system: np.ndarray,
    gains: np.ndarray,
) -> None:
    """The bits that each candidate would save, to second order (Rao's score statistic).

    The doubt left in the surest rows is put down to wrong labels, so they have little say.
    """
    size, count, sums, slopes, curvatures = len(weights), len(y), space[-1], space[-2], space[-3]
    for i in range(count):
        space[size - 1, i] = 1.0
        for a in range(size - 1):
            space[a, i] = z[chosen[a], i]
    _combine(space, weights, count, sums)
    typical, surest = tolerance, 0.0
    for i in range(count):
        typical += min(abs(y[i] - sums[i]), 10.0) / count
        surest = max(surest, abs(sums[i]))
    noise = min(0.9 / (1 + math.exp(surest)), NOISE)
    for i in range(count):
        if tolerance:
            slopes[i] = min(max((y[i] - sums[i]) / typical, -3.0), 3.0) / typical
            curvatures[i] = 1 / typical**2
        else:
            share = 1 / (1 + math.exp(-sums[i]))
            variance = share * (1 - share) + 1e-4
            say = 1 - noise * (1 - noise) / variance
            slopes[i], curvatures[i] = say * (y[i] - share), say * say * variance
    _normal_equations(space, size, count, RIDGE, system)
    pull, overlap = system[-1], system[-2]
    _forward(system, size, pull)
    for j in range(len(z)):
        for i in range(count):
            sums[i] = curvatures[i] * z[j, i]
        slope, whole = dot(slopes[:count], z[j]), dot(sums[:count], z[j])
        for a in range(size):
            overlap[a] = dot(sums[:count], space[a])
        _forward(system, size, overlap)
        slope -= dot(overlap[:size], pull)
        left = whole - dot(overlap[:size], overlap)
        gains[j] = BITS * slope * slope / (2 * max(left, 0.0) + 1e-6 * whole + 1e-3)


@part
def _combine(space: np.ndarray, weights: np.ndarray, count: int, sums: np.ndarray) -> None:
    for i in range(count):
        sums[i] = 0.0
    for a in range(len(weights)):
        weight, x = weights[a], space[a]
        for i in range(count):
            sums[i] += weight * x[i]


@part
def _normal_equations(
    space: np.ndarray, size: int, count: int, ridge: float, system: np.ndarray
) -> None:
    """Put Cholesky's factor of X' diag(curvatures) X + ridge in `system`, and X' slopes last."""
    weighted, slopes, curvatures = space[-1], space[-2], space[-3]
    for a in range(size):
        x = space[a]
        system[-1, a] = dot(x[:count], slopes)
        for i in range(count):
            weighted[i] = curvatures[i] * x[i]
        for b in range(a + 1):
            entry = dot(weighted[:count], space[b])
            for c in range(b):
                entry -= system[a, c] * system[b, c]
            system[a, b] = entry / system[b, b] if b < a else math.sqrt(max(entry, 0.0) + ridge)


@part
def _forward(factor: np.ndarray, size: int, vector: np.ndarray) -> None:
    for a in range(size):
        for b in range(a):
            vector[a] -= factor[a, b] * vector[b]
        vector[a] /= factor[a, a]
