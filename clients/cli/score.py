"""A run's test-then-train error, beside two baselines that see the same labels at the same time."""

from collections import Counter, deque
from collections.abc import Iterable
from typing import Any


class Score:
    """The error rate, or mean absolute error. No answer counts as wrong, or as 0.

    A label reaches the baselines once `delay` more rows have been answered.
    """

    def __init__(self, kind: str, delay: int = 0) -> None:
        self.kind, self.rows = kind, 0
        self._delay, self._waiting = delay, deque[Any]()
        self._sums = [0.0, 0.0, 0.0]
        self._last: Any = None if kind == "class" else 0.0
        self._usual = self._last
        self._counts: Counter[Any] = Counter()

    def add(self, answers: Iterable[Any], labels: Iterable[Any]) -> None:
        sums, counts, classes = self._sums, self._counts, self.kind == "class"
        for answer, label in zip(answers, labels, strict=True):
            self.rows += 1
            if classes:
                sums[0] += answer != label
                sums[1] += self._last != label
                sums[2] += self._usual != label
            else:
                sums[0] += abs(label if answer is None or answer != answer else label - answer)
                sums[1] += abs(label - self._last)
                sums[2] += abs(label - self._usual)
            self._waiting.append(label)
            if len(self._waiting) > self._delay:
                self._last = known = self._waiting.popleft()
                if classes:
                    counts[known] += 1
                    self._usual = known if counts[known] > counts[self._usual] else self._usual
                else:
                    self._usual += (known - self._usual) / (self.rows - self._delay)

    def report(self) -> dict[str, Any]:
        error, last, usual = (total / self.rows if self.rows else None for total in self._sums)
        usual_name = "majority" if self.kind == "class" else "mean"
        return {"rows": self.rows, "error": error, "baselines": {"last": last, usual_name: usual}}
