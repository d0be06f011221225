"""What is odd about a row, before it is learned: a wild value, or a gap where there seldom is one.

A value is wild if it lies far outside all that its column has held. A burst of wild rows may be
junk or a lasting change, which only its end can tell.
"""

from typing import Any, NamedTuple

import numpy as np

from agent.inputs.rows import Column
from agent.kernels import kernel, part, scalars, settled
from agent.state import grown

ARMED = 12  # Changes of a column's value, before any can be wild.
# Spans outside the range: past which a value is wild; a lone label is not learned; and a value
# never widens the range.
WILD, DOUBTED, ABSURD = 1.0, 4.0, 100.0
WIDENING, NARROWING = 0.25, 1 / 4096  # Spans that an end may move out, and moves in, at a change.
# A wild row adds one to the heat, and another takes one off. A burst starts at the first of these.
STARTS, HOTTEST = 3, 16
LONGEST, LONGEST_SHARE = 4096, 0.25  # Rows, and of those before, past which a burst is a change.
FAMILIAR, SELDOM = 32, 8  # A gap is odd until there have been so many, or one in so many rows.

LOWS, HIGHS, LASTS, CHANGES, GAPS, PRESENT = range(FIELDS := 6)
# Why a scan stops: before a row with an odd gap, or after the row at which a burst starts or ends.
DONE, GAP, STARTED, PASSED, STAYED = range(5)


class Screen(NamedTuple):
    columns: np.ndarray  # (FIELDS, columns)
    label: np.ndarray  # (FIELDS, 1)
    totals: np.ndarray

    @classmethod
    def new(cls) -> "Screen":
        totals = scalars(count=0, heat=0, burst=0, culprit=0)  # The last is a column, or -1.
        return cls(np.zeros((FIELDS, 0)), np.zeros((FIELDS, 1)), totals)

    def resized(self, columns: list[Column]) -> "Screen":
        known, table = self.columns.shape[1], grown(self.columns, FIELDS, len(columns))
        for index, column in enumerate(columns[known:], known):
            table[CHANGES, index] = 0 if column.type == "number" else -np.inf
            table[GAPS, index] = FAMILIAR if column.type == "parent" else 0
        return Screen(table, grown(self.label, FIELDS, 1), self.totals)

    def count_gaps(self, absent: np.ndarray) -> None:
        """Take in which cells of some earlier rows, (columns, rows), were missing."""
        self.columns[GAPS] += absent.sum(axis=1)
        self.columns[PRESENT] += (~absent).sum(axis=1)


@settled
@kernel
def scan(
    screen: Screen,
    values: np.ndarray,
    targets: np.ndarray,
    numbers: bool,
    gaps: bool,
    trusted: np.ndarray,
) -> tuple[int, int]:
    """Take in the leading rows. Return their count and the reason to stop, a gap only if `gaps`.

    `trusted` gets the targets, with NaN for a wild one that is no part of a burst.
    """
    total = screen.totals[0]
    for row in range(len(values)):
        if gaps and _has_odd_gap(screen.columns, values[row]):
            return row, GAP
        culprit = _take(screen.columns, values[row], total)
        low, high = screen.label[LOWS, 0], screen.label[HIGHS, 0]
        odd = numbers and _take(screen.label, targets[row : row + 1], total) >= 0
        doubted = odd and max(targets[row] - high, low - targets[row]) > DOUBTED * (high - low)
        trusted[row], wild = (
            np.nan if doubted and not total.burst else targets[row],
            odd or culprit >= 0,
        )
        total.count, total.heat = total.count + 1, min(max(total.heat + 2 * wild - 1, 0), HOTTEST)
        if not total.burst:
            if total.heat >= STARTS:
                total.burst, total.culprit = STARTS, -1 if odd else culprit
                return row + 1, STARTED
            continue
        total.burst += 1
        if not total.heat:
            total.burst = 0
            return row + 1, PASSED
        if total.burst > min(LONGEST, LONGEST_SHARE * (total.count - total.burst)):
            total.burst = total.heat = 0
            for table in (screen.columns, screen.label):
                for i in range(table.shape[1]):
                    table[CHANGES, i] = min(table[CHANGES, i], 1)
            return row + 1, STAYED
    return len(values), DONE


@part
def _take(table: np.ndarray, values: np.ndarray, total: Any) -> int:
    """Move each column's range, unless there is heat. Return the last wild column, or -1."""
    lows, highs, lasts, changes = table[LOWS], table[HIGHS], table[LASTS], table[CHANGES]
    gaps, present, culprit, calm = table[GAPS], table[PRESENT], -1, not total.heat
    for i in range(len(values)):
        value, low, high = values[i], lows[i], highs[i]
        span, given, armed = high - low, value == value, changes[i] >= ARMED
        outside = max(value - high, low - value)
        culprit = max(culprit, i if armed & (outside > WILD * span) else -1)
        first = changes[i] == 0
        moves = calm & given & (first | (value != lasts[i])) & ~(armed & (outside > ABSURD * span))
        step = WIDENING * span if armed else np.inf
        low = value if first else max(min(value, low + NARROWING * span), low - step)
        high = value if first else min(max(value, high - NARROWING * span), high + step)
        lows[i], highs[i] = low if moves else lows[i], high if moves else highs[i]
        lasts[i], changes[i] = value if moves else lasts[i], changes[i] + moves
        gaps[i], present[i] = gaps[i] + (not given), present[i] + given
    return culprit


@part
def _is_odd_gap(table: np.ndarray, column: int, value: float) -> bool:
    gaps, present = table[GAPS, column], table[PRESENT, column]
    return (value != value) & (gaps < FAMILIAR) & (present > FAMILIAR + SELDOM * gaps)


@part
def _has_odd_gap(table: np.ndarray, values: np.ndarray) -> bool:
    found = False
    for i in range(len(values)):
        found |= _is_odd_gap(table, i, values[i])
    return found


@settled
@kernel
def any_odd_gap(screen: Screen, values: np.ndarray) -> bool:
    found = False
    for row in range(len(values)):
        found |= _has_odd_gap(screen.columns, values[row])
    return found


@kernel
def mark_odd_gaps(screen: Screen, values: np.ndarray, odd: np.ndarray) -> None:
    for row in range(len(values)):
        for i in range(values.shape[1]):
            odd[row, i] = _is_odd_gap(screen.columns, i, values[row, i])
