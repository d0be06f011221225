"""The generalised rule of descent: alpha w'' + beta T w' = -gradient, with a decaying perturbation.

Momentum has alpha > 0. Steepest descent has T = I, Newton's method has the Hessian, and
Levenberg-Marquardt has its Gauss-Newton part plus gamma I. BFGS estimates T, and conjugate gradient
does without. No T is ever stored, so memory grows only as the weights do.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, cg

from agent.learners.parts.trainer import Objective, cycle, sweep

INERTIA = 0.9
BOLDER, MEEKER = 1.2, 0.5  # What a step size is multiplied by, after a success and a failure.
DAMPING_FACTOR = 4.0
SOLVER_STEPS = 8  # Of conjugate gradient, toward each step of Levenberg-Marquardt.
PROBE = 1e-6  # The length of the step over which curvature is measured.
STAGES = 8  # A perturbation falls to 0 over so many.


class _Finished(Exception):
    pass


class Energy:
    """An objective that keeps the best weights, and ends a rule when its passes are used up."""

    def __init__(self, objective: Objective, start: np.ndarray, passes: int) -> None:
        self.objective, self._left = objective, passes
        self.best, self.lowest = start.copy(), math.inf

    def spend(self, passes: int) -> None:
        self._left -= passes
        if self._left < 0:
            raise _Finished

    def __call__(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean loss and its gradient."""
        self.spend(1)
        gradient, share = np.zeros_like(weights), 1 / len(self.objective.signals)
        found = self.objective.at(weights, -share, gradient)
        if found.loss < self.lowest:
            self.best, self.lowest = weights.copy(), found.loss
            if self.objective.converged(found):
                raise _Finished
        return share * found.loss, gradient

    def gauss_newton(self, weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """v -> J'J v: the gradient at the goals which lie J v from the responses."""
        objective = self.objective
        network = objective.network._replace(weights=weights)

        def times(vector: np.ndarray) -> np.ndarray:
            self.spend(1)
            product, probe = np.zeros_like(weights), PROBE / (np.linalg.norm(vector) or 1)
            moved = objective.at(weights + probe * vector).responses
            sweep(network, objective.signals, moved, 1 / (probe * len(moved)), product)
            return product

        return times


def _first_order(inertia: float, energy: Energy, weights: np.ndarray, step: float) -> None:
    """v = inertia v - step gradient. A move is kept only if it lowers the energy."""
    (loss, gradient), velocity = energy(weights), np.zeros_like(weights)
    while True:
        velocity = inertia * velocity - step * gradient
        if (found := energy(weights + velocity))[0] < loss:
            weights, (loss, gradient), step = weights + velocity, found, step * BOLDER
        else:
            velocity, step = 0 * velocity, step * MEEKER


def _levenberg_marquardt(energy: Energy, weights: np.ndarray, step: float) -> None:
    """Solve (J'J + gamma I) move = -gradient, and lower gamma for as long as that helps."""
    (loss, gradient), gamma, shape = energy(weights), 1.0, (len(weights), len(weights))

    def damped(vector: np.ndarray) -> np.ndarray:
        return curvature(vector) + gamma * vector

    while True:
        curvature = energy.gauss_newton(weights)
        move, _ = cg(LinearOperator(shape, damped, dtype=float), -gradient, maxiter=SOLVER_STEPS)
        if (found := energy(weights + move))[0] < loss:
            weights, (loss, gradient), gamma = weights + move, found, gamma / DAMPING_FACTOR
        else:
            gamma *= DAMPING_FACTOR


def _scipy(method: str, energy: Energy, weights: np.ndarray, step: float, **more: str) -> None:
    with suppress(ValueError):  # Its answer to a curvature that overflows.
        minimize(energy, weights, method=method, jac=True, **more)


RULES: dict[str, Callable[[Energy, np.ndarray, float], None]] = {
    "steepest": partial(_first_order, 0.0),
    "momentum": partial(_first_order, INERTIA),
    "newton": partial(_scipy, "trust-ncg", hess="2-point"),
    "levenberg-marquardt": _levenberg_marquardt,
    "bfgs": partial(_scipy, "L-BFGS-B"),
    "conjugate-gradient": partial(_scipy, "CG"),
}
DESCENTS = ("stochastic", *RULES)


def descend(
    objective: Objective,
    passes: int,
    random: np.random.Generator,
    rule: str,
    step: float,
    perturbation: float,
) -> None:
    """Train the objective's network. A perturbation shakes the best weights before each stage."""
    weights, mask = objective.network.weights, objective.network.mask
    if not perturbation:
        weights[:] = _descended(objective, weights, rule, passes, step)
        return
    lowest, stages = math.inf, min(STAGES, passes)
    for stage in range(stages):
        size = perturbation * (1 - stage / (stages - 1)) if stages > 1 else 0.0
        shake = random.normal(0, size, len(weights)) * (mask if len(mask) else 1)
        found = _descended(objective, weights + shake, rule, passes // stages, step)
        if (result := objective.at(found)).loss < lowest:
            weights[:], lowest = found, result.loss
            if objective.converged(result):
                return


def _descended(
    objective: Objective, start: np.ndarray, rule: str, passes: int, step: float
) -> np.ndarray:
    if rule not in RULES:
        cycle(objective, start, passes, step)
        return start
    energy = Energy(objective, start, passes)
    with suppress(_Finished), np.errstate(all="ignore"):
        RULES[rule](energy, start, step)
    return energy.best
