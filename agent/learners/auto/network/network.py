"""The network as a learner: the order in which rows pass through its parts."""

import numpy as np

from agent.inputs.rows import Rows
from agent.learners.auto.network import (
    forest,
    growth,
    head,
    history,
    level,
    mixer,
    picture,
    recent,
    renaming,
    senses,
    steady,
    tokens,
)
from agent.learners.auto.network.late import Memo
from agent.learners.auto.network.parts import Parts
from agent.learners.auto.network.sheet import (
    ALL,
    BOOST,
    FAR,
    FOREST,
    JUDGE,
    LEARN,
    NEAR,
    NEIGHBOURS,
    STRETCH,
    Sheet,
)
from agent.learners.auto.network.upkeep import upkeep
from agent.learners.contract import Context, Edge, Learner, Node

NO_TARGETS = np.zeros(0)
EVERY_ROW = 1 << 62


class Network(Learner):
    """Many experts under two mixers, one for each horizon.

    Rows pass through one part after another, a stretch at a time. A part that learns row by row
    reads only earlier parts; all else changes between stretches, which end at fixed counts. So a
    batch equals its rows.
    """

    state: Parts

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._classes = context.kind == "class"
        self.state = Parts.new(self._classes)

    def resize(self) -> None:
        self.state = parts = self.state.resized(self.context)
        if not parts.forested:
            parts.near.awake[[FOREST, BOOST]] = parts.far.awake[FOREST] = False
        if not parts.units:
            self.state = growth.review(parts, self.context)

    def learn(self, rows: Rows, targets: np.ndarray) -> np.ndarray:
        outputs, start = [], 0
        while (stop := start + self._left) < len(targets):
            outputs.append(self._learn(rows.between(start, stop), targets[start:stop], None))
            start = stop
        if not start:
            return self._learn(rows, targets, None)
        last = self._learn(rows.between(start, len(targets)), targets[start:], None)
        return np.concatenate([*outputs, last])

    def predict(self, rows: Rows) -> np.ndarray:
        if rows.size <= STRETCH:
            return self._pass(rows, NO_TARGETS, None)[0]
        stretches = (rows.between(start, start + STRETCH) for start in range(0, rows.size, STRETCH))
        return np.concatenate([self.predict(stretch) for stretch in stretches])

    def memo(self, row: Rows) -> np.ndarray:
        return Memo.write(self._pass(row._replace(steady=np.zeros(1, bool)), NO_TARGETS, None)[1])

    def learn_late(self, row: Rows, target: np.ndarray, memo: np.ndarray) -> None:
        self._learn(row, target, memo if len(memo) else None)

    def _learn(self, rows: Rows, targets: np.ndarray, memo: np.ndarray | None) -> np.ndarray:
        outputs, _ = self._pass(rows, targets, memo)
        if not self._left:
            self.state = upkeep(self.state, self.context)
        return outputs

    @property
    def _left(self) -> int:
        """The rows until the stretch ends."""
        count, due, *_ = self.state.totals.item()
        return due - count

    def _pass(
        self, rows: Rows, targets: np.ndarray, memo: np.ndarray | None
    ) -> tuple[np.ndarray, Sheet]:
        """Predict each row and, if there are targets, then learn it."""
        parts, classes, width = self.state, self._classes, self.context.outputs
        size, columns = rows.values.shape
        sheet = Sheet.blank(size, columns, width, classes, memo is not None)
        outputs = np.empty((size, width if classes else 2))
        far = senses.sense(parts.senses, rows, targets, parts.totals, sheet)
        steady.estimate(parts.steady, ALL, sheet)
        if classes:
            renaming.rename(parts.renaming, sheet, outputs)
        if len(rows.tokens):
            tokens.weigh(parts.tokens, rows, sheet)
        judging = recent.store(parts.recent, sheet)
        if parts.near.awake[NEIGHBOURS] or (far and parts.far.awake[NEIGHBOURS]):
            want = ALL if parts.near.awake[NEIGHBOURS] else FAR
            recent.consult(parts.recent, parts.senses.gains, want, EVERY_ROW, sheet)
        if len(targets):
            steady.fit(parts.line, parts.losses, sheet)
        if len(targets) or far < size:
            self._track(sheet, None if memo is None else Memo.read(memo, sheet))
            mixer.mix(parts.near, NEAR, LEARN, sheet, outputs)
        if far:
            mixer.mix(parts.far, FAR, -1, sheet, outputs)
        if judging:
            self._judge(sheet)
        if classes:
            return outputs.take(parts.renaming.owns, axis=1), sheet
        if memo is None:
            level.hold(parts.level, rows.steady, targets, outputs)
        else:  # The last label is no longer the last row's.
            parts.level[:] = level.new_level()
        return outputs, sheet

    def _track(self, sheet: Sheet, memo: Memo | None) -> None:
        """The parts that lean on the last few labels."""
        parts = self.state
        history.recall(parts.history, sheet)
        if memo:
            memo.restore(sheet)
        head.track(parts.head, parts.recent, parts.senses, sheet)
        if memo:
            memo.restore(sheet)
        if parts.forested:
            forest.boost(parts.booster, parts.archive, sheet)
        if memo:
            memo.restore(sheet)

    def _judge(self, sheet: Sheet) -> None:
        """Teach the far mixer with an old copy of the steady experts."""
        parts = self.state
        steady.estimate(parts.judged, JUDGE, sheet)
        if parts.far.awake[NEIGHBOURS]:
            known = parts.totals["judged_at"][0]
            recent.consult(parts.recent, parts.senses.gains, JUDGE, known, sheet)
        mixer.mix(parts.far, -1, JUDGE, sheet, np.empty((0, 0)))

    def describe(self) -> list[Node | Edge]:
        return picture.describe(self.state, self.context)

    @property
    def wants_parents(self) -> bool:
        return True

    @property
    def work(self) -> int:
        return int(self.state.totals["work"][0])
