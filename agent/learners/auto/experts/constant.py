"""Each class's share of the labels, or a number's mean, which is 0 in its frame."""

from typing import NamedTuple

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, settled
from agent.learners.auto.expert import Ensemble, Estimate, Expert
from agent.learners.auto.mixer import FITTED
from agent.learners.auto.workspace import Workspace
from agent.learners.parts.vectors import copy
from agent.state import grown

MEMORY = 5000  # Rows.


class Shares(NamedTuple):
    now: np.ndarray
    old: np.ndarray


class Constant(Expert):
    estimates = {"constant": Estimate(number=None, far=0.0, floor=FITTED, frugal=True)}

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        self.state = Shares(np.zeros(0), np.zeros(0))

    def resize(self) -> None:
        self.state = Shares(*(grown(shares, self.context.outputs) for shares in self.state))

    def run(self, work: Workspace, rows: Rows) -> None:
        if work.classes:  # The far mixer starts from 0 without being told.
            _run(self.state, self.slots[0], work)

    def age(self) -> None:
        self.state.old[:] = self.state.now


@settled
@kernel
def _run(shares: Shares, slot: int, work: Workspace) -> None:
    for row in range(len(work.notes)):
        note = work.notes[row]
        copy(work.estimates[row, slot], shares.now)
        if note.judged:
            copy(work.aged[row, slot], shares.old)
        if note.learned:
            for output, goal in enumerate(work.goals[row]):
                shares.now[output] += (goal - shares.now[output]) / min(note.seen + 1, MEMORY)
