"""The last label, and two exponential averages of the labels."""

from typing import NamedTuple

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, scalars, settled
from agent.learners.auto.expert import Cue, Ensemble, Estimate, Expert
from agent.learners.auto.workspace import Workspace, as_cue, as_goal, as_step
from agent.state import grown

RATES = (1.0, 0.4, 0.05)


class Averages(NamedTuple):
    traces: np.ndarray  # (RATES, outputs), in the target's own units.
    totals: np.ndarray


class Traces(Expert):
    estimates = dict.fromkeys(["last", "quick", "gradual"], Estimate())
    cues = dict.fromkeys(["level", "quick gap", "gradual gap", "last step"], Cue())

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        self.state = Averages(np.zeros((0, 0)), scalars(step=0.0))

    def resize(self) -> None:
        traces = grown(self.state.traces, len(RATES), self.context.outputs)
        self.state = self.state._replace(traces=traces)

    def run(self, work: Workspace, rows: Rows) -> None:
        _run(self.state, self.slots, self.cue_slots, work)


@settled
@kernel
def _run(
    averages: Averages, slots: tuple[int, ...], indices: tuple[int, ...], work: Workspace
) -> None:
    traces, total = averages.traces, averages.totals[0]
    (last, quick, gradual), (level, quick_gap, gradual_gap, step) = slots, indices
    for row in range(len(work.notes)):
        note, cues, estimates = work.notes[row], work.cues[row], work.estimates[row]
        for index, slot in enumerate(slots):
            for output in range(traces.shape[1]):
                estimates[slot, output] = as_goal(traces[index, output], note)
        cues[level], cues[step] = (
            as_cue(estimates[last, 0], work.classes),
            as_step(total.step, note),
        )
        cues[quick_gap] = estimates[quick, 0] - estimates[last, 0]
        cues[gradual_gap] = estimates[gradual, 0] - estimates[last, 0]
        if note.learned:
            before = traces[0, 0]
            for index, least in enumerate(RATES):
                rate = max(least, 1 / (note.seen + 1))
                for output in range(traces.shape[1]):
                    value = work.goals[row, output] if work.classes else note.target
                    traces[index, output] += rate * (value - traces[index, output])
            total.step = traces[0, 0] - before if note.seen else 0.0
