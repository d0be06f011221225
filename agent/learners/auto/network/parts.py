"""The network's whole state, and how it takes on new columns, classes and units."""

from typing import NamedTuple

import numpy as np

from agent import state
from agent.kernels import scalars
from agent.learners.auto.network.archive import Archive
from agent.learners.auto.network.forest import Forest
from agent.learners.auto.network.history import History
from agent.learners.auto.network.kalman import Filter
from agent.learners.auto.network.maths import f32
from agent.learners.auto.network.mixer import Mixer
from agent.learners.auto.network.recent import SLOTS, Recent
from agent.learners.auto.network.renaming import Renaming
from agent.learners.auto.network.senses import Senses
from agent.learners.auto.network.sheet import (
    BIAS,
    BOOST,
    CONSTANT,
    EXPERTS,
    FOREST,
    HEAD,
    INPUTS,
    LINE,
    NEIGHBOURS,
    NET,
    NOTHING,
    PAST,
    RUN,
    STEADY_EXPERTS,
    TOKENS,
    UNITS,
)
from agent.learners.auto.network.steady import Steady
from agent.learners.auto.network.tokens import Tokens
from agent.learners.auto.network.units import Layer
from agent.learners.contract import Context
from agent.state import grown

FOREST_CLASSES = 16  # A forest's cost grows with the classes, so with more there is none.
DIRECT = 64  # The most inputs that the filters read. Others reach them through the units.


class Parts(NamedTuple):
    senses: Senses
    renaming: Renaming
    history: History
    recent: Recent
    archive: Archive
    tokens: Tokens
    layer: Layer
    head: Filter
    line: Filter
    forest: Forest  # Reads the inputs. Its trees are those of `steady`.
    booster: Forest  # Reads the recent past too, and corrects the fast head.
    steady: Steady
    judged: Steady  # An old copy, whose errors show how each expert does far from its labels.
    near: Mixer
    far: Mixer
    direct: np.ndarray  # The inputs that the filters read.
    totals: np.ndarray

    @classmethod
    def new(cls, classes: bool) -> "Parts":
        forest = Forest.new()
        steady = Steady(np.zeros(0, f32), np.zeros((0, 0), f32), Layer.new(), forest.trees)
        shares = (
            {HEAD: 0.4, BOOST: 0.2, NEIGHBOURS: 0.2, NET: 0.1, FOREST: 0.1, RUN: 0.3, TOKENS: 0.2}
            if classes
            else {BOOST: 0.3}
        )
        near = Mixer.new(EXPERTS, HEAD, shares, (0.11 if classes else 0.1), 1e-06, 0.001, 0.05)
        shares = {LINE: 0.3, NET: 0.2, FOREST: 0.3, NEIGHBOURS: 0.1}
        far = Mixer.new(STEADY_EXPERTS, CONSTANT, shares, 0.05, 1e-06, 1e-06, 0.01)
        totals = scalars(
            count=0,
            due=1,
            judged_at=0,
            work=0,
            idle=0,
            fast_square=1.0,
            slow_square=1.0,
            net_loss=0.0,
            line_loss=0.0,
            pace=1.0,
            replays=(2 if classes else 1),
        )
        return cls(
            Senses.new(),
            Renaming.new(),
            History.new(),
            Recent.new(),
            Archive.new(),
            Tokens.new(),
            Layer.new(),
            Filter.new(),
            Filter.new(),
            forest,
            Forest.new(),
            steady,
            state.restore(steady, state.export(steady)),
            near,
            far,
            np.zeros(0, np.int64),
            totals,
        )

    def resized(self, context: Context, slots: int = 0) -> "Parts":
        """Room for the context's columns and classes, and for this many rows in the archive."""
        width, outputs = len(context.columns), context.outputs
        forested = outputs if outputs <= FOREST_CLASSES else 0
        slots = max(slots, len(self.archive.targets), 272) if forested else 0
        room = width if width <= DIRECT else width + -width % DIRECT  # So as to copy seldom.
        numbers = [index for index, column in enumerate(context.columns) if column.type == "number"]
        new = range(len(self.senses.gains), width)
        parents = [index for index in new if context.columns[index].type == "parent"]
        direct = list(dict.fromkeys([*parents, *self.direct.tolist(), *new]))[:DIRECT]
        forest = self.forest.resized(INPUTS + width, forested, slots)
        steady = self.steady.resized(1 + width, outputs, forested)._replace(trees=forest.trees)
        return self._replace(
            senses=self.senses.widened(width),
            renaming=self.renaming.resized(len(context.classes)),
            history=self.history.resized(numbers[:12], width, outputs),
            recent=self.recent._replace(cells=grown(self.recent.cells, room, SLOTS, fill=np.nan)),
            archive=self.archive.resized(INPUTS + room, slots),
            layer=self.layer.resized(1 + width, len(self.layer.means), outputs),
            forest=forest,
            booster=self.booster.resized(INPUTS + width, forested, slots),
            steady=steady,
            judged=self.judged.resized(1 + width, outputs, forested),
            direct=np.array(direct, np.int64),
        ).wired(context)

    def wired(self, context: Context) -> "Parts":
        """Let the filters read the direct inputs and, for the fast head, the past and the units."""
        outputs, share = context.outputs, min(1.0, 32.0 / max(len(context.columns), 1))
        inputs = {BIAS: 1.0} | {
            BIAS + 1 + index: 0.1 * (1 if context.columns[index].type == "parent" else share)
            for index in self.direct.tolist()
        }
        past = dict.fromkeys(range(UNITS, UNITS + PAST - 3) if outputs <= 2 else (), 0.1)
        lags = dict.fromkeys(
            range(UNITS + PAST, UNITS + PAST + 2 * len(self.history.lagged) * 0), 0.01
        )
        units = dict.fromkeys(
            range(len(self.layer.means)), 0.1 if self.totals["count"][0] < 1024 else 0.01
        )
        return self._replace(
            head=self.head.reading(inputs | past | lags | units, outputs, 1e-06, NOTHING),
            line=self.line.reading(inputs, outputs, 1e-09, NOTHING),
        )
