"""The network as a learner: the order in which rows pass through its parts."""

import numpy as np

from agent.inputs.rows import Rows
from agent.learners.auto.network import (
    archive,
    growth,
    head,
    history,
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
    BOOST,
    FOREST,
    NEIGHBOURS,
    Sheet,
)
from agent.learners.auto.network.upkeep import upkeep
from agent.learners.contract import Context, Edge, Learner, Node
from agent.state import State

NO_TARGETS = np.zeros(0)
FOREVER = 1 << 62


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
        self.state = self.state.resized(self.context)
        if not len(self.state.layer.means):
            self.state = growth.review(self.state, self.context)
        if not len(self.state.forest.fitted):
            self.state.near.awake[[FOREST, BOOST]] = self.state.far.awake[FOREST] = False

    def learn(self, rows: Rows, targets: np.ndarray) -> np.ndarray:
        outputs, start = [], 0
        while start < rows.size:
            totals = self.state.totals[0]
            stop = start + int(totals["due"] - totals["count"])
            outputs.append(self._learn(rows.between(start, stop), targets[start:stop], None))
            start = stop
        return outputs[0] if len(outputs) == 1 else np.concatenate(outputs)

    def predict(self, rows: Rows) -> np.ndarray:
        starts = range(0, rows.size, recent.STRETCH)
        outputs = [
            self._pass(rows.between(s, s + recent.STRETCH), NO_TARGETS, None)[0] for s in starts
        ]
        return outputs[0] if len(outputs) == 1 else np.concatenate(outputs)

    def memo(self, row: Rows) -> np.ndarray:
        return Memo.write(self._pass(row._replace(steady=np.zeros(1, bool)), NO_TARGETS, None)[1])

    def learn_late(self, row: Rows, target: np.ndarray, memo: np.ndarray) -> None:
        self._learn(row, target, Memo.read(memo) if len(memo) else None)

    def _learn(self, rows: Rows, targets: np.ndarray, memo: Memo | None) -> np.ndarray:
        outputs, sheet = self._pass(rows, targets, memo)
        self._judge(sheet)
        parts, totals = self.state, self.state.totals[0]
        totals["count"] += rows.size
        totals["work"] += rows.size * (
            2 * parts.head.covariance.size + 5 * parts.layer.incoming.size
        )
        if totals["count"] == totals["due"]:
            self.state = upkeep(parts, self.context)
        return outputs

    def _pass(self, rows: Rows, targets: np.ndarray, memo: Memo | None) -> tuple[np.ndarray, Sheet]:
        """Predict each row and, if there are targets, then learn it."""
        parts, classes, learning = self.state, self._classes, len(targets) > 0
        sheet = Sheet.blank(rows.size, rows.values.shape[1], self.context.outputs)
        outputs = np.empty((rows.size, self.context.outputs if classes else 2))
        unanswered = np.ones(rows.size, bool)
        senses.sense(parts.senses, rows.values, targets, classes, parts.totals["count"][0], sheet)
        steady.estimate(parts.steady, classes, unanswered, sheet)
        if classes:
            renaming.rename(parts.renaming, sheet, outputs, unanswered)
        if len(rows.tokens):
            tokens.weigh(parts.tokens, rows.tokens, rows.offsets, classes, sheet)
        recent.store(parts.recent, sheet)
        far = unanswered & rows.steady
        near = unanswered ^ far
        if parts.far.awake[NEIGHBOURS]:
            wanted = unanswered if parts.near.awake[NEIGHBOURS] else far
            recent.consult(parts.recent, parts.senses.gains, classes, wanted, FOREVER, sheet)
        if learning or not rows.steady.all():
            self._track(sheet, memo)
            mixer.mix(parts.near, classes, near, sheet.learning, sheet, outputs)
        if far.any():
            mixer.mix(parts.far, classes, far, np.zeros_like(far), sheet, outputs)
        return outputs.take(parts.renaming.owns, axis=1) if classes else outputs, sheet

    def _track(self, sheet: Sheet, memo: Memo | None) -> None:
        """The parts that lean on the last few labels."""
        parts, classes = self.state, self._classes
        history.recall(parts.history, classes, sheet)
        if memo:
            memo.recall_cells(sheet)
        head.track(
            parts.head, parts.layer, parts.totals, parts.recent, parts.senses, classes, sheet
        )
        head.fit_line(parts.line, sheet)
        if memo:
            memo.recall_cells(sheet)
            memo.recall_estimates(sheet)
        if len(parts.forest.fitted):
            archive.boost(parts.booster.trees, classes, sheet)
            archive.file(parts.archive, (parts.forest.fitted, parts.booster.fitted), sheet)
        if memo:
            memo.recall_estimates(sheet)

    def _judge(self, sheet: Sheet) -> None:
        """Teach the far mixer with an old copy of the steady experts, on a sample of the rows."""
        parts, classes = self.state, self._classes
        judged = sheet.learning & ((sheet.seen % 7 == 0) | (sheet.seen < 512))
        if judged.any():
            steady.estimate(parts.judged, classes, judged, sheet)
            if parts.far.awake[NEIGHBOURS]:
                known = parts.totals["judged_at"][0]
                recent.consult(parts.recent, parts.senses.gains, classes, judged, known, sheet)
            mixer.mix(parts.far, classes, np.zeros_like(judged), judged, sheet, np.empty((0, 0)))

    def describe(self) -> list[Node | Edge]:
        return picture.describe(self.state, self.context)

    @property
    def wants_parents(self) -> bool:
        return True

    @property
    def work(self) -> int:
        return int(self.state.totals["work"][0])

    def restore(self, saved: State) -> None:
        super().restore(saved)
        self.state = self.state._replace(
            steady=self.state.steady._replace(trees=self.state.forest.trees)
        )
