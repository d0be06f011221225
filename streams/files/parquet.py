"""Parquet, as cells of text that keep their columns' types. Structs get dotted names."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from streams.base import FileError
from streams.files.blocks import BLOCK_CELLS, Block, quoted, tidy
from streams.files.lines import open_bytes
from streams.files.records import as_cell

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def parquet_blocks(path: Path, wanted: Callable[[str], bool]) -> Iterator[Block]:
    """A column that is not `wanted` is named, but left empty if it cannot be written as text."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with open_bytes(path) as raw:
            file, row = pq.ParquetFile(raw, buffer_size=1 << 16, pre_buffer=False), 1
            # pandas stores row labels that have no name under this prefix.
            names = [n for n in file.schema_arrow.names if not n.startswith("__index_level_")]
            described = (file.schema_arrow.pandas_metadata or {}).get("columns", [])
            categories = {c["field_name"] for c in described if c["pandas_type"] == "categorical"}
            for batch in file.iter_batches(_batch_rows(file.metadata), columns=names):
                table = pa.Table.from_batches([batch])
                while any(pa.types.is_struct(kind) for kind in table.schema.types):
                    table = table.flatten()
                block = Block(range(row, row + len(table)), {})
                for written, column in zip(table.column_names, table.columns, strict=True):
                    name = tidy(written)
                    cells, type = _cells(name, column, wanted(name))
                    block.cells[name] = cells
                    coded = type == "number" and written in categories
                    block.types[name] = "category" if coded else type
                yield block
                row += len(table)
    except pa.ArrowException as error:
        raise FileError(str(error)) from None


def _batch_rows(metadata: Any) -> int:
    """Judged by the values in the first group's rows, of which a list has many."""
    if not metadata.num_row_groups:
        return 1
    group = metadata.row_group(0)
    values = sum(group.column(index).num_values for index in range(group.num_columns))
    return BLOCK_CELLS * group.num_rows // (values + 1) + 1


def _cells(name: str, column: Any, wanted: bool) -> tuple[list[str], str]:
    """A column's cells, and its type as a `Block` names it. A duration is in seconds."""
    import pyarrow as pa

    kind, types = column.type, pa.types
    try:
        if types.is_duration(kind):
            ticks, each = column.cast(pa.int64()).to_pylist(), _PER_SECOND[kind.unit]
            return ["" if count is None else str(count / each) for count in ticks], "number"
        if types.is_nested(kind):
            return list(map(as_cell, column.to_pylist(maps_as_pydicts="lossy"))), "list"
        if isinstance(kind, pa.UuidType):
            return [str(value or "") for value in column.to_pylist()], "category"
        cells = column.cast(pa.large_string()).fill_null("").to_pylist()
    except pa.ArrowException:
        if not wanted:
            return [""] * len(column), "string"
        raise FileError(
            f"column {quoted(name)} holds {kind}, which cannot be an input. "
            "Leave it out with --ignore."
        ) from None
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return cells, "number"
    return cells, "time" if types.is_temporal(kind) else "string"
