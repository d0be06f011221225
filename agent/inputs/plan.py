"""How a block of numbers, one for each input, spreads over a concept's columns."""

from typing import NamedTuple

import numpy as np

from agent.inputs import times
from agent.kernels import kernel, settled
from agent.wire import limits

# What a cell may hold, unless it is missing: a number, 0 or 1, or nothing at all.
NUMBER, BOOLEAN, NOTHING = range(3)
# How a column is filled: with its cell; with whether that is its own index; with 1 if that is the
# `other` index, of another spelling; or, up to the `other` index, with a time's parts.
COPY, LEVEL, SPELLING, CALENDAR = range(4)


class Plan(NamedTuple):
    allowed: np.ndarray  # For each cell.
    moves: np.ndarray  # Rows of (cell, column, form, other).

    def spread(self, block: np.ndarray, values: np.ndarray) -> int:
        """Fill in the leading rows that hold only what is allowed, and count them."""
        return _spread(self.allowed, self.moves, block, values)


@settled
@kernel
def _spread(allowed: np.ndarray, moves: np.ndarray, block: np.ndarray, values: np.ndarray) -> int:
    for row in range(len(block)):
        refused = False
        for index, kind in enumerate(allowed):
            cell = block[row, index]
            refused |= (abs(cell) > limits.MAGNITUDE) | ((kind == NOTHING) & (cell == cell))
            refused |= (kind == BOOLEAN) & (abs(cell * (cell - 1)) > 0)
        if refused:
            return row
        for move in range(len(moves)):
            cell, column = block[row, np.uint64(moves[move, 0])], moves[move, 1]
            if cell != cell:
                continue
            if moves[move, 2] == COPY:
                values[row, np.uint64(column)] = cell
            elif moves[move, 2] == LEVEL:
                values[row, np.uint64(column)] = cell == column
            elif moves[move, 2] == CALENDAR:
                times.spell(cell, values[row, column : moves[move, 3]])
            elif cell == moves[move, 3]:
                values[row, np.uint64(column)] = 1
    return len(block)
