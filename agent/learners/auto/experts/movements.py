"""How the inputs have moved since the last labelled rows. It gives only cues."""

import math
from typing import NamedTuple

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, scalars, settled
from agent.learners.auto.expert import Cue, Ensemble, Expert
from agent.learners.auto.workspace import Workspace
from agent.learners.parts.vectors import clip, copy, f32
from agent.state import grown

FOLLOWED = 12  # The first inputs that are numbers.
RATE = 0.05  # Of their traces.
PRIOR = 0.01
MOVES = [f"{move} {index}" for index in range(FOLLOWED) for move in ("step", "gap")]


class Past(NamedTuple):
    signals: np.ndarray  # Of the last row.
    traces: np.ndarray
    totals: np.ndarray


class Movements(Expert):
    """`leap` is the log distance from the last row, less its usual value. Each followed input has
    its `step` from the last row, and its `gap` from its trace.
    """

    cues = {"leap": Cue(), **dict.fromkeys(MOVES, Cue(PRIOR, of_label=False))}

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        self.state = Past(np.zeros(0, f32), np.zeros(0, f32), scalars(leap=0.0))
        self._cues = np.array(self.cue_slots)

    def resize(self) -> None:
        columns, (signals, traces, totals) = self.context.columns, self.state
        numbers = [index for index, column in enumerate(columns) if column.type == "number"]
        self._followed = np.array(numbers[:FOLLOWED], np.int64)
        self.state = Past(grown(signals, len(columns)), grown(traces, FOLLOWED), totals)

    def cues_in_use(self) -> list[str]:
        return ["leap", *MOVES[: 2 * len(self._followed)]]

    def run(self, work: Workspace, rows: Rows) -> None:
        _run(self.state, self._followed, self._cues, work)


@settled
@kernel
def _run(past: Past, followed: np.ndarray, indices: np.ndarray, work: Workspace) -> None:
    total, moves = past.totals[0], indices[1:]
    for row in range(len(work.notes)):
        note, cues, signals = work.notes[row], work.cues[row], work.signals[row, 1:]
        for i, column in enumerate(followed):
            cues[moves[2 * i]] = signals[column] - past.signals[column]
            cues[moves[2 * i + 1]] = signals[column] - past.traces[i]
        distance = f32(1e-6)
        for i in range(len(signals)):
            distance += (signals[i] - past.signals[i]) ** 2
        leap = math.log(distance)
        cues[indices[0]] = clip(leap - total.leap, 5.0) / 2
        if note.learned:
            for i, column in enumerate(followed):
                past.traces[i] += RATE * (signals[column] - past.traces[i])
            copy(past.signals, signals)
            total.leap += (leap - total.leap) / min(note.seen + 1, 200)
