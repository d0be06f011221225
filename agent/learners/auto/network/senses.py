"""Raw rows to cells, signals and goals."""

from typing import NamedTuple

import numpy as np

from agent.kernels import kernel, part
from agent.learners.auto.network.maths import ZERO, chance, f32
from agent.learners.auto.network.sheet import BIAS, INPUTS, Sheet
from agent.learners.parts.scaler import Scaler, observe, standardised, unstandardised
from agent.state import grown

SIGNAL_LIMIT = f32(5)
GOAL_LIMIT = 30.0  # Scales from the mean. Real peaks get this far; wild labels go no further.
CELL_LIMIT = 1e30
PRECISION = 1000.0  # Scales that a column's mean may lie from its origin, for float32's sake.
WATCHED = 32  # Once there are many rows, about this many columns a row move the scaler.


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


@kernel
def sense(
    senses: Senses, values: np.ndarray, targets: np.ndarray, classes: bool, count: int, sheet: Sheet
) -> None:
    origins, centres, gains, width = senses.origins, senses.centres, senses.gains, values.shape[1]
    for row in range(len(values)):
        cells, signals = sheet.cells[row, INPUTS:], sheet.signals[row, BIAS + 1 :]
        for i in range(width):
            offset = values[row, i] - origins[i]
            cells[i] = (
                CELL_LIMIT
                if offset > CELL_LIMIT
                else -CELL_LIMIT
                if offset < -CELL_LIMIT
                else offset
            )
        for i in range(width):
            signals[i] = signal(cells[i], centres[i], gains[i])
        sheet.signals[row, BIAS] = 1
        sheet.frames[row, 0] = 0.0 if classes else senses.target.means[0]
        sheet.frames[row, 1] = 1.0 if classes else np.sqrt(senses.target.variances[0])
        if not len(targets):
            continue
        sheet.learning[row], sheet.targets[row] = True, targets[row]
        if not classes:
            sheet.goals[row, 0] = goal = standardised(senses.target, 0, targets[row], GOAL_LIMIT)
            if abs(goal) == GOAL_LIMIT:
                sheet.targets[row] = unstandardised(senses.target, 0, goal)
            observe(senses.target, 0, targets[row])
        if count + row < 1000 or chance(count + row, 0) * width < WATCHED:
            for i in range(width):
                observe(senses.inputs, i, values[row, i])


@kernel
def refresh(senses: Senses, shifts: np.ndarray) -> bool:
    """Take up the scaler's latest view. Return whether any origin moved, by `shifts`."""
    moved = False
    for i in range(len(shifts)):
        mean, gain = senses.inputs.means[i], senses.inputs.gains[i]
        offset = mean - senses.origins[i]
        far = abs(offset) * gain > PRECISION
        shifts[i] = offset if far else 0.0
        if far:
            senses.origins[i], offset, moved = mean, 0.0, True
        usable = abs(offset) < CELL_LIMIT and gain < CELL_LIMIT
        senses.centres[i], senses.gains[i] = (offset, gain) if usable else (0.0, 0.0)
    return moved
