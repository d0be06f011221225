"""A layer that learns without labels, for later concepts to read."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from agent.learners.contract import Context, Edge, Node
from agent.learners.options import Option
from agent.learners.parts.paced import SEED
from agent.learners.parts.scaled import Scaled
from agent.wire import limits


def unit_count(default: int) -> Option:
    return Option(default, "The number of units, each with one output.", 1, limits.FEATURES)


class Unsupervised(Scaled):
    """`weights` has a row for each unit and a column for each signal."""

    kinds = ("features",)
    options: ClassVar[Mapping[str, Option]] = {"seed": SEED, **Scaled.options}
    saved: ClassVar[tuple[str, ...]] = (*Scaled.saved, "weights")
    spread = 0.1  # The standard deviation of new weights.

    def __init__(self, context: Context, **options: Any) -> None:
        super().__init__(context, **{name: options[name] for name in Unsupervised.options})
        self.settings, self.weights = options, np.zeros((options["units"], 0))

    def resize(self) -> None:
        super().resize()
        units, known = self.weights.shape
        new = self.random().normal(0, self.spread, (units, len(self.read) - known))
        self.weights = np.hstack([self.weights, new])

    def describe(self) -> list[Node | Edge]:
        """An edge has the largest of the weights it stands for."""
        own = Node(self.context.node, self.context.name, "concept", {"size": len(self.weights)})
        largest = (max(weights, key=abs) for weights in self.weights.T.tolist())
        return [own, *(Edge(c, own.id, w) for c, w in zip(self.columns, largest, strict=True))]
