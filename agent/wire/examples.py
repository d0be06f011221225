"""Encode examples as their source gives them, in pieces that each fit a request."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from agent.wire.protocol import Message, Packed, packer, unpackable

ROWS = 4096  # Enough to hide a round trip, and few enough that other writers soon get their turn.
BYTES = 1 << 20
PATIENCE = 0.1  # Seconds after which examples from a slow source go without a full piece.

Piece = tuple[int, Message]  # Its number of rows, and its fields.


def of_examples(examples: Iterable[Any]) -> Iterator[Piece]:
    for size, piece in packed_rows(examples):
        yield size, {"examples": piece}


def packed_rows(rows: Iterable[Any]) -> Iterator[tuple[int, Packed]]:
    """Encode each row as it comes, since a source may reuse one dict for all its rows."""
    items: list[bytes] = []
    size, deadline, pack = 0, time.monotonic() + PATIENCE, packer()
    try:
        for index, row in enumerate(rows):
            try:
                items.append(pack(row))
            except (ValueError, TypeError) as error:
                raise unpackable(error).at(index) from None
            size += len(items[-1])
            if len(items) == ROWS or size > BYTES or time.monotonic() > deadline:
                yield len(items), Packed.list(items)
                items, size, deadline = [], 0, time.monotonic() + PATIENCE
    except Exception:  # The rows before a failure of their source are still learned.
        if items:
            yield len(items), Packed.list(items)
        raise
    if items:
        yield len(items), Packed.list(items)
