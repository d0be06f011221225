"""A network that is fitted to its kept rows now and then, and less often while it holds up."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize

from agent.learners.contract import Context
from agent.learners.options import Option
from agent.learners.parts.network import LINEAR, SOFTMAX, Layer
from agent.learners.parts.networked import Networked
from agent.learners.parts.paced import EVERY, SEED, kept_rows
from agent.learners.parts.trainer import Objective, sweep

REST = 0.25  # The gap between fits, as a share of the examples since the loss last rose,
LONGEST_REST = 8  # and at most so many times the kept rows.
RISE, LEAST_RISE = 1.5, 0.01  # A mean loss has risen if it is past RISE * before + LEAST_RISE.
DECAY = 0.003  # `settle` adds DECAY |w|^2 / 2 to the summed loss.


def refit_options(rows: int, **own: Option) -> Mapping[str, Option]:
    return {**own, "rows": kept_rows(rows), "every": EVERY, "seed": SEED, **Networked.options}


class Refitted(Networked):
    saved: ClassVar[tuple[str, ...]] = (*Networked.saved, "fitted", "risen", "loss")

    def __init__(self, context: Context, **options: Any) -> None:
        super().__init__(context, **{name: options[name] for name in refit_options(1)})
        self.settings = options
        self.fitted = self.risen = 0  # The examples at the last fit, and when the loss last rose.
        self.loss = 0.0  # On the kept rows, just before the last fit.

    @abstractmethod
    def fit(self, signals: np.ndarray, goals: np.ndarray) -> None:
        """Make the network better on these rows, within the allowance."""

    def top(self, depth: int = 1) -> Layer:
        classes = self.context.kind == "class"
        return Layer(self.context.outputs, depth, SOFTMAX if classes else LINEAR)

    def respond(self, signals: np.ndarray, goals: np.ndarray) -> np.ndarray:
        self.spent += len(goals) * len(self.network.weights)
        return sweep(self.network, signals, goals[:0]).responses

    def review(self) -> None:
        objective = Objective(self.network, *self.batch())
        found = objective.at(self.network.weights)
        loss = found.loss / len(objective.goals)
        self.spent += len(objective.goals) * len(self.network.weights)
        if loss > RISE * self.loss + LEAST_RISE:
            self.risen = self.examples
        rest = min(REST * (self.examples - self.risen), LONGEST_REST * self.rows)
        if self.examples - self.fitted >= rest:
            self.fitted, self.loss = self.examples, loss
            if not objective.converged(found):
                with np.errstate(all="ignore"):
                    self.fit(objective.signals, objective.goals)

    def settle(self, objective: Objective, passes: int) -> float:
        """Train the objective's network, and return its misfit in nats, summed over the rows.

        By Akaike's criterion, a weight is worth having if it takes one nat off that.
        """
        weights, rows = objective.network.weights, len(objective.goals)

        def decayed(w: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = objective.loss_and_gradient(w)
            return loss + DECAY / rows * (w @ w) / 2, gradient + DECAY / rows * w

        weights[:] = self.minimised(decayed, weights, passes, 3 * rows * len(weights))
        loss = objective.at(weights).loss
        return loss if self.context.kind == "class" else rows / 2 * math.log(max(loss, 1e-300))

    def minimised(
        self, function: Callable[[np.ndarray], Any], start: np.ndarray, calls: int, work: int
    ) -> np.ndarray:
        """L-BFGS on a function that gives a value and its gradient, for `work` a call."""
        found = minimize(function, start, method="L-BFGS-B", jac=True, options={"maxfun": calls})
        self.spent += int(found.nfev) * work
        return found.x if np.isfinite(found.fun) and np.isfinite(found.x).all() else start
