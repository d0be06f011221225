"""The fast head over the slow units. They learn together, row by row."""

import math
from typing import Any, NamedTuple

import numpy as np

from agent.kernels import kernel, part, scalars, settled
from agent.learners.auto.network.history import LEVEL, TREES
from agent.learners.auto.network.recent import KEPT, SLOTS, Recent
from agent.learners.auto.network.senses import Senses, as_goal, signal
from agent.learners.auto.network.sheet import (
    BIAS,
    HEAD,
    INPUTS,
    LEARN,
    LIMIT,
    RECALLED,
    SLOW,
    UNITS,
    Sheet,
)
from agent.learners.auto.network.units import Activity, Layer, backward, forward
from agent.learners.parts import kalman
from agent.learners.parts.kalman import Filter
from agent.learners.parts.vectors import add, chance, clip, copy, dot

MOST_DRIFT, MOST_LATE_DRIFT = 0.1, 1e-6  # Quick tracking misleads when labels come late.
REACH = 2.5  # Deviations, past which an error counts for less.
JUMPINESS = 0.7  # The share of the process noise that comes with large errors, as jumps do.
ALARM, SHAKE = 60.0, 0.1  # The sum of excess errors that means a sudden change; the doubt added.
NUMBER_REPLAY = 200  # A number's replayed row is one of the last so many, as its weights may drift.
MEMORY = 500
SURE = 1e-4  # A class's squared error below which the units have nothing to learn.


class Head(NamedTuple):
    filter: Filter
    layer: Layer
    errors: np.ndarray  # Running means of squared errors, and the alarm that they raise.

    @classmethod
    def new(cls) -> "Head":
        errors = scalars(fast=1.0, lately=1.0, usual=0.0, slow=1.0, excess=0.0, alarms=0)
        return cls(Filter.new(), Layer.new(), errors)


@settled
@kernel
def track(head: Head, recent: Recent, senses: Senses, sheet: Sheet) -> None:
    """Estimate each row. If it is to be learned, learn it, and then replay an earlier one."""
    layer, scratch, classes = head.layer, sheet.scratch, sheet.classes
    units, outputs = len(layer.means), len(layer.outgoing)
    errors, pushes, goals = scratch[0, :outputs], scratch[1, :outputs], scratch[2, :outputs]
    slopes, blame = scratch[3, :units], scratch[4, :units]
    signals = scratch[5, : len(layer.incoming)]
    earlier = Activity(signals, scratch[6, :units], slopes, scratch[7, :outputs])
    for row, seen in enumerate(sheet.seen):
        signals, learning = sheet.signals[row], sheet.wants[LEARN, row]
        now = Activity(signals[BIAS:], signals[:units], slopes, sheet.estimates[row, SLOW])
        copy(goals, sheet.goals[row])
        for replaying in range(2 if learning and seen > 8 else 1):
            activity = earlier if replaying else now
            if replaying:
                _replay(recent, senses, sheet, row, earlier.signals, goals)
            forward(layer, activity, classes)
            if not replaying:
                _follow(head, sheet, row, pushes)
            if learning and _blame(head, activity, goals, classes, replaying, seen, errors, pushes):
                backward(layer, activity, classes, errors, pushes, blame)


@part
def _follow(head: Head, sheet: Sheet, row: int, errors: np.ndarray) -> None:
    """The fast head's turn. It leaves its errors in `errors`."""
    filter, cells, estimates = head.filter, sheet.cells[row], sheet.estimates[row, HEAD]
    z, gain = sheet.scratch[-1, : len(filter.reads)], sheet.scratch[-2, : len(filter.reads)]
    copy(sheet.signals[row, UNITS : UNITS + INPUTS], cells)
    kalman.gather(filter, sheet.signals[row], z)
    for output in range(len(errors)):
        estimates[output] = clip(dot(filter.weights[output], z), LIMIT)
        errors[output] = sheet.goals[row, output] - estimates[output]
    cells[RECALLED] = estimates[0]
    cells[RECALLED + 1] = estimates[0] - cells[LEVEL]
    cells[RECALLED + 2] = estimates[0] - cells[TREES]
    if sheet.wants[LEARN, row]:
        means, square = head.errors[0], dot(errors, errors) / len(errors)
        if _alarm(means, square, sheet.seen[row]):
            kalman.shake(filter, SHAKE)
        means.lately += 0.01 * (square - means.lately)
        jump = min(square / (means.lately + 1e-9), kalman.MOST_SURPRISE)
        spread = kalman.spread(filter, z, gain, 1 + JUMPINESS * (jump - 1))
        variance = kalman.weigh(filter, square, spread, REACH)
        kalman.correct(
            filter, z, gain, errors, variance, MOST_LATE_DRIFT if sheet.late else MOST_DRIFT
        )


@part
def _alarm(means: Any, square: float, seen: int) -> bool:
    """Page's CUSUM test for a run of squared errors far above the usual ones."""
    means.excess = max(means.excess + min(square / (means.usual + 1e-4), 8.0) - 3, 0.0)
    means.usual += (square - means.usual) / min(seen + 1, 4 * MEMORY)
    if means.excess < ALARM:
        return False
    means.excess, means.alarms = 0.0, means.alarms + 1
    return True


@part
def _blame(
    head: Head,
    activity: Activity,
    goals: np.ndarray,
    classes: bool,
    replaying: int,
    seen: int,
    errors: np.ndarray,
    pushes: np.ndarray,
) -> bool:
    """Set the slow head's errors and the units' pushes, and say if they are worth a step.

    For a new row of a number, the units are pushed by the fast head's error, which `pushes` holds:
    what it leaves is what the features lack, not what has drifted.
    """
    means, memory = head.errors[0], min(seen + 2, MEMORY)
    for output in range(len(errors)):
        errors[output] = goals[output] - activity.estimate[output]
    if not replaying:
        add(head.layer.means, 1 / memory, activity.hidden)
        means.fast += (pushes[0] ** 2 - means.fast) / memory
        means.slow += (errors[0] ** 2 - means.slow) / memory
    if classes:
        copy(pushes, errors)
        return dot(errors, errors) > SURE
    fast, slow = math.sqrt(means.fast + 1e-4), math.sqrt(means.slow + 1e-4)
    errors[0] = clip(errors[0], 3 * slow)
    pushes[0] = errors[0] / slow if replaying else clip(pushes[0] / fast, 4.0)
    return True


@part
def _replay(
    recent: Recent, senses: Senses, sheet: Sheet, row: int, signals: np.ndarray, goals: np.ndarray
) -> None:
    """Set the signals and goals to those of a random earlier row."""
    seen = sheet.seen[row]
    age = 1 + int(chance(seen, 1) * min(seen, KEPT if sheet.classes else NUMBER_REPLAY))
    slot = (seen - age) % SLOTS
    signals[0], target = 1, recent.targets[slot]
    for i in range(len(senses.gains)):
        signals[1 + i] = signal(recent.cells[i, slot], senses.centres[i], senses.gains[i])
    for output in range(len(goals)):
        goals[output] = (
            1.0 * (output == target) if sheet.classes else as_goal(target, sheet.frames[row])
        )
