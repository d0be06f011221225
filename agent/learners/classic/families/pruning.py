"""A network that is trained whole, and then loses the weights that are not worth having."""

import math
from typing import Any

import numpy as np

from agent.learners.classic.families.refitted import Refitted, refit_options
from agent.learners.options import Option, Sizes
from agent.learners.parts.network import TANH, Layer, Network
from agent.learners.parts.trainer import Objective

RETRAINING = 3  # Training after a cut takes this many times fewer passes than the first.
CUTS = 12  # In one fit. Cuts of a quarter then leave 3% of the weights.


class Pruning(Refitted):
    """Each fit starts from a whole new network, so a weight that is needed later can come back."""

    options = refit_options(
        512,
        layers=Sizes([16], "The sizes of the hidden layers.", high=256),
        epochs=Option(60, "About the most passes before the first cut.", 1, 1000),
        cut=Option(0.25, "The share of the weights that one cut takes. 0 prunes none.", high=0.9),
    )

    def layout(self) -> list[Layer]:
        hidden = (Layer(size, 1, TANH) for size in self.settings["layers"])
        return [Layer(len(self.read)), *hidden, self.top()]

    @property
    def row_work(self) -> int:
        return 3 * len(self.network.weights) * (1 + CUTS // RETRAINING) * self.settings["epochs"]

    def fit(self, signals: np.ndarray, goals: np.ndarray) -> None:
        """Cut the least salient weights and retrain, again and again. Biases are never cut.

        Of these networks, the one with the least misfit plus weights is kept.
        """
        epochs, before = self.settings["epochs"], self.details()["weights"]
        epochs = max(1, min(epochs, epochs * self.allowance // (len(goals) * self.row_work)))
        self.randomise(self.random())
        weights, mask = self.network.weights.copy(), np.ones_like(self.network.weights)
        objective = Objective(self.network._replace(weights=weights, mask=mask), signals, goals)
        live, least = np.delete(np.arange(len(weights)), self.network.units[:, 2]), math.inf
        for cuts in range(1 + CUTS):
            passes = math.ceil(epochs / RETRAINING) if cuts else epochs
            if (score := self.settle(objective, passes) + len(live)) < least:
                self.network.weights[:], least = weights, score
            ranked = live[np.argsort(_saliencies(objective.network)[live], kind="stable")]
            cut, live = np.split(ranked, [math.ceil(self.settings["cut"] * len(live))])
            if not len(cut):
                break
            weights[cut] = mask[cut] = 0
        if (after := self.details()["weights"]) < before:
            self.context.emit("pruned", self.examples, weights=after)

    def details(self) -> dict[str, Any]:
        return {"weights": int(np.count_nonzero(self.network.weights))}


def _saliencies(network: Network) -> np.ndarray:
    """|w|, times the lengths of the weights into its source and out of its target.

    So a unit that has lost what it reads, or its readers, soon goes altogether.
    """
    found = np.abs(network.weights)
    sizes = [block[:, 1:] for block in network.blocks(network.weights).values()]
    places = [block[:, 1:] for block in network.blocks(found).values()]
    for below in range(len(sizes) - 1):
        places[below] *= np.linalg.norm(sizes[below + 1], axis=0)[:, None]
        places[below + 1] *= np.linalg.norm(sizes[below], axis=1)
    return found
