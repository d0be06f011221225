"""One wide layer of random features under a linear head: Sutton's four solutions to GEOFF."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from agent.kernels import kernel
from agent.learners.contract import Context
from agent.learners.options import Option
from agent.learners.parts import network as net
from agent.learners.parts.network import (
    Layer,
    Network,
    backward,
    first_output,
    forward,
    nudge,
    power,
)
from agent.learners.parts.networked import ROUND, Networked
from agent.learners.parts.paced import SEED
from agent.learners.parts.vectors import copy

THRESHOLD = 0.67  # Standard deviations that a new unit's sum exceeds a quarter of the time.
SHARPNESS = 4.0  # The standard deviation of a new unit's sum. Only soft units feel it.
UTILITY_RATE = 0.01  # Of the moving average of |outgoing weight| (Mahmood and Sutton 2013).
POWER_RATE = 0.01  # Of the moving average of |features|^2.
ACTIVE = 0.2  # The share of activity that unsupervised learning aims at.


class Features(Networked):
    """Static threshold units, which search, gradients and unsupervised learning may improve."""

    options: ClassVar[Mapping[str, Option]] = {
        "units": Option(100, "The number of features.", 1, 4096),
        "step": Option(0.1, "The head's step size, times the mean of |features|^2."),
        "replace": Option(
            0.0, "Generate and test: the share replaced with each example.", high=0.02
        ),
        "gradient": Option(
            "none",
            "Make the units soft and train them: by backprop, or by the outgoing weight's sign.",
            choices=("none", "backprop", "modified"),
        ),
        "feature_step": Option(0.1, "The step size of that gradient.", high=10),
        "unsupervised": Option(0.0, "The step size toward 20% activity."),
        "protect": Option(True, "Spare the more useful half from the unsupervised steps."),
        "seed": SEED,
        **Networked.options,
    }
    saved = (*Networked.saved, "utilities", "pulls", "mean_power")

    def __init__(self, context: Context, **options: Any) -> None:
        shared = {name: options[name] for name in ("seed", *Networked.options)}
        ranks = options["replace"] or (options["unsupervised"] and options["protect"])
        super().__init__(context, **shared, **({"every": ROUND} if ranks else {}))
        self.settings, self.soft = options, options["gradient"] != "none"
        self.utilities = np.zeros(options["units"])
        self.pulls = np.full(options["units"], options["unsupervised"])
        self.mean_power = np.array([1 + options["units"] / 4])

    def layout(self) -> list[Layer]:
        hidden = Layer(self.settings["units"], 1, net.SIGMOID if self.soft else net.THRESHOLD)
        output = net.SOFTMAX if self.context.kind == "class" else net.LINEAR
        return [Layer(len(self.read)), hidden, Layer(self.context.outputs, 1, output)]

    def fresh(self, random: np.random.Generator, layer: int, shape: tuple[int, int]) -> np.ndarray:
        """A feature's weights are all of one size, with random signs. The head starts at 0."""
        if layer == 2:
            return np.zeros(shape)
        weights = np.where(random.random(shape) < 0.5, -1, 1) / np.sqrt(max(1, shape[1] - 1))
        weights[:, 0] = -THRESHOLD
        return SHARPNESS * weights

    def grow(self, old: Network) -> None:
        """Static features could never learn to read a later input, so it gets random weights."""
        self.randomise(self.random())
        old.carried(old.weights, self.network, self.network.weights)

    def respond(self, signals: np.ndarray, goals: np.ndarray) -> np.ndarray:
        responses, settings = np.empty((len(signals), goals.shape[1])), self.settings
        steps = settings["step"], self.soft * settings["feature_step"]
        rule = *steps, settings["gradient"] == "modified", self.pulls, self.mean_power
        _run(self.network, *rule, signals, goals, np.empty((2, self.network.width)), responses)
        self.spent += len(goals) * len(self.network.weights) * (2 if self.soft else 1)
        return responses

    def review(self) -> None:
        """Rank the features. Newcomers start at the median, which gives them time to pay."""
        outgoing = np.abs(self.network.blocks(self.network.weights)[2][:, 1:]).sum(axis=0)
        self.utilities += (1 - (1 - UTILITY_RATE) ** ROUND) * (outgoing - self.utilities)
        ranked = np.argsort(self.utilities, kind="stable")
        half = len(ranked) // 2
        if self.settings["protect"]:
            self.pulls[ranked[:half]], self.pulls[ranked[half:]] = self.settings["unsupervised"], 0
        if count := self.owed(len(ranked), self.settings["replace"]):
            self.replace(1, ranked[:count], np.zeros(count))
            self.utilities[ranked[:count]] = self.utilities[ranked[half]]


@kernel
def _run(
    network: Network,
    step: float,
    feature_step: float,
    modified: bool,
    pulls: np.ndarray,
    mean_power: np.ndarray,
    signals: np.ndarray,
    goals: np.ndarray,
    scratch: np.ndarray,
    responses: np.ndarray,
) -> None:
    """Unsupervised: a bias follows 0.2 - its feature, and all weights 0.2 - the mean feature."""
    activations, deltas, inputs = scratch[0], scratch[1], signals.shape[1]
    for row in range(len(signals)):
        copy(activations, signals[row])
        forward(network, activations)
        copy(responses[row], activations[first_output(network, activations) :])
        if not len(goals):
            continue
        backward(network, activations, goals[row], deltas, modified)
        now = power(network, activations)
        mean_power[0] += POWER_RATE * (now - mean_power[0])
        crowd = 0.0
        for unit in range(len(pulls)):
            crowd += activations[inputs + unit] / len(pulls)
        for unit in range(len(network.units)):
            if unit < len(pulls):
                bias = network.units[unit, 2]
                network.weights[bias] += pulls[unit] * (ACTIVE - activations[inputs + unit])
                amount = feature_step * deltas[inputs + unit]
                amount += pulls[unit] * (ACTIVE - crowd) / (1 + inputs)
            else:
                amount = min(step / mean_power[0], 1 / now) * deltas[inputs + unit]
            if amount != 0:
                nudge(network, unit, activations, amount, network.weights)
