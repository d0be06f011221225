"""A number's distribution, given by its mean and then its quantiles at fixed levels.

Between and beyond those, a quantile is linear in the logit of its level, so tails are exponential.
"""

import math

import numpy as np

from agent.kernels import kernel, part

_LOWER = np.array([0.0001, 0.005, 0.02, 0.05, 0.15, 0.3])
LEVELS = np.round([*_LOWER, 0.5, *(1 - _LOWER[::-1])], 4)
LOGITS = np.log(LEVELS / (1 - LEVELS))
KNOTS = len(LEVELS)
MEAN, WIDTH = 0, 1 + KNOTS  # A column, and the count of them.
LOW, MEDIAN, HIGH = (1 + LEVELS.tolist().index(level) for level in (0.05, 0.5, 0.95))


def at(distributions: np.ndarray, level: float) -> np.ndarray:
    """Each row's quantile, for a level from the first of LEVELS to the last."""
    place = float(np.interp(math.log(level / (1 - level)), LOGITS, range(KNOTS)))
    knot = min(round(place) if level in LEVELS else int(place), KNOTS - 1)
    below, above = distributions[:, 1 + knot], distributions[:, 1 + min(knot + 1, KNOTS - 1)]
    return below if level in LEVELS else below + (place - knot) * (above - below)


@part
def surprise(distribution: np.ndarray, label: float) -> float:
    """The chance of a label at least as far into either tail: twice that of the nearer one."""
    knots, side = distribution[1:], 1 if label > distribution[MEDIAN] else -1
    if not abs(label - distribution[MEDIAN]) > 0:
        return 1.0 if label == distribution[MEDIAN] else math.nan
    outer = MEDIAN - 1 + side
    while 0 < outer < KNOTS - 1 and side * (label - knots[outer]) > 0:
        outer += side
    inner = outer - side
    along = abs(label - knots[inner]) / abs(knots[outer] - knots[inner])
    return 2 / (1 + math.exp(abs(LOGITS[inner] + along * (LOGITS[outer] - LOGITS[inner]))))


@kernel
def pool(distributions: np.ndarray, order: np.ndarray, pooled: np.ndarray) -> None:
    """Mix each group of distributions, (groups, members, WIDTH), in equal parts.

    Each quantile stands for the levels nearest to its own. `order` sorts a group's quantiles.
    """
    members = distributions.shape[1]
    for group in range(len(pooled)):
        knot, mass, last_level, last_value = 0, 0.0, 0.0, math.nan
        for index in order[group]:
            own = index % KNOTS
            value = distributions[group, index // KNOTS, 1 + own]
            below = (LEVELS[own] + LEVELS[own - 1]) / 2 if own else 0.0
            above = (LEVELS[own] + LEVELS[own + 1]) / 2 if own < KNOTS - 1 else 1.0
            level, mass = mass + (LEVELS[own] - below) / members, mass + (above - below) / members
            while knot < KNOTS and LEVELS[knot] <= level:
                back = (level - LEVELS[knot]) / (level - last_level) * (value - last_value)
                pooled[group, 1 + knot], knot = value - (back if back == back else 0.0), knot + 1
            last_level, last_value = level, value
        for rest in range(knot, KNOTS):
            pooled[group, 1 + rest] = last_value
