"""A random sample of past rows, in which recent ones are more likely. The forests train on it."""

import math
from typing import NamedTuple

import numpy as np

from agent.kernels import kernel, part, scalars
from agent.learners.auto.network.forest import Trees, add_score
from agent.learners.auto.network.maths import chance, clip, f32, sigmoid
from agent.learners.auto.network.sheet import BOOST, HEAD, Sheet
from agent.state import grown


class Archive(NamedTuple):
    cells: np.ndarray  # (columns, slots)
    targets: np.ndarray
    totals: np.ndarray

    @classmethod
    def new(cls) -> "Archive":
        return cls(np.zeros((0, 0), f32), np.zeros(0), scalars(size=0, offered=0))

    def resized(self, columns: int, slots: int) -> "Archive":
        cells = grown(self.cells, columns, slots, fill=np.nan)
        return Archive(cells, grown(self.targets, slots), self.totals)


@part
def interpret(score: np.ndarray, classes: bool, frame: np.ndarray, estimate: np.ndarray) -> None:
    """A forest's scores as estimates of the goals."""
    if not classes:
        estimate[0] = clip((score[0] - frame[0]) / frame[1], 30.0) if frame[1] > 0 else 0.0
        return
    total = 0.0
    for output in range(len(score)):
        estimate[output] = sigmoid(f32(score[output]))
        total += estimate[output]
    for output in range(len(score)):
        estimate[output] /= total


@kernel
def boost(trees: Trees, classes: bool, sheet: Sheet) -> None:
    """Correct the fast head's estimates by the forest that also reads the recent past."""
    for row in range(len(sheet.cells)):
        score, (mean, scale) = sheet.boosts[1, row], sheet.frames[row]
        for output in range(len(score)):
            estimate = sheet.estimates[row, HEAD, output]
            share = min(max(estimate, 0.03), 1 - 0.03)
            score[output] = (
                1.0 * math.log(share / (1 - share)) if classes else mean + scale * estimate * 1.0
            )
        add_score(trees, sheet.cells[row], score)
        interpret(score, classes, sheet.frames[row], sheet.estimates[row, BOOST])


@kernel
def file(archive: Archive, fitted: tuple[np.ndarray, np.ndarray], sheet: Sheet) -> None:
    """Put learned rows in the archive, with the forests' scores for them."""
    total, slots = archive.totals[0], len(archive.targets)
    for row in range(len(sheet.cells)):
        if not sheet.learning[row]:
            continue
        total.offered += 1
        slot = total.size
        if slot < slots:
            total.size += 1
        else:
            slot = int(chance(total.offered, 0) * min(total.offered, slots / 0.5))
            if slot >= slots:
                continue
        archive.targets[slot] = sheet.targets[row]
        for column in range(sheet.cells.shape[1]):
            archive.cells[column, slot] = sheet.cells[row, column]
        for forest in range(2):
            for output in range(len(fitted[forest])):
                fitted[forest][output, slot] = sheet.boosts[forest, row, output]
