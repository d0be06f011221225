"""Slow work between stretches of rows, rationed by their count."""

import numpy as np

from agent import state
from agent.learners.auto.network import forest, growth, senses, units
from agent.learners.auto.network.parts import Parts
from agent.learners.auto.network.sheet import (
    BIAS,
    BOOST,
    FOREST,
    INPUTS,
    NEIGHBOURS,
)
from agent.learners.contract import Context

REVIEW = 1024
NEIGHBOUR_COLUMNS = 256  # With more, distances cost much and say little.


def upkeep(parts: Parts, context: Context) -> Parts:
    totals = parts.totals[0]
    count = int(totals["count"])
    stretch = min(128, 1 << max(0, int(count / 16.0).bit_length() - 1))
    stretch = max(stretch, min(count // 2 & -(count // 2), 4))
    totals["due"] = count + stretch
    if parts.renaming.watch["alarmed"][0] and parts.renaming.decide():
        context.emit("renamed", count)
    _refresh(parts, count, stretch)
    if len(parts.forest.fitted) and count >= 16 and context.columns:
        parts = _tend_forests(parts, context, stretch)
    if count % REVIEW == 0 or (count & (count - 1) == 0 and count >= 32):
        if context.kind == "number":
            parts.history.find_season()
        parts = growth.review(parts, context)
        _wake(parts, count)
    if (tokens := parts.tokens.with_room()) is not parts.tokens:
        parts = parts._replace(tokens=tokens)
    if count >= totals["judged_at"] + min(totals["judged_at"] / 4.0, 4096.0):
        totals["judged_at"] = count
        parts = parts._replace(judged=state.restore(parts.steady, state.export(parts.steady)))
    return parts


def _refresh(parts: Parts, count: int, stretch: int) -> None:
    """Bring the scaling and the steady experts up to date."""
    shifts = np.empty(len(parts.senses.gains))
    if senses.refresh(parts.senses, shifts):
        moved = np.flatnonzero(shifts)
        parts.recent.cells[moved] = parts.archive.cells[INPUTS + moved] = np.nan
    rate = min(1.0, stretch / min(count / 4.0, 1024.0))
    units.approach(parts.steady.layer, parts.layer, rate)
    used = parts.line.reads >= BIAS
    parts.steady.line[:] = 0
    parts.steady.line[:, parts.line.reads[used] - BIAS] = parts.line.weights[:, used]
    if len(parts.renaming.names):
        parts.steady.constant[:] = parts.history.traces[-1]


def _tend_forests(parts: Parts, context: Context, stretch: int) -> Parts:
    """Refit trees, the more often the more the mixers make of each forest."""
    size, slots = int(parts.archive.totals["size"][0]), len(parts.archive.targets)
    near, far = parts.near.filter.weights[0], parts.far.filter.weights[0]
    rows = parts.archive.cells, parts.archive.targets[:size], context.kind == "class"
    for one, first, share, fits in (
        (parts.forest, INPUTS, max(far[FOREST], near[FOREST]), 2.0),
        (parts.booster, 0, near[BOOST], 2.0),
    ):
        totals = one.totals[0]
        totals["credit"] += fits * min(max(share * 4.0, 0.1), 1.0) + (not totals["turn"])
        while totals["credit"] >= 1:
            totals["credit"] -= 1
            forest.refit(one, *rows, first)
    parts.near.awake[[FOREST, BOOST]] = parts.far.awake[FOREST] = True
    if size + stretch > slots and slots < 4096.0:
        return parts.resized(context, 2 * slots - 16)
    return parts


def _wake(parts: Parts, count: int) -> None:
    """The neighbours sleep where they don't pay, but for one review in eight."""
    possible = len(parts.senses.gains) <= NEIGHBOUR_COLUMNS
    paying = parts.near.filter.weights[0, NEIGHBOURS] > 0.08
    parts.far.awake[NEIGHBOURS] = possible
    parts.near.awake[NEIGHBOURS] = possible and (
        paying or count < REVIEW or count // REVIEW % 8 == 0
    )
