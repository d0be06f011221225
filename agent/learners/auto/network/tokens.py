"""A linear expert on hashed categories and words: a Kalman filter with a diagonal covariance."""

import math
from typing import NamedTuple

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, part, scalars, settled
from agent.learners.auto.network.sheet import CONSTANT, LEARN, LINE, TOKENS, Sheet
from agent.learners.parts.kalman import next_noise
from agent.learners.parts.vectors import clip, f32, softmax

SIZES = (1 << 13, 1 << 16, 1 << 20)
CROWDED = 1 / 8
NUMBER_PRECISION, CLASS_PRECISION = 3.0, 2.0  # Of a weight that has never been used.
MOST_PRECISION = 2000.0  # So that no weight stops learning.
SURE = 1e-3  # A class's error below which there is nothing to learn.


class Tokens(NamedTuple):
    table: np.ndarray  # (size, 2): a weight, and the precision that it has gained.
    totals: np.ndarray

    @classmethod
    def new(cls) -> "Tokens":
        return cls(np.zeros((SIZES[0], 2), f32), scalars(used=0, noise=1.0))

    def with_room(self) -> "Tokens":
        """A larger table if this one is crowded. Copies of the old one keep every answer."""
        size = len(self.table)
        if size == SIZES[-1] or self.totals["used"][0] < CROWDED * size:
            return self
        table = np.tile(self.table, (SIZES[SIZES.index(size) + 1] // size, 1))
        return self._replace(table=table)


@settled
@kernel
def weigh(tokens: Tokens, rows: Rows, sheet: Sheet) -> None:
    """For classes, a softmax over the tokens' weights. For a number, they correct the line."""
    for row in range(len(sheet.cells)):
        own, estimates = (
            rows.tokens[rows.offsets[row] : rows.offsets[row + 1]],
            sheet.estimates[row],
        )
        if not len(own):
            continue
        size, estimate = len(own) ** (-0.25 if sheet.classes else -0.5), estimates[TOKENS]
        for output, share in enumerate(estimates[CONSTANT]):
            estimate[output] = math.log(share + 1e-3) if sheet.classes else estimates[LINE, 0]
            for token in own:
                estimate[output] += size * tokens.table[_slot(tokens, token, output), 0]
        if sheet.classes:
            softmax(estimate)
        for output in range(len(estimate) if sheet.wants[LEARN, row] else 0):
            error = clip(sheet.goals[row, output] - estimate[output], 4.0)
            if not sheet.classes or abs(error) > SURE:
                _update(tokens, own, size, output, estimate[output], error, sheet.classes)


@part
def _slot(tokens: Tokens, token: int, output: int) -> np.int64:
    return (((np.int64(token) * 0x2545F491) >> 24) + output) & (len(tokens.table) - 1)


@part
def _update(
    tokens: Tokens,
    own: np.ndarray,
    size: float,
    output: int,
    estimate: float,
    error: float,
    classes: bool,
) -> None:
    """A Newton step for each token, which is an input of value `size`."""
    total, prior, variance = tokens.totals[0], CLASS_PRECISION if classes else NUMBER_PRECISION, 0.0
    for token in own:
        variance += size * size / (prior + tokens.table[_slot(tokens, token, output), 1])
    if classes:
        slope, curvature = error, estimate * (1 - estimate)
    else:
        total.noise = next_noise(total.noise, error * error, variance + total.noise)
        slope, curvature = error / total.noise, 1 / total.noise
    for token in own:
        cell = tokens.table[_slot(tokens, token, output)]
        total.used += cell[1] == 0
        cell[0] += size * slope / (prior + cell[1]) / (1 + variance * curvature)
        cell[1] = min(cell[1] + size * size * curvature + 1e-6, MOST_PRECISION)
