"""Associative reward-penalty (Barto and Anandan 1985), for any number of classes."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from agent.kernels import kernel
from agent.learners.contract import Context
from agent.learners.options import Option
from agent.learners.parts.network import SOFTMAX, Layer, Network, forward, nudge
from agent.learners.parts.networked import Networked
from agent.learners.parts.paced import SEED
from agent.learners.parts.vectors import chance, copy


class RewardPenalty(Networked):
    """Tries one class, drawn by its probabilities, and learns only whether that was right."""

    kinds = ("class",)
    options: ClassVar[Mapping[str, Option]] = {
        "step": Option(0.1, "The step size after a reward.", high=10),
        "penalty": Option(0.05, "The share of that step that is taken after a penalty."),
        "seed": SEED,
        **Networked.options,
    }

    def __init__(self, context: Context, step: float, penalty: float, **shared: Any) -> None:
        super().__init__(context, **shared)
        self.step, self.penalty = step, penalty

    def layout(self) -> list[Layer]:
        return [Layer(len(self.read)), Layer(self.context.outputs, 1, SOFTMAX)]

    def respond(self, signals: np.ndarray, goals: np.ndarray) -> np.ndarray:
        responses = np.empty((len(signals), self.context.outputs))
        settings = self.step, self.penalty, self.seed, self.examples
        _run(self.network, *settings, signals, goals, np.empty(self.network.width), responses)
        self.spent += 2 * len(goals) * len(self.network.weights)
        return responses


@kernel
def _run(
    network: Network,
    step: float,
    penalty: float,
    seed: int,
    examples: int,
    signals: np.ndarray,
    goals: np.ndarray,
    activations: np.ndarray,
    responses: np.ndarray,
) -> None:
    """w += step (a - p) x if the action a was right, and else penalty step (not a - p) x."""
    for row in range(len(signals)):
        copy(activations, signals[row])
        forward(network, activations)
        p = responses[row]
        copy(p, activations[signals.shape[1] :])
        if not len(goals) or len(p) == 1:
            continue
        action, left = 0, chance(examples + row, seed)
        while left > p[action] and action < len(p) - 1:
            action, left = action + 1, left - p[action]
        rewarded = goals[row, action] > 0
        for unit in range(len(p)):
            aim = 1.0 * (unit == action) if rewarded else (unit != action) / (len(p) - 1)
            amount = (step if rewarded else step * penalty) * (aim - p[unit])
            nudge(network, unit, activations, amount, network.weights)
