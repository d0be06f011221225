"""A linear expert on hashed categories and words: a Kalman filter with a diagonal covariance."""

from typing import NamedTuple

import numpy as np

from agent.kernels import kernel, part, scalars
from agent.learners.auto.network.maths import clip, f32, softmax
from agent.learners.auto.network.sheet import CONSTANT, LINE, TOKENS, Sheet

SIZES = (1 << 13, 1 << 16, 1 << 20)
CROWDED = 1 / 8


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


@part
def _slot(tokens: Tokens, token: int, output: int) -> np.int64:
    return (((np.int64(token) * 0x2545F491) >> 24) + output) & (len(tokens.table) - 1)


@kernel
def weigh(
    tokens: Tokens, hashes: np.ndarray, offsets: np.ndarray, classes: bool, sheet: Sheet
) -> None:
    """For classes a softmax over the tokens' weights. For numbers they correct the line."""
    table, total = tokens.table, tokens.totals[0]
    prior = 1 / (0.5 if classes else 0.1)
    for row in range(len(sheet.cells)):
        own, estimate = hashes[offsets[row] : offsets[row + 1]], sheet.estimates[row, TOKENS]
        if not len(own):
            continue
        size = max(len(own), 1) ** -0.25
        for output in range(len(estimate)):
            estimate[output] = (
                np.log(sheet.estimates[row, CONSTANT, output] + 1e-3)
                if classes
                else sheet.estimates[row, LINE, 0]
            )
            for token in own:
                estimate[output] += size * table[_slot(tokens, token, output), 0]
        if classes:
            softmax(estimate)
        if not sheet.learning[row]:
            continue
        for output in range(len(estimate)):
            error = clip(sheet.goals[row, output] - estimate[output], 4.0)
            if classes:
                curvature = estimate[output] * (1 - estimate[output])
            else:
                total.noise += 0.01 * (error * error + 1e-4 - total.noise)
                curvature, error = 1 / total.noise, error / total.noise
            if classes and abs(error) < 1e-3:
                continue
            variance = 0.0
            for token in own:
                variance += size * size / (prior + table[_slot(tokens, token, output), 1])
            for token in own:
                cell = table[_slot(tokens, token, output)]
                total.used += cell[1] == 0
                cell[0] += (
                    size
                    * error
                    / (prior + cell[1])
                    / (1 + variance * max(curvature, 0.0 * abs(error) * classes))
                )
                cell[1] = min(
                    cell[1] + size * size * curvature / (1 + variance * curvature * 0.0) + 1e-6,
                    prior * 1000.0,
                )
