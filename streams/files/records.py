"""JSON Lines and Parquet, as cells of text. Nested fields get dotted names, such as `user.age`."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from streams.base import FileError
from streams.files.blocks import Block, quoted, tidy
from streams.files.lines import open_bytes

BLOCK_CELLS = 200_000
_CONSTANTS = {None: "", True: "true", False: "false"}


def json_blocks(batches: Iterable[list[str]]) -> Iterator[Block]:
    decode = json.JSONDecoder(
        parse_float=str, parse_int=str, parse_constant=lambda word: word.replace("NaN", "")
    ).decode
    line = 0
    for batch in batches:
        rows: dict[int, dict[str, str]] = {}
        names: dict[str, str] = {}
        for text in batch:
            line += 1
            if not text.strip():
                continue
            try:
                record = decode(text)
                if not isinstance(record, dict):
                    raise ValueError("it is not an object")
                rows[line] = _flatten(record.items(), "", {})
            except (ValueError, RecursionError) as error:
                yield _json_block(rows, names)
                raise FileError(
                    f"line {line}, {quoted(text.strip())}: {getattr(error, 'msg', error)}. "
                    "JSON Lines has one whole object on each line."
                ) from None
            names.update(rows[line])
            if len(rows) * len(names) >= BLOCK_CELLS:
                yield _json_block(rows, names)
                rows, names = {}, {}
        yield _json_block(rows, names)


def _flatten(items: Iterable[tuple[Any, Any]], prefix: str, row: dict[str, str]) -> dict[str, str]:
    for key, value in items:
        name = prefix + tidy(str(key))
        if isinstance(value, dict | list):
            inner = value.items() if isinstance(value, dict) else enumerate(value)
            _flatten(inner, name + ".", row)
        elif name in row:
            raise ValueError(f"two fields are named {quoted(name)}")
        else:
            row[name] = _CONSTANTS.get(value, value)
    return row


def _json_block(rows: dict[int, dict[str, str]], names: Iterable[str]) -> Block:
    return Block(list(rows), {name: [row.get(name, "") for row in rows.values()] for name in names})


def parquet_blocks(path: Path, wanted: Callable[[str], bool]) -> Iterator[Block]:
    """A column that is not `wanted` is named, but left empty if it cannot be written as text."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def as_text(name: str, column: Any) -> list[str]:
        try:
            return column.cast(pa.large_string()).fill_null("").to_pylist()
        except pa.ArrowException:
            if not wanted(name):
                return [""] * len(column)
            raise FileError(
                f"column {quoted(name)} holds {column.type}, which cannot be an input. "
                "Leave it out with --ignore."
            ) from None

    try:
        with open_bytes(path) as raw:
            file, row = pq.ParquetFile(raw, buffer_size=1 << 16, pre_buffer=False), 1
            # pandas stores row labels that have no name under this prefix.
            names = [n for n in file.schema_arrow.names if not n.startswith("__index_level_")]
            for batch in file.iter_batches(BLOCK_CELLS // (len(names) + 1) + 1, columns=names):
                table = pa.Table.from_batches([batch])
                while any(pa.types.is_struct(kind) for kind in table.schema.types):
                    table = table.flatten()
                columns = zip(map(tidy, table.column_names), table.columns, strict=True)
                yield Block(range(row, row + len(table)), {n: as_text(n, c) for n, c in columns})
                row += len(table)
    except pa.ArrowException as error:
        raise FileError(str(error)) from None
