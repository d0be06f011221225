"""Small classic problems for comparing learning rules. Each gives so many examples for a seed."""

import numpy as np

from streams.base import Chunk


def plane(count: int, seed: int) -> Chunk:
    """Which side of a plane ten normal inputs lie on."""
    random = np.random.default_rng(seed)
    weights, X = random.normal(size=10), random.normal(size=(count, 10))
    return X, X @ weights > 0


def parity(count: int, seed: int, bits: int = 3) -> Chunk:
    X = np.random.default_rng(seed).integers(2, size=(count, bits))
    return X.astype(float), X.sum(axis=1) % 2 == 1


def spirals(count: int, seed: int) -> Chunk:
    """Two spirals of three turns, each the other's mirror image through the centre."""
    along, arm = np.random.default_rng(seed).random((2, count))
    angle, radius = 6 * np.pi * along, (6.5 - 6 * along) * np.where(arm < 0.5, 1, -1)
    return np.column_stack([radius * np.sin(angle), radius * np.cos(angle)]), arm < 0.5


def surface(count: int, seed: int) -> Chunk:
    """sin(2 a) + b c, with noise of 0.1."""
    a, b, c, noise = np.random.default_rng(seed).normal(size=(4, count))
    return np.column_stack([a, b, c]), np.sin(2 * a) + b * c + noise / 10


def clusters(count: int, seed: int) -> Chunk:
    """Twelve clusters in eight inputs. Every other one is of the class True."""
    random = np.random.default_rng(seed)
    centres, which = random.normal(size=(12, 8)), random.integers(12, size=count)
    return centres[which] + random.normal(0, 0.3, (count, 8)), which % 2 == 0
