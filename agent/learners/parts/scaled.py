"""A learner that sees signals and goals of about unit size, with nothing missing."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from agent.inputs.rows import Column
from agent.kernels import kernel, settled
from agent.learners.contract import Context
from agent.learners.options import Names, Option
from agent.learners.parts.paced import Paced
from agent.learners.parts.scaler import WILD, Scaler, observe, standardised

WILD_GOAL = 20.0  # Scales from the mean, past which a label is clipped.


class Scaled(Paced):
    """A number has one goal. A class has a goal of 1 for its own output and 0 for the others."""

    options: ClassVar[Mapping[str, Option]] = {
        "scale": Option(True, "Standardise the inputs and the target as they come."),
        "inputs": Names("all", "The inputs to read. Parents are always read."),
    }
    saved: ClassVar[tuple[str, ...]] = (*Paced.saved, "scaler", "target_scaler", "read")
    floor = 1e-12  # The least response that a class is given, before they are made to sum to 1.

    def __init__(self, context: Context, scale: bool, inputs: Any, **pace: Any) -> None:
        super().__init__(context, **pace)
        self.scale, self._inputs = scale, None if inputs == "all" else set(inputs)
        self.scaler, self.target_scaler = Scaler.new(), Scaler.new(1)
        self.read = np.zeros(0, np.int64)  # The column of each signal.

    @abstractmethod
    def respond(self, signals: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """Respond to each row and, unless `goals` is empty, then learn it."""

    @property
    def columns(self) -> list[Column]:
        """What each signal stands for."""
        return [self.context.columns[index] for index in self.read]

    def resize(self) -> None:
        super().resize()
        read = [
            index
            for index, column in enumerate(self.context.columns)
            if self._inputs is None or column.type == "parent" or column.source in self._inputs
        ]
        self.read, self.scaler = np.array(read, np.int64), self.scaler.widened(len(read))
        self.target_scaler = self.target_scaler.widened(1)

    def run(self, values: np.ndarray, targets: np.ndarray) -> np.ndarray:
        signals, goals, frames = self._scaled(values, targets, len(targets) > 0)
        responses = self.respond(signals, goals)
        if self.context.kind == "class":
            responses = np.maximum(responses, self.floor)
            return responses / responses.sum(axis=1, keepdims=True)
        return frames[0] + frames[1] * responses if self.context.kind == "number" else responses

    def batch(self) -> tuple[np.ndarray, np.ndarray]:
        """The signals and goals of the kept rows, oldest first, on today's scales."""
        return self._scaled(*self.kept(), False)[:2]

    def _scaled(self, values: np.ndarray, targets: np.ndarray, adapt: bool) -> tuple[Any, ...]:
        signals, frames = np.empty((len(values), len(self.read))), np.empty((2, len(values), 1))
        goals = np.zeros((len(targets), self.context.outputs))
        flags = self.context.kind == "class", self.scale, adapt
        scalers = self.scaler, self.target_scaler
        _scale(*scalers, self.read, values, targets, *flags, signals, goals, frames)
        return signals, goals, frames


@settled
@kernel
def _scale(
    inputs: Scaler,
    target: Scaler,
    read: np.ndarray,
    values: np.ndarray,
    targets: np.ndarray,
    classes: bool,
    scale: bool,
    adapt: bool,
    signals: np.ndarray,
    goals: np.ndarray,
    frames: np.ndarray,
) -> None:
    """Each row is scaled by the rows before it. `frames` gets the target's mean and scale."""
    for row in range(len(values)):
        for signal in range(len(read)):
            value = values[row, read[signal]]
            if scale:
                signals[row, signal] = standardised(inputs, signal, value, WILD)
                if adapt:
                    observe(inputs, signal, value)
            else:
                signals[row, signal] = value if value == value else 0.0
        frames[0, row, 0] = target.means[0] if scale else 0.0
        frames[1, row, 0] = np.sqrt(target.variances[0]) if scale else 1.0
        if len(targets) and classes:
            goals[row, int(targets[row])] = 1.0
        elif len(targets):
            y = targets[row]
            goals[row, 0] = standardised(target, 0, y, WILD_GOAL) if scale else y
            if adapt:
                observe(target, 0, y)
