"""The network's whole state, and how it takes on new columns and classes."""

from typing import NamedTuple

import numpy as np

from agent.kernels import scalars
from agent.learners.auto.network.forest import Archive, Trees
from agent.learners.auto.network.head import Head
from agent.learners.auto.network.history import History
from agent.learners.auto.network.level import new_level
from agent.learners.auto.network.mixer import Mixer
from agent.learners.auto.network.recent import Recent
from agent.learners.auto.network.renaming import Renaming
from agent.learners.auto.network.senses import Senses
from agent.learners.auto.network.sheet import (
    BIAS,
    DIRECT,
    FOREST,
    INPUTS,
    NOTHING,
    PAST,
    RECALLED,
    UNITS,
)
from agent.learners.auto.network.steady import LINE_DRIFT, Steady
from agent.learners.auto.network.tokens import Tokens
from agent.learners.contract import Context
from agent.learners.parts.kalman import Filter

FOREST_CLASSES = 16  # A forest's cost grows with the classes, so with more there is none.
FIRST_SLOTS = 256 + 16  # The archive's. Powers of two would map its columns to one cache set.
FIRST_DRIFT = 1e-6

# Prior variances of the filters' weights. Past WIDE inputs, those share what WIDE would have.
INPUT_PRIOR, LAG_PRIOR, UNIT_PRIOR, LATE_UNIT_PRIOR, WIDE = 0.1, 0.01, 0.04, 0.01, 32


class Parts(NamedTuple):
    senses: Senses
    renaming: Renaming
    history: History
    recent: Recent
    archive: Archive
    tokens: Tokens
    head: Head
    line: Filter
    booster: Trees
    steady: Steady
    judged: Steady  # An old copy, whose errors show how each expert does far from its labels.
    near: Mixer
    far: Mixer
    level: np.ndarray
    direct: np.ndarray  # The inputs that the filters read.
    losses: np.ndarray  # Of the first steady experts, since the last review.
    totals: np.ndarray

    @classmethod
    def new(cls, classes: bool) -> "Parts":
        return cls(
            Senses.new(),
            Renaming.new(),
            History.new(),
            Recent.new(),
            Archive.new(),
            Tokens.new(),
            Head.new(),
            Filter.new(),
            Trees.new(),
            Steady.new(),
            Steady.new(),
            Mixer.near(classes),
            Mixer.far(),
            new_level(),
            np.zeros(0, np.int64),
            np.zeros(FOREST + 1),
            scalars(count=0, due=1, judged_at=0, drifted_at=0, idle=0, work=0, loss=0.0),
        )

    @property
    def units(self) -> int:
        return len(self.head.layer.means)

    @property
    def forested(self) -> bool:
        return len(self.booster.biases) > 0

    def resized(self, context: Context, slots: int = FIRST_SLOTS) -> "Parts":
        """Room for the context's columns and classes, and for this many rows in the archive."""
        columns, outputs = context.columns, context.outputs
        width, forested = len(columns), outputs if outputs <= FOREST_CLASSES else 0
        slots = max(slots, len(self.archive.targets)) if forested else 0
        room = width if width <= DIRECT else width + -width % DIRECT  # So as to copy seldom.
        numbers = [index for index, column in enumerate(columns) if column.type == "number"]
        new = range(len(self.senses.gains), width)
        parents = [index for index in new if columns[index].type == "parent"]
        direct = list(dict.fromkeys([*parents, *self.direct.tolist(), *new]))[:DIRECT]
        return self._replace(
            senses=self.senses.widened(width),
            renaming=self.renaming.resized(len(context.classes)),
            history=self.history.resized(numbers, width, outputs),
            recent=self.recent.resized(columns, room),
            archive=self.archive.resized(INPUTS + width, INPUTS + room, forested, slots),
            head=self.head._replace(layer=self.head.layer.resized(1 + width, self.units, outputs)),
            booster=self.booster.resized(forested),
            steady=self.steady.resized(1 + width, outputs, forested),
            judged=self.judged.resized(1 + width, outputs, forested),
            direct=np.array(direct, np.int64),
        ).wired(context)

    def wired(self, context: Context) -> "Parts":
        """Let the filters read the direct inputs and, for the fast head, the past and the units."""
        columns, outputs = context.columns, context.outputs
        prior = INPUT_PRIOR * WIDE / max(len(columns), WIDE)
        inputs = {BIAS: 1.0} | {
            BIAS + 1 + index: INPUT_PRIOR if columns[index].type == "parent" else prior
            for index in self.direct.tolist()
        }
        recalled = range(UNITS, UNITS + (RECALLED if outputs <= 2 else 0))
        lags = range(UNITS + PAST, UNITS + PAST + 2 * len(self.history.lagged))
        unit_prior = UNIT_PRIOR if self.totals["count"][0] < 1024 else LATE_UNIT_PRIOR
        priors = inputs | dict.fromkeys(recalled, INPUT_PRIOR) | dict.fromkeys(lags, LAG_PRIOR)
        priors |= dict.fromkeys(range(self.units), unit_prior)
        fast = self.head.filter.reading(priors, outputs, FIRST_DRIFT, NOTHING, still=lags)
        line = self.line.reading(inputs, outputs, LINE_DRIFT, NOTHING)
        return self._replace(head=self.head._replace(filter=fast), line=line)
