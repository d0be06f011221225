"""A sum of oblivious trees.

All nodes of one level of a tree ask the same question, so a row's leaf takes a few comparisons.
"""

from typing import NamedTuple

import numpy as np

from agent.kernels import part
from agent.learners.parts.vectors import f32
from agent.state import grown

TREES, DEPTH = 32, 6
RARE = -3.0  # The first score of a class that comes late.


class Trees(NamedTuple):
    columns: np.ndarray  # (TREES, DEPTH)
    thresholds: np.ndarray  # A missing value is below any.
    leaves: np.ndarray  # (TREES, 2^DEPTH, outputs)
    biases: np.ndarray

    @classmethod
    def new(cls) -> "Trees":
        questions = np.zeros((TREES, DEPTH), np.uint16), np.full((TREES, DEPTH), np.inf, f32)
        return cls(*questions, np.zeros((TREES, 1 << DEPTH, 0)), np.zeros(0))

    def resized(self, outputs: int) -> "Trees":
        """With no outputs, the trees are given up."""
        return Trees(
            grown(self.columns, TREES, DEPTH),
            grown(self.thresholds, TREES, DEPTH),
            grown(self.leaves, TREES, 1 << DEPTH, outputs),
            grown(self.biases, outputs, fill=RARE * (outputs > 1)),
        )


@part
def add_score(trees: Trees, cells: np.ndarray, score: np.ndarray) -> None:
    for output in range(len(score)):
        score[output] += trees.biases[output]
    for tree in range(TREES):
        leaf = 0
        for level in range(DEPTH):
            leaf |= (cells[trees.columns[tree, level]] > trees.thresholds[tree, level]) << level
        for output in range(len(score)):
            score[output] += trees.leaves[tree, np.uint64(leaf), output]
