"""Requests that take effect in order. After one is refused, no later one does."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from agent.wire.protocol import Message


class Pipeline:
    """This one waits for each reply. A client's keeps several requests in flight."""

    def __init__(self, call: Callable[[Message], Any]) -> None:
        self._call = call

    def feed(self, requests: Iterable[Message]) -> Iterator[Any]:
        """Make the requests, and give the values that have come meanwhile."""
        return map(self._call, requests)

    def drain(self) -> Iterator[Any]:
        """Wait for the other values."""
        return iter(())

    def close(self) -> None:
        """Give up on the other values."""
