"""Whether the last class goes on: by the length of its run, and by how far the inputs leapt."""

import math
from typing import NamedTuple

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, scalars, settled
from agent.learners.auto.expert import Cue, Ensemble, Estimate, Expert
from agent.learners.auto.mixer import FITTED, LOGARITHM
from agent.learners.auto.workspace import Workspace
from agent.learners.parts.vectors import f32
from agent.state import grown

LONGEST = 64  # Longer runs are counted as this long.
DECAY = 0.998
PRIOR = 3  # Runs' worth of belief that one length is like the others.


class Lengths(NamedTuple):
    counts: np.ndarray  # (LONGEST, 2): how often a run of each length ended, and went on.
    totals: np.ndarray  # The last class, its run, and how often any class repeats.


class Runs(Expert):
    kinds = ("class",)
    estimates = {"run": Estimate(classes=0.3, floor=FITTED), "leap": Estimate(floor=LOGARITHM)}
    cues = {"run": Cue()}

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        self.state = Lengths(np.zeros((0, 0), f32), scalars(label=0, run=0, stays=0.5))
        self._leap = ensemble.cues.index("leap")

    def resize(self) -> None:
        self.state = self.state._replace(counts=grown(self.state.counts, LONGEST, 2))

    def run(self, work: Workspace, rows: Rows) -> None:
        _run(self.state, self._leap, self.slots, self.cue_slots[0], work)


@settled
@kernel
def _run(lengths: Lengths, leap: int, slots: tuple[int, ...], cue: int, work: Workspace) -> None:
    by_length, by_leap = slots
    total, outputs = lengths.totals[0], work.goals.shape[1]
    for row in range(len(work.notes)):
        note, cues, estimates = work.notes[row], work.cues[row], work.estimates[row]
        counts = lengths.counts[min(total.run, LONGEST - 1)]
        stays = (counts[1] + PRIOR * total.stays) / (counts[0] + counts[1] + PRIOR)
        cues[cue] = math.log(1 + total.run) / 4
        for output in range(outputs):
            last = output == total.label
            estimates[by_length, output] = stays if last else (1 - stays) / max(outputs - 1, 1)
            estimates[by_leap, output] = -cues[leap] if last else 0.0
        if note.learned:
            stayed = int(note.target == total.label)
            counts[0], counts[1] = counts[0] * DECAY, counts[1] * DECAY
            counts[stayed] += 1
            total.stays += (stayed - total.stays) / min(note.seen + 2, 1000)
            total.label, total.run = int(note.target), total.run * stayed + 1
