"""A concept's test-then-train errors."""

from typing import Any, NamedTuple

import numpy as np

from agent.kernels import kernel, scalars, settled
from agent.learners.parts import quantiles
from agent.learners.parts.margin import next_margin

RECENT = 1000  # Examples over which the recent errors fade.


class Metrics(NamedTuple):
    totals: np.ndarray
    class_counts: np.ndarray

    @classmethod
    def new(cls) -> "Metrics":
        errors = {"error": 0.0, "recent_error": 0.0, "mse": 0.0, "recent_mse": 0.0}
        return cls(scalars(count=0, **errors, baseline=0.0, constant=0.0, margin=0.0), np.zeros(0))

    def __call__(self, name: str) -> float:
        return self.totals[name].item()

    @property
    def skill(self) -> float:
        """The share of the majority's, or the mean's, recent error that the concept avoids."""
        return 1 - self("recent_error") / self("baseline") if self("baseline") else 0.0

    def report(self, kind: str | None) -> dict[str, Any]:
        names = ["error", "recent_error", *(["mse", "recent_mse"] if kind == "number" else [])]
        return {name: self(name) if self("count") else None for name in names}


@settled
@kernel
def score(
    totals: np.ndarray,
    class_counts: np.ndarray,
    outputs: np.ndarray,
    targets: np.ndarray,
    surprises: np.ndarray,
) -> None:
    """Count the errors. No answer is wrong, or 0. Numbers that have no margin are given one.

    A label's surprise is the predicted chance of one at least as extreme, or NaN for unknown.
    """
    total = totals[0]
    for row, target in enumerate(targets):
        total.count += 1
        answered = outputs[row, 0] == outputs[row, 0]
        if len(class_counts):
            choice, label, rarer = 0, int(target), 0.0
            for index, share in enumerate(outputs[row]):
                choice = index if share > outputs[row, choice] else choice
                rarer += share if share <= outputs[row, label] else 0.0
            surprises[row] = min(rarer, 1.0) if answered else np.nan
            error, plain = 1.0 * (choice != label or not answered), 1.0 * (label != total.constant)
            square = error
            class_counts[label] += 1
            if class_counts[label] > class_counts[int(total.constant)]:
                total.constant = label
        else:
            distributed = outputs.shape[1] == quantiles.WIDTH
            error = abs(target - (outputs[row, quantiles.MEDIAN * distributed] if answered else 0))
            square = (target - (outputs[row, 0] if answered else 0)) ** 2
            surprises[row] = quantiles.surprise(outputs[row], target) if distributed else np.nan
            plain = abs(target - total.constant)
            total.constant += (target - total.constant) / total.count
            if not distributed and outputs[row, 1] != outputs[row, 1]:
                outputs[row, 1] = total.margin
            if answered and not distributed:
                total.margin = next_margin(total.margin, error, total.count)
        recent = min(total.count, RECENT)
        total.error += (error - total.error) / total.count
        total.mse += (square - total.mse) / total.count
        total.recent_error += (error - total.recent_error) / recent
        total.recent_mse += (square - total.recent_mse) / recent
        total.baseline += (plain - total.baseline) / recent
