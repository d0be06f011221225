"""The tracking task of Sutton's IDBD: a linear target whose few relevant weights flip."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from streams.base import CHUNK, Stream, changing


def drift(
    seed: int = 0,
    examples: int | None = None,
    *,
    inputs: int = 20,
    relevant: int = 5,
    period: int | None = 20,
    concept: str = "drift",
) -> Stream:
    """A signed sum of the first `relevant` normal inputs; one sign flips every `period` examples.

    The stream's truth is each example's weights.
    """

    def generate() -> Iterator[tuple[np.ndarray, ...]]:
        rng = np.random.default_rng(seed)
        weights = np.zeros(inputs)
        weights[:relevant] = rng.choice([-1.0, 1.0], relevant)

        def flip(weights: np.ndarray) -> None:
            weights[rng.integers(relevant)] *= -1

        for start in count(0, CHUNK):
            X = rng.standard_normal((CHUNK, inputs))
            history = changing(weights, start, period, flip)
            yield X, (X * history).sum(axis=1), history

    return Stream(concept, generate, examples)
