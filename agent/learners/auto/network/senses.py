"""Raw rows to cells, signals and goals."""

from typing import NamedTuple

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, part, settled
from agent.learners.auto.network.sheet import ALL, BIAS, FAR, INPUTS, LEARN, LIMIT, NEAR, Sheet
from agent.learners.parts.scaler import Scaler, observe, standardised, unstandardised
from agent.learners.parts.vectors import ZERO, chance, clip, f32
from agent.state import grown

SIGNAL_LIMIT = f32(5)
CELL_LIMIT = 1e30
PRECISION = 1000.0  # Scales that a column's mean may lie from its origin, for float32's sake.
YOUNG, WATCHED = 1000, 32  # After so many rows, about so many columns a row move the scaler.


class Senses(NamedTuple):
    inputs: Scaler
    target: Scaler
    origins: np.ndarray
    centres: np.ndarray  # The scaler's means less the origins, and its gains, as of `refresh`.
    gains: np.ndarray

    @classmethod
    def new(cls) -> "Senses":
        return cls(Scaler.new(), Scaler.new(1), np.zeros(0), np.zeros(0, f32), np.zeros(0, f32))

    def widened(self, width: int) -> "Senses":
        return Senses(self.inputs.widened(width), self.target, *(grown(a, width) for a in self[2:]))


@part
def signal(cell: np.float32, centre: np.float32, gain: np.float32) -> np.float32:
    value = (cell - centre) * gain
    return min(max(value, -SIGNAL_LIMIT), SIGNAL_LIMIT) if value == value else ZERO


@part
def as_goal(value: float, frame: np.ndarray) -> float:
    """A value of the target, standardised by a row's frame."""
    return clip((value - frame[0]) / frame[1], LIMIT) if frame[1] > 0 else 0.0


@settled
@kernel
def sense(senses: Senses, rows: Rows, targets: np.ndarray, totals: np.ndarray, sheet: Sheet) -> int:
    """With no targets, nothing is to be learned. Return how many rows are steady."""
    values, width, count, steady = rows.values, len(senses.gains), totals[0].count, 0
    totals[0].count += len(targets)
    for row in range(len(values)):
        cells, signals = sheet.cells[row, INPUTS:], sheet.signals[row, BIAS + 1 :]
        for i in range(width):
            offset = values[row, i] - senses.origins[i]
            cells[i] = np.sign(offset) * CELL_LIMIT if abs(offset) > CELL_LIMIT else offset
        for i in range(width):
            signals[i] = signal(cells[i], senses.centres[i], senses.gains[i])
        sheet.signals[row, BIAS] = 1
        sheet.frames[row, 0] = 0.0 if sheet.classes else senses.target.means[0]
        sheet.frames[row, 1] = 1.0 if sheet.classes else np.sqrt(senses.target.variances[0])
        sheet.wants[ALL, row] = sheet.wants[FAR if rows.steady[row] else NEAR, row] = True
        steady += rows.steady[row]
        if not len(targets):
            continue
        sheet.wants[LEARN, row], sheet.targets[row] = True, targets[row]
        if not sheet.classes:
            sheet.goals[row, 0] = goal = standardised(senses.target, 0, targets[row], LIMIT)
            if abs(goal) == LIMIT:
                sheet.targets[row] = unstandardised(senses.target, 0, goal)
            observe(senses.target, 0, targets[row])
        if count + row < YOUNG or chance(count + row, 0) * width < WATCHED:
            for i in range(width):
                observe(senses.inputs, i, values[row, i])
    return steady


@settled
@kernel
def refresh(senses: Senses, moved: np.ndarray) -> bool:
    """Take up the scaler's latest view. Mark the columns whose origin `moved`, and say if any."""
    any_moved = False
    for i in range(len(moved)):
        mean, gain = senses.inputs.means[i], senses.inputs.gains[i]
        moved[i] = abs(mean - senses.origins[i]) * gain > PRECISION
        if moved[i]:
            senses.origins[i], any_moved = mean, True
        centre = mean - senses.origins[i]
        usable = abs(centre) < CELL_LIMIT and gain < CELL_LIMIT
        senses.centres[i], senses.gains[i] = (centre, gain) if usable else (0.0, 0.0)
    return any_moved
