"""The requests that concern more than the graph. None of them changes the agent."""

from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

from agent import protocol
from agent.protocol import Message

if TYPE_CHECKING:
    from agent.store.contents import Contents


def bookmarks(contents: "Contents", concept: Any) -> dict[str, int]:
    return contents.bookmarks.get(contents.graph.get(concept), {})


def backup(contents: "Contents") -> Generator[None, None, Message]:
    return (yield from contents.spool.take(contents.pieces()))


def backup_chunk(contents: "Contents", backup: Any, offset: Any) -> bytes:
    return contents.spool.chunk(protocol.name(backup, "backup"), offset)


PRIVILEGED: list[Callable[..., Any]] = [backup, backup_chunk]  # Not for read-only keys.
ALL: list[Callable[..., Any]] = [bookmarks, *PRIVILEGED]
