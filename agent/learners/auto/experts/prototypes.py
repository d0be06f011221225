"""Inputs that clearly say otherwise outweigh a run of labels.

It keeps each class's means and variances, which no run of other classes overwrites. If a row lies
farther from the last class than any row has lain from its own, and near to another, it votes
against each class that is half as far.
"""

from typing import NamedTuple

import numpy as np

from agent.inputs.rows import Rows
from agent.kernels import kernel, part, scalars, settled
from agent.learners.auto.expert import Ensemble, Estimate, Expert
from agent.learners.auto.inputs import DIRECT
from agent.learners.auto.mixer import LOGARITHM
from agent.learners.auto.workspace import Workspace
from agent.learners.parts.vectors import ZERO, copy, f32
from agent.state import grown

MEMORY, FEWEST = 1000, 20  # Rows of a class: that are averaged, and before it is judged.
FARTHEST = f32(25)  # What one input adds to a squared distance.
LEAST_VARIANCE = f32(0.01)  # Of the input's over all classes.
# A row's excess is its distance from a class, in deviations past that of the class's own rows.
NEAR = 3.0  # The most excess of a row that is like a class.
LEAST_FAR, MARGIN, FADE = 10.0, 1.3, 0.9999  # Far is the margin times the fading worst of own rows.
VOTE = -4.0
COUNT, USUAL, SCATTER = range(3)


class Classes(NamedTuple):
    means: np.ndarray  # (classes, columns), of the cells.
    variances: np.ndarray
    distances: np.ndarray  # Each class's COUNT, its rows' USUAL distance, and the variance of that.
    totals: np.ndarray


class Prototypes(Expert):
    kinds = ("class",)
    estimates = {"prototypes": Estimate(classes=3.0, far=2.0, floor=LOGARITHM)}

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        empty = np.zeros((0, 0), f32)
        self.state = Classes(empty, empty, np.zeros((0, 3)), scalars(label=0, worst=0.0))

    def resize(self) -> None:
        (means, variances, distances, totals), outputs = self.state, self.context.outputs
        shape = outputs, min(len(self.context.columns), DIRECT)
        means, variances = grown(means, *shape, fill=np.nan), grown(variances, *shape)
        self.state = Classes(means, variances, grown(distances, outputs, 3), totals)

    def run(self, work: Workspace, rows: Rows) -> None:
        _run(self.state, self.ensemble.inputs.gains, self.slots[0], work)


@settled
@kernel
def _run(classes: Classes, gains: np.ndarray, slot: int, work: Workspace) -> None:
    total = classes.totals[0]
    for row in range(len(work.notes)):
        note, cells, votes = work.notes[row], work.cells[row], work.estimates[row, slot]
        far, nearest = max(LEAST_FAR, MARGIN * total.worst), np.inf
        if _measure(classes, total.label, gains, cells)[1] > far:
            for own in range(len(votes)):
                excess = _measure(classes, own, gains, cells)[1]
                votes[own] = VOTE * (excess > far / 2)
                nearest = excess if excess < nearest else nearest
        if nearest > NEAR:
            votes[0] = np.nan
        elif note.judged:
            copy(work.aged[row, slot], votes)
        if note.learned:
            distance, excess = _measure(classes, int(note.target), gains, cells)
            total.label, total.worst = (
                note.target,
                excess if excess > total.worst else FADE * total.worst,
            )
            _move(classes, total.label, cells, distance)


@part
def _measure(
    classes: Classes, own: int, gains: np.ndarray, cells: np.ndarray
) -> tuple[float, float]:
    """A row's squared distance from a class, and its excess, or NaN while the class is new."""
    means, variances, distance = classes.means[own], classes.variances[own], ZERO
    for i in range(len(means)):
        gap, variance = (cells[i] - means[i]) * gains[i], variances[i] * gains[i] * gains[i]
        square = gap * gap / (variance + LEAST_VARIANCE)
        distance += min(square, FARTHEST) if square == square else ZERO
    count, usual, scatter = classes.distances[own]
    return distance, (distance - usual) / np.sqrt(scatter + 1) if count >= FEWEST else np.nan  # type: ignore[return-value]


@part
def _move(classes: Classes, own: int, cells: np.ndarray, distance: float) -> None:
    means, variances, known = classes.means[own], classes.variances[own], classes.distances[own]
    known[COUNT] = count = min(known[COUNT] + 1, MEMORY)
    gap, rate = distance - known[USUAL], min(4 / count, 1.0)  # The first distances are far off.
    known[USUAL] += rate * gap
    known[SCATTER] += rate * ((1 - rate) * gap * gap - known[SCATTER])
    for i in range(len(means)):
        mean = means[i] if means[i] == means[i] else cells[i]
        step = cells[i] - mean if cells[i] == cells[i] else ZERO
        means[i] = mean + step * f32(1 / count)
        variances[i] += (min(step * step, f32(1e36)) - variances[i]) * f32(1 / count)
