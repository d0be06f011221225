"""All that an agent must not lose: how a request changes it, and how it is cut into pieces."""

from collections.abc import Callable, Container, Generator, Iterator
from typing import Any, NamedTuple

from agent import protocol, state
from agent.errors import AgentError
from agent.graph.graph import Graph
from agent.requests import Request
from agent.store.database import Piece
from agent.store.ledger import Ledger, Receipt

HEAD = "head"  # The piece that lists the others.


class Outcome(NamedTuple):
    reply: bytes
    ok: bool
    changed: bool  # A batch that is refused at a later row has learned the earlier ones.


class Contents:
    def __init__(self) -> None:
        self.graph, self.ledger = Graph(), Ledger()
        self.writes = 0  # The number of the last write that changed anything.
        self._named: set[str] = set()  # The concepts that writes named since the last checkpoint.
        self._examples: dict[int, int] = {}  # Of each concept then, by its serial number.

    def apply(self, request: Request) -> Generator[None, None, Outcome]:
        """Run a request, and yield between its slices."""
        try:
            value = request.operation.function(self.graph, **request.fields)
            if request.operation.sliced:
                value = yield from value
            reply, ok, changed = protocol.success(value), True, request.writes
        except AgentError as error:
            reply, ok, changed = protocol.failure(error), False, request.writes and bool(error.row)
        if changed:
            self.writes += 1
            if request.fields.get("concept") in self.graph.concepts:
                self._named.add(request.fields["concept"])
        if request.writes and request.client:
            self.ledger.record(request.client, request.seq, Receipt(ok, reply))
        return Outcome(reply, ok, changed)

    def exporters(self) -> dict[str, tuple[Callable[[], Any], bool]]:
        """By key, what gives each piece's state, and whether that changed since `settle`."""
        found: dict[str, tuple[Callable[[], Any], bool]] = {}
        for version in self.graph.cited_versions():
            found[version.id] = version.export, False
        for concept in self.graph.concepts.values():
            learned = concept.examples != self._examples.get(concept.serial)
            changed = learned or concept.name in self._named
            found[f"concept:{concept.serial}"] = concept.export, changed
        for client, account in self.ledger.accounts.items():
            found[f"client:{client}"] = account.export, client in self.ledger.changed
        return found

    def pieces(self, stored: Container[str] = ()) -> Iterator[Piece]:
        """The head, then each piece that is new or changed. No write may run until the last."""
        exporters = self.exporters()
        own = {"writes": self.writes, "horizon": self.ledger.horizon, "graph": self.graph.export()}
        yield HEAD, state.dumps({**own, "keys": list(exporters)})
        for key, (export, changed) in exporters.items():
            if changed or key not in stored:
                yield key, state.dumps(export())

    def settle(self) -> None:
        """Note that the disk has everything as it is now."""
        self._examples = {c.serial: c.examples for c in self.graph.concepts.values()}
        self._named.clear()
        self.ledger.changed.clear()

    @classmethod
    def restore(cls, read: Callable[[str], bytes]) -> "Contents":
        """Read the pieces one at a time, in the order in which `pieces` gives them."""
        contents, head = cls(), state.loads(read(HEAD))

        def each(prefix: str) -> Iterator[Any]:
            return (state.loads(read(key)) for key in head["keys"] if key.startswith(prefix))

        contents.writes, contents.ledger.horizon = head["writes"], head["horizon"]
        contents.graph = Graph.restore(head["graph"], each("version:"), each("concept:"))
        for key in head["keys"]:
            if key.startswith("client:"):
                contents.ledger.restore(key.removeprefix("client:"), state.loads(read(key)))
        contents.settle()
        return contents
