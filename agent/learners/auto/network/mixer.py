"""Combine the experts, with weights that a small Kalman filter learns from their record.

A number is one expert's estimate plus weighted differences from it. Classes are a softmax over
weighted log probabilities, learned by log loss, which keeps them calibrated.
"""

import math
from typing import NamedTuple

import numpy as np

from agent.kernels import kernel, part, scalars
from agent.learners.auto.network import kalman
from agent.learners.auto.network.kalman import Filter
from agent.learners.auto.network.maths import add, clip, dot, f32, fill, softmax
from agent.learners.auto.network.sheet import (
    BOOST,
    EXPERTS,
    FOREST,
    HEAD,
    JUMP,
    LINE,
    NEIGHBOURS,
    RUN,
    TOKENS,
    Sheet,
)
from agent.learners.parts.margin import next_margin


class Mixer(NamedTuple):
    filter: Filter
    awake: np.ndarray
    totals: np.ndarray

    @classmethod
    def new(
        cls,
        experts: int,
        base: int,
        shares: dict[int, float],
        prior: float,
        drift: float,
        most: float,
        rate: float,
    ) -> "Mixer":
        filter = Filter.new().reading(dict.fromkeys(range(experts), prior), 1, drift, EXPERTS)
        filter.weights[0, list(shares)] = list(shares.values())
        totals = scalars(base=base, count=0, most=most, size=1.0, margin=0.0, rate=rate)
        awake = np.arange(EXPERTS) < experts
        awake[[FOREST, BOOST]] = False
        return cls(filter, awake, totals)


@kernel
def mix(
    mixer: Mixer,
    classes: bool,
    wanted: np.ndarray,
    learning: np.ndarray,
    sheet: Sheet,
    outputs: np.ndarray,
) -> None:
    """Set the `wanted` rows of `outputs`, and learn from the `learning` rows."""
    filter, total = mixer.filter, mixer.totals[0]
    weights, scratch = filter.weights[0], sheet.scratch
    z, gain, error = scratch[-1, : len(weights)], scratch[-2, : len(weights)], scratch[-3, :1]
    blend = scratch[-4, : sheet.goals.shape[1]]
    for row in range(len(wanted)):
        if not (wanted[row] or learning[row]):
            continue
        estimates = sheet.estimates[row]
        fill(z, 0)
        if classes:
            _vote(mixer, estimates, scratch, blend)
            for output in range(len(blend) * wanted[row]):
                outputs[row, output] = blend[output]
            if not learning[row] or len(blend) < 2:
                continue
            label = int(sheet.targets[row])
            share = _contrast(scratch, blend, label, z)
            if share > 0.9999:
                continue
            share = max(share, 0.1)
            error[0] = 1 / share
            variance = kalman.spread(filter, z, gain, 1.0) + 1 / (share * (1 - share))
            kalman.correct(filter, z, gain, error, variance, total.most)
            continue
        base = estimates[total.base, 0]
        for expert in range(EXPERTS):
            absent = expert == TOKENS and not estimates[TOKENS, 0]  # The row has no tokens.
            z[expert] = (
                (estimates[expert, 0] - base) * (mixer.awake[expert] and not absent) / total.size
            )
        value = clip(base + total.size * dot(weights, z), 30.0)
        mean, scale = sheet.frames[row]
        if wanted[row]:
            outputs[row, 0], outputs[row, 1] = mean + scale * value, total.margin
        if learning[row]:
            miss = sheet.goals[row, 0] - value
            error[0] = miss / total.size
            kalman.regress(filter, z, gain, error, total.most, 2.0, 0.0)
            total.count += 1
            total.size += (min(abs(miss), 10 * total.size) + 1e-6 - total.size) / min(
                total.count + 2, 200.0
            )
            total.margin = next_margin(
                total.margin, sheet.targets[row] - mean - scale * value, total.count, total.rate
            )


@part
def _vote(mixer: Mixer, estimates: np.ndarray, votes: np.ndarray, blend: np.ndarray) -> None:
    fill(blend, 0)
    for expert in range(EXPERTS):
        if not mixer.awake[expert]:
            fill(votes[expert, : len(blend)], 0)
            continue
        floor = 0.03 if expert in (LINE, HEAD, NEIGHBOURS) or expert > BOOST else 0.003
        floor = 0.003 if expert == RUN else floor
        for output in range(len(blend)):
            estimate = estimates[expert, output]
            if expert == JUMP:
                votes[expert, output] = estimate
            else:
                votes[expert, output] = math.log(f32(min(max(estimate, 0), 1) + floor))
        add(blend, mixer.filter.weights[0, expert], votes[expert])
    softmax(blend)


@part
def _contrast(votes: np.ndarray, blend: np.ndarray, label: int, z: np.ndarray) -> float:
    """Each expert's vote for the right class less its vote for the likely others."""
    share, others = blend[label], 0.0
    blend[label] = 0
    for output in range(len(blend)):
        others += blend[output]
    for expert in range(EXPERTS):
        z[expert] = votes[expert, label] - dot(blend, votes[expert]) / others
    return share
