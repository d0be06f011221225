"""A late label teaches the network with what it knew of the past when it answered."""

from typing import NamedTuple

import numpy as np

from agent.learners.auto.network.senses import GOAL_LIMIT
from agent.learners.auto.network.sheet import EXPERTS, INPUTS, Sheet
from agent.state import grown


class Memo(NamedTuple):
    cells: np.ndarray
    estimates: np.ndarray  # In the target's own units.

    @staticmethod
    def write(sheet: Sheet) -> np.ndarray:
        mean, scale = sheet.frames[0]
        return np.concatenate(
            [sheet.cells[0, :INPUTS], mean + scale * sheet.estimates[0].ravel().astype(float)]
        )

    @classmethod
    def read(cls, numbers: np.ndarray) -> "Memo":
        return cls(numbers[:INPUTS], numbers[INPUTS:].reshape(EXPERTS, -1))

    def recall_cells(self, sheet: Sheet) -> None:
        sheet.cells[0, :INPUTS] = self.cells

    def recall_estimates(self, sheet: Sheet) -> None:
        mean, scale = sheet.frames[0]
        estimates = (grown(self.estimates, *sheet.estimates[0].shape) - mean) / (scale or np.inf)
        sheet.estimates[0] = estimates.clip(-GOAL_LIMIT, GOAL_LIMIT)
