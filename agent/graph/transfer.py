"""Which older concepts are worth reading: a trial on rows that they were frozen before."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from agent.graph.versions import Version, ancestry
from agent.state import State
from agent.wire.predictions import stack

CANDIDATES = 6  # In one trial, so that its cost does not grow with the graph.
PARENTS = 3
LINEAGE = 4  # Versions that one concept reads, itself or through others. Each costs a prediction.
FIRST, LONGEST, PERIOD = 8, 256, 1 << 14  # Trials start at powers of two, then every PERIOD.
GAIN = 0.85  # A newcomer must bring the squared error down to this share,
EVIDENCE = 8.0  # and beat chance by this much: rows times the logarithm of the share.
USELESS = 0.98  # A parent that leaves this share of the target's variance is dropped.


def next_start(examples: int) -> int:
    """The first count after `examples` at which a trial starts."""
    if examples >= PERIOD:
        return (examples // PERIOD + 1) * PERIOD
    return max(FIRST, 1 << examples.bit_length())


@dataclass
class Trial:
    """Each row of `records` holds the target, our own output, and then each version's outputs."""

    versions: list[Version]  # The parents in use, then the candidates.
    classes: int  # As many as there were at the start, or 0 for numbers.
    end: int
    records: list[np.ndarray] = field(default_factory=list)

    @classmethod
    def starting(cls, versions: list[Version], classes: int, examples: int) -> "Trial":
        return cls(versions, classes, examples + min(max(examples, 3 * FIRST), LONGEST))

    def record(self, targets: np.ndarray, own: np.ndarray, outputs: list[np.ndarray]) -> None:
        self.records.append(np.column_stack([targets, own[:, : self.classes or 1], *outputs]))

    def verdict(self, parents: list[Version]) -> list[Version]:
        """The parents to go on with: renewed, less the useless, and with the best newcomer."""
        widths = [1, self.classes or 1, *(len(version.outputs) for version in self.versions)]
        y, own, *blocks = np.hsplit(np.nan_to_num(stack(self.records)), np.cumsum(widths)[:-1])
        y = (y == np.arange(self.classes)).astype(float) if self.classes else y
        outputs = dict(zip(self.versions, blocks, strict=True))
        kept = []
        for parent in parents:
            newer = [v for v in self.versions if v.serial == parent.serial and v is not parent]
            fit = _Ridge(outputs[parent], y)
            if newer and fit.error(outputs[newer[0]]) < fit.error(outputs[parent]):
                kept.append(newer[0])
            elif fit.left_out < USELESS * np.sum((y - y.mean(axis=0)) ** 2):
                kept.append(parent)
        names = {parent.name for parent in parents}
        alone = min(_Ridge(own, y).left_out, float(np.sum((y - own) ** 2)))
        shares = {
            version: _Ridge(np.hstack([own, block]), y).left_out / alone
            for version, block in outputs.items()
            if version.name not in names and alone > 0
        }
        if shares and len(kept) < PARENTS:
            best = min(shares, key=shares.__getitem__)
            if shares[best] < min(GAIN, np.exp(-EVIDENCE / len(y))):
                kept.append(best)
        while len(ancestry(kept)) > LINEAGE:
            kept.pop()
        return kept

    def export(self) -> State:
        ids = [version.id for version in self.versions]
        records = [stack(self.records)] if self.records else []
        return {"versions": ids, "classes": self.classes, "end": self.end, "records": records}

    @classmethod
    def restore(cls, state: State, known: Mapping[str, Version]) -> "Trial":
        versions = [known[id] for id in state["versions"]]
        return cls(versions, state["classes"], state["end"], list(state["records"]))


class _Ridge:
    """A linear fit of y, and its squared error with each row left out in turn."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self._means, self._y = x.mean(axis=0), y - y.mean(axis=0)
        self._scales = np.where(x.std(axis=0) > 0, x.std(axis=0), np.inf)
        z = (x - self._means) / self._scales
        solver = np.linalg.solve(z.T @ z + np.eye(z.shape[1]), z.T)
        self._weights = solver @ self._y
        leverage = np.einsum("ij,ji->i", z, solver)[:, None] + 1 / len(y)
        self.left_out = float(np.sum(((self._y - z @ self._weights) / (1 - leverage)) ** 2))

    def error(self, x: np.ndarray) -> float:
        """The fit's squared error if it is given other values of its inputs."""
        z = (x[:, : len(self._means)] - self._means) / self._scales
        return float(np.sum((self._y - z @ self._weights) ** 2))
