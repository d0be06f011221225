"""The context-sensitive language a^n b^n c^n, as Chalup and Blair present it."""

from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from streams.base import Chunk, Stream

STRINGS = 30
"""In one of the paper's sequences."""

FIRST_STAGE = 3


def anbncn(
    seed: int = 0,
    examples: int | None = None,
    *,
    depth: int = 8,
    lesson: int | None = None,
    concept: str = "anbncn",
) -> Stream:
    """Strings of random depth n, end to end. `x` shows one symbol and `y` is the next.

    Depths run from 1 to `depth`. With `lesson`, the deepest starts at 3 and rises by one after each
    `lesson` sequences of 30 strings. The stream's truth is whether each label could be known, which
    it can after a b or a c.
    """
    if depth < 1 or (lesson is not None and lesson < 1):
        raise ValueError(f"depth and lesson must be at least 1, not {depth} and {lesson}")

    def generate() -> Iterator[tuple[np.ndarray, ...]]:
        rng = np.random.default_rng(seed)
        for sequence in count():
            deepest = min(depth, FIRST_STAGE + sequence // lesson) if lesson else depth
            X, y = spelled(rng.integers(1, deepest + 1, STRINGS))
            yield X, y, X[:, 0] > 0

    return Stream(concept, generate, examples)


def spelled(depths: Iterable[int]) -> Chunk:
    """Strings of these depths, where a is (-1, 1, 1), b is (1, -1, 1) and c is (1, 1, -1)."""
    symbols = np.concatenate([np.repeat([0, 1, 2], depth) for depth in depths])
    return 1 - 2 * np.eye(3)[symbols], np.array(["a", "b", "c"])[np.roll(symbols, -1)]
