"""A restricted Boltzmann machine (Smolensky 1986), trained by contrastive divergence."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from agent.kernels import kernel, part
from agent.learners.classic.families.layer import Unsupervised, unit_count
from agent.learners.contract import Context
from agent.learners.options import Option
from agent.learners.parts.vectors import add, chance, copy, dot
from agent.state import grown


class Boltzmann(Unsupervised):
    """A visible unit is on where its signal is above 0. Outputs are the hidden units' chances."""

    options: ClassVar[Mapping[str, Option]] = {
        "units": unit_count(16),
        "step": Option(
            0.01, "The least step size. Until then it falls as 2 / sqrt(examples + 100)."
        ),
        **Unsupervised.options,
    }
    saved = (*Unsupervised.saved, "hidden_biases", "visible_biases")

    def __init__(self, context: Context, **options: Any) -> None:
        super().__init__(context, **options)
        self.hidden_biases, self.visible_biases = np.zeros(options["units"]), np.zeros(0)

    def resize(self) -> None:
        super().resize()
        self.visible_biases = grown(self.visible_biases, len(self.read))

    def respond(self, signals: np.ndarray, goals: np.ndarray) -> np.ndarray:
        responses, dream = np.empty((len(signals), len(self.weights))), np.empty(len(self.read))
        machine = self.weights, self.hidden_biases, self.visible_biases
        step, visible = self.settings["step"], np.where(signals > 0, 1.0, 0.0)
        _run(*machine, step, self.seed, self.examples, len(goals) > 0, visible, dream, responses)
        self.spent += 5 * len(goals) * self.weights.size
        return responses


@kernel
def _run(
    weights: np.ndarray,
    hidden_biases: np.ndarray,
    visible_biases: np.ndarray,
    least_step: float,
    seed: int,
    examples: int,
    learning: bool,
    visible: np.ndarray,
    dream: np.ndarray,
    responses: np.ndarray,
) -> None:
    """Sample h from v, and a dream v' from h. Then w += step (h v - h' v') (Hinton 2002)."""
    for row in range(len(visible)):
        v, h, salt = visible[row], responses[row], seed + ((examples + row) << 32)
        for unit in range(len(h)):
            h[unit] = _sigmoid(hidden_biases[unit] + dot(weights[unit], v))
        if not learning:
            continue
        step = max(least_step, 2 / math.sqrt(examples + row + 100))
        copy(dream, visible_biases)
        for unit in range(len(h)):
            add(dream, 1.0 * (chance(salt, unit) < h[unit]), weights[unit])
        for i in range(len(v)):
            dream[i] = chance(salt, len(h) + i) < _sigmoid(dream[i])
            visible_biases[i] += step * (v[i] - dream[i])
        for unit in range(len(h)):
            asleep = _sigmoid(hidden_biases[unit] + dot(weights[unit], dream))
            hidden_biases[unit] += step * (h[unit] - asleep)
            add(weights[unit], step * h[unit], v)
            add(weights[unit], -step * asleep, dream)


@part
def _sigmoid(total: float) -> float:
    return 1 / (1 + math.exp(min(-total, 700.0)))
