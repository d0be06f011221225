"""The scratch arrays that a stretch of rows fills in as it passes through the network."""

from typing import NamedTuple

import numpy as np

# The experts. The first six hold over time; the others lean on the last few labels.
CONSTANT, LINE, NET, FOREST, NEIGHBOURS, TOKENS = range(STEADY_EXPERTS := 6)
HEAD, SLOW, BOOST, LAST, QUICK, GRADUAL, FOLLOWER, RUN, JUMP = range(6, EXPERTS := 15)

# A row of `cells` has what the recent past says, then how the first inputs moved, then the inputs.
PAST, LAGGED = 14, 12
INPUTS = PAST + 2 * LAGGED

# A row of `signals` has the units' outputs, a copy of the cells before the inputs, a 0, a 1 and
# then the standardised inputs.
UNITS = 128
NOTHING = UNITS + INPUTS
BIAS = NOTHING + 1

VECTOR = 272  # No filter has more weights.


class Sheet(NamedTuple):
    cells: np.ndarray  # Inputs as they came, less an origin, with NaN for missing.
    signals: np.ndarray
    frames: np.ndarray  # (rows, 2): the target's mean and scale. 0 and 1 for classes.
    targets: np.ndarray  # Numbers with wild ones clipped, or the network's own class indices.
    goals: np.ndarray  # (rows, outputs): the standardised target, or 1 for the right class.
    estimates: np.ndarray  # (rows, EXPERTS, outputs): each expert's estimate of the goals.
    boosts: np.ndarray  # (2, rows, outputs): the two forests' scores.
    learning: np.ndarray  # Whether each row is to be learned.
    seen: np.ndarray  # How many rows were learned before each.
    scratch: np.ndarray  # Vectors for a kernel's own use.

    @classmethod
    def blank(cls, rows: int, columns: int, outputs: int) -> "Sheet":
        return cls(
            np.zeros((rows, INPUTS + columns), np.float32),
            np.zeros((rows, BIAS + 1 + columns), np.float32),
            np.zeros((rows, 2)),
            np.zeros(rows),
            np.zeros((rows, outputs), np.float32),
            np.zeros((rows, EXPERTS, outputs), np.float32),
            np.zeros((2, rows, outputs)),
            np.zeros(rows, np.bool_),
            np.zeros(rows, np.int64),
            np.empty((EXPERTS + 4, max(VECTOR, columns + 1, outputs)), np.float32),
        )
