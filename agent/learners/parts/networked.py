"""A learner that is a network: it grows with its inputs and classes, and is drawn by layers."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from agent.learners.contract import Context, Edge, Node
from agent.learners.parts.network import Layer, Network
from agent.learners.parts.scaled import Scaled

ROUND = 20  # Examples between the replacements of units.


class Networked(Scaled):
    saved: ClassVar[tuple[str, ...]] = (*Scaled.saved, "network")
    signal_layer = 0

    def __init__(self, context: Context, **settings: Any) -> None:
        super().__init__(context, **settings)
        self.network = Network.of([])

    @abstractmethod
    def layout(self) -> list[Layer]:
        """The layers for today's signals and outputs. They may grow, but their count is fixed."""

    def fresh(self, random: np.random.Generator, layer: int, shape: tuple[int, int]) -> np.ndarray:
        """New weights for some units of a layer, each unit's bias first."""
        return random.normal(0, shape[1] ** -0.5, shape)

    def randomise(self, random: np.random.Generator) -> None:
        for layer, block in self.network.blocks(self.network.weights).items():
            block[:] = self.fresh(random, layer, block.shape)
        if len(self.network.mask):
            self.network.weights[:] *= self.network.mask

    def resize(self) -> None:
        super().resize()
        if self.network.layers.tolist() != [list(layer) for layer in self.layout()]:
            old, self.network = self.network, Network.of(self.layout())
            self.grow(old)

    def grow(self, old: Network) -> None:
        """Fill a new network from the old one. Later weights start at 0, to disturb nothing."""
        if not self.examples:
            self.randomise(self.random())
        old.carried(old.weights, self.network, self.network.weights)

    def owed(self, units: int, rate: float) -> int:
        """How many of a layer's units this review replaces, at `rate` a unit and example."""
        return int(self.examples * units * rate) - int(self.reviewed * units * rate)

    def replace(self, layer: int, units: np.ndarray, means: np.ndarray) -> None:
        """Make units anew, with no effect on their readers, whose biases take over their means."""
        links = self.network.links(self.network.weights)
        for (reader, source), link in links.items():
            if source == layer:
                links[reader, -1][:, 0] += (link[:, units] * means).sum(axis=1)
                link[:, units] = 0
        block = self.network.blocks(self.network.weights)[layer]
        block[units] = self.fresh(self.random(), layer, (len(units), block.shape[1]))

    def layer_node(self, layer: int) -> Node:
        name, size = f"{self.context.name} layer {layer}", int(self.network.layers[layer, 0])
        return Node(f"{self.context.node}/{layer}", name, "features", {"size": size})

    def describe(self) -> list[Node | Edge]:
        """A node for each hidden layer. An edge has the largest of the weights it stands for."""
        hidden = range(self.signal_layer + 1, len(self.network.layers) - 1)
        nodes = {layer: self.layer_node(layer) for layer in hidden if self.network.layers[layer, 0]}
        own = Node(self.context.node, self.context.name, "concept", self.details())
        return [own, *nodes.values(), *self._edges({i: node.id for i, node in nodes.items()})]

    def details(self) -> dict[str, Any]:
        """What to add to the concept's own node."""
        return {}

    def _edges(self, ids: dict[int, str]) -> Iterator[Edge]:
        ids[len(self.network.layers) - 1] = self.context.node
        for (layer, source), link in self.network.links(self.network.weights).items():
            if source >= self.signal_layer and link.size:
                weights = link[np.abs(link).argmax(axis=0), np.arange(link.shape[1])].tolist()
                if source == self.signal_layer:
                    pairs = zip(self.columns, weights, strict=True)
                    yield from (Edge(column, ids[layer], w) for column, w in pairs if w)
                elif any(weights):
                    yield Edge(ids[source], ids[layer], max(weights, key=abs))
