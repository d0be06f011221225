"""Each class's share of the labels, or a number's mean.

A number has nothing to gain from it while labels come at once, so it then abstains.
"""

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
    late: np.ndarray = np.zeros(1, bool)  # Whether any label has come late.


class Constant(Expert):
    estimates = {"constant": Estimate(far=0.0, floor=FITTED, frugal=True)}

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        self.state = Shares(np.zeros(0), np.zeros(0), np.zeros(1, bool))

    def resize(self) -> None:
        (now, old, late), outputs = self.state, self.context.outputs
        self.state = Shares(grown(now, outputs), grown(old, outputs), grown(late, 1))

    def run(self, work: Workspace, rows: Rows) -> None:
        if work.classes or work.late or self.state.late[0]:
            _run(self.state, self.slots[0], work)

    def age(self) -> None:
        self.state.old[:] = self.state.now


@settled
@kernel
def _run(shares: Shares, slot: int, work: Workspace) -> None:
    shares.late[0] |= work.late
    for row in range(len(work.notes)):
        note = work.notes[row]
        copy(work.estimates[row, slot], shares.now)
        if note.judged:
            copy(work.aged[row, slot], shares.old)
        if note.learned:
            for output, goal in enumerate(work.goals[row]):
                shares.now[output] += (goal - shares.now[output]) / min(note.seen + 1, MEMORY)
