"""Encode examples as their source gives them, in pieces that each fit a request."""

import itertools
import threading
from collections.abc import Iterable, Iterator
from typing import Any

from agent.wire.errors import AgentError
from agent.wire.pipeline import Pipeline
from agent.wire.protocol import Message, Packed, packer, unpackable

ROWS = 4096  # Enough to hide a round trip, and few enough that other writers soon get their turn.
BYTES = 1 << 20
PATIENCE = 0.1  # Seconds after which examples from a slow source go without a full piece.

Piece = tuple[int, Message]  # Its number of rows, and its fields.


class Buffer:
    """One thread fills it. Any may take from it, one at a time."""

    def __init__(self) -> None:
        self.items: list[bytes] = []
        self.room = ROWS

    def fill(self, rows: Iterable[Any]) -> Iterator[None]:
        """Encode each row as it comes, since a source may reuse one dict. Pause when it is full."""
        items, size, pack = self.items, 0, packer()
        for index, row in enumerate(rows):
            try:
                items.append(item := pack(row))
            except (ValueError, TypeError) as error:
                raise unpackable(error).at(index) from None
            size += len(item)
            if len(items) >= self.room or size > BYTES:
                yield
                size = 0

    def take(self) -> list[tuple[int, Packed]]:
        """The piece that it holds, if any."""
        taken = self.items[:]
        del self.items[: len(taken)]
        return [(len(taken), Packed.list(taken))] if taken else []


def packed_rows(rows: Iterable[Any]) -> Iterator[tuple[int, Packed]]:
    buffer = Buffer()
    try:
        for _ in buffer.fill(rows):
            yield from buffer.take()
    except AgentError:  # The rows before a bad one are still learned.
        yield from buffer.take()
        raise
    yield from buffer.take()


class Teaching:
    """The caller's thread reads the source. While that waits, another sends what has come."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._buffer = pipeline, Buffer()
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._taught = 0
        self._flowing = False  # Whether a full piece has gone since the watcher last looked.
        self._failure: Exception | None = None

    def run(self, examples: Iterable[Any]) -> int:
        if not isinstance(examples, list | tuple):
            threading.Thread(target=self._watch, name="teach", daemon=True).start()
        try:
            for _ in self._buffer.fill(examples):
                self._send(wait=False)
                self._flowing = True
        except Exception:  # The rows before a failure of their source are still learned.
            self._send(wait=True)
            raise
        else:
            self._send(wait=True)
        finally:
            self._ended.set()
            with self._lock:
                self._pipeline.close()
        return self._taught

    def _watch(self) -> None:
        try:
            while not self._ended.wait(PATIENCE):
                if not self._flowing:
                    self._send(wait=True)
                self._flowing = False
        except Exception:
            self._buffer.room = 0  # So the caller hears of it with the source's next example.

    def _send(self, wait: bool) -> None:
        with self._lock:
            if self._failure:
                raise self._failure
            if self._ended.is_set():
                return
            requests = [{"op": "teach", "examples": piece} for _, piece in self._buffer.take()]
            try:
                counts = self._pipeline.feed(requests)
                for count in itertools.chain(counts, self._pipeline.drain() if wait else ()):
                    self._taught += count
            except AgentError as error:
                self._failure = error.at(self._taught) if self._taught else error
                raise self._failure from None
            except Exception as error:
                self._failure = error
                raise
