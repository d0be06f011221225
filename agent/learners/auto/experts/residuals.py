"""The forest, put right by its last error and by an average of its errors."""

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, scalars, settled
from agent.learners.auto.expert import Cue, Ensemble, Estimate, Expert
from agent.learners.auto.workspace import Workspace, as_step, or_zero

RATE = 0.15
NAMES = "last residual", "mean residual"


class Residuals(Expert):
    """Classes get only the cues."""

    estimates = dict.fromkeys(NAMES, Estimate(classes=None))
    cues = dict.fromkeys(NAMES, Cue())

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        self.state, self._forest = scalars(last=0.0, mean=0.0), ensemble.slot("forest")

    def run(self, work: Workspace, rows: Rows) -> None:
        _run(self.state, self._forest, self.slots, self.cue_slots, work)


@settled
@kernel
def _run(
    residuals: np.ndarray,
    forest: int,
    slots: tuple[int, ...],
    indices: tuple[int, ...],
    work: Workspace,
) -> None:
    known = residuals[0]
    for row in range(len(work.notes)):
        note, estimate = work.notes[row], or_zero(work.estimates[row, forest, 0])
        for i, residual in enumerate((known.last, known.mean)):
            work.cues[row, indices[i]] = step = as_step(residual, note)
            work.estimates[row, slots[i], 0] = np.nan if work.classes else estimate + step
        if note.learned:
            known.last = (work.goals[row, 0] - estimate) * note.scale
            known.mean += RATE * (known.last - known.mean)
