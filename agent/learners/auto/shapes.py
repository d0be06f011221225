"""The distribution of errors in units of their scales: a fading histogram, and the mean.

Each band of the centres has its own, which borrows from the others. A shift of the mean or of the
median is believed only as far as it stands out from chance.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from agent.kernels import part
from agent.learners.parts.quantiles import KNOTS, LEVELS, LOGITS, MEAN, MEDIAN, WIDTH
from agent.learners.parts.vectors import f32, local

BANDS = 5
CELLS, FINEST, STEP = 128, 0.05, 0.16  # The edges are FINEST sinh(STEP i), out to about 700.
EVERY = 32  # Rows between readings of a band, once there are many.
MEMORY, MEAN_MEMORY = 2500, 4000  # Rows of all bands.
BORROWED = 60  # Rows' worth of the other bands,
PRIOR = 10  # and of Laplace's distribution.
FAR_DOUBT = 16.0  # Far from their labels, so many rows err alike.
ERRORS, SCALES, SQUARES = range(3)

_EDGES = FINEST * np.sinh(STEP * (np.arange(CELLS + 1) - CELLS / 2))
_LAPLACE = np.diff(0.5 - 0.5 * np.sign(_EDGES) * np.expm1(-np.abs(_EDGES))).astype(f32)
_FIRST = np.array([0.0, *(-np.sign(LEVELS - 0.5) * np.log(1 - np.abs(2 * LEVELS - 1)))])


class Shapes(NamedTuple):
    """Each array is by horizon and band."""

    counts: np.ndarray
    sums: np.ndarray  # Of ERRORS, their SCALES and their SQUARES.
    answers: np.ndarray  # The mean and the quantiles, as last read.

    @classmethod
    def new(cls, horizons: int) -> "Shapes":
        counts = np.zeros((horizons, BANDS, CELLS), f32)
        return cls(counts, np.zeros((horizons, BANDS, 3)), np.zeros((horizons, BANDS, WIDTH)))

    def clear(self) -> None:
        self.counts[:], self.sums[:], self.answers[:] = 0, 0, _FIRST


@part
def count(
    shapes: Shapes,
    horizon: int,
    band: int,
    z: float,
    counted: float,
    scale: float,
    rows: int,
    far: bool,
) -> None:
    """The mean takes z as `counted`, and weighs it by its scale, so that sums agree."""
    cell = min(max(math.asinh(z / FINEST) / STEP + CELLS / 2 - 0.5, 0.0), CELLS - 1.001)
    counts, sums = shapes.counts[horizon], shapes.sums[horizon]
    counts[band, int(cell)] += 1 - cell % 1
    counts[band, int(cell) + 1] += cell % 1
    sums[band, ERRORS] += counted * scale
    sums[band, SCALES] += scale
    sums[band, SQUARES] += (counted * scale) ** 2
    wait = min(1 + rows // 32, EVERY // BANDS)
    if rows % wait == 0:  # The bands take turns. While rows are few, the first of them fade fast.
        band, passed = rows // wait % BANDS, wait * BANDS
        fade, mean_fade = (
            (1 - passed / min(2 * passed + rows, MEMORY)),
            (1 - passed / min(2 * passed + rows / 2, MEAN_MEMORY)),
        )
        for cell_index in range(CELLS):
            counts[band, cell_index] = counts[band, cell_index] * f32(fade) + f32(1e-20)
        sums[band, ERRORS] *= mean_fade
        sums[band, SCALES] *= mean_fade
        sums[band, SQUARES] *= mean_fade**2
        doubt = FAR_DOUBT if far else 1.0
        _read_quantiles(counts, band, doubt, shapes.answers[horizon, band])
        shapes.answers[horizon, band, MEAN] = _mean(sums, band, doubt)


@part
def _read_quantiles(counts: np.ndarray, band: int, doubt: float, answer: np.ndarray) -> None:
    masses, own, everyone = local(CELLS, f32), f32(0), f32(0)
    for cell in range(CELLS):
        masses[cell] = 0
        for other in range(BANDS):
            masses[cell] += counts[other, cell]
        own, everyone = own + counts[band, cell], everyone + masses[cell]
    share, negative = f32(BORROWED / (everyone + BORROWED)), f32(0)
    for cell in range(CELLS):
        masses[cell] = counts[band, cell] + share * (masses[cell] + PRIOR * _LAPLACE[cell])
        negative += masses[cell] if cell < CELLS // 2 else f32(0)
    total, cell, below, knots = own + share * (everyone + PRIOR), 0, 0.0, answer[1:]
    for knot in range(1, KNOTS - 1):
        while cell < CELLS - 1 and below + masses[cell] < LEVELS[knot] * total:
            below, cell = below + masses[cell], cell + 1
        along = min((LEVELS[knot] * total - below) / masses[cell], 1.0)
        knots[knot] = _EDGES[cell] + along * (_EDGES[cell + 1] - _EDGES[cell])
    beyond = (LOGITS[0] - LOGITS[1]) / (LOGITS[1] - LOGITS[3])  # Too rare to count, so extended.
    knots[0] = knots[1] + beyond * (knots[1] - knots[3])
    knots[-1] = knots[-2] + beyond * (knots[-2] - knots[-4])
    median = knots[MEDIAN - 1] * _belief(2 * negative - total, doubt * total)
    for knot in range(KNOTS):
        knots[knot] = min(knots[knot], median) if knot < MEDIAN - 1 else max(knots[knot], median)
    knots[MEDIAN - 1] = median


@part
def _mean(sums: np.ndarray, band: int, doubt: float) -> float:
    errors = scales = squares = 1e-300
    for other in range(BANDS):
        errors, scales = errors + sums[other, ERRORS], scales + sums[other, SCALES]
        squares += sums[other, SQUARES]
    shared = errors / scales * _belief(errors, doubt * squares)
    rest = sums[band, ERRORS] - shared * sums[band, SCALES]
    variance = max(sums[band, SQUARES], squares * (sums[band, SCALES] / scales) ** 2 * BANDS / 2)
    return shared + rest / (sums[band, SCALES] + 1e-300) * _belief(rest, 4 * doubt * variance)


@part
def _belief(total: Any, variance: Any) -> float:
    """1 - 1 / t^4, or 0, for a sum that lies t deviations from 0."""
    return 1 - (variance / total**2) ** 2 if total**2 > variance else 0.0
