"""Any number of rows in another order, in constant memory, by sorting on disk."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import msgpack
import numpy as np

from streams.base import FileError
from streams.files.blocks import BLOCK_CELLS
from streams.files.table import Batch

Keys = tuple[Any, Any, Any]  # Each is a number for each row of a batch, or one for all.


def shuffled(batches: Iterable[Batch], seed: int) -> Iterator[Batch]:
    random = np.random.default_rng(seed)
    return sorted_by(batches, lambda batch: (random.random(len(batch)), 0, 0))


def sorted_by(batches: Iterable[Batch], keys: Callable[[Batch], Keys]) -> Iterator[Batch]:
    """The rows in the order of their keys, with NaN first. Times come back as ISO 8601 strings."""
    packer, unpack = msgpack.Packer(default=_plain), partial(msgpack.unpackb, strict_map_key=False)
    is_array: dict[str, bool] = {}
    try:
        # A database with no name is private to this process, and is deleted when it closes.
        with closing(sqlite3.connect("", check_same_thread=False)) as store:
            store.execute("CREATE TABLE rows (first, second, third, cells)")
            for batch in batches:
                is_array |= {name: isinstance(c, np.ndarray) for name, c in batch.values.items()}
                columns = [batch.values.get(name, [None] * len(batch)) for name in is_array]
                lists = [c.tolist() if isinstance(c, np.ndarray) else c for c in columns]
                cells = map(packer.pack, zip(batch.lines, *lists, strict=True))
                places = (np.broadcast_to(key, len(batch)).tolist() for key in keys(batch))
                records = zip(*places, cells, strict=True)
                store.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", records)
            cursor = store.execute("SELECT cells FROM rows ORDER BY first, second, third")
            width = len(is_array) + 1
            while found := cursor.fetchmany(min(4096, BLOCK_CELLS // width + 1)):
                # Rows from before a column first appeared are shorter.
                rows = ((unpack(row) + [None] * width)[:width] for (row,) in found)
                lines, *columns = zip(*rows, strict=True)
                values = {
                    name: np.array(column, dtype=float) if is_array[name] else list(column)
                    for name, column in zip(is_array, columns, strict=True)
                }
                yield Batch(lines, values)
    except sqlite3.OperationalError as error:
        raise FileError(f"sorting needs room in the temporary folder (TMPDIR): {error}") from None


def _plain(value: Any) -> Any:
    """A time, or an integer too large for msgpack."""
    return float(value) if isinstance(value, int) else value.isoformat()
