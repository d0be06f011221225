"""The network as nodes and edges."""

import numpy as np

from agent.learners.auto.network.forest import TREES
from agent.learners.auto.network.parts import Parts
from agent.learners.auto.network.sheet import BIAS, BOOST, FOREST, INPUTS, UNITS
from agent.learners.contract import Context, Edge, Node

SHOWN = 24  # Of many inputs, each node shows only its strongest.


def describe(parts: Parts, context: Context) -> list[Node | Edge]:
    """Weights are per standard deviation of the input and of the target."""
    head, layer = parts.head.filter, parts.steady.layer
    strongest = head.weights[np.abs(head.weights).argmax(axis=0), np.arange(len(head.reads))]
    steps = np.diag(head.covariance) - head.owed**2
    items: list[Node | Edge] = [
        Edge(context.columns[read - BIAS - 1], context.node, weight, {"step_size": step})
        for read, weight, step in zip(
            head.reads.tolist(), strongest.tolist(), steps.tolist(), strict=True
        )
        if read > BIAS
    ]
    reach = np.sqrt(np.sum((layer.incoming[1:] * np.abs(layer.outgoing).max(axis=0)) ** 2, axis=1))
    weight = float(np.linalg.norm(strongest[head.reads < UNITS]))
    items += _bank(context, "features", len(layer.means), reach, weight)
    if parts.near.awake[FOREST]:
        gains, trees = (
            parts.archive.gains.sum(axis=0),
            int(parts.archive.turns.clip(0, TREES).sum()),
        )
        weight = abs(parts.near.weight(FOREST)) + abs(parts.near.weight(BOOST))
        items += _bank(context, "trees", trees, gains[INPUTS:] / (gains.sum() or 1), weight)
    return items


def _bank(
    context: Context, what: str, size: int, inputs: np.ndarray, weight: float
) -> list[Node | Edge]:
    id = f"{context.node}/{what}"
    shown = np.argsort(-inputs, kind="stable")[:SHOWN].tolist()
    return [
        Node(id, f"{context.name} {what}", "features", {"size": size}),
        Edge(id, context.node, weight),
        *(Edge(context.columns[index], id, float(inputs[index])) for index in shown),
    ]
