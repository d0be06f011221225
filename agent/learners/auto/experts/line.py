"""Recursive least squares on the direct inputs."""

from typing import NamedTuple

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, settled
from agent.learners.auto.expert import Ensemble, Estimate, Expert
from agent.learners.auto.workspace import LIMIT, Workspace
from agent.learners.parts import kalman
from agent.learners.parts.kalman import PAD, Filter
from agent.learners.parts.vectors import clip, dot, f32, local
from agent.state import grown

DRIFT = 1e-9
REACH = 2.0  # Deviations, past which an error counts for less.


class Lines(NamedTuple):
    filter: Filter  # Its keys are the indices of signals.
    old: np.ndarray  # (outputs, signals)


class Line(Expert):
    estimates = {"line": Estimate(far=0.3)}

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        self.state = Lines(Filter.new(), np.zeros((0, 0), f32))

    def resize(self) -> None:
        columns, outputs = self.context.columns, self.context.outputs
        filter = self.state.filter.reading(self.ensemble.inputs.priors(columns), outputs, DRIFT)
        self.state = Lines(filter, grown(self.state.old, outputs, 1 + len(columns)))

    def run(self, work: Workspace, rows: Rows) -> None:
        _run(self.state, self.slots[0], work)

    def age(self) -> None:
        filter, old = self.state
        used, old[:] = filter.keys != PAD, 0
        old[:, filter.keys[used]] = filter.weights[:, used]

    def doubt(self, variance: float) -> None:
        kalman.inflate(self.state.filter, variance)


@settled
@kernel
def _run(lines: Lines, slot: int, work: Workspace) -> None:
    filter, size = lines.filter, len(lines.filter.keys)
    z, gain, errors = local(size, f32), local(size, f32), local(len(lines.old), f32)
    for row in range(len(work.notes)):
        note, signals = work.notes[row], work.signals[row]
        for place, key in enumerate(filter.keys):
            z[place] = 0 if key == PAD else signals[np.uint64(key)]
        for output in range(len(errors)):
            estimate = dot(z, filter.weights[output])
            work.estimates[row, slot, output] = clip(estimate, LIMIT)
            errors[output] = work.goals[row, output] - estimate
            if note.judged:
                work.aged[row, slot, output] = clip(dot(signals, lines.old[output]), LIMIT)
        if note.learned:
            projected = kalman.project(filter, z, gain, 1.0)
            square = dot(errors, errors) / len(errors)
            variance = kalman.innovation(filter, square, projected, REACH)
            kalman.correct(filter, z, gain, errors, variance, DRIFT)
