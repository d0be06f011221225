"""The fast head over the slow units: they learn together, row by row."""

import math

import numpy as np

from agent.kernels import kernel, part
from agent.learners.auto.network import kalman
from agent.learners.auto.network.kalman import Filter
from agent.learners.auto.network.maths import add, chance, clip, copy, dot
from agent.learners.auto.network.recent import SLOTS, Recent
from agent.learners.auto.network.senses import Senses, signal
from agent.learners.auto.network.sheet import (
    BIAS,
    HEAD,
    INPUTS,
    LINE,
    NET,
    PAST,
    SLOW,
    UNITS,
    Sheet,
)
from agent.learners.auto.network.units import Layer, backward, forward


@kernel
def track(
    head: Filter,
    layer: Layer,
    totals: np.ndarray,
    recent: Recent,
    senses: Senses,
    classes: bool,
    sheet: Sheet,
) -> None:
    seen, scratch = sheet.seen, sheet.scratch
    total, units, size, outputs = totals[0], len(layer.means), len(head.reads), len(head.weights)
    slopes, blame, z, gain = (
        scratch[0, :units],
        scratch[1, :units],
        scratch[2, :size],
        scratch[3, :size],
    )
    errors, pushes, goals = scratch[4, :outputs], scratch[5, :outputs], scratch[6, :outputs]
    old_signals, old_hidden, old_estimate = (
        scratch[7, : len(layer.incoming)],
        scratch[8, :units],
        scratch[9, :outputs],
    )
    for row in range(len(seen)):
        signals, estimates = sheet.signals[row], sheet.estimates[row]
        replays = total.replays if sheet.learning[row] and seen[row] > 8 else 0
        for turn in range(1 + replays):
            inputs, hidden, estimate = signals[BIAS:], signals[:units], estimates[SLOW]
            copy(goals, sheet.goals[row])
            if turn:
                inputs, hidden, estimate = old_signals, old_hidden, old_estimate
                age = 1 + int(
                    chance(seen[row], turn) * min(seen[row], 1024.0 if classes else 256.0)
                )
                _replay(
                    recent,
                    senses,
                    classes,
                    (seen[row] - age) % SLOTS,
                    sheet.frames[row],
                    inputs,
                    goals,
                )
            forward(layer, inputs, classes, hidden, slopes, estimate)
            if not turn:
                copy(signals[UNITS : UNITS + INPUTS], sheet.cells[row])
                kalman.gather(head, signals, z)
                for output in range(outputs):
                    estimates[HEAD, output] = clip(dot(head.weights[output], z), 30.0)
                    pushes[output] = goals[output] - estimates[HEAD, output]
                sheet.cells[row, PAST - 1] = estimates[HEAD, 0]
                sheet.cells[row, PAST - 2] = estimates[HEAD, 0] - sheet.cells[row, 0]
                sheet.cells[row, PAST - 3] = estimates[HEAD, 0] - sheet.cells[row, 3]
                if not sheet.learning[row]:
                    break
                kalman.regress(head, z, gain, pushes, 0.1, 3.0, 0.7)
                add(layer.means, 1 / min(seen[row] + 2, 500), hidden)
            for output in range(outputs):
                errors[output] = goals[output] - estimate[output]
                if not turn:
                    total.net_loss += (goals[output] - estimates[NET, output]) ** 2
                    total.line_loss += (goals[output] - estimates[LINE, output]) ** 2
            if classes:
                if dot(errors, errors) < 0.0001:
                    continue
                copy(pushes, errors)
            else:
                memory = min(seen[row] + 1, 500)
                if not turn:
                    total.fast_square += (pushes[0] ** 2 - total.fast_square) / memory
                    total.slow_square += (errors[0] ** 2 - total.slow_square) / memory
                slow = math.sqrt(total.slow_square + 1e-4)
                errors[0] = clip(errors[0], 3 * slow)
                pushes[0] = (
                    1.0 * errors[0] / slow
                    if turn or 0.0
                    else clip(pushes[0] / math.sqrt(total.fast_square + 1e-4), 4.0)
                )
            backward(layer, inputs, classes, hidden, slopes, errors, pushes, blame, total.pace)


@part
def _replay(
    recent: Recent,
    senses: Senses,
    classes: bool,
    slot: int,
    frame: np.ndarray,
    signals: np.ndarray,
    goals: np.ndarray,
) -> None:
    """Set the signals and goals to those of an earlier row."""
    signals[0], target = 1, recent.targets[slot]
    for i in range(len(signals) - 1):
        signals[1 + i] = signal(recent.cells[i, slot], senses.centres[i], senses.gains[i])
    for output in range(len(goals)):
        goals[output] = output == target
    if not classes:
        goals[0] = clip((target - frame[0]) / frame[1], 30.0) if frame[1] > 0 else 0.0


@kernel
def fit_line(line: Filter, sheet: Sheet) -> None:
    """Recursive least squares, with next to no process noise."""
    scratch = sheet.scratch
    z, gain, errors = (
        scratch[0, : len(line.reads)],
        scratch[1, : len(line.reads)],
        scratch[2, : len(line.weights)],
    )
    for row in range(len(sheet.cells)):
        if sheet.learning[row]:
            kalman.gather(line, sheet.signals[row], z)
            for output in range(len(errors)):
                errors[output] = sheet.goals[row, output] - dot(line.weights[output], z)
            kalman.regress(line, z, gain, errors, 1e-09, 2.0, 0.0)
