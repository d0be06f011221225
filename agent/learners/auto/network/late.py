"""A late label teaches the network with what it knew of the past when it answered."""

from typing import NamedTuple

import numpy as np

from agent.learners.auto.network.sheet import EXPERTS, INPUTS, LIMIT, Sheet
from agent.state import grown


class Memo(NamedTuple):
    cells: np.ndarray
    estimates: np.ndarray

    @staticmethod
    def write(sheet: Sheet) -> np.ndarray:
        return np.concatenate(
            [sheet.frames[0], sheet.cells[0, :INPUTS], sheet.estimates[0].ravel()]
        )

    @classmethod
    def read(cls, numbers: np.ndarray, sheet: Sheet) -> "Memo":
        """What `write` kept, in the frame and with the classes of this later sheet."""
        (mean_then, scale_then), (mean, scale) = numbers[:2].tolist(), sheet.frames[0].tolist()
        estimates = grown(numbers[2 + INPUTS :].reshape(EXPERTS, -1), *sheet.estimates[0].shape)
        if not sheet.classes:
            moved = (estimates * scale_then + (mean_then - mean)) / (scale or np.inf)
            estimates = np.where(estimates, moved.clip(-LIMIT, LIMIT), 0)
        return cls(numbers[2 : 2 + INPUTS], estimates)

    def restore(self, sheet: Sheet) -> None:
        sheet.cells[0, :INPUTS], sheet.estimates[0] = self
