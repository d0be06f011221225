"""Boosted trees that are refitted one at a time, in turn, on an archive of rows.

Each tree is oblivious: all nodes of one level ask the same question, so a row's leaf is a few
comparisons. The oldest tree is taken out of the sum, and a new one is fitted to what the others
leave, by Huber's loss for numbers and one logistic loss for each class.
"""

import math
from typing import NamedTuple

import numpy as np

from agent.kernels import allocating_kernel, part, scalars
from agent.learners.auto.network.maths import ONE, ZERO, chance, f32, fill, largest, sigmoid
from agent.state import grown

BINS = 16
RARE = -3.0  # The first score of a class that comes late.


class Trees(NamedTuple):
    columns: np.ndarray  # (trees, DEPTH)
    thresholds: np.ndarray  # A missing value is below any.
    leaves: np.ndarray  # (trees, 2^DEPTH, outputs)
    biases: np.ndarray

    def resized(self, outputs: int) -> "Trees":
        """With no outputs, the trees are given up."""
        leaves = grown(self.leaves, *self.leaves.shape[:2], outputs)
        biases = grown(self.biases, outputs, fill=RARE * (outputs > 1))
        return self._replace(leaves=leaves, biases=biases)


class Forest(NamedTuple):
    trees: Trees
    fitted: np.ndarray  # (outputs, slots): the score of each row of the archive.
    gains: np.ndarray  # What splits on each column have lately gained.
    totals: np.ndarray

    @classmethod
    def new(cls) -> "Forest":
        shape = 32, 6
        leaves = np.zeros((shape[0], 1 << shape[1], 0))
        trees = Trees(np.zeros(shape, np.uint16), np.full(shape, np.inf, f32), leaves, np.zeros(0))
        return cls(trees, np.zeros((0, 0)), np.zeros(0), scalars(turn=0, credit=0.0))

    def resized(self, columns: int, outputs: int, slots: int) -> "Forest":
        fitted = grown(self.fitted, outputs, slots, fill=RARE * (outputs > 1))
        return Forest(self.trees.resized(outputs), fitted, grown(self.gains, columns), self.totals)


@part
def add_score(trees: Trees, cells: np.ndarray, score: np.ndarray) -> None:
    for output in range(len(score)):
        score[output] += trees.biases[output]
    for tree in range(len(trees.columns)):
        leaf = 0
        for level in range(trees.columns.shape[1]):
            leaf |= (cells[trees.columns[tree, level]] > trees.thresholds[tree, level]) << level
        for output in range(len(score)):
            score[output] += trees.leaves[tree, np.uint64(leaf), output]


@allocating_kernel
def refit(
    forest: Forest, cells: np.ndarray, targets: np.ndarray, classes: bool, first: int
) -> None:
    """Replace the oldest tree. It may read the columns from `first` on."""
    trees, turn, rows, outputs = (
        forest.trees,
        forest.totals[0].turn,
        len(targets),
        len(forest.fitted),
    )
    forest.totals[0].turn += 1
    tree = turn % len(trees.columns)
    places = np.empty(rows, np.uint8)
    slopes, curvatures = np.empty((outputs, rows), f32), np.empty((outputs, rows), f32)
    _place(trees, tree, cells, places)
    _spread(trees.leaves[tree], places, -1.0, forest.fitted)
    unit = _differentiate(forest.fitted, targets, classes, slopes, curvatures)

    sampled, width = min(rows, 1024), min(len(forest.gains) - first, 12)
    sample, columns = np.empty(sampled, np.uint32), np.empty(width, np.int64)
    offset = chance(turn, 0)
    for i in range(sampled):
        sample[i] = min(int((i + (offset if sampled < rows else 0)) * rows / sampled), rows - 1)
    _draw_columns(forest.gains[first:], turn, np.empty(len(forest.gains) - first), columns)
    for i in range(width):
        columns[i] += first
    edges, bins = np.empty((width, BINS), f32), np.empty((width, sampled), np.uint8)
    values = np.empty(sampled, f32)
    for i, column in enumerate(columns):
        for j in range(sampled):
            values[j] = cells[column, sample[j]]
        _bin(values, turn * 64 + i, edges[i], bins[i])
    pulls = np.zeros(sampled, np.complex64)
    _project(slopes, curvatures, sample, turn, pulls)

    depth = min(trees.columns.shape[1], max(1, int(math.log2(rows / 8.0))))
    nodes = np.zeros(sampled, np.uint8)
    histogram = np.empty((width, 1 << (depth - 1), BINS), np.complex64)
    lines = np.empty((3, BINS), f32)
    ridge = 1.0 if classes else 5.0
    fill(trees.thresholds[tree], np.inf)
    for level in range(depth):
        best, cut, gain = _best_split(bins, nodes, pulls, 1 << level, f32(ridge), histogram, lines)
        trees.columns[tree, level], trees.thresholds[tree, level] = columns[best], edges[best, cut]
        forest.gains[columns[best]] += gain
        for j in range(sampled):
            nodes[j] |= (bins[best, j] > cut) << level

    _place(trees, tree, cells, places)
    sums = np.empty(trees.leaves.shape[1], np.complex128)
    for output in range(outputs):
        fill(sums, 0)
        for row in range(rows):
            sums[places[row]] += complex(slopes[output, row], curvatures[output, row])
        whole = 0j
        for leaf in range(len(sums)):
            whole += sums[leaf]
        shift = whole.real / (whole.imag + (ridge if classes else 1e-9))
        shift = min(max(shift, -1.0), 1.0) if classes else shift
        trees.biases[output] += unit * shift
        for leaf in range(len(sums)):
            step = (sums[leaf].real - shift * sums[leaf].imag) / (sums[leaf].imag + ridge)
            trees.leaves[tree, leaf, output] = (
                0.5 * min(max(step, -4.0), 4.0) if classes else unit * 0.3 * step
            )
        for row in range(rows):
            forest.fitted[output, row] += unit * shift
    _spread(trees.leaves[tree], places, 1.0, forest.fitted)


@part
def _place(trees: Trees, tree: int, cells: np.ndarray, places: np.ndarray) -> None:
    """Each row's leaf in one tree."""
    fill(places, 0)
    for level in range(trees.columns.shape[1]):
        values, threshold = cells[trees.columns[tree, level]], trees.thresholds[tree, level]
        bit = np.uint8(1 << level)
        for row in range(len(places)):
            places[row] |= bit if values[row] > threshold else np.uint8(0)


@part
def _spread(leaves: np.ndarray, places: np.ndarray, sign: float, fitted: np.ndarray) -> None:
    for output in range(len(fitted)):
        for row in range(len(places)):
            fitted[output, row] += sign * leaves[places[row], output]


@part
def _differentiate(
    fitted: np.ndarray,
    targets: np.ndarray,
    classes: bool,
    slopes: np.ndarray,
    curvatures: np.ndarray,
) -> float:
    """The loss's slopes and curvatures, and the unit of the slopes."""
    if classes:
        for output in range(len(fitted)):
            for row in range(len(targets)):
                share = sigmoid(f32(fitted[output, row]))
                slopes[output, row] = (ONE if targets[row] == output else ZERO) - share
                curvatures[output, row] = share * (ONE - share)
        return 1.0
    unit = 1e-300
    for row in range(len(targets)):
        unit += abs(targets[row] - fitted[0, row])
    unit *= 1.5 / len(targets)
    for row in range(len(targets)):
        error = f32((targets[row] - fitted[0, row]) / unit)
        curvatures[0, row] = ONE / max(abs(error), ONE)
        slopes[0, row] = error * curvatures[0, row]
    return unit


@part
def _draw_columns(gains: np.ndarray, turn: int, speeds: np.ndarray, columns: np.ndarray) -> None:
    """Choose columns by a race, in which those that have gained more run faster."""
    total = 1e-30
    for i in range(len(gains)):
        gains[i] *= 0.98
        speeds[i] = math.sqrt(max(gains[i], 0.0))
        total += speeds[i]
    for i in range(len(gains)):
        speeds[i] = (speeds[i] + 0.3 * total / len(gains)) / (chance(turn, 1 + i) + 1e-9)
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
def _project(
    slopes: np.ndarray, curvatures: np.ndarray, sample: np.ndarray, turn: int, pulls: np.ndarray
) -> None:
    """One slope and curvature a row, as a complex number: the outputs summed with random signs."""
    outputs = len(slopes)
    for output in range(outputs):
        behind = (output - turn) % outputs
        sign = ONE if behind == 0 or (behind > 1 and chance(turn, 99_999 - output) < 0.5) else -ONE
        for i, row in enumerate(sample):
            pulls[i] += np.complex64(complex(sign * slopes[output, row], curvatures[output, row]))


@part
def _best_split(
    bins: np.ndarray,
    nodes: np.ndarray,
    pulls: np.ndarray,
    count: int,
    ridge: np.float32,
    histogram: np.ndarray,
    lines: np.ndarray,
) -> tuple[int, int, float]:
    """The column and cut that raise the sum of slope^2 / curvature over `count` nodes the most."""
    for column in range(len(bins)):
        for node in range(count):
            fill(histogram[column, node], 0)
    for row in range(len(nodes)):
        node, pull = nodes[row], pulls[row]
        for column in range(len(bins)):
            histogram[column, node, bins[column, row]] += pull
    best, best_cut, best_gain = 0, 0, -np.inf
    slopes, curvatures, gains = lines[0], lines[1], lines[2]
    for column in range(len(bins)):
        fill(gains, 0)
        for node in range(count):
            slope = curvature = ZERO
            for cut in range(BINS):
                slope += histogram[column, node, cut].real
                curvature += histogram[column, node, cut].imag
                slopes[cut], curvatures[cut] = slope, curvature
            for cut in range(BINS * (curvature > 0)):
                gains[cut] += slopes[cut] * slopes[cut] / (curvatures[cut] + ridge)
                gains[cut] += (
                    (slope - slopes[cut])
                    * (slope - slopes[cut])
                    / (curvature - curvatures[cut] + ridge)
                )
        cut = largest(gains[: BINS - 1])
        if gains[cut] - gains[BINS - 1] > best_gain:  # The last cut leaves the nodes whole.
            best, best_cut, best_gain = column, cut, gains[cut] - gains[BINS - 1]
    return best, best_cut, best_gain
