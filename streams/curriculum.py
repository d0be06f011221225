"""A stream of many concepts that build on one another, over inputs few enough to list."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import Any, Literal

import numpy as np

from streams.base import CHUNK, Example, check_examples

Order = Literal["shuffled", "teacher"]


@dataclass(frozen=True, eq=False)
class Concept:
    """One concept's ground truth: every possible input `X`, its label `y`, and how it is built."""

    name: str
    layer: int
    parents: tuple[str, ...]
    X: dict[str, np.ndarray]
    y: np.ndarray

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        columns = (column.tolist() for column in self.X.values())
        return [dict(zip(self.X, row, strict=True)) for row in zip(*columns, strict=True)]


class Syllabus:
    """Defines concepts, each from inputs and earlier concepts, over a table of all inputs."""

    def __init__(self, X: dict[str, np.ndarray]) -> None:
        self.X = X
        self.concepts: dict[str, Concept] = {}

    def define(self, name: str, rule: Callable[..., np.ndarray], *parents: str) -> None:
        values = (self.X[p] if p in self.X else self.concepts[p].y for p in parents)
        layer = 1 + max(0 if p in self.X else self.concepts[p].layer for p in parents)
        self.concepts[name] = Concept(name, layer, parents, self.X, rule(*values))


@dataclass(frozen=True)
class Curriculum:
    """Examples of several concepts. Every pass over it starts again from the seed.

    In the order "shuffled" each example's concept is drawn at random. The "teacher" gives `lesson`
    examples of one concept at a time, lower layers first, and then starts over. A share `noise` of
    labels is replaced by another of the concept's values.
    """

    concepts: dict[str, Concept]
    seed: int
    examples: int | None
    order: Order
    lesson: int
    noise: float

    def __post_init__(self) -> None:
        check_examples(self.examples)
        if self.order not in ("shuffled", "teacher"):
            raise ValueError(f"order must be 'shuffled' or 'teacher', not {self.order!r}")
        if not 0 <= self.noise <= 1:
            raise ValueError(f"noise is a share of labels, from 0 to 1, not {self.noise}")
        if self.lesson < 1:
            raise ValueError(f"lesson must be at least 1, not {self.lesson}")

    def __iter__(self) -> Iterator[Example]:
        return islice(self._generate(), self.examples)

    def _generate(self) -> Iterator[Example]:
        rng = np.random.default_rng(self.seed)
        concepts = sorted(self.concepts.values(), key=lambda concept: concept.layer)
        sizes = np.array([len(concept.y) for concept in concepts])
        for start in count(0, CHUNK):
            if self.order == "teacher":
                taught = np.arange(start, start + CHUNK) // self.lesson % len(concepts)
            else:
                taught = rng.integers(len(concepts), size=CHUNK)
            rows = rng.integers(sizes[taught])
            # Drawn whatever the noise, so that a seed gives the same inputs with and without it.
            wrong, picks = rng.random(CHUNK) < self.noise, rng.random(CHUNK)
            for index, row, is_wrong, pick in zip(taught, rows, wrong, picks, strict=True):
                concept = concepts[index]
                label = concept.y[row]
                if is_wrong:
                    others = np.unique(concept.y[concept.y != label])
                    label = others[int(pick * len(others))]
                yield concept.name, dict(concept.rows[row]), label.item()
