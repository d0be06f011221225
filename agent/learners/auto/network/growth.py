"""The units grow in number while they pay, and the useless ones are replaced."""

import numpy as np

from agent.learners.auto.network.parts import Parts
from agent.learners.auto.network.sheet import CONSTANT, DIRECT, FOREST, LINE, NET, NOTHING, UNITS
from agent.learners.auto.network.units import Layer
from agent.learners.contract import Context
from agent.learners.parts.kalman import REGISTER, Filter

FEWEST = REGISTER  # Units come and go by whole vector registers.
ROWS_PER_UNIT, ROWS_PER_NARROW_UNIT = 16, 256  # Past ON_TRUST, few inputs seldom need more soon.
ON_TRUST = 2 * FEWEST  # So many get a try before they have shown that they pay.
PAY = 0.93  # Units pay if the steady net's squared error is below this share of the line's.
PATIENCE, MATURE = 4, 4096  # Reviews without pay, and rows in all, before any are pruned.
RISE, LOST = 1.5, 0.25  # The net faces a new task: its loss, over its last and over the constant's.
WIDE = 256
USELESS, REPLACED, REPLACE_EVERY = 0.02, 2, 1 << 14  # Useless: this share of the mean utility.


def review(parts: Parts, context: Context) -> Parts:
    """Units that pay stay. They double if they also do better than the trees."""
    totals, losses, units = parts.totals[0], parts.losses, parts.units
    count, paying = int(totals["count"]), losses[NET] < PAY * losses[LINE]
    leading = paying and (losses[NET] < losses[FOREST] or not parts.forested)
    lost = losses[NET] > max(RISE * totals["loss"], LOST * losses[CONSTANT])
    if lost and count >= MATURE and context.kind == "class":  # A number's weights may only drift.
        parts.head.layer.soften()
    totals["loss"] = losses[NET]
    losses[:], totals["idle"] = 0, 0 if paying else totals["idle"] + 1
    afforded = _afforded(count, sum(column.type != "level" for column in context.columns))
    utility = np.linalg.norm(parts.steady.layer.outgoing, axis=0)
    if units < afforded and (leading or (units < ON_TRUST and count < MATURE)):
        size = min(afforded, max(FEWEST, 2 * units))
        parts = _renewed(parts, np.arange(units, size), size)
        context.emit("grew", count, units=size)
    elif totals["idle"] >= PATIENCE and units > FEWEST and count >= MATURE:
        totals["idle"] = 0
        parts = _pruned(parts, np.argsort(utility, kind="stable")[:REGISTER])
        context.emit("pruned", count, units=parts.units)
    elif paying and count % REPLACE_EVERY == 0:
        useless = np.flatnonzero(utility < USELESS * utility.mean())[:REPLACED]
        if len(useless):
            parts = _renewed(parts, useless, units)
            context.emit("replaced", count, units=len(useless))
    return _redirected(parts, context).wired(context)


def _afforded(count: int, inputs: int) -> int:
    units = count // ROWS_PER_UNIT
    if inputs <= WIDE:
        units = min(units, max(ON_TRUST, count // ROWS_PER_NARROW_UNIT))
    return min(UNITS, max(FEWEST, units // REGISTER * REGISTER))


def _renewed(parts: Parts, places: np.ndarray, size: int) -> Parts:
    """New units at these places. Units' outputs are centred, so no bias is lost with the old."""
    outputs, signals = parts.head.layer.direct.shape
    layers = [old.resized(signals, size, outputs) for old in (parts.head.layer, parts.steady.layer)]
    for layer in layers:
        layer.renew(places, seed=int(parts.totals["count"][0]))
    return _with(parts, parts.head.filter.without(places, NOTHING), *layers)


def _pruned(parts: Parts, gone: np.ndarray) -> Parts:
    kept = np.setdiff1d(np.arange(parts.units), gone)
    filter = parts.head.filter.without(gone, NOTHING)
    units = filter.reads < UNITS
    filter.reads[units] = np.searchsorted(kept, filter.reads[units])
    return _with(parts, filter, parts.head.layer.keeping(kept), parts.steady.layer.keeping(kept))


def _with(parts: Parts, filter: Filter, live: Layer, average: Layer) -> Parts:
    head = parts.head._replace(filter=filter, layer=live)
    return parts._replace(head=head, steady=parts.steady._replace(layer=average))


def _redirected(parts: Parts, context: Context) -> Parts:
    """Of many inputs, the filters read the parents, and those that the slow head leans on most."""
    if len(context.columns) <= DIRECT:
        return parts
    strength = np.sum(parts.steady.layer.direct[:, 1:] ** 2, axis=0)
    strength[parts.direct] *= 2  # A change costs what the filters knew.
    strength[[column.type == "parent" for column in context.columns]] = np.inf
    return parts._replace(direct=np.sort(np.argsort(-strength, kind="stable")[:DIRECT]))
