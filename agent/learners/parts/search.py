"""Improve a vector from its cost alone. Every search has the signature `Search`."""

import math
from collections.abc import Callable

import numpy as np

Cost = Callable[[np.ndarray, float], float]
"""The cost of a vector. Once it is known to be over the given bound, any such value will do."""

Search = Callable[[Cost, np.ndarray, int, float, np.random.Generator], np.ndarray]
"""From a start, a count of evaluations and the size of a mutation, to the best vector found."""


def hill_climb(
    cost: Cost, start: np.ndarray, evaluations: int, mutation: float, random: np.random.Generator
) -> np.ndarray:
    """(1+1) evolution: mutate every number, and keep the mutant unless it is worse."""
    best, lowest = start, cost(start, math.inf)
    for _ in range(evaluations):
        mutant = best + random.normal(0, mutation, len(best))
        if (found := cost(mutant, lowest)) <= lowest:
            best, lowest = mutant, found
    return best
