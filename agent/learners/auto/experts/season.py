"""The last label, plus the step that the labels took one season ago. It finds the season itself."""

from typing import NamedTuple

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, scalars, settled
from agent.learners.auto.expert import Cue, Ensemble, Estimate, Expert
from agent.learners.auto.workspace import Workspace, as_goal
from agent.state import grown

FEWEST, SPAN = 12, 1024  # Labels in which a season is looked for.


class Series(NamedTuple):
    labels: np.ndarray  # A ring.
    totals: np.ndarray


class Season(Expert):
    kinds = ("number",)
    estimates = {"season": Estimate()}
    cues = {"season": Cue(), "season step": Cue()}

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        self.state = Series(np.zeros(0), scalars(period=1))

    def resize(self) -> None:
        self.state = self.state._replace(labels=grown(self.state.labels, SPAN))

    def run(self, work: Workspace, rows: Rows) -> None:
        _run(self.state, self.slots[0], self.cue_slots, work)

    def review(self) -> None:
        """Pick the lag at which the label's changes repeat best."""
        count = self.ensemble.memory.kept
        if count < FEWEST:
            return
        changes = np.diff(np.roll(self.state.labels, -count)[-count:])
        changes = np.sign(changes) * np.sqrt(np.abs(changes))
        power = np.abs(np.fft.rfft(changes - changes.mean(), 2 * SPAN)) ** 2
        repeats = np.fft.irfft(power)[2 : len(changes) // 3]
        self.state.totals[0] = 2 + np.argmax(repeats / (len(changes) - np.arange(len(repeats))))


@settled
@kernel
def _run(series: Series, slot: int, indices: tuple[int, ...], work: Workspace) -> None:
    then, step = indices
    labels, period = series.labels, series.totals[0].period
    for row in range(len(work.notes)):
        note, cues = work.notes[row], work.cues[row]
        cues[then] = as_goal(labels[(note.seen - period) % SPAN], note)
        cues[step] = cues[then] - as_goal(labels[(note.seen - period - 1) % SPAN], note)
        work.estimates[row, slot, 0] = as_goal(labels[(note.seen - 1) % SPAN], note) + cues[step]
        if note.learned:
            labels[note.seen % SPAN] = note.target
