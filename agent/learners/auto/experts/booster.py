"""Boosted trees that correct the tracker, from the cues and the inputs."""

import math

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, settled
from agent.learners.auto.boosted import Boosted, Grove, interpret, keep
from agent.learners.auto.expert import Ensemble, Estimate
from agent.learners.auto.mixer import FITTED
from agent.learners.auto.workspace import Workspace
from agent.learners.parts.trees import add_score
from agent.learners.parts.vectors import copy, f32, local

TRUST, DOUBT = 0.7, 0.08  # A class starts from this much of the logit, clipped so far from sure.


class Booster(Boosted):
    estimates = {"booster": Estimate(number=0.3, classes=0.2, floor=FITTED)}
    stacked = True

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        self._base = ensemble.slot("tracker")

    def run(self, work: Workspace, rows: Rows) -> None:
        if len(self.state.scores):
            _run(self.state, self.ensemble.memory.discounts, self._base, self.slots[0], work)


@settled
@kernel
def _run(grove: Grove, discounts: np.ndarray, base: int, slot: int, work: Workspace) -> None:
    cues = len(grove.cues)
    score, cells = local(len(grove.scores), np.float64), local(cues + work.cells.shape[1], f32)
    for row in range(len(work.notes)):
        note, starts = work.notes[row], work.estimates[row, base]
        for output in range(len(score)):
            start = starts[output] if starts[0] == starts[0] else 0.5 * work.classes
            if work.classes:
                share = min(max(start, DOUBT), 1 - DOUBT)
                score[output] = TRUST * math.log(share / (1 - share))
            else:
                score[output] = note.mean + note.scale * start
        copy(cells, work.cues[row])
        copy(cells[cues:], work.cells[row])
        add_score(grove.trees, cells, score)
        if grove.totals[0].turns:
            interpret(score, work.classes, note, discounts, work.estimates[row, slot])
        keep(grove.cues, note.place, work.cues[row])
        keep(grove.scores, note.place, score)
