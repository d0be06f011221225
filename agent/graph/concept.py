"""One concept: raw examples in, through its encoder, parents and learner, and answers out."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agent import state
from agent.graph.metrics import Metrics, score
from agent.graph.parents import Parents
from agent.graph.pending import Pending, Waiting
from agent.graph.versions import Version, version_id
from agent.inputs import times
from agent.inputs.encoder import Encoder
from agent.inputs.rows import Rows
from agent.inputs.table import Table
from agent.inputs.target import Target
from agent.learners import registry
from agent.learners.contract import Context, Learner
from agent.state import State, grown
from agent.wire.errors import AgentError, quote

if TYPE_CHECKING:
    from agent.graph.graph import Graph


class Definition(NamedTuple):
    learner: str
    options: dict[str, Any]
    parents: list[str]


class Concept:
    """A batch is taken a stretch at a time. A stretch ends where a row brings something new."""

    def __init__(self, graph: "Graph", name: str, serial: int, definition: Definition) -> None:
        self._graph, self.name, self.serial, self.definition = graph, name, serial, definition
        self.encoder, self.target, self._clock = Encoder(), Target(), times.new_clock()
        self.metrics, self.pending, self.parents = Metrics.new(), Pending(), Parents(self)
        self.learner: Learner | None = None  # Made with the first example.
        self.examples = 0

    def check_kind(self, kind: str | None) -> None:
        if kind and self.target.kind not in (None, kind):
            message = f"{quote(self.name)} is of kind {self.target.kind!r}, not {kind!r}"
            raise AgentError("conflict", f"{message}; forget it, or use another name")
        kinds = registry.find(self.definition.learner).kinds
        if kind and kind not in kinds:
            message = f"{self.definition.learner} learns the kind {' or '.join(map(repr, kinds))}"
            raise AgentError("type_mismatch", f"{message}, not {kind!r}")

    def learn(self, table: Table, labels: Any, start: int, stop: int, kind: str | None) -> Any:
        """Learn a stretch of at least one row from `start`, and return its outputs."""
        stop = min(stop, start + self.parents.due - self.examples)
        targets = self.target.encode(labels[start:stop])
        rows, instants = self.encoder.encode(table, start, start + len(targets), learning=True)
        if rows.size:
            return self._learn(rows, instants, targets[: rows.size])
        x, y = table.row(start), labels[start]
        y = y.item() if isinstance(y, np.generic) else y
        kind = self._check(x, y, kind)
        outputs = self.predict(table, start, start + 1, None)
        return self._learn(*self._admit(x, y, kind), outputs)

    def predict(self, table: Table, start: int, stop: int, horizon: str | None) -> np.ndarray:
        """The outputs for a stretch of at least one row. NaN stands for no answer."""
        rows = self._rows(table, start, stop, horizon)
        if self.learner is None:
            return np.full((rows.size, 1), np.nan)
        outputs = self.learner.predict(rows)
        if self.target.kind == "number":
            outputs = grown(outputs, rows.size, 2, fill=np.nan)
            outputs[np.isnan(outputs[:, 1]), 1] = self.metrics("margin")
        return outputs

    def hold(self, id: Any, x: dict[str, Any], horizon: str | None) -> np.ndarray:
        """Predict one row, and keep it until its label comes."""
        self.pending.check_free(id)
        self.encoder.check(x, learning=True)
        table, horizon = Table(1, [x]), horizon or "next"
        outputs = self.predict(table, 0, 1, horizon)[0]
        memo = self.learner.memo(self._rows(table, 0, 1, horizon)) if self.learner else np.zeros(0)
        self.pending.add(id, Waiting(x, outputs, memo))
        return outputs

    def label(self, id: Any, y: Any) -> np.ndarray:
        """Learn a row that was held, and return the outputs that it got then."""
        x, outputs, memo = self.pending.get(id)
        targets = self.target.encode([y])
        rows, instants = self.encoder.encode(Table(1, [x]), 0, len(targets), learning=True)
        if not (rows.size and self.learner):
            rows, instants, targets = self._admit(x, y, self._check(x, y, None))
        self.pending.close(id, labelled=True)
        return self._learn(rows, instants, targets, outputs[None], memo)[0]

    def _rows(self, table: Table, start: int, stop: int, horizon: str | None) -> Rows:
        rows, instants = self.encoder.encode(table, start, stop, learning=False)
        if not rows.size:
            self.encoder.check(table.row(start), learning=False)
            raise AssertionError("the encoder stopped at a good row")
        if horizon:
            rows.steady[:] = horizon == "steady"
        elif instants is not None:
            times.follow(self._clock, instants, False, rows.steady)
        self.parents.fill(rows)
        return rows

    def _check(self, x: dict[str, Any], y: Any, kind: str | None) -> str:
        self.encoder.check(x, learning=True)
        kind = self.target.check(y, kind)
        self.check_kind(kind)
        return kind

    def _admit(self, x: dict[str, Any], y: Any, kind: str) -> tuple[Rows, Any, np.ndarray]:
        """Register what is new in a checked example, and encode it."""
        self.encoder.admit(x)
        self.target.admit(y, kind)
        counts = grown(self.metrics.class_counts, len(self.target.classes))
        self.metrics = self.metrics._replace(class_counts=counts)
        if self.learner is None:
            self._graph.add(self)
            self.parents.review(self._graph.concepts)
            self.learner = self._new_learner()
        self.learner.resize()
        return *self.encoder.encode(Table(1, [x]), 0, 1, learning=True), self.target.encode([y])

    def _learn(
        self,
        rows: Rows,
        instants: np.ndarray | None,
        targets: np.ndarray,
        answered: np.ndarray | None = None,
        memo: np.ndarray | None = None,
    ) -> np.ndarray:
        """Learn encoded rows. `answered` has the outputs of a row that was predicted before."""
        assert self.learner
        if instants is not None:
            times.follow(self._clock, instants, True, rows.steady)
        self.parents.fill(rows)
        if memo is None:
            outputs = self.learner.learn(rows, targets)
        else:
            self.learner.learn_late(rows, targets, memo)
        outputs = outputs if answered is None else answered
        if self.target.kind != "features":
            width = len(self.target.classes) or 2
            scored = grown(outputs, rows.size, width, fill=np.nan)
            score(*self.metrics, scored, targets)
            self.parents.watch(rows, targets, scored)
            outputs = scored if self.target.kind == "number" else outputs
        self.examples += rows.size
        if events := self.learner.context.events:
            for example, type, details in sorted(events, key=lambda event: event[0]):
                self._graph.report(type, self.name, example=example, **details)
            events.clear()
        if self.examples == self.parents.due:
            self.parents.review(self._graph.concepts)
        return outputs

    def _new_learner(self) -> Learner:
        assert self.target.kind
        lists = self.encoder.columns, self.target.classes
        context = Context(self.name, self.serial, self.target.kind, *lists, self._graph.commons)
        return registry.find(self.definition.learner)(context, **self.definition.options)

    def report(self, type: str, **details: Any) -> None:
        self._graph.report(type, self.name, example=self.examples, **details)

    @property
    def work(self) -> int:
        return self.learner.work if self.learner else 0

    def stats(self) -> dict[str, Any]:
        return {
            "kind": self.target.kind,
            "learner": self.definition.learner,
            "examples": self.examples,
            **self.metrics.report(self.target.kind),
            "work": self.work,
            "pending": len(self.pending),
        }

    def freeze(self) -> Version:
        """The concept as it is now, for others to read. Readers share one copy."""
        assert self.learner
        known = self._graph.versions
        if version := known.get(version_id(self.serial, self.examples)):
            return version
        outputs = [str(label) for label in self.target.classes] or [""]
        if self.target.kind == "features":
            width = self.predict(Table(1, [{}]), 0, 1, "steady").shape[1]
            outputs = [str(index) for index in range(width)]
        frozen = {
            **self._identity(),
            **self.target.export(),
            "parents": [parent.id for parent in self.parents.versions],
            "columns": self.encoder.export()["columns"],
            "outputs": outputs,
            "state": self.learner.export(),
        }
        version = Version(frozen, known)
        known[version.id] = version
        return version

    def _identity(self) -> State:
        counts = {"serial": self.serial, "examples": self.examples}
        return {"name": self.name, **counts, **self.definition._asdict()}

    def export(self) -> State:
        return {
            **self._identity(),
            "encoder": self.encoder.export(),
            "target": self.target.export(),
            "clock": state.export(self._clock),
            "metrics": state.export(self.metrics),
            "pending": self.pending.export(),
            "reads": self.parents.export(),
            "state": self.learner.export() if self.learner else None,
        }

    @classmethod
    def restore(cls, graph: "Graph", saved: State, known: Mapping[str, Version]) -> "Concept":
        definition = Definition(*(saved[name] for name in Definition._fields))
        concept = cls(graph, saved["name"], saved["serial"], definition)
        concept.examples = saved["examples"]
        concept._clock = state.restore(concept._clock, saved["clock"])
        concept.encoder.restore(saved["encoder"])
        concept.target.restore(saved["target"])
        concept.metrics = state.restore(concept.metrics, saved["metrics"])
        concept.pending.restore(saved["pending"])
        concept.parents.restore(saved["reads"], known)
        if saved["state"] is not None:
            concept.learner = concept._new_learner()
            concept.learner.restore(saved["state"])
        return concept
