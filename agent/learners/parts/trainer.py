"""Train a network by its gradient: row by row, or on a batch as a function of its weights."""

import math
from typing import NamedTuple

import numpy as np

from agent.kernels import kernel, part
from agent.learners.parts.network import (
    LINEAR,
    SOFTMAX,
    Network,
    backward,
    first_output,
    forward,
    nudge,
    power,
)
from agent.learners.parts.vectors import copy

CONVERGED = 0.995  # The share of a batch that must be right (Fisher and others 1989).
CLOSE = 0.1  # A number is right if it is this close to its goal.
ACTIVITY_RATE = 0.01  # Continual backprop's decay of 0.99 (Dohare and others 2024).
NO_ACTIVITY = np.zeros((2, 0))


class Pass(NamedTuple):
    responses: np.ndarray
    loss: float  # Summed over the rows, as `backward` defines it.
    wrong: int


def sweep(
    network: Network,
    signals: np.ndarray,
    goals: np.ndarray,
    step: float = 0.0,
    downhill: np.ndarray | None = None,
    activity: np.ndarray = NO_ACTIVITY,
) -> Pass:
    """Respond to each row and then, if there are goals, step down its gradient.

    With `downhill`, the weights stay as they are and the steps are added to that vector.
    `activity` follows each unit's mean, and its mean distance from that mean.
    """
    responses = np.empty((len(signals), goals.shape[1]))
    into, scratch = network.weights if downhill is None else downhill, np.empty((2, network.width))
    settings = step, downhill is None, into, activity
    return Pass(responses, *_sweep(network, signals, goals, *settings, scratch, responses))


class Objective:
    """A network's mean loss on a batch: what a rule of descent or a search makes smaller."""

    def __init__(self, network: Network, signals: np.ndarray, goals: np.ndarray) -> None:
        self.network, self.signals, self.goals = network, signals, goals
        self.presentations = 0  # Rows that have been passed through the network.

    def at(
        self, weights: np.ndarray, step: float = 0.0, downhill: np.ndarray | None = None
    ) -> Pass:
        """One `sweep` over the batch with these weights."""
        self.presentations += len(self.signals)
        network = self.network._replace(weights=weights)
        return sweep(network, self.signals, self.goals, step, downhill)

    def loss_and_gradient(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        gradient, share = np.zeros_like(weights), 1 / len(self.signals)
        return share * self.at(weights, -share, gradient).loss, gradient

    def converged(self, result: Pass) -> bool:
        return result.wrong <= (1 - CONVERGED) * len(self.signals)


def cycle(objective: Objective, weights: np.ndarray, epochs: int, step: float) -> None:
    """Step the weights after each row, round and round the batch, until it is nearly all right."""
    for _ in range(epochs):
        if objective.converged(objective.at(weights, step)):
            return


@kernel
def _sweep(
    network: Network,
    signals: np.ndarray,
    goals: np.ndarray,
    step: float,
    online: bool,
    into: np.ndarray,
    activity: np.ndarray,
    scratch: np.ndarray,
    responses: np.ndarray,
) -> tuple[float, int]:
    activations, deltas, inputs = scratch[0], scratch[1], signals.shape[1]
    loss, wrong = 0.0, 0
    for row in range(len(signals)):
        copy(activations, signals[row])
        forward(network, activations)
        copy(responses[row], activations[first_output(network, activations) :])
        if not len(goals):
            continue
        loss += _loss(responses[row], goals[row], network.units[-1, 3] == SOFTMAX)
        wrong += _is_wrong(responses[row], goals[row], network.units[-1, 3] == LINEAR)
        if step == 0:
            continue
        backward(network, activations, goals[row], deltas, False)
        effect = step * power(network, activations)  # As in LMS, a step may not add to the error.
        taken = step / effect if online and effect > 2 and network.units[-1, 3] == LINEAR else step
        for unit in range(len(network.units)):
            if deltas[inputs + unit] != 0:
                nudge(network, unit, activations, taken * deltas[inputs + unit], into)
        for unit in range(activity.shape[1]):
            distance = activations[inputs + unit] - activity[0, unit]
            activity[0, unit] += ACTIVITY_RATE * distance
            activity[1, unit] += ACTIVITY_RATE * (abs(distance) - activity[1, unit])
    return loss, wrong


@part
def _loss(responses: np.ndarray, goals: np.ndarray, entropy: bool) -> float:
    loss = 0.0
    for i in range(len(goals)):
        if not entropy:
            loss += (goals[i] - responses[i]) ** 2 / 2
        elif goals[i]:
            loss -= math.log(max(responses[i], 1e-300))
    return loss


@part
def _is_wrong(responses: np.ndarray, goals: np.ndarray, number: bool) -> bool:
    if number:
        return abs(goals[0] - responses[0]) > CLOSE
    winner = 0
    for i in range(len(goals)):
        winner = i if responses[i] > responses[winner] else winner
    return goals[winner] == 0
