"""JSON records, as cells of text. Nested fields get dotted names, such as `user.age`."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from streams.base import FileError
from streams.files.blocks import BLOCK_CELLS, CELL_CHARACTERS, Block, quoted, tidy

Opens = Callable[[str, Any], bool]
Records = Iterator[tuple[int, dict[str, Any]] | None]
"""Numbered records, with a None wherever no more may come for a while."""

_PLAIN = {str, int, float}
_BETWEEN = re.compile(r"[\s,]*")


def line_records(batches: Iterable[list[str]]) -> Records:
    line = 0
    for batch in batches:
        for text in batch:
            line += 1
            if not text.strip():
                continue
            try:
                if not isinstance(record := json.loads(text), dict):
                    raise ValueError("it is not an object")
            except (ValueError, RecursionError) as error:
                advice = "JSON Lines has one whole object on each line."
                raise _fault(f"line {line}", text, error, advice) from None
            yield line, record
        yield None


def array_records(batches: Iterator[list[str]]) -> Records:
    """The objects of one array, decoded as its text comes."""
    decode, pieces = json.JSONDecoder().raw_decode, map("".join, batches)
    text, at, count = next(pieces).partition("[")[2], 0, 0
    while not text.startswith("]", at := _BETWEEN.match(text, at).end()):  # type: ignore[union-attr]
        try:
            if not text.startswith("{", at):
                raise ValueError("it is not an object" if text[at:] else "the array has no end")
            record, at = decode(text, at)
        except (ValueError, RecursionError) as error:
            yield None
            if len(text) - at > CELL_CHARACTERS or (more := next(pieces, None)) is None:
                advice = "A JSON array must hold whole objects."
                raise _fault(f"record {count + 1}", text[at:], error, advice) from None
            text, at = text[at:] + more, 0
        else:
            count += 1
            yield count, record
    yield None
    if text[at + 1 :].strip() or any(map(str.strip, pieces)):
        raise FileError(f"more follows the JSON array, which ends after record {count}.")


def _fault(place: str, text: str, error: Exception, advice: str) -> FileError:
    return FileError(f"{place}, {quoted(text.strip())}: {getattr(error, 'msg', error)}. {advice}")


def json_blocks(records: Records, opens: Opens, unit: str) -> Iterator[Block]:
    """The records before a fault are delivered first. `opens` says which values are spread."""
    rows: dict[int, dict[str, Any]] = {}
    names: dict[str, Any] = {}
    try:
        for found in records:
            if found:
                number, record = found
                try:
                    rows[number] = _flatten(record.items(), "", opens, {})
                except (ValueError, RecursionError) as error:
                    raise FileError(f"{unit} {number}: {error}") from None
                names.update(rows[number])
            if not found or len(rows) * len(names) >= BLOCK_CELLS:
                yield _block(rows, names)
                rows, names = {}, {}
    except FileError:
        yield _block(rows, names)
        raise


def _flatten(
    items: Iterable[Any], prefix: str, opens: Opens, row: dict[str, Any]
) -> dict[str, Any]:
    for key, value in items:
        name = prefix + tidy(str(key))
        if isinstance(value, dict | list) and opens(name, value):
            inner = value.items() if isinstance(value, dict) else enumerate(value)
            _flatten(inner, name + ".", opens, row)
        elif name in row:
            raise ValueError(f"two fields are named {quoted(name)}")
        else:
            row[name] = value
    return row


def _block(rows: dict[int, dict[str, Any]], names: Iterable[str]) -> Block:
    block = Block(list(rows), {})
    for name in names:
        values = [row.get(name) for row in rows.values()]
        types = set(map(type, values))
        block.cells[name] = list(map(str if types <= _PLAIN else as_cell, values))
        if types & {list, dict}:
            block.types[name] = "list"
        else:
            block.types[name] = "number" if types & {int, float} else "string"
    return block


def as_cell(value: Any) -> str:
    if value is None or type(value) in _PLAIN:
        return "" if value is None else str(value)
    return json.dumps(value, ensure_ascii=False, default=str)
