"""One target of a file: which concept it teaches, and how its rows get there."""

import secrets
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from clients import AgentError, Client
from clients.cli import markers
from clients.cli.output import Mistake
from clients.cli.reading import inputs_of, placed
from clients.cli.resume import position
from clients.cli.score import Score
from streams.files import Batch, Numbers, Table
from streams.files.column import Column

LABEL_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}


class Lesson:
    def __init__(
        self, client: Client, target: str, concept: str, kind: str | None, delay: int
    ) -> None:
        self._client, self.target, self.concept, self._delay = client, target, concept, delay
        self.known = self._existing()
        self.kind: str | None = self.known.get("kind") or kind
        if kind not in (None, self.kind):
            raise Mistake(
                f"the concept {concept!r} exists, and is of kind {self.kind}. "
                "Name another with --concept."
            )
        self.score = Score(self.kind or "number", delay)
        self.skipped = 0
        self.earlier = 0  # The file's labelled rows that an earlier run taught.
        self._bookmark: str | None = None
        self._position = 0  # Its labelled rows so far.
        self._begun = self._remembered = False
        self._run, self._asked = secrets.token_hex(6), 0
        self._told = {*self.known.get("classes", ())}  # The classes whose events have been read,
        self._taught = set(self._told)  # and those that have been sent.
        self._waiting: deque[tuple[int, dict[str, Any]]] = deque()

    def _existing(self) -> dict[str, Any]:
        try:
            return self._client.stats(self.concept)
        except AgentError as error:
            if error.code != "unknown_concept":
                raise
            return {}

    @property
    def label_type(self) -> str:
        """How to read the target's column, as `Table` takes it."""
        if classes := self.known.get("classes"):
            return LABEL_TYPES[type(classes[0])]
        return self.kind or "target"

    def begin(self, table: Table) -> None:
        """Settle the kind, once the target's column has had a value."""
        column = table.columns.get(self.target)
        if self._begun or column is None:
            return
        self.kind = self.kind or kind_of(self.target, column)
        self.score, self._begun = Score(self.kind, self._delay), True

    def mark(self, bookmark: str, table: Table, resuming: bool) -> None:
        """Have the daemon count the rows under a name, and perhaps go on from its count."""
        counts = self._client.bookmarks(self.concept) if resuming and self.known else {}
        self._bookmark, self.earlier = position(bookmark, counts, table)

    def _place(self, row: int) -> tuple[str, int] | None:
        return (self._bookmark, row) if self._bookmark else None

    def learn(self, batch: Batch, table: Table, targets: list[str]) -> None:
        self.begin(table)
        labelled = labelled_rows(batch, self.target)
        self.skipped += len(batch) - len(labelled)
        self._position += len(labelled)
        labelled = labelled[max(0, self.earlier - self._position + len(labelled)) :]
        if not labelled:
            return
        batch = batch if len(labelled) == len(batch) else batch.take(labelled)
        X, y = inputs_of(batch, without=targets), batch.values[self.target]
        if self._delay:
            self._send(self._delayed(batch, X, listed(y)), table)
        else:
            self._learn_at_once(batch, X, y, table)
        if not self._remembered:  # Only now is there sure to be a concept.
            markers.remember(self._client, self.concept, table.spelling)
            self._remembered = True

    def _learn_at_once(self, batch: Batch, X: Any, y: Any, table: Table) -> None:
        try:
            bookmark = self._place(self._position - len(batch))
            answers = self._client.learn_many(self.concept, X, y, self.kind, bookmark)
        except AgentError as error:
            self.score.rows += error.row or 0
            raise placed(error, table, batch.lines) from None
        self._count(answers.values if answers.medians is None else answers.medians, y)

    def finish(self, table: Table) -> None:
        """Deliver the labels that are still due."""
        self._send((self._waiting.popleft() for _ in range(len(self._waiting))), table)

    def _delayed(self, batch: Batch, X: Any, y: list[Any]) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each row's request for a prediction, and then the label from `delay` rows before."""
        if not self.known and not self._asked:
            yield batch.lines[0], {"op": "define", "kind": self.kind}
        if isinstance(X, dict):
            names, rows = list(X), zip(*map(listed, X.values()), strict=True)
            X = (dict(zip(names, row, strict=True)) for row in rows)
        for line, x, label in zip(batch.lines, X, y, strict=True):
            bookmark = self._place(self.earlier + self._asked)
            self._asked += 1
            id = f"{self._run}-{self._asked}"
            yield line, {"op": "predict", "x": x, "id": id}
            self._waiting.append(
                (line, {"op": "label", "id": id, "y": label, "bookmark": bookmark})
            )
            if len(self._waiting) > self._delay:
                yield self._waiting.popleft()

    def _send(self, requests: Iterator[tuple[int, dict[str, Any]]], table: Table) -> None:
        flying: deque[tuple[int, dict[str, Any]]] = deque()

        def sent() -> Iterator[dict[str, Any]]:
            for line, request in requests:
                flying.append((line, request))
                yield {"concept": self.concept, **request}

        answers, labels = [], []
        try:
            for reply in self._client.call_each(sent()):
                _, request = flying.popleft()
                if request["op"] == "label":
                    answers.append(reply.get("median", reply["value"]))
                    labels.append(request["y"])
        except AgentError as error:
            self._waiting.clear()
            raise placed(error.at(0) if flying else error, table, [n for n, _ in flying]) from None
        finally:
            self._count(answers, labels)

    def _count(self, answers: Any, labels: Any) -> None:
        self.score.add(answers, labels)
        if self.kind == "class":
            self._taught.update(labels)

    def new_classes(self) -> list[dict[str, Any]]:
        """The events about the classes that have been taught since the last call."""
        new, self._told = self._taught - self._told, set(self._taught)
        if not new:
            return []
        events = [event for event in self._client.events() if event["concept"] == self.concept]
        born = max((event["seq"] for event in events if event["type"] == "created"), default=0)
        news = (event for event in events if event["type"] == "new_class" and event["seq"] > born)
        return [event for event in news if event["label"] in new]

    def report(self) -> dict[str, Any]:
        names = {"concept": self.concept, "target": self.target, "kind": self.kind}
        return {**names, **self.score.report(), "skipped": self.skipped, "earlier": self.earlier}


def kind_of(target: str, column: Column) -> str:
    if isinstance(column, Numbers) and column.could_be_classes:
        raise Mistake(
            f"the target {target!r} holds whole numbers, which could be counts or "
            "classes. Say which with --kind number or --kind class."
        )
    return "number" if column.type == "number" else "class"


def labelled_rows(batch: Batch, target: str) -> Sequence[int]:
    return present(batch.values.get(target, []))


def present(cells: Any) -> Sequence[int]:
    """The rows of a column that are not missing."""
    if isinstance(cells, np.ndarray):
        known = ~np.isnan(cells)
        return range(len(cells)) if known.all() else np.flatnonzero(known).tolist()
    return [row for row, cell in enumerate(cells) if cell is not None]


def listed(column: Any) -> list[Any]:
    return column.tolist() if isinstance(column, np.ndarray) else column
