"""What has lately followed the last class: a Markov chain of the labels."""

from typing import NamedTuple

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, scalars, settled
from agent.learners.auto.expert import Ensemble, Estimate, Expert
from agent.learners.auto.workspace import Workspace
from agent.learners.parts.vectors import copy, f32
from agent.state import grown

RATE = 0.02
MOST_CLASSES = 64  # With more, it sleeps, since its table grows with their square.


class Chain(NamedTuple):
    shares: np.ndarray
    totals: np.ndarray


class Followers(Expert):
    kinds = ("class",)
    estimates = {"followers": Estimate()}

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        self.state = Chain(np.zeros((0, 0), f32), scalars(label=0))

    def resize(self) -> None:
        side = min(self.context.outputs, MOST_CLASSES)
        self.state = self.state._replace(shares=grown(self.state.shares, side, side))

    def run(self, work: Workspace, rows: Rows) -> None:
        if work.goals.shape[1] <= MOST_CLASSES:
            _run(self.state, self.slots[0], work)


@settled
@kernel
def _run(chain: Chain, slot: int, work: Workspace) -> None:
    total = chain.totals[0]
    for row in range(len(work.notes)):
        note, shares = work.notes[row], chain.shares[total.label]
        copy(work.estimates[row, slot], shares)
        if note.learned:
            for output in range(len(shares)):
                shares[output] += RATE * (work.goals[row, output] - shares[output])
            total.label = int(note.target)
