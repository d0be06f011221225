"""Cascade-correlation (Fahlman and Lebiere 1990): a network that grows by frozen units."""

from typing import Any

import numpy as np

from agent.learners.classic.families.refitted import Refitted, refit_options
from agent.learners.contract import Context, Node
from agent.learners.options import Option
from agent.learners.parts.network import TANH, Layer, Network
from agent.learners.parts.trainer import Objective

CANDIDATES = 8  # As in the paper.
DECAYS = {"class": 0.003, "number": 1.0}  # Of their weights: a number needs gentler units.
PRICE = 1.5  # Nats for each weight. Over Akaike's 1, since the best of a pool is partly luck.
RECRUITS = 4  # The most that one fit adds.
FEWEST_ROWS = 32  # Before so many, the scales move too much to freeze a unit on them.


class Cascade(Refitted):
    """Each unit is a layer, which reads the inputs and all the units before it."""

    options = refit_options(
        1024,
        units=Option(32, "The most hidden units.", 1, 64),
        epochs=Option(100, "About the most passes for each part of a fit.", 1, 1000),
    )
    saved = (*Refitted.saved, "units")

    def __init__(self, context: Context, **options: Any) -> None:
        super().__init__(context, **options)
        self.units = 0

    def layout(self) -> list[Layer]:
        """The layers of the units to come are there, but empty."""
        most = self.settings["units"]
        hidden = (Layer(int(unit < self.units), unit + 1, TANH) for unit in range(most))
        return [Layer(len(self.read)), *hidden, self.top(most + 1)]

    @property
    def row_work(self) -> int:
        """Of one recruit."""
        units = CANDIDATES + 2 * self.context.outputs
        return 3 * self.settings["epochs"] * units * (len(self.read) + self.settings["units"])

    def fit(self, signals: np.ndarray, goals: np.ndarray) -> None:
        """Fit the outputs, then add units for as long as each is worth its weights."""
        *layers, top = self.network.blocks(self.network.weights).values()
        hidden = [layer[0] for layer in layers[: self.units]]
        if self.units == len(layers) and self.risen == self.examples:  # Full, and out of date.
            self.context.emit("pruned", self.examples, units=0)
            hidden, top = [], top[:, : 1 + signals.shape[1]]
        for unit in hidden:
            signals = _with_unit(signals, unit)
        top, misfit, errors = self._outputs(signals, goals, top)
        affordable, random = self.allowance // (len(goals) * self.row_work), self.random()
        room = min(RECRUITS, affordable, len(layers) - len(hidden))
        for _ in range(room if len(goals) >= FEWEST_ROWS else 0):
            unit = self._candidate(signals, errors, random)
            wider = _with_unit(signals, unit)
            found = self._outputs(wider, goals, np.column_stack([top, np.zeros(len(top))]))
            if not found[1] < misfit - PRICE * (len(unit) + len(top)):
                break
            hidden, signals, (top, misfit, errors) = [*hidden, unit], wider, found
            self.context.emit("grew", self.examples, units=len(hidden))
        self.units = len(hidden)
        self.network = Network.of(self.layout())
        self.network.weights[:] = np.concatenate([*hidden, top.ravel()])

    def _outputs(
        self, signals: np.ndarray, goals: np.ndarray, start: np.ndarray
    ) -> tuple[np.ndarray, float, np.ndarray]:
        """The outputs' weights once they are fitted, their misfit, and each row's errors."""
        head = Network.of([Layer(signals.shape[1]), self.top()])._replace(weights=start.flatten())
        objective = Objective(head, signals, goals)
        misfit = self.settle(objective, self.settings["epochs"])
        errors = goals - objective.at(head.weights).responses
        return head.weights.reshape(start.shape), misfit, errors

    def _candidate(
        self, signals: np.ndarray, errors: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """Train a pool to raise each one's summed |covariance| with the errors. The best wins."""
        x, errors = np.column_stack([np.ones(len(signals)), signals]), errors - errors.mean(axis=0)
        errors, decay = errors / (errors.std() or 1), DECAYS[self.context.kind]

        def cost(pool: np.ndarray) -> tuple[float, np.ndarray]:
            v = np.tanh(pool.reshape(CANDIDATES, -1) @ x.T)
            covariances = v @ errors
            uphill = ((np.sign(covariances) @ errors.T) * (1 - v * v)) @ x
            value = decay * (pool @ pool) / 2 - np.abs(covariances).sum()
            return value, decay * pool - uphill.ravel()

        start = random.normal(0, 2 / np.sqrt(x.shape[1]), CANDIDATES * x.shape[1])
        pool = self.minimised(cost, start, self.settings["epochs"], 2 * CANDIDATES * x.size)
        pool = pool.reshape(CANDIDATES, -1)
        return pool[np.abs(np.tanh(pool @ x.T) @ errors).sum(axis=1).argmax()]

    def layer_node(self, layer: int) -> Node:
        return super().layer_node(layer)._replace(name=f"{self.context.name} unit {layer}")


def _with_unit(signals: np.ndarray, unit: np.ndarray) -> np.ndarray:
    return np.column_stack([signals, np.tanh(unit[0] + signals @ unit[1:])])
