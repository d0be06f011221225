"""The latest rows: replayed to the units, and asked as nearest neighbours."""

from typing import NamedTuple

import numpy as np

from agent.kernels import allocating_kernel, kernel, part, scalars
from agent.learners.auto.network.maths import clip, f32, fill
from agent.learners.auto.network.sheet import INPUTS, NEIGHBOURS, Sheet

STRETCH = 256  # The most rows that pass through the network at a time.
KEPT = 1024
LANES = 80
SLOTS = KEPT + STRETCH  # A stretch is stored first, and must not push out what its rows may see.
AGES, NOBODY = np.int32(2047), np.int32(2**31 - 1)
FARTHEST = f32(16)  # The most that one input adds to a squared distance.


class Recent(NamedTuple):
    cells: np.ndarray  # (columns, SLOTS), a ring.
    targets: np.ndarray
    totals: np.ndarray

    @classmethod
    def new(cls) -> "Recent":
        return cls(np.zeros((0, SLOTS), f32), np.zeros(SLOTS), scalars(count=0))


@kernel
def store(recent: Recent, sheet: Sheet) -> None:
    total = recent.totals[0]
    for row in range(len(sheet.seen)):
        sheet.seen[row] = total.count
        if sheet.learning[row]:
            slot, cells = total.count % SLOTS, sheet.cells[row, INPUTS:]
            for column in range(len(cells)):
                recent.cells[column, slot] = cells[column]
            recent.targets[slot] = sheet.targets[row]
            total.count += 1


@allocating_kernel
def consult(
    recent: Recent, gains: np.ndarray, classes: bool, wanted: np.ndarray, known: int, sheet: Sheet
) -> None:
    """The nearest rows' labels, weighted by closeness, among the first `known` or the oldest."""
    distances, nearest = np.empty(SLOTS, f32), np.empty(LANES, np.int32)
    for row in range(len(wanted)):
        if not wanted[row]:
            continue
        seen, estimate, (mean, scale) = (
            sheet.seen[row],
            sheet.estimates[row, NEIGHBOURS],
            sheet.frames[row],
        )
        used = min(SLOTS, (seen // LANES + 1) * LANES)
        _measure(recent, gains, sheet.cells[row, INPUTS:], distances[:used])
        youngest = min(max(seen - known, 0), KEPT * 3 // 4) + 1
        _race(distances.view(np.int32)[:used], seen % SLOTS, youngest, min(seen, KEPT), nearest)
        fill(estimate, 0)
        key, total = np.int32(-1), 1e-30
        for _ in range(8):
            key = _following(nearest, key)
            if key == NOBODY:
                break
            slot = (seen - (key & AGES)) % SLOTS
            weight = 1 / (distances[slot] + 1e-6)
            total += weight
            if classes:
                estimate[int(recent.targets[slot])] += weight
            elif scale > 0:
                estimate[0] += weight * clip((recent.targets[slot] - mean) / scale, 30.0)
        for output in range(len(estimate)):
            estimate[output] /= total


@part
def _measure(recent: Recent, gains: np.ndarray, cells: np.ndarray, distances: np.ndarray) -> None:
    fill(distances, 0)
    for column in range(len(cells)):
        cell, gain, others = cells[column], gains[column], recent.cells[column]
        if cell == cell and gain > 0:
            for slot in range(len(distances)):
                square = ((others[slot] - cell) * gain) ** 2
                distances[slot] += min(square, FARTHEST) if square == square else f32(2)


@part
def _race(bits: np.ndarray, now: int, youngest: int, oldest: int, nearest: np.ndarray) -> None:
    """Deal the rows into lanes, and keep each lane's nearest, which vectorises as sorting can't.

    A row's key is its distance, whose bits order as an integer's do, with its age in the low bits.
    """
    i32 = np.int32
    fill(nearest, NOBODY)
    for start in range(0, len(bits), LANES):
        block, first = bits[start:], i32(now - start)
        for lane in range(LANES):
            age = i32(first - i32(lane))
            age = i32(age + SLOTS) if age < 0 else age
            key = i32((block[lane] & ~AGES) | age)
            usable = (age >= i32(youngest)) & (age <= i32(oldest))
            nearest[lane] = min(nearest[lane], key if usable else NOBODY)


@part
def _following(keys: np.ndarray, key: np.int32) -> np.int32:
    least = NOBODY
    for lane in range(LANES):
        least = min(least, keys[lane] if keys[lane] > key else NOBODY)
    return least
