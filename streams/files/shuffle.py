"""A uniform shuffle of any number of rows in constant memory, by sorting on disk."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime

import msgpack
import numpy as np

from streams.base import FileError
from streams.files.records import BLOCK_CELLS
from streams.files.table import Batch


def shuffled(batches: Iterable[Batch], seed: int) -> Iterator[Batch]:
    """Times come back as ISO 8601 strings."""
    rng, packer = np.random.default_rng(seed), msgpack.Packer(default=datetime.isoformat)
    is_array: dict[str, bool] = {}
    try:
        # A database with no name is private to this process, and is deleted when it closes.
        with closing(sqlite3.connect("", check_same_thread=False)) as store:
            store.execute("CREATE TABLE rows (place, cells)")
            for batch in batches:
                is_array |= {name: isinstance(c, np.ndarray) for name, c in batch.values.items()}
                columns = [batch.values.get(name, [None] * len(batch)) for name in is_array]
                lists = [c.tolist() if isinstance(c, np.ndarray) else c for c in columns]
                cells = map(packer.pack, zip(batch.lines, *lists, strict=True))
                places = rng.random(len(batch)).tolist()
                store.executemany("INSERT INTO rows VALUES (?, ?)", zip(places, cells, strict=True))
            cursor = store.execute("SELECT cells FROM rows ORDER BY place")
            width = len(is_array) + 1
            while found := cursor.fetchmany(min(4096, BLOCK_CELLS // width + 1)):
                # Rows from before a column first appeared are shorter.
                rows = ((msgpack.unpackb(row) + [None] * width)[:width] for (row,) in found)
                lines, *columns = zip(*rows, strict=True)
                values = {
                    name: np.array(column, dtype=float) if is_array[name] else list(column)
                    for name, column in zip(is_array, columns, strict=True)
                }
                yield Batch(lines, values)
    except sqlite3.OperationalError as error:
        raise FileError(f"shuffling needs room in the temporary folder (TMPDIR): {error}") from None
