"""A learner whose slow work is rationed by its count of examples."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from agent import state
from agent.inputs.rows import Rows
from agent.learners.contract import Context, Learner
from agent.learners.options import Option
from agent.state import State, grown
from agent.wire.predictions import stack

NEVER = 1 << 62
MOST_ROWS = 8192
ROW_WORK = 1 << 24  # Multiplications that a review may spend for each new example,
REVIEW_WORK = 1 << 33  # and in all.

SEED = Option(0, "Seeds the random choices.", high=2**32 - 1)
EVERY = Option(0, "Examples between fits. 0 fits when an eighth of the rows are new.", high=1e9)


def kept_rows(default: int) -> Option:
    return Option(default, "The latest examples that are kept to fit.", 1, MOST_ROWS)


class Paced(Learner):
    """Takes rows with `run`, keeps the latest `rows` of them, and calls `review` now and then.

    The state is the attributes named in `saved`: numbers, arrays or named tuples of arrays.
    """

    saved: ClassVar[tuple[str, ...]] = ("examples", "reviewed", "spent", "values", "targets")

    def __init__(self, context: Context, rows: int = 0, every: int = NEVER, seed: int = 0) -> None:
        super().__init__(context)
        self.rows, self.every, self.seed = rows, every, seed
        self.examples = self.reviewed = self.spent = 0
        self.values, self.targets = np.zeros((0, 0)), np.zeros(0)  # Rings.

    @abstractmethod
    def run(self, values: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Predict each row and, unless `targets` is empty, then learn it."""

    def review(self) -> None:
        """Do the slow work."""

    def resize(self) -> None:
        self.values = grown(self.values, len(self.values), len(self.context.columns), fill=np.nan)

    def learn(self, rows: Rows, targets: np.ndarray) -> np.ndarray:
        outputs, start = [], 0
        while start < rows.size:
            kept = min(self.reviewed, self.rows)
            wait = max(1, self.every or kept // 8, kept * self.row_work // ROW_WORK)
            due = self.reviewed + wait
            piece = slice(start, min(rows.size, start + due - self.examples))
            outputs.append(self.run(rows.values[piece], targets[piece]))
            if self.rows:
                self._keep(rows.values[piece], targets[piece])
            self.examples += piece.stop - start
            start = piece.stop
            if self.examples == due:
                self.review()
                self.reviewed = due
        return stack(outputs)

    def predict(self, rows: Rows) -> np.ndarray:
        return self.run(rows.values, np.zeros(0))

    def _keep(self, values: np.ndarray, targets: np.ndarray) -> None:
        end = self.examples + len(values)
        room = min(self.rows, 1 << end.bit_length())
        self.values = grown(self.values, room, values.shape[1], fill=np.nan)
        self.targets = grown(self.targets, room)
        places = np.arange(self.examples, end)[-room:] % self.rows
        self.values[places], self.targets[places] = values[-room:], targets[-room:]

    def kept(self) -> tuple[np.ndarray, np.ndarray]:
        """The values and targets of the latest rows, oldest first."""
        places = np.arange(max(0, self.examples - self.rows), self.examples) % self.rows
        return self.values[places], self.targets[places]

    def random(self) -> np.random.Generator:
        """Random numbers that follow from the seed and from what has been learned so far."""
        sizes = len(self.context.columns), len(self.context.classes)
        return np.random.default_rng([self.seed, self.examples, *sizes])

    @property
    def row_work(self) -> int:
        """The least that a review spends on each kept row. It waits until it can afford that."""
        return 0

    @property
    def allowance(self) -> int:
        """The multiplications that this review may spend, whatever the options ask for."""
        return min(ROW_WORK * (self.examples - self.reviewed), REVIEW_WORK)

    @property
    def work(self) -> int:
        return self.spent

    def export(self) -> State:
        return {name: state.export(getattr(self, name)) for name in self.saved}

    def restore(self, saved: State) -> None:
        for name in self.saved:
            setattr(self, name, state.restore(getattr(self, name), saved[name]))
