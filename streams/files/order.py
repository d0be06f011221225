"""The order in which a file's rows were saved, and the one in which they are best learned."""

import math
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime, time, timedelta
from itertools import repeat
from operator import sub
from typing import Any, NamedTuple

import numpy as np

from streams.files.blocks import quoted
from streams.files.sorting import Keys, shuffled, sorted_by
from streams.files.table import Batch

FEWEST_ROWS = 20  # Fewer labels may be in order by chance.
STRAYS = 0.02  # The share of a column's rows that may be out of place in an order.
DEVIATIONS, LEAST_LEAD = 2.0, 0.2  # By which steps one way must outnumber those the other way.
MOST_CLASSES = 10_000

_NO_CLOCK = re.compile(r"birth|born|dob|expir|built", re.IGNORECASE)
_STAMPS = [
    ("year|date", 1800, 2200),
    ("date|day", 30_000, 60_000),  # As spreadsheets count days.
    ("date|month|period", 1800_01, 2200_12),
    ("date|day", 1800_01_01, 2200_12_31),
    ("date|time|^ts$|_at$", 1e8, math.inf),  # Seconds or less, since 1970.
]
"""Times that are written as numbers: the words in their columns' names, and their ranges."""
_HOURS = "hour", "hr", "time"  # The names of a column that orders the rows of one date.
_EPOCH = datetime(1970, 1, 1)


class Order(NamedTuple):
    how: str = "kept"  # Or "reversed", "sorted" or "shuffled".
    column: str | None = None  # That showed the need.
    backwards: bool = False  # Whether the file's later rows are the older ones.

    def arrange(self, batches: Iterable[Batch], seed: int) -> Iterable[Batch]:
        if self.how == "shuffled":
            return shuffled(batches, seed)
        return batches if self.how == "kept" else sorted_by(batches, self._keys)

    def _keys(self, batch: Batch) -> Keys:
        """Rows of one date go by their hour, if a column gives it, and else as they were saved."""
        lines = np.array(batch.lines) * (-1 if self.backwards else 1)
        hours = [column for name, column in batch.values.items() if name.casefold() in _HOURS]
        times = batch.values.get(self.column or "", [None])
        return _instants(times), _instants(hours[0]) if hours else 0, lines

    @property
    def remark(self) -> str | None:
        name = quoted(self.column or "")
        return (
            self.column
            and {
                "reversed": f"The rows are newest first by {name}, so they were turned round.",
                "sorted": f"The rows are not in the order of {name}, so they were sorted by it.",
                "shuffled": f"The rows are sorted by the target {name}, so they were shuffled.",
            }[self.how]
        )


class Survey:
    """Watches a file's batches go by, in constant memory."""

    def __init__(self, targets: Collection[str]) -> None:
        self._labels = {name: _Labels() for name in targets}
        self._times: dict[str, _Steps | None] = {}  # None for a column that holds no times.
        self._dates: set[str] = set()  # Those that are not written as numbers.

    def watch(self, batch: Batch) -> None:
        for name, values in batch.values.items():
            if name in self._labels:
                self._labels[name].watch(values)
            elif steps := self._times.setdefault(name, _Steps()):
                if _may_be_times(name, values):
                    steps.watch(_instants(values))
                    self._dates |= {name} if isinstance(values, list) else set()
                else:
                    self._times[name] = None

    def order(self) -> Order:
        """Of the times that have an order, those that change most often tell.

        Times in no order at all are sorted too, unless they are numbers or look like birthdays.
        """
        times = {name: steps for name, steps in self._times.items() if steps and steps.changes}
        names = sorted(times, key=lambda name: -times[name].changes)
        for name in names:
            if (steps := times[name]).ascends:
                return Order()
            if steps.trend:
                return Order("sorted" if steps.ups else "reversed", name, steps.trend < 0)
        if dates := [n for n in names if n in self._dates and not _NO_CLOCK.search(n)]:
            return Order("sorted", dates[0])
        by_label = [name for name, labels in self._labels.items() if labels.are_sorted]
        return Order("shuffled", by_label[0]) if by_label else Order()


class _Steps:
    """How a column of numbers moves from each row to the next."""

    def __init__(self) -> None:
        self.rows = self.ups = self.downs = self._behind = 0
        self._last, self._highest = math.nan, -math.inf

    def watch(self, values: np.ndarray) -> None:
        if len(values := values[~np.isnan(values)]):
            steps = np.diff(values, prepend=self._last)
            highest = np.maximum(np.maximum.accumulate(values), self._highest)
            self.rows += len(values)
            self.ups += int((steps > 0).sum())
            self.downs += int((steps < 0).sum())
            self._behind += int((values < highest).sum())
            self._last, self._highest = values[-1], highest[-1]

    @property
    def changes(self) -> int:
        return self.ups + self.downs

    @property
    def ascends(self) -> bool:
        return self._behind <= STRAYS * self.rows

    @property
    def trend(self) -> int:
        """1 or -1 if it mostly moves one way, as within each group of a sorted table. Else 0."""
        lead = self.ups - self.downs
        least = max(DEVIATIONS * math.sqrt(self.changes), LEAST_LEAD * self.changes)
        return int(np.sign(lead)) if abs(lead) > least or not self.ups else 0


class _Labels:
    def __init__(self) -> None:
        self._steps, self._codes = _Steps(), dict[Any, int]()

    def watch(self, labels: Any) -> None:
        """Classes count in the order of their first rows, so they ascend if each has one run."""
        if not isinstance(labels, np.ndarray):
            codes, known = self._codes, [label for label in labels if label is not None]
            if len(codes) > MOST_CLASSES:
                return
            labels = np.array([codes.setdefault(label, len(codes)) for label in known], float)
        self._steps.watch(labels)

    @property
    def are_sorted(self) -> bool:
        steps = self._steps
        strays = min(steps.ups, steps.downs)
        return steps.rows >= FEWEST_ROWS and steps.changes > 0 and strays <= STRAYS * steps.changes


def _may_be_times(name: str, values: Any) -> bool:
    if not isinstance(values, np.ndarray):
        return isinstance(next((value for value in values if value is not None), _EPOCH), datetime)
    return any(
        re.search(words, name, re.IGNORECASE) and not ((values < low) | (values > high)).any()
        for words, low, high in _STAMPS
    )


def _instants(values: Any) -> np.ndarray:
    """Numbers that order as a column's times do, with NaN for any other value."""
    if isinstance(values, np.ndarray):
        return values
    with suppress(TypeError):  # The quick way, for times with no gaps and no offsets.
        return np.fromiter(map(timedelta.total_seconds, map(sub, values, repeat(_EPOCH))), float)
    return np.array([_seconds(value) for value in values])


def _seconds(value: Any) -> float:
    if isinstance(value, time):
        value = datetime.combine(_EPOCH, value)
    if not isinstance(value, datetime):
        return math.nan
    return value.timestamp() if value.tzinfo else (value - _EPOCH).total_seconds()
