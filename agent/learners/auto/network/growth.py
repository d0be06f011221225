"""The units grow in number while they pay, and the useless ones are replaced."""

import numpy as np

from agent.learners.auto.network.parts import DIRECT, Parts
from agent.learners.auto.network.sheet import NOTHING, UNITS
from agent.learners.auto.network.units import Layer, newborn
from agent.learners.contract import Context

BLOCK = 16  # Units come and go by whole vector registers.
PATIENCE = 4  # Reviews at which the units must fail to pay before some are pruned.


def review(parts: Parts, context: Context) -> Parts:
    """The units pay if the steady net's error since the last review is below the line's."""
    totals, units = parts.totals[0], len(parts.layer.means)
    count = int(totals["count"])
    paying = totals["net_loss"] < 0.93 * totals["line_loss"]
    totals["net_loss"] = totals["line_loss"] = 0
    totals["idle"] = 0 if paying else totals["idle"] + 1
    afforded = min(UNITS, 128, int(count // 16.0) // BLOCK * BLOCK)
    utility = np.sqrt(np.sum(parts.steady.layer.outgoing**2, axis=0))
    if not units or (units < afforded and (paying or (units < 2 * BLOCK and count <= 1024))):
        size = max(BLOCK, min(afforded, 2 * units))
        parts = _born(parts, np.arange(units, size), size)
        context.emit("grew", count, units=size)
    elif totals["idle"] >= PATIENCE and units > BLOCK and count >= 4096:
        totals["idle"] = 0
        parts = _pruned(parts, np.argsort(utility, kind="stable")[:BLOCK])
        context.emit("pruned", count, units=units - BLOCK)
    elif paying and count % 8192 == 0:
        useless = np.flatnonzero(utility < 0.0 * utility.mean())[: units // BLOCK]
        if len(useless):
            parts = _born(parts, useless, units)
            context.emit("replaced", count, units=len(useless))
    return _redirected(parts, context).wired(context)


def _born(parts: Parts, places: np.ndarray, size: int) -> Parts:
    """New units at these places, with no say yet. Outputs are centred, so no bias is lost."""
    signals, outputs = parts.layer.direct.shape[::-1]
    random = np.random.default_rng([int(parts.totals["count"][0]), 0])
    incoming = newborn(signals, len(places), random)
    live, average = (
        layer.resized(signals, size, outputs) for layer in (parts.layer, parts.steady.layer)
    )
    for layer in (live, average):
        layer.incoming[:, places], layer.means[places], layer.outgoing[:, places] = (
            incoming,
            0.25,
            0,
        )
    return _with(parts, live, average)._replace(head=parts.head.without(places, NOTHING))


def _pruned(parts: Parts, gone: np.ndarray) -> Parts:
    kept = np.setdiff1d(np.arange(len(parts.layer.means)), gone)
    head = parts.head.without(gone, NOTHING)
    units = head.reads < UNITS
    head.reads[units] = np.searchsorted(kept, head.reads[units])
    return _with(parts, parts.layer.keeping(kept), parts.steady.layer.keeping(kept))._replace(
        head=head
    )


def _with(parts: Parts, live: Layer, average: Layer) -> Parts:
    return parts._replace(layer=live, steady=parts.steady._replace(layer=average))


def _redirected(parts: Parts, context: Context) -> Parts:
    """Of many inputs, the filters read the parents, and those that the slow head leans on most."""
    if len(context.columns) <= DIRECT:
        return parts
    strength = np.sum(parts.steady.layer.direct[:, 1:] ** 2, axis=0)
    strength[parts.direct] *= 2  # A change costs what the filters knew.
    strength[[column.type == "parent" for column in context.columns]] = np.inf
    return parts._replace(direct=np.sort(np.argsort(-strength, kind="stable")[:DIRECT]))
