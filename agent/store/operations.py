"""The requests that concern more than the graph. None of them changes the agent."""

from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any, Protocol

from agent.graph.graph import Graph
from agent.store.backups import Spool
from agent.store.database import Piece
from agent.wire import protocol
from agent.wire.protocol import Message


class Holdings(Protocol):
    """What these requests read of an agent's contents."""

    graph: Graph
    spool: Spool

    @property
    def bookmarks(self) -> Mapping[Any, dict[str, int]]: ...

    def pieces(self) -> Iterator[Piece]: ...


def bookmarks(holdings: Holdings, concept: Any) -> dict[str, int]:
    return holdings.bookmarks.get(holdings.graph.get(concept), {})


def backup(holdings: Holdings) -> Generator[None, None, Message]:
    return (yield from holdings.spool.take(holdings.pieces()))


def backup_chunk(holdings: Holdings, backup: Any, offset: Any) -> bytes:
    return holdings.spool.chunk(protocol.name(backup, "backup"), offset)


PRIVILEGED: list[Callable[..., Any]] = [backup, backup_chunk]  # Not for read-only keys.
ALL: list[Callable[..., Any]] = [bookmarks, *PRIVILEGED]
