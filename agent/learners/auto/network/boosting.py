"""Refit a forest one tree at a time.

The oldest tree is taken out of the sum, and a new one is fitted to what the others leave, by
Huber's loss for a number and by one logistic loss for each class. Its questions are chosen on a
sample of the rows and columns, and its leaves are fitted on all rows.
"""

import math

import numpy as np

from agent.kernels import allocating_kernel, part, settled
from agent.learners.auto.network.forest import DEPTH, TREES, Archive, Trees
from agent.learners.auto.network.maths import ONE, ZERO, chance, clip, f32, fill, largest, sigmoid

ROWS, COLUMNS, BINS = 1024, 12, 16  # Of the sample.
LEAF_ROWS = 8  # Trees are shallow until they can have this many rows a leaf.
NUMBER_STEP, CLASS_STEP = 0.25, 0.5
NUMBER_RIDGE, CLASS_RIDGE = 8.0, 3.0
REACH = 1.5  # Mean absolute errors, past which Huber's loss is linear.
GAIN_DECAY, CURIOSITY = 0.98, 0.15  # The second is an idle column's speed, over the mean speed.


@settled
@allocating_kernel
def refit(trees: Trees, archive: Archive, forest: int, first: int, classes: bool) -> None:
    """Replace the oldest tree of forest 0 or 1. It may read the columns from `first` on."""
    turn, rows, scores = archive.turns[forest], archive.totals[0].size, archive.scores[forest]
    archive.turns[forest] += 1
    tree, ridge = turn % TREES, CLASS_RIDGE if classes else NUMBER_RIDGE
    places, slopes = np.empty(rows, np.uint8), np.empty((len(scores), 2, rows), f32)
    _place(trees, tree, archive.cells, places)
    _spread(trees.leaves[tree], places, -1.0, scores)
    unit = _differentiate(scores, archive.targets[:rows], classes, slopes)

    gains = archive.gains[forest, first:]
    sample, columns = (
        np.empty(min(rows, ROWS), np.uint32),
        np.empty(min(len(gains), COLUMNS), np.int64),
    )
    for i in range(len(sample)):
        sample[i] = (i * rows + int(chance(turn, 0) * rows)) // len(sample)
    _draw_columns(gains, turn, np.empty(len(gains)), columns)
    edges, bins = (
        np.empty((len(columns), BINS), f32),
        np.empty((len(columns), len(sample)), np.uint8),
    )
    values, pulls = np.empty(len(sample), f32), np.empty(len(sample), np.complex64)
    for i, column in enumerate(columns):
        for j, row in enumerate(sample):
            values[j] = archive.cells[first + column, row]
        _bin(values, turn * COLUMNS + i, edges[i], bins[i])
    _project(slopes, sample, turn, pulls)

    nodes, lines = np.empty(len(sample), np.uint8), np.empty((3, BINS), f32)
    histogram = np.empty((len(columns), 1 << (DEPTH - 1), BINS), np.complex64)
    fill(nodes, 0)
    fill(trees.thresholds[tree], np.inf)
    for level in range(min(DEPTH, max(1, int(math.log2(rows / LEAF_ROWS))))):
        _count(bins, nodes, pulls, 1 << level, histogram)
        best, cut, gain = _best_split(histogram, 1 << level, f32(ridge), lines)
        trees.columns[tree, level] = first + columns[best]
        trees.thresholds[tree, level] = edges[best, cut]
        gains[columns[best]] += max(gain, 0.0)
        for j in range(len(sample)):
            nodes[j] |= (bins[best, j] > cut) << level

    _place(trees, tree, archive.cells, places)
    sums = np.empty(1 << DEPTH, np.complex128)
    for output in range(len(scores)):
        leaves = trees.leaves[tree, :, output]
        shift = _fit_leaves(slopes[output], places, classes, ridge, unit, sums, leaves)
        trees.biases[output] += shift
        for row in range(rows):
            scores[output, row] += shift
    _spread(trees.leaves[tree], places, 1.0, scores)


@part
def _place(trees: Trees, tree: int, cells: np.ndarray, places: np.ndarray) -> None:
    """Each row's leaf in one tree."""
    fill(places, 0)
    for level in range(DEPTH):
        values, threshold = cells[trees.columns[tree, level]], trees.thresholds[tree, level]
        bit = np.uint8(1 << level)
        for row in range(len(places)):
            places[row] |= bit if values[row] > threshold else np.uint8(0)


@part
def _spread(leaves: np.ndarray, places: np.ndarray, sign: float, scores: np.ndarray) -> None:
    for output in range(len(scores)):
        for row in range(len(places)):
            scores[output, row] += sign * leaves[places[row], output]


@part
def _differentiate(
    scores: np.ndarray, targets: np.ndarray, classes: bool, slopes: np.ndarray
) -> float:
    """Set the loss's slope and curvature for each output and row. Return the unit of the slopes."""
    if classes:
        for output in range(len(scores)):
            for row in range(len(targets)):
                share = sigmoid(f32(scores[output, row]))
                slopes[output, 0, row] = (ONE if targets[row] == output else ZERO) - share
                slopes[output, 1, row] = share * (ONE - share)
        return 1.0
    unit = 1e-200
    for row in range(len(targets)):
        unit += abs(targets[row] - scores[0, row])
    unit *= REACH / len(targets)
    for row in range(len(targets)):
        error = f32((targets[row] - scores[0, row]) / unit)
        slopes[0, 1, row] = ONE / max(abs(error), ONE)
        slopes[0, 0, row] = error * slopes[0, 1, row]
    return unit


@part
def _draw_columns(gains: np.ndarray, turn: int, speeds: np.ndarray, columns: np.ndarray) -> None:
    """Choose columns by a race, in which those that have gained more run faster."""
    total = 1e-30
    for i in range(len(gains)):
        gains[i] *= GAIN_DECAY
        speeds[i] = math.sqrt(gains[i])
        total += speeds[i]
    for i in range(len(gains)):
        speeds[i] = (speeds[i] + CURIOSITY * total / len(gains)) / (chance(turn, 1 + i) + 1e-9)
    for place in range(len(columns)):
        columns[place] = largest(speeds)
        speeds[columns[place]] = -1


@part
def _bin(values: np.ndarray, seed: int, edges: np.ndarray, bins: np.ndarray) -> None:
    """Cut at the values of random rows. A value's bin is the count of edges below it."""
    for count in range(BINS - 1):
        edge, place = values[int(chance(seed, count) * len(values))], count
        edge = edge if edge == edge else f32(-np.inf)
        while place and edges[place - 1] > edge:
            edges[place] = edges[place - 1]
            place -= 1
        edges[place] = edge
    for row in range(len(values)):
        below = np.int32(0)
        for cut in range(BINS - 1):
            below = np.int32(below + np.int32(values[row] > edges[cut]))
        bins[row] = below


@part
def _project(slopes: np.ndarray, sample: np.ndarray, turn: int, pulls: np.ndarray) -> None:
    """One slope and curvature a row, as a complex number: the outputs summed with random signs."""
    fill(pulls, 0)
    for output in range(len(slopes)):
        behind = (output - turn) % len(slopes)
        sign = ONE if behind == 0 or (behind > 1 and chance(~turn, output) < 0.5) else -ONE
        for i, row in enumerate(sample):
            pulls[i] += np.complex64(complex(sign * slopes[output, 0, row], slopes[output, 1, row]))


@part
def _count(
    bins: np.ndarray, nodes: np.ndarray, pulls: np.ndarray, count: int, histogram: np.ndarray
) -> None:
    """Sum the pulls by column, node and bin."""
    for column in range(len(bins)):
        for node in range(count):
            fill(histogram[column, node], 0)
    for row in range(len(nodes)):
        node, pull = nodes[row], pulls[row]
        for column in range(len(bins)):
            histogram[column, node, bins[column, row]] += pull


@part
def _best_split(
    histogram: np.ndarray, count: int, ridge: np.float32, lines: np.ndarray
) -> tuple[int, int, float]:
    """The column and cut that raise the sum of slope^2 / curvature over `count` nodes the most."""
    best, best_cut, best_gain = 0, 0, -np.inf
    slopes, curvatures, gains = lines[0], lines[1], lines[2]
    for column in range(len(histogram)):
        fill(gains, 0)
        for node in range(count):
            slope = curvature = ZERO
            for cut in range(BINS):
                slope += histogram[column, node, cut].real
                curvature += histogram[column, node, cut].imag
                slopes[cut], curvatures[cut] = slope, curvature
            for cut in range(BINS if curvature > 0 else 0):
                left, right = slopes[cut], slope - slopes[cut]
                gains[cut] += left * left / (curvatures[cut] + ridge)
                gains[cut] += right * right / (curvature - curvatures[cut] + ridge)
        cut = largest(gains[: BINS - 1])
        if gains[cut] - gains[BINS - 1] > best_gain:  # The last cut leaves the nodes whole.
            best, best_cut, best_gain = column, cut, gains[cut] - gains[BINS - 1]
    return best, best_cut, best_gain


@part
def _fit_leaves(
    slopes: np.ndarray,
    places: np.ndarray,
    classes: bool,
    ridge: float,
    unit: float,
    sums: np.ndarray,
    leaves: np.ndarray,
) -> float:
    """Part of a Newton step for each leaf. Return a whole one for the forest's bias."""
    fill(sums, 0)
    for row in range(len(places)):
        sums[places[row]] += complex(slopes[0, row], slopes[1, row])
    whole = 0j
    for total in sums:
        whole += total
    shift = clip(whole.real / (whole.imag + ridge), 1.0) if classes else whole.real / whole.imag
    for leaf, total in enumerate(sums):
        step = (total.real - shift * total.imag) / (total.imag + ridge)
        leaves[leaf] = CLASS_STEP * clip(step, 4.0) if classes else unit * NUMBER_STEP * step
    return unit * shift
