"""Boosted trees on the inputs."""

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, settled
from agent.learners.auto.boosted import Boosted, Grove, interpret, keep
from agent.learners.auto.expert import Cue, Estimate, copied
from agent.learners.auto.mixer import FITTED
from agent.learners.auto.workspace import Workspace, as_cue
from agent.learners.parts.trees import add_score
from agent.learners.parts.vectors import fill, local


class Forest(Boosted):
    estimates = {"forest": Estimate(classes=0.1, far=0.3, floor=FITTED)}
    cues = {"forest": Cue()}

    def run(self, work: Workspace, rows: Rows) -> None:
        if len(self.state.scores) and work.cells.size:
            _run(self.state, self.ensemble.memory.discounts, self.slots[0], self.cue_slots[0], work)

    def age(self) -> None:
        self.state = self.state._replace(old=copied(self.state.trees))


@settled
@kernel
def _run(grove: Grove, discounts: np.ndarray, slot: int, cue: int, work: Workspace) -> None:
    score = local(len(grove.scores), np.float64)
    for row in range(len(work.notes)):
        note = work.notes[row]
        for aged in range(2 if note.judged else 1):
            estimate = work.aged[row, slot] if aged else work.estimates[row, slot]
            fill(score, 0)
            add_score(grove.old if aged else grove.trees, work.cells[row], score)
            if grove.totals[0].turns:
                interpret(score, work.classes, note, discounts, estimate)
            if not aged:
                keep(grove.scores, note.place, score)
        if grove.totals[0].turns:
            work.cues[row, cue] = as_cue(work.estimates[row, slot, 0], work.classes)
