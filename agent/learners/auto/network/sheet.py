"""The scratch arrays that a stretch of rows fills in as it passes through the network."""

from typing import NamedTuple

import numpy as np

from agent.state import aligned

STRETCH = 256  # The most rows that pass at a time.
LIMIT = 30.0  # Of goals and estimates, in scales. Real peaks get this far; wild labels no further.

# The experts. The first six hold over time; the others lean on the last few labels.
CONSTANT, LINE, NET, FOREST, NEIGHBOURS, TOKENS = range(STEADY_EXPERTS := 6)
HEAD, SLOW, BOOST, LAST, QUICK, GRADUAL, FOLLOWER, RUN, JUMP = range(6, EXPERTS := 15)

# A row of `cells` has what the last labels say, what the fast head makes of that, how the first
# inputs have moved, and then the inputs.
RECALLED, PAST, LAGGED = 11, 14, 12
INPUTS = PAST + 2 * LAGGED

# A row of `signals` has the units' outputs, a copy of the cells before the inputs, a 0, a 1, and
# then the standardised inputs.
UNITS = 128
NOTHING = UNITS + INPUTS
BIAS = NOTHING + 1

DIRECT = 64  # The most inputs that a filter reads. Others reach it through the units.
VECTOR = 256  # No filter has more weights.

# What is wanted of a row: the experts' estimates, to be learned, an answer from the near or from
# the far mixer, or to teach the far mixer.
ALL, LEARN, NEAR, FAR, JUDGE = range(5)


class Sheet(NamedTuple):
    cells: np.ndarray  # Inputs as they came, less an origin, with NaN for missing.
    signals: np.ndarray
    frames: np.ndarray  # (rows, 2): the target's mean and scale. 0 and 1 for classes.
    targets: np.ndarray  # Numbers with wild ones clipped, or the network's own class indices.
    goals: np.ndarray  # (rows, outputs): the standardised target, or 1 for the right class.
    estimates: np.ndarray  # (rows, EXPERTS, outputs): each expert's estimate of the goals.
    scores: np.ndarray  # (2, rows, outputs): the two forests' sums.
    wants: np.ndarray  # (5, rows)
    seen: np.ndarray  # How many rows were learned before each.
    scratch: np.ndarray  # Vectors for a kernel's own use.
    classes: bool
    late: bool  # Whether the labels come long after their rows were answered.

    @classmethod
    def blank(cls, rows: int, columns: int, outputs: int, classes: bool, late: bool) -> "Sheet":
        longest = max(VECTOR, columns + 1, outputs) + 15 & -16
        return cls(
            np.zeros((rows, INPUTS + columns), np.float32),
            np.zeros((rows, BIAS + 1 + columns), np.float32),
            np.zeros((rows, 2)),
            np.zeros(rows),
            np.zeros((rows, outputs), np.float32),
            np.zeros((rows, EXPERTS, outputs), np.float32),
            np.zeros((2, rows, outputs)),
            np.zeros((5, rows), np.bool_),
            np.zeros(rows, np.int64),
            (aligned if rows > 1 else np.empty)((EXPERTS + 4, longest), np.float32),
            classes,
            late,
        )
