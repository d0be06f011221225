"""Boosted trees, and the archive of past rows that they are fitted to.

Each tree is oblivious: all nodes of one level ask the same question, so a row's leaf takes a few
comparisons. One forest reads the inputs alone. The other, the booster, reads the recent past too,
and corrects the fast head.
"""

import math
from typing import NamedTuple

import numpy as np

from agent.kernels import kernel, part, scalars, settled
from agent.learners.auto.network.senses import as_goal
from agent.learners.auto.network.sheet import BOOST, HEAD, LEARN, Sheet
from agent.learners.parts.vectors import chance, f32, normalise, sigmoid
from agent.state import grown

TREES, DEPTH = 32, 6
RARE = -3.0  # The first score of a class that comes late.
ACCEPTED = 0.75  # The least share of new rows that enter a full archive.
HEAD_TRUST, HEAD_DOUBT = 0.7, 0.08  # The booster starts from this much of the head's clipped logit.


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
        biases = grown(self.biases, outputs, fill=RARE * (outputs > 1))
        return self._replace(leaves=grown(self.leaves, TREES, 1 << DEPTH, outputs), biases=biases)


class Archive(NamedTuple):
    """A random sample of past rows, in which recent ones are more likely."""

    cells: np.ndarray  # (columns, slots)
    targets: np.ndarray
    scores: np.ndarray  # (2, outputs, slots): each forest's sum for each row.
    gains: np.ndarray  # (2, columns): what each forest's splits on a column have lately gained.
    turns: np.ndarray  # Trees that each forest has fitted,
    credits: np.ndarray  # and the share of one that it is owed.
    totals: np.ndarray

    @classmethod
    def new(cls) -> "Archive":
        rows = np.zeros((0, 0), f32), np.zeros(0), np.zeros((2, 0, 0))
        forests = np.zeros((2, 0)), np.zeros(2, np.int64), np.ones(2)
        return cls(*rows, *forests, scalars(size=0, offered=0))

    def resized(self, columns: int, room: int, outputs: int, slots: int) -> "Archive":
        return self._replace(
            cells=grown(self.cells, room, slots, fill=np.nan),
            targets=grown(self.targets, slots),
            scores=grown(self.scores, 2, outputs, slots, fill=RARE * (outputs > 1)),
            gains=grown(self.gains, 2, columns),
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


@part
def interpret(score: np.ndarray, classes: bool, frame: np.ndarray, estimate: np.ndarray) -> None:
    """A forest's sums as estimates of the goals."""
    if not classes:
        estimate[0] = as_goal(score[0], frame)
        return
    total = 0.0
    for output in range(len(score)):
        estimate[output] = sigmoid(f32(score[output]))
        total += estimate[output]
    normalise(estimate, total)


@settled
@kernel
def boost(booster: Trees, archive: Archive, sheet: Sheet) -> None:
    """Correct the fast head's estimates, and offer the rows that are learned to the archive."""
    for row in range(len(sheet.cells)):
        score, frame, estimates = sheet.scores[1, row], sheet.frames[row], sheet.estimates[row]
        for output, estimate in enumerate(estimates[HEAD]):
            if sheet.classes:
                share = min(max(estimate, HEAD_DOUBT), 1 - HEAD_DOUBT)
                score[output] = HEAD_TRUST * math.log(share / (1 - share))
            else:
                score[output] = frame[0] + frame[1] * estimate
        add_score(booster, sheet.cells[row], score)
        interpret(score, sheet.classes, frame, estimates[BOOST])
        if sheet.wants[LEARN, row]:
            _offer(archive, sheet, row)


@part
def _offer(archive: Archive, sheet: Sheet, row: int) -> None:
    """Reservoir sampling, with a floor under the chance to enter."""
    total, slots = archive.totals[0], len(archive.targets)
    total.offered += 1
    slot = total.size
    if slot == slots:
        slot = int(chance(total.offered, 0) * min(total.offered, slots / ACCEPTED))
    if slot >= slots:
        return
    total.size = max(total.size, slot + 1)
    archive.targets[slot] = sheet.targets[row]
    for column, cell in enumerate(sheet.cells[row]):
        archive.cells[column, slot] = cell
    for forest in range(2):
        for output, score in enumerate(sheet.scores[forest, row]):
            archive.scores[forest, output, slot] = score
