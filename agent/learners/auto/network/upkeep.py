"""Slow work between stretches of rows, rationed by their count."""

import numpy as np

from agent import state
from agent.learners.auto.network import boosting, growth, senses, units
from agent.learners.auto.network.parts import Parts
from agent.learners.auto.network.sheet import BIAS, BOOST, FOREST, INPUTS, NEIGHBOURS, STRETCH
from agent.learners.contract import Context
from agent.learners.parts import kalman

STRETCHES = 16  # For each doubling of the rows, until they are of full length.
FIRST_TREES, FIRST_REVIEW, REVIEW = 16, 32, 1024
AVERAGE = 1024  # Rows over which the steady net averages the slow weights.
HORIZON = 4096  # The judged copy gets a quarter of the rows old, and at most this.
ARCHIVE, SMALL_ARCHIVE = 4096, 1024  # Rows. The archive grows only for a forest that pays.
REFITS = 2  # A stretch, for a forest whose weight in a mixer is at least FULL_WEIGHT.
FULL_WEIGHT, LEAST_EFFORT = 0.25, 0.1
NEIGHBOUR_WEIGHT, NEIGHBOUR_COLUMNS = 0.08, 256  # Below the one or past the other, they sleep.
SHAKE = 0.02


def upkeep(parts: Parts, context: Context) -> Parts:
    totals = parts.totals[0]
    count = int(totals["count"])
    stretch = min(STRETCH, _power_of_two(max(count // STRETCHES, min(count // 2, 4), 1)))
    totals["due"], head = count + stretch, parts.head
    totals["work"] += stretch * (2 * head.filter.covariance.size + 5 * head.layer.incoming.size)
    if parts.renaming.watch["alarmed"][0] and parts.renaming.decide():
        context.emit("renamed", count)
    if parts.head.errors["alarms"][0]:
        parts.head.errors["alarms"], totals["drifted_at"] = 0, count - stretch
        for filter in (parts.near.filter, parts.far.filter, parts.line):
            kalman.shake(filter, SHAKE)
        context.emit("drifted", count)
    age = count - int(totals["drifted_at"])
    _refresh(parts, stretch / min(age / 4, AVERAGE))
    if parts.forested and count >= FIRST_TREES and context.columns:
        parts = _tend_forests(parts, context, stretch)
    if count % REVIEW == 0 or (count == _power_of_two(count) >= FIRST_REVIEW):
        if context.kind == "number":
            parts.history.find_season()
        parts = growth.review(parts, context)
        _rest_neighbours(parts, count)
    if count - totals["judged_at"] >= min(age / 5, HORIZON):
        totals["judged_at"] = count
        parts = parts._replace(judged=state.restore(parts.steady, state.export(parts.steady)))
    return parts._replace(tokens=parts.tokens.with_room())


def _power_of_two(count: int) -> int:
    return 1 << count.bit_length() - 1


def _refresh(parts: Parts, rate: float) -> None:
    """Bring the scaling and the steady experts up to date."""
    moved = np.empty(len(parts.senses.gains), np.bool_)
    if senses.refresh(parts.senses, moved):
        columns = np.flatnonzero(moved)
        parts.recent.cells[columns] = parts.archive.cells[INPUTS + columns] = np.nan
    units.approach(parts.steady.layer, parts.head.layer, min(rate, 1.0))
    used = 1 + len(parts.direct)
    parts.steady.line[:] = 0
    parts.steady.line[:, parts.line.reads[:used] - BIAS] = parts.line.weights[:, :used]
    if len(parts.renaming.names):
        parts.steady.constant[:] = parts.history.traces[-1]


def _tend_forests(parts: Parts, context: Context, stretch: int) -> Parts:
    """Refit trees, the more often the more the mixers make of each forest."""
    archive, near, far = parts.archive, parts.near, parts.far
    forests = (
        (parts.steady.trees, INPUTS, max(far.weight(FOREST), near.weight(FOREST))),
        (parts.booster, 0, near.weight(BOOST)),
    )
    for forest, (trees, first, weight) in enumerate(forests):
        effort = min(max(weight / FULL_WEIGHT, LEAST_EFFORT), 1.0)
        refits, archive.credits[forest] = divmod(archive.credits[forest] + REFITS * effort, 1)
        for _ in range(int(refits)):
            boosting.refit(trees, archive, forest, first, context.kind == "class")
        parts.totals["work"] += int(refits) * boosting.ROWS * boosting.COLUMNS * boosting.BINS
    near.awake[FOREST] = near.awake[BOOST] = far.awake[FOREST] = True
    slots = len(archive.targets)
    room = ARCHIVE if max(weight for *_, weight in forests) > FULL_WEIGHT else SMALL_ARCHIVE
    if archive.totals["size"][0] + stretch > slots < room:
        return parts.resized(context, slots + _power_of_two(slots))
    return parts


def _rest_neighbours(parts: Parts, count: int) -> None:
    """The neighbours sleep where they don't pay, but for one review in sixteen."""
    possible = len(parts.senses.gains) <= NEIGHBOUR_COLUMNS
    wanted = parts.near.weight(NEIGHBOURS) > NEIGHBOUR_WEIGHT or count // REVIEW % 16 == 0
    parts.far.awake[NEIGHBOURS], parts.near.awake[NEIGHBOURS] = possible, possible and wanted
