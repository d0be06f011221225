"""Feed-forward networks of any shape: their layout, and one pass each way.

A network's activations are one vector, layer after layer, and its weights are another. Each layer
reads a run of the layers just below it, which covers plain stacks, shortcuts and cascades.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agent.kernels import part
from agent.learners.parts.vectors import dot, softmax

LINEAR, SIGMOID, TANH, RELU, THRESHOLD, SOFTMAX = range(6)
ACTIVATIONS = {"tanh": TANH, "sigmoid": SIGMOID, "relu": RELU, "linear": LINEAR}
LARGEST = 1e9  # Sums and deltas are clipped here, so that a diverging network stays finite.


class Layer(NamedTuple):
    size: int
    depth: int = 0  # How many of the layers below it reads. Input layers come first and read none.
    activation: int = LINEAR


class Network(NamedTuple):
    layers: np.ndarray  # int64: a `Layer` in each row.
    units: np.ndarray  # int64: first and end of what each reads, its weights' start, activation.
    weights: np.ndarray  # Unit after unit: the bias, then a weight for each activation read.
    mask: np.ndarray  # 0 for each weight that is cut, and 1 for the others. Empty if none is.

    @classmethod
    def of(cls, layers: Sequence[Layer]) -> "Network":
        """A network whose weights are all 0."""
        table = np.array(layers, np.int64).reshape(-1, 3)
        sizes, depths, activations = table.T
        starts = np.cumsum(sizes) - sizes
        first = starts[np.arange(len(table)) - depths]
        units = np.repeat(
            np.column_stack([first, starts, starts, activations]), sizes * (depths > 0), 0
        )
        counts = 1 + units[:, 1] - units[:, 0]
        units[:, 2] = np.cumsum(counts) - counts
        return cls(table, units, np.zeros(counts.sum()), np.zeros(0))

    @property
    def width(self) -> int:
        """The length of the vector of activations."""
        return int(self.layers[:, 0].sum())

    def blocks(self, vector: np.ndarray) -> dict[int, np.ndarray]:
        """Views of a vector laid out as the weights: for each layer, a row for each unit."""
        blocks, start, sizes = {}, 0, self.layers[:, 0].tolist()
        for layer, depth in enumerate(self.layers[:, 1].tolist()):
            if depth:
                shape = sizes[layer], 1 + sum(sizes[layer - depth : layer])
                blocks[layer] = vector[start : start + math.prod(shape)].reshape(shape)
                start += math.prod(shape)
        return blocks

    def links(self, vector: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
        """The blocks cut up by (layer, layer read). A layer's biases are under (layer, -1)."""
        links, sizes = {}, self.layers[:, 0].tolist()
        for layer, block in self.blocks(vector).items():
            links[layer, -1], start = block[:, :1], 1
            for source in range(layer - self.layers[layer, 1], layer):
                links[layer, source] = block[:, start : start + sizes[source]]
                start += sizes[source]
        return links

    def carried(self, vector: np.ndarray, larger: "Network", into: np.ndarray) -> np.ndarray:
        """Copy a vector laid out as these weights into one for a network whose layers grew."""
        places = larger.links(into)
        for key, link in self.links(vector).items():
            places[key][: link.shape[0], : link.shape[1]] = link
        return into


@part
def forward(network: Network, activations: np.ndarray) -> None:
    """Fill in the activations that follow the inputs."""
    units, inputs = network.units, len(activations) - len(network.units)
    for unit in range(len(units)):
        x, weights = (
            activations[units[unit, 0] : units[unit, 1]],
            network.weights[units[unit, 2] + 1 :],
        )
        total = dot(x, weights, network.weights[units[unit, 2]])
        activations[inputs + unit] = _activated(units[unit, 3], min(max(total, -LARGEST), LARGEST))
    if units[-1, 3] == SOFTMAX:
        softmax(activations[first_output(network, activations) :], math.inf)


@part
def first_output(network: Network, activations: np.ndarray) -> int:
    return len(activations) - network.layers[-1, 0]


@part
def backward(
    network: Network, activations: np.ndarray, goals: np.ndarray, deltas: np.ndarray, signs: bool
) -> None:
    """Each unit's delta: how fast the loss falls as its sum rises.

    The loss is the cross-entropy under a softmax, and otherwise half the squared error. With
    `signs`, deltas pass through the sign of each weight and not through its size.
    """
    units, inputs = network.units, len(activations) - len(network.units)
    hidden = len(activations) - len(goals)
    for i in range(len(deltas)):
        deltas[i] = goals[i - hidden] - activations[i] if i >= hidden else 0.0
    for unit in range(len(units) - 1, -1, -1):
        delta = deltas[inputs + unit] * _slope(units[unit, 3], activations[inputs + unit])
        deltas[inputs + unit] = delta = min(max(delta, -LARGEST), LARGEST)
        first = max(units[unit, 0], inputs)
        below = deltas[first : units[unit, 1]]
        weights = network.weights[units[unit, 2] + 1 + first - units[unit, 0] :]
        for i in range(len(below)):
            below[i] += delta * (np.sign(weights[i]) if signs else weights[i])


@part
def nudge(
    network: Network, unit: int, activations: np.ndarray, amount: float, into: np.ndarray
) -> None:
    """Add `amount` times what a unit reads to its part of a vector laid out as the weights."""
    start = network.units[unit, 2]
    x = activations[network.units[unit, 0] : network.units[unit, 1]]
    into[start] += amount
    weights, mask = into[start + 1 :], network.mask[start + 1 :]
    for i in range(len(x)):
        weights[i] += amount * x[i] * (mask[i] if len(mask) else 1.0)


@part
def power(network: Network, activations: np.ndarray) -> float:
    """The squared length of what an output reads, its constant included."""
    x = activations[network.units[-1, 0] : network.units[-1, 1]]
    return dot(x, x, 1.0)


@part
def _activated(activation: int, total: float) -> float:
    if activation == SIGMOID:
        return 1 / (1 + math.exp(-total))
    if activation == TANH:
        return 2 / (1 + math.exp(-2 * total)) - 1
    if activation == THRESHOLD:
        return 1.0 * (total > 0)
    return max(total, 0.0) if activation == RELU else total


@part
def _slope(activation: int, output: float) -> float:
    if activation == SIGMOID:
        return output * (1 - output)
    if activation == TANH:
        return 1 - output * output
    if activation == THRESHOLD:
        return 0.0
    return 1.0 * (output > 0) if activation == RELU else 1.0
