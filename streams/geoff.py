"""Sutton's generic online feature-finding problem: fixed hidden features, drifting outputs."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from streams.base import CHUNK, Stream, changing

MATCH = 0.6
"""The share of input bits that must agree with a unit's weights for it to fire."""


def geoff(
    seed: int = 0,
    examples: int | None = None,
    *,
    inputs: int = 20,
    units: int = 50,
    period: int | None = 100,
    noise: float = 0.0,
    density: ArrayLike = 0.5,
    concept: str = "geoff",
) -> Stream:
    """A sum of hidden threshold units over random bits, with output weights of -1, 0 or +1.

    One output weight takes another value every `period` examples (never, for None). `noise` is the
    standard deviation added to the target, and `density` the chance that a bit is 1, for all bits
    or for each. The stream's truth is each example's hidden units (`truth[:, 0]`) and output
    weights (`truth[:, 1]`).
    """

    def generate() -> Iterator[tuple[np.ndarray, ...]]:
        rng = np.random.default_rng(seed)
        hidden = rng.choice([-1.0, 1.0], (inputs, units))
        thresholds = round(MATCH * inputs, 9) - (hidden < 0).sum(axis=0)
        weights = rng.choice([-1.0, 0.0, 1.0], units)

        def move(weights: np.ndarray) -> None:
            unit = rng.integers(units)
            weights[unit] = (weights[unit] + 1 + rng.integers(1, 3)) % 3 - 1

        for start in count(0, CHUNK):
            X = (rng.random((CHUNK, inputs)) < np.asarray(density)).astype(float)
            features = (X @ hidden >= thresholds).astype(float)
            history = changing(weights, start, period, move)
            y = (features * history).sum(axis=1) + noise * rng.standard_normal(CHUNK)
            yield X, y, np.stack([features, history], axis=1)

    return Stream(concept, generate, examples)
