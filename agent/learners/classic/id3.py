"""A decision tree, grown anew from the kept rows at each fit (Quinlan 1986)."""

import math
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import chdtrc, xlogy

from agent.kernels import kernel, part
from agent.learners.contract import Context, Edge, Node
from agent.learners.options import Option
from agent.learners.parts.paced import EVERY, Paced, kept_rows
from agent.state import grown

VALUE_WORK = 64  # Sorting and counting one value takes about as long as so many multiplications.
USUAL_DEPTH = 16
PRIOR = 0.5  # Rows that a node borrows from its parent's shares, so that no class gets 0.

# A row takes the first branch whose column lies in (low, high]. With NaN bounds, any row does.
BRANCH = np.dtype(
    [(name, "i8") for name in ("column", "first", "end", "rows")] + [("low", "f8"), ("high", "f8")]
)
Test = tuple[int, float, float]


class Split(NamedTuple):
    gain: float  # Information, in nats, times rows.
    tests: list[Test]
    choices: int = 1  # The cuts that it was the best of.


class Id3(Paced):
    """Splits on the most informative input whose tie to the class passes a chi-square test.

    Each category has a branch, a number is cut in two, and missing values share one more branch.
    """

    kinds = ("class",)
    options: ClassVar[Mapping[str, Option]] = {
        "confidence": Option(0.95, "That a split is not due to chance. 0 turns the test off."),
        "nodes": Option(255, "The most nodes in the tree.", 1, 4095),
        "rows": kept_rows(4096),
        "every": EVERY,
    }
    saved = (*Paced.saved, "tree", "shares")

    def __init__(self, context: Context, confidence: float, nodes: int, **pace: int) -> None:
        super().__init__(context, **pace)
        self.confidence, self.nodes = confidence, nodes
        self.tree = np.zeros(1, BRANCH)  # A node's children are tree[first:end].
        self.shares = np.ones((1, 1))  # Of each class, in each node.

    def resize(self) -> None:
        super().resize()
        self.shares = grown(self.shares, len(self.tree), self.context.outputs)

    def run(self, values: np.ndarray, targets: np.ndarray) -> np.ndarray:
        reached = np.zeros(len(values), np.int64)
        _descend(self.tree, values, reached)
        return self.shares[reached]

    @property
    def row_work(self) -> int:
        return VALUE_WORK * USUAL_DEPTH * len(self.context.columns)

    def review(self) -> None:
        """Grow the tree, breadth first."""
        values, targets = self.kept()
        labels, limit = targets.astype(np.int64), self.spent + self.allowance // VALUE_WORK
        tests, members, shares = [(0, 0.0, 0.0)], [np.arange(len(labels))], list[np.ndarray]()
        priors, children = [np.full(self.context.outputs, 1 / self.context.outputs)], []
        for rows, prior in zip(members, priors, strict=True):
            counts = np.bincount(labels[rows], minlength=len(prior))
            shares.append((counts + PRIOR * prior) / (len(rows) + PRIOR))
            first, divisible = len(tests), counts.max() < len(rows) and self.spent < limit
            branches = self._branches(values[rows], labels[rows]) if divisible else {}
            if first + len(branches) <= self.nodes:
                tests += branches
                members += [rows[taken] for taken in branches.values()]
                priors += [shares[-1]] * len(branches)
            children.append((first, len(tests), len(rows)))
        nodes = [(t[0], *span, *t[1:]) for t, span in zip(tests, children, strict=True)]
        self.tree, self.shares = np.array(nodes, BRANCH), np.array(shares)

    def _branches(self, values: np.ndarray, labels: np.ndarray) -> dict[Test, np.ndarray]:
        """The rows that take each branch of the best significant split, if there is one."""
        labels = np.unique(labels, return_inverse=True)[1]
        splits = self._splits(values, labels)
        self.spent += len(labels) * len(splits)
        for split in sorted(splits, key=lambda split: -round(split.gain, 9)):
            branches, left = {}, np.ones(len(labels), bool)
            for column, low, high in split.tests:
                taken = (low < values[:, column]) & (values[:, column] <= high)
                branches[column, low, high], left = taken, left & ~taken
            branches[split.tests[0][0], math.nan, math.nan] = left
            branches = {test: taken for test, taken in branches.items() if taken.any()}
            table = [np.bincount(labels[b], minlength=labels.max() + 1) for b in branches.values()]
            if len(table) > 1 and _chance(np.array(table), split.choices) <= 1 - self.confidence:
                return branches
        return {}

    def _splits(self, values: np.ndarray, labels: np.ndarray) -> list[Split]:
        """A split for each input that varies among these rows."""
        splits, levels, totals = [], dict[str, list[int]](), np.bincount(labels)
        ones = np.nonzero(values == 1)
        cells = np.bincount(
            ones[1] * len(totals) + labels[ones[0]], minlength=values.shape[1] * len(totals)
        )
        counts, before = cells.reshape(-1, len(totals)), _disorder(totals)
        for index, column in enumerate(self.context.columns):
            if column.type == "level":
                levels.setdefault(column.source, []).append(index)
                continue
            order = np.argsort(values[:, index], kind="stable")  # Missing values come last.
            cut = _best_cut(values[order, index], labels[order], np.zeros((3, len(totals))))
            if cut[2]:
                tests = [(index, -math.inf, cut[1]), (index, cut[1], math.inf)]
                splits.append(Split(before - cut[0], tests, cut[2]))
        for columns in levels.values():
            table = np.vstack([counts[columns], totals - counts[columns].sum(axis=0)])
            if table.sum(axis=1).max() < len(labels):
                splits.append(Split(before - _disorder(table), [(c, 0.5, 1.0) for c in columns]))
        return splits

    def describe(self) -> list[Node | Edge]:
        """A test reads its input, each branch leads to the next node, and leaves to the concept."""
        items, own = list[Node | Edge](), self.context.node
        for index, (_, first, end, rows, _, _) in enumerate(self.tree.tolist()):
            id, shares = f"{own}/{index}", self.shares[index]
            branch = f"{self._condition(index)}: " if index else ""
            if first == end:
                answer = str(self.context.classes[shares.argmax()])
                items += [
                    Node(id, branch + answer, "leaf", {"rows": rows}),
                    Edge(id, own, float(shares.max())),
                ]
                continue
            column = self.context.columns[self.tree[first]["column"]]
            name = column.source if column.type == "level" else column.label
            items += [Node(id, f"{branch}{name}?", "test", {"rows": rows}), Edge(column, id, 1.0)]
            for child in range(first, end):
                share = int(self.tree[child]["rows"]) / rows
                items.append(Edge(id, f"{own}/{child}", share, {"when": self._condition(child)}))
        return items

    def _condition(self, node: int) -> str:
        index, *_, low, high = self.tree[node].tolist()
        column = self.context.columns[index]
        if math.isnan(low):
            return "otherwise"
        if column.type == "level":
            return column.part
        if column.type == "boolean":
            return str(low > -math.inf)
        return f"> {low:g}" if low > -math.inf else f"<= {high:g}"


def _disorder(counts: np.ndarray) -> float:
    """Rows times the entropy of their classes, summed over the branches of a table of counts."""
    sizes = counts.sum(axis=-1)
    return float(xlogy(sizes, sizes).sum() - xlogy(counts, counts).sum())


def _chance(table: np.ndarray, choices: int) -> float:
    """How likely so uneven a table is without any tie, if it was the best of so many."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
    return min(1.0, choices * chdtrc(freedom, ((table - expected) ** 2 / expected).sum()))


@kernel
def _best_cut(
    values: np.ndarray, labels: np.ndarray, counts: np.ndarray
) -> tuple[float, float, int]:
    """The least disorder that a cut of sorted values leaves, that cut, and the count of cuts."""
    below, above, missing, known = counts[0], counts[1], counts[2], 0
    disorder = 0.0
    for row in range(len(values)):
        side, size = (above, row) if values[row] == values[row] else (missing, row - known)
        disorder += _rise(size) - _rise(side[labels[row]])
        side[labels[row]] += 1
        known += values[row] == values[row]
    least, best, cuts = math.inf, 0.0, 0
    for row in range(known):
        above[labels[row]] -= 1
        disorder += _rise(row) - _rise(below[labels[row]])
        disorder -= _rise(known - row - 1) - _rise(above[labels[row]])
        below[labels[row]] += 1
        if row + 1 < len(values) and values[row + 1] != values[row]:
            cuts += 1
            if disorder < least:
                least = disorder
                best = (values[row] + values[row + 1]) / 2 if row + 1 < known else values[row]
    return least, best, cuts


@part
def _rise(count: float) -> float:
    """How much n log n rises when n goes from `count` to one more."""
    return (count + 1) * math.log(count + 1) - count * math.log(max(count, 1))


@kernel
def _descend(tree: np.ndarray, values: np.ndarray, reached: np.ndarray) -> None:
    """Take each row down until no branch fits it."""
    for row in range(len(values)):
        child = tree[0].first
        while child < tree[reached[row]].end:
            branch = tree[child]
            if branch.low != branch.low or branch.low < values[row, branch.column] <= branch.high:
                reached[row], child = child, branch.first
            else:
                child += 1
