"""A concept's test-then-train errors."""

from typing import Any, NamedTuple

import numpy as np

from agent.kernels import kernel, scalars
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
        return float(self.totals[name][0])

    @property
    def skill(self) -> float:
        """The share of the majority's, or the mean's, recent error that the concept avoids."""
        return 1 - self("recent_error") / self("baseline") if self("baseline") else 0.0

    def report(self, kind: str | None) -> dict[str, Any]:
        names = ["error", "recent_error", *(["mse", "recent_mse"] if kind == "number" else [])]
        return {name: self(name) if self("count") else None for name in names}


@kernel
def score(
    totals: np.ndarray, class_counts: np.ndarray, outputs: np.ndarray, targets: np.ndarray
) -> None:
    """Count the errors. No answer is wrong, or 0. Numbers that have no margin are given one."""
    total = totals[0]
    for row, target in enumerate(targets):
        total.count += 1
        answered = outputs[row, 0] == outputs[row, 0]
        if len(class_counts):
            choice, label = 0, int(target)
            for index in range(outputs.shape[1]):
                choice = index if outputs[row, index] > outputs[row, choice] else choice
            error, plain = 1.0 * (choice != label or not answered), 1.0 * (label != total.constant)
            class_counts[label] += 1
            if class_counts[label] > class_counts[int(total.constant)]:
                total.constant = label
        else:
            error = abs(target - outputs[row, 0]) if answered else abs(target)
            plain = abs(target - total.constant)
            total.constant += (target - total.constant) / total.count
            if outputs[row, 1] != outputs[row, 1]:
                outputs[row, 1] = total.margin
            if answered:
                total.margin = next_margin(total.margin, error, total.count)
        recent = min(total.count, RECENT)
        total.error += (error - total.error) / total.count
        total.mse += (error * error - total.mse) / total.count
        total.recent_error += (error - total.recent_error) / recent
        total.recent_mse += (error * error - total.recent_mse) / recent
        total.baseline += (plain - total.baseline) / recent
