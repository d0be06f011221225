"""The network: rows pass through the inputs, the memory, the experts and two mixers."""

from collections.abc import Collection

import numpy as np

from agent import state
from agent.inputs.rows import Rows
from agent.learners.auto import fallback, inputs, memo, memory, mixer, renaming
from agent.learners.auto.expert import Ensemble, Expert
from agent.learners.auto.experts import EXPERTS
from agent.learners.auto.mixer import Mixer
from agent.learners.auto.workspace import STRETCH, Workspace
from agent.learners.contract import Context, Edge, Node
from agent.learners.parts import kalman
from agent.state import State

STRETCHES = 16  # For each doubling of the rows, until they are of full length.
FIRST_REVIEW, REVIEW = 32, 1024
OLDEST = 4096  # The experts' old copies get a quarter of the rows old, and at most this.
DOUBT = 0.02  # The variance that a sudden change adds to the weights of the mixers and the line.
# While all classes but one have had so few rows, the mixers have learned next to nothing. They
# start anew at each review, wary of experts that need many rows, by this power of the rarity.
FEW, CAUTION = 16, 0.5
SHARED = "inputs", "memory", "near", "far"  # The ensemble's arrays,
COUNTS = "count", "drifted_at", "aged_at", "work"  # and its numbers.
NAMES = "estimates", "cues", "experts"
HOOKS = "preview", "notices_change", "upkeep", "review", "rows_wanted", "age"
NO_TARGETS = np.zeros(0)


class Network:
    """Outputs are a probability for each class or, for a number, those that `mixer` names."""

    def __init__(self, context: Context, without: Collection[str], saved: State | None) -> None:
        self.context, self._classes = context, context.kind == "class"
        self.ensemble = ensemble = Ensemble(context)
        self._renaming, self._level, self._due = renaming.Renaming.new(), fallback.new_level(), 1
        table = {name: kind for name, kind in EXPERTS.items() if context.kind in kind.kinds}
        for field in ("estimates", "cues"):
            known = saved[state.LAYOUT][field] if saved else []
            names = [name for kind in table.values() for name in getattr(kind, field)]
            setattr(ensemble, field, list(dict.fromkeys(known + names)))
        for name, kind in table.items():
            if name not in without:
                ensemble.experts[name] = kind(ensemble)
        if saved:
            self._restore(saved)
        self._experts = experts = list(ensemble.experts.values())
        self._hooks = {  # Of the experts that have them, since most have none.
            hook: [
                getattr(e, hook)
                for e in experts
                if getattr(type(e), hook) is not getattr(Expert, hook)
            ]
            for hook in HOOKS
        }
        self._steady = [each for each in experts if each.steady]
        self._net, self._floors = ensemble.slot("net"), ensemble.seat()
        self._near_base, self._far_base = ensemble.slot("tracker"), ensemble.slot("constant")

    def resize(self, slots: int = memory.FIRST_SAMPLE) -> None:
        """Room for the context's columns and classes, and for so many rows in the sample."""
        ensemble, context = self.ensemble, self.context
        slots = max(slots, ensemble.memory.slots) if self._rows_wanted() else 0
        ensemble.inputs = ensemble.inputs.resized(context.columns)
        ensemble.memory = ensemble.memory.resized(len(context.columns), len(context.classes), slots)
        self._renaming = self._renaming.resized(len(context.classes))
        for expert in self._experts:
            expert.resize()
        ensemble.rewired = False
        self._shape = len(context.columns), len(ensemble.cues), len(ensemble.estimates)
        self._single = Workspace.empty(1, *self._shape, context.outputs, self._classes)
        self._single_late = self._single._replace(late=True)

    def _rows_wanted(self) -> int:
        return max((wanted() for wanted in self._hooks["rows_wanted"]), default=0)

    @property
    def left(self) -> int:
        """The rows until the stretch ends. `learn` takes no more."""
        return self._due - self.ensemble.count

    def predict(self, rows: Rows) -> np.ndarray:
        if rows.size <= STRETCH:
            return self._hold_level(rows, self._pass(rows, NO_TARGETS))
        stretches = (rows.between(start, start + STRETCH) for start in range(0, rows.size, STRETCH))
        return np.concatenate([self.predict(stretch) for stretch in stretches])

    def hold(self, row: Rows, room: int) -> tuple[np.ndarray, np.ndarray]:
        """Predict a row whose label will come late. Give its memo too, after so much room."""
        outputs = self._pass(row, NO_TARGETS, thorough=True)
        return self._hold_level(row, outputs), memo.write(self._single, room)

    def learn(
        self,
        rows: Rows,
        targets: np.ndarray,
        trusted: np.ndarray,
        unseen: int,
        kept: np.ndarray | None = None,
    ) -> np.ndarray:
        """Only the fallback sees targets that are not `trusted`. Events count `unseen` rows too."""
        outputs = self._pass(rows, trusted, True, kept)
        if kept is None:
            self._hold_level(rows, outputs, targets, trusted)
        else:  # The last label is no longer the last row's.
            self._level[0] = fallback.UNKNOWN
        self.ensemble.count += len(targets)
        if self.ensemble.count == self._due:
            self.ensemble.unseen = unseen
            self._upkeep()
        return outputs

    def _hold_level(
        self,
        rows: Rows,
        outputs: np.ndarray,
        targets: np.ndarray = NO_TARGETS,
        trusted: np.ndarray = NO_TARGETS,
    ) -> np.ndarray:
        if not self._classes:
            fallback.hold(self._level, rows.steady, targets, trusted, outputs)
        return outputs

    def latest(self) -> np.ndarray:
        """The values of the latest rows, as far as float32 has kept them."""
        memory, origins = self.ensemble.memory, self.ensemble.inputs.origins
        return memory.recent.cells[: len(origins), : memory.kept].T + origins

    def last_examples(self, count: int) -> tuple[Rows, np.ndarray]:
        """The latest rows, in order but without their tokens, and their targets."""
        kept = self.ensemble.memory.kept
        slots = np.arange(max(kept - count, 0), kept) % memory.SLOTS
        targets = self.ensemble.memory.recent.targets[slots]
        if self._classes:
            targets = self._renaming.names[targets.astype(int)].astype(float)
        return Rows.of(np.ascontiguousarray(self.latest()[slots])), targets

    def _pass(
        self,
        rows: Rows,
        targets: np.ndarray,
        thorough: bool = False,
        kept: np.ndarray | None = None,
    ) -> np.ndarray:
        """Predict each row and, if there are targets, then learn it.

        Unless it is `thorough`, rows that are all steady skip the experts of the near mixer.
        """
        ensemble, size, width = self.ensemble, len(rows.values), self._single.goals.shape[1]
        if size == 1:
            work = self._single if kept is None else self._single_late
        else:
            work = Workspace.empty(size, *self._shape, width, self._classes)
        outputs = np.empty((size, width if self._classes else mixer.NUMBER_OUTPUTS))
        far = inputs.standardise(
            ensemble.inputs, rows.values, rows.steady, targets, ensemble.count, work
        )
        for preview in self._hooks["preview"]:
            preview(work)
        if self._classes:
            renaming.rename(self._renaming, self._net, work, outputs)
        judging = memory.remember(ensemble.memory, work)
        for expert in self._experts if thorough or far < size else self._steady:
            if kept is not None and expert.stacked:
                memo.restore(kept, work)
            expert.run(work, rows)
        if kept is not None:
            memo.restore(kept, work)
        floors, commonness = self._floors, ensemble.memory.commonness
        if len(targets) or far < size:
            mixer.mix(ensemble.near, floors, commonness, self._near_base, False, work, outputs)
        if far or judging:
            mixer.mix(ensemble.far, floors, commonness, self._far_base, True, work, outputs)
        return outputs.take(self._renaming.owns, axis=1) if self._classes else outputs

    def _upkeep(self) -> None:
        """Slow work between stretches, rationed by the count of rows."""
        ensemble, hooks, count = self.ensemble, self._hooks, self.ensemble.count
        stretch = min(STRETCH, _power_of_two(max(count // STRETCHES, min(count // 2, 4), 1)))
        self._due = count + stretch
        if self._classes and self._renaming.watch["alarmed"][0] and self._renaming.decide():
            ensemble.emit("renamed")
        if sum(notices() for notices in hooks["notices_change"]):
            self._doubt(count - stretch)
        self._refresh(stretch)
        if count % REVIEW == 0 and ensemble.memory.rarity < 1 and ensemble.memory.others < FEW:
            ensemble.near, ensemble.far = Mixer.new(), Mixer.new()
            ensemble.seat(ensemble.memory.rarity**CAUTION)
        for upkeep in hooks["upkeep"]:
            upkeep(stretch)
        if count % REVIEW == 0 or (count == _power_of_two(count) >= FIRST_REVIEW):
            for review in hooks["review"]:
                review()
        slots = ensemble.memory.slots_after(stretch, self._rows_wanted)
        if slots > ensemble.memory.slots or ensemble.rewired:
            self.resize(slots)
        if count - ensemble.aged_at >= min((count - ensemble.drifted_at) / 5, OLDEST):
            ensemble.aged_at = count
            for age in hooks["age"]:
                age()

    def _doubt(self, since: int) -> None:
        ensemble = self.ensemble
        ensemble.drifted_at = since
        kalman.inflate(ensemble.near.filter, DOUBT)
        kalman.inflate(ensemble.far.filter, DOUBT)
        for expert in self._experts:
            expert.doubt(DOUBT)
        ensemble.emit("drifted")

    def _refresh(self, stretch: int) -> None:
        """Bring the scaling up to date. Kept cells of a column whose origin moved are lost."""
        if self._classes:
            memory.refresh(self.ensemble.memory, stretch)
        recent, sample, *_ = self.ensemble.memory
        moved = np.empty(len(self.context.columns), np.bool_)
        if inputs.refresh(self.ensemble.inputs, moved):
            recent.cells[np.flatnonzero(moved)] = sample.cells[np.flatnonzero(moved)] = np.nan

    def describe(self) -> list[Node | Edge]:
        return [item for expert in reversed(self._experts) for item in expert.describe()]

    def export(self) -> State:
        ensemble = self.ensemble
        return {
            state.LAYOUT: {name: list(getattr(ensemble, name)) for name in NAMES},
            **{name: getattr(ensemble, name) for name in COUNTS},
            **{name: state.export(getattr(ensemble, name)) for name in SHARED},
            "experts": {name: state.export(each.state) for name, each in ensemble.experts.items()},
            "renaming": state.export(self._renaming),
            "level": state.export(self._level),
            "due": self._due,
        }

    def _restore(self, saved: State) -> None:
        """An expert that is new to the table starts afresh, and one that has left it is dropped."""
        ensemble = self.ensemble
        for name in (*SHARED, *COUNTS):
            setattr(ensemble, name, state.restore(getattr(ensemble, name), saved[name]))
        for name, expert in ensemble.experts.items():
            if name in saved["experts"]:
                expert.state = state.restore(expert.state, saved["experts"][name])
        self._renaming = state.restore(self._renaming, saved["renaming"])
        self._level, self._due = state.restore(self._level, saved["level"]), saved["due"]


def _power_of_two(count: int) -> int:
    return 1 << count.bit_length() - 1
