"""The latest rows: replayed to the units, and asked as nearest neighbours."""

from typing import NamedTuple

import numpy as np

from agent.inputs.rows import Column
from agent.kernels import allocating_kernel, kernel, part, scalars, settled
from agent.learners.auto.network.senses import as_goal
from agent.learners.auto.network.sheet import INPUTS, JUDGE, LEARN, NEIGHBOURS, STRETCH, Sheet
from agent.learners.parts.vectors import chance, f32, fill, normalise
from agent.state import grown

KEPT = 1024
SLOTS = KEPT + STRETCH  # A stretch is stored first, and must not push out what its rows may see.
# The far mixer learns from the first rows, then from a sample, and past MANY from half of that.
ALL_JUDGED, JUDGED_SHARE, MANY = 512, 1 / 8, 1 << 14
VOTERS = 6
FARTHEST, MISSING = f32(16), f32(2)  # What one input adds to a squared distance.
LANES = 80  # Divides SLOTS.
AGES, NOBODY = np.int32(2047), np.int32(2**31 - 1)


class Recent(NamedTuple):
    cells: np.ndarray  # (columns, SLOTS), a ring.
    levels: np.ndarray  # Whether each column stands for a category.
    targets: np.ndarray
    totals: np.ndarray

    @classmethod
    def new(cls) -> "Recent":
        return cls(np.zeros((0, SLOTS), f32), np.zeros(0, bool), np.zeros(SLOTS), scalars(count=0))

    def resized(self, columns: list[Column], room: int) -> "Recent":
        levels = np.array([column.type == "level" for column in columns], bool)
        return self._replace(cells=grown(self.cells, room, SLOTS, fill=np.nan), levels=levels)


@settled
@kernel
def store(recent: Recent, sheet: Sheet) -> bool:
    """Keep the rows that are to be learned, and pick some to judge by. Say if there are any."""
    total, judging = recent.totals[0], False
    for row in range(len(sheet.seen)):
        sheet.seen[row] = total.count
        if sheet.wants[LEARN, row]:
            slot, cells = total.count % SLOTS, sheet.cells[row, INPUTS:]
            for column in range(len(cells)):
                recent.cells[column, slot] = cells[column]
            recent.targets[slot] = sheet.targets[row]
            share = JUDGED_SHARE if total.count < MANY else JUDGED_SHARE / 2
            if total.count < ALL_JUDGED or chance(total.count, 7) < share:
                sheet.wants[JUDGE, row] = judging = True
            total.count += 1
    return judging


@settled
@allocating_kernel
def consult(recent: Recent, gains: np.ndarray, want: int, known: int, sheet: Sheet) -> None:
    """The nearest rows' labels, weighted by closeness, among the first `known` or the oldest."""
    distances, nearest = np.empty(SLOTS, f32), np.empty(LANES, np.int32)
    for row, seen in enumerate(sheet.seen):
        if not sheet.wants[want, row]:
            continue
        used = min(SLOTS, (seen // LANES + 1) * LANES)
        _measure(recent, gains, sheet.cells[row, INPUTS:], distances[:used])
        youngest = min(max(seen - known, 0), KEPT * 3 // 4) + 1
        _race(distances.view(np.int32)[:used], seen % SLOTS, youngest, min(seen, KEPT), nearest)
        estimate, key, total = sheet.estimates[row, NEIGHBOURS], np.int32(-1), 1e-30
        fill(estimate, 0)
        for _ in range(VOTERS):
            key = _following(nearest, key)
            if key == NOBODY:
                break
            slot = (seen - (key & AGES)) % SLOTS
            weight = 1 / (distances[slot] + 1e-6)
            total += weight
            if sheet.classes:
                estimate[int(recent.targets[slot])] += weight
            else:
                estimate[0] += weight * as_goal(recent.targets[slot], sheet.frames[row])
        normalise(estimate, total)


@part
def _measure(recent: Recent, gains: np.ndarray, cells: np.ndarray, distances: np.ndarray) -> None:
    """Of an input's categories, only the row's own is compared, and counts for the other too."""
    fill(distances, 0)
    for column in range(len(cells)):
        cell, gain, others = cells[column], gains[column], recent.cells[column]
        if recent.levels[column]:
            gain *= f32(2**0.5) * cell
        if cell == cell and gain > 0:
            for slot in range(len(distances)):
                square = ((others[slot] - cell) * gain) ** 2
                distances[slot] += min(square, FARTHEST) if square == square else MISSING


@part
def _race(bits: np.ndarray, now: int, youngest: int, oldest: int, nearest: np.ndarray) -> None:
    """Deal the rows into lanes, and keep each lane's nearest, which vectorises as sorting can't.

    A row's key is its distance, whose bits order as an integer's do, with its age in the low bits.
    """
    fill(nearest, NOBODY)
    for start in range(0, len(bits), LANES):
        block, first = bits[start:], np.int32(now - start)
        for lane in range(LANES):
            age = np.int32(first - np.int32(lane))
            age = np.int32(age + SLOTS) if age < 0 else age
            key = np.int32((block[lane] & ~AGES) | age)
            usable = (age >= np.int32(youngest)) & (age <= np.int32(oldest))
            nearest[lane] = min(nearest[lane], key if usable else NOBODY)


@part
def _following(keys: np.ndarray, key: np.int32) -> np.int32:
    least = NOBODY
    for lane in range(LANES):
        least = min(least, keys[lane] if keys[lane] > key else NOBODY)
    return least
