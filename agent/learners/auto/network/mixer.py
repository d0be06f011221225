"""Combine the experts, with weights that a small Kalman filter learns from their record.

A number is one expert's estimate plus weighted differences from it. Classes are a softmax over
weighted log probabilities, learned by log loss, which keeps them calibrated.
"""

import math
from typing import NamedTuple

import numpy as np

from agent.kernels import kernel, part, scalars, settled
from agent.learners.auto.network.sheet import (
    BOOST,
    CONSTANT,
    EXPERTS,
    FOREST,
    HEAD,
    JUMP,
    LIMIT,
    LINE,
    NEIGHBOURS,
    NET,
    RUN,
    SLOW,
    STEADY_EXPERTS,
    TOKENS,
    Sheet,
)
from agent.learners.parts import kalman
from agent.learners.parts.kalman import Filter
from agent.learners.parts.margin import next_margin
from agent.learners.parts.vectors import add, clip, copy, dot, f32, fill, softmax

FIRST_DRIFT = 1e-6
# Far from their labels, neighbouring rows err alike, so each tells less: its noise counts this
# many more times, and the weights may hardly drift.
FAR_DOUBT, LATE_DOUBT, LATE_DRIFT = 3.0, 5.0, 1e-7
REACH = 1.0  # Deviations, past which an error counts for less.
LEAST_SHARE, SURE = 0.1, 0.9999  # Bounds on the right class's probability, for learning.

# What is added to an expert's probabilities before their logarithm: less for those fitted to it.
_FLOORS = np.full(EXPERTS, 0.02, f32)
_FLOORS[[CONSTANT, NET, FOREST, TOKENS, SLOW, BOOST, RUN]] = 0.003


class Mixer(NamedTuple):
    filter: Filter
    awake: np.ndarray
    totals: np.ndarray

    @classmethod
    def near(cls, classes: bool) -> "Mixer":
        """For the next row: all experts."""
        votes = {
            HEAD: 0.4,
            RUN: 0.3,
            BOOST: 0.2,
            NEIGHBOURS: 0.2,
            TOKENS: 0.2,
            NET: 0.1,
            FOREST: 0.1,
        }
        totals = {"base": HEAD, "most_drift": 1e-3, "doubt": 0.0, "margin_rate": 0.05}
        return cls._new(EXPERTS, votes if classes else {BOOST: 0.3}, 0.12, totals)

    @classmethod
    def far(cls) -> "Mixer":
        """For rows far from the last label: the steady experts."""
        votes = {LINE: 0.3, FOREST: 0.3, NET: 0.2, NEIGHBOURS: 0.1}
        totals = {"base": CONSTANT, "most_drift": 1e-6, "doubt": FAR_DOUBT, "margin_rate": 0.01}
        return cls._new(STEADY_EXPERTS, votes, 0.05, totals)

    @classmethod
    def _new(cls, experts: int, votes: dict[int, float], prior: float, totals: dict) -> "Mixer":
        filter = Filter.new().reading(dict.fromkeys(range(experts), prior), 1, FIRST_DRIFT, EXPERTS)
        filter.weights[0, list(votes)] = list(votes.values())
        awake = np.arange(EXPERTS) < experts
        awake[[FOREST, BOOST]] = False  # Until they have trees.
        return cls(filter, awake, scalars(count=0, size=1.0, margin=0.0, **totals))

    def weight(self, expert: int) -> float:
        return float(self.filter.weights[0, expert])


@settled
@kernel
def mix(mixer: Mixer, answer: int, learn: int, sheet: Sheet, outputs: np.ndarray) -> None:
    """Answer the rows that have the want `answer`, and learn those with `learn`. -1 is neither."""
    filter, total, scratch = mixer.filter, mixer.totals[0], sheet.scratch
    size = len(filter.reads)
    z, gain, error = scratch[-1, :size], scratch[-2, :size], scratch[-3, :1]
    blend = scratch[-4, : sheet.goals.shape[1]]
    doubt = 1 + max(total.doubt, LATE_DOUBT * sheet.late)
    for row in range(len(sheet.cells)):
        answering = answer >= 0 and sheet.wants[answer, row]
        learning = learn >= 0 and sheet.wants[learn, row]
        if not (answering or learning):
            continue
        fill(z, 0)
        noise = 0.0
        if sheet.classes:
            _vote(mixer, sheet.estimates[row], scratch, blend)
            if answering:
                copy(outputs[row], blend)
            if not learning or blend[int(sheet.targets[row])] > SURE:
                continue
            share = max(_contrast(scratch, blend, int(sheet.targets[row]), z), LEAST_SHARE)
            error[0], noise = 1 / share, 1 / (share * (1 - share))
        else:
            estimate = _stack(mixer, sheet.estimates[row, :, 0], z)
            value = sheet.frames[row, 0] + sheet.frames[row, 1] * estimate
            if answering:
                outputs[row, 0], outputs[row, 1] = value, total.margin
            if not learning:
                continue
            error[0] = (sheet.goals[row, 0] - estimate) / total.size
            _measure(mixer, sheet.goals[row, 0] - estimate, sheet.targets[row] - value)
        spread = kalman.spread(filter, z, gain, 1.0)
        if sheet.classes:
            variance = spread + doubt * noise
        else:
            variance = kalman.weigh(filter, error[0] ** 2, spread, REACH)
            variance += (doubt - 1) * filter.levels[0].noise
        kalman.correct(
            filter, z, gain, error, variance, LATE_DRIFT if sheet.late else total.most_drift
        )


@part
def _stack(mixer: Mixer, estimates: np.ndarray, z: np.ndarray) -> float:
    """The blend for a number. `z` gets the differences, in units of the blend's usual error."""
    total = mixer.totals[0]
    for expert in range(EXPERTS):
        absent = expert == TOKENS and not estimates[TOKENS]  # The row has no tokens.
        if mixer.awake[expert] and not absent:
            z[expert] = (estimates[expert] - estimates[total.base]) / total.size
    return clip(estimates[total.base] + total.size * dot(mixer.filter.weights[0], z), LIMIT)


@part
def _measure(mixer: Mixer, standardised: float, error: float) -> None:
    total = mixer.totals[0]
    total.count += 1
    size = min(abs(standardised), 10 * total.size) + 1e-6
    total.size += (size - total.size) / min(total.count + 2, 200)
    total.margin = next_margin(total.margin, error, total.count, total.margin_rate)


@part
def _vote(mixer: Mixer, estimates: np.ndarray, votes: np.ndarray, blend: np.ndarray) -> None:
    """The blend for classes. `votes` gets each expert's log probabilities."""
    fill(blend, 0)
    for expert in range(EXPERTS):
        own = votes[expert, : len(blend)]
        if not mixer.awake[expert]:
            fill(own, 0)
        elif expert == JUMP:  # Its estimates are votes already.
            copy(own, estimates[expert])
        else:
            for output, estimate in enumerate(estimates[expert]):
                own[output] = math.log(f32(min(max(estimate, 0), 1)) + _FLOORS[expert])
        add(blend, mixer.filter.weights[0, expert], own)
    softmax(blend)


@part
def _contrast(votes: np.ndarray, blend: np.ndarray, label: int, z: np.ndarray) -> float:
    """Set `z` to the votes for the label less those for the likely others; return its share."""
    share, others = blend[label], 0.0
    blend[label] = 0
    for output in range(len(blend)):
        others += blend[output]
    for expert in range(EXPERTS):
        z[expert] = votes[expert, label] - dot(blend, votes[expert]) / others
    return share
