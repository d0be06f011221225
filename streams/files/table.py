"""A file or pipe as batches of typed columns."""

import difflib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from streams.base import FileError
from streams.files.blocks import MAX_COLUMNS, Block, holders, quoted
from streams.files.column import CellError, Column, Spelling
from streams.files.delimited import Delimited
from streams.files.inference import make_column
from streams.files.lines import DAMAGE, JSON_ARRAY, format_suffix, is_pipe, line_batches
from streams.files.numbers import Numbers
from streams.files.parquet import parquet_blocks
from streams.files.records import array_records, json_blocks, line_records
from streams.files.times import Times

WIDE = 1000  # Columns.
UNREADABLE = {
    **dict.fromkeys([".xlsx", ".xls", ".ods", ".numbers"], "Save the sheet as CSV."),
    **dict.fromkeys([".zst", ".lz4", ".7z", ".tar", ".tgz"], "Unpack it into a pipe, and read -."),
}


@dataclass
class Batch:
    """Rows as columns: float arrays with NaN for numbers, lists with None for the other types."""

    lines: Sequence[int]
    values: dict[str, Any]
    cells: dict[str, Sequence[str]] = field(default_factory=dict)
    """Columns as they were written. Only those that were asked for verbatim are sure to be."""

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Sequence[int] | np.ndarray) -> "Batch":
        def pick(column: Any) -> Any:
            return column[rows] if isinstance(column, np.ndarray) else [column[at] for at in rows]

        return Batch(pick(self.lines), {name: pick(column) for name, column in self.values.items()})


class Table:
    """CSV, TSV, JSON or Parquet, read in constant memory. The path "-" is standard input.

    `types` fixes columns' types, as `make_column` lists them; the others are chosen from their
    first values. Only the columns in `only`, if given, and not in `ignore` are typed. Those in
    `required` must exist. Any of these names also finds a column written in another letter case.
    """

    def __init__(
        self,
        path: str | os.PathLike,
        spelling: Spelling | None = None,
        *,
        types: Mapping[str, str] | None = None,
        only: Collection[str] | None = None,
        ignore: Collection[str] = (),
        required: Collection[str] = (),
        verbatim: Collection[str] = (),
    ) -> None:
        self.path, self.spelling = Path(path), spelling or Spelling()
        self.title = "standard input" if str(path) == "-" else str(path)
        self.is_pipe = is_pipe(self.path)
        self.names: dict[str, None] = {}
        """Every column met so far, in the file's order."""
        self.columns: dict[str, Column] = {}
        """The typed columns that have had a value so far."""
        self.notes: dict[str, None] = {}
        """What was skipped, as sentences."""
        self._types, self._only, self._ignore = types or {}, only, ignore
        self._required, self._verbatim = required, verbatim
        self._expected = {*self._types, *(only or ()), *ignore, *required}
        self._opened = {holder for name in required for holder in holders(name)}
        self._holders = {holder for name in self._types for holder in holders(name)}
        self._witnesses: list[Column] | None = None
        self._separator: str | None = None
        self._unit = "row" if format_suffix(self.path) in (".parquet", ".pq") else "line"

    def check(self, watch: Callable[[Batch], object] = len) -> int | None:
        """Read a whole file once, so that no fault is found halfway through using it.

        It also lets a late cell settle how an early one is meant. Returns the number of rows, or
        None for a pipe, which cannot be read twice. `watch` sees each batch as it is first read.
        """
        if self.is_pipe:
            return None
        rows = 0
        doubts: dict[str, tuple[CellError, int]] = {}
        for block in self._blocks():
            watch(self._read(block))
            for name, column in self.columns.items():
                if column.doubt and name not in doubts:
                    doubts[name] = column.doubt, block.lines[column.doubt.index]
            rows += len(block.lines)
        self._require()
        self._share_habits()
        for name, (doubt, line) in doubts.items():
            if not self.columns[name].settled:
                raise self._fault(line, name, doubt)
        return rows

    def __iter__(self) -> Iterator[Batch]:
        """The rows. Those before a faulty one are delivered before its error is raised."""
        for block in self._blocks():
            self._require()
            yield from self._deliver(block)
        self._require()

    def has(self, name: str) -> bool:
        """Whether a column has this name, or may have it within its lists or maps."""
        outer = (self.columns.get(holder) for holder in holders(name))
        return name in self.names or any(column and column.type == "list" for column in outer)

    def place(self, line: int) -> str:
        return f"{self.title}, {self._unit} {line}"

    def _deliver(self, block: Block) -> Iterator[Batch]:
        try:
            batch = self._read(block)
            self._share_habits()
            for name, column in self.columns.items():
                if column.doubt and not column.settled:
                    raise self._fault(block.lines[column.doubt.index], name, column.doubt)
            if any(column.doubt for column in self.columns.values()):
                batch = self._read(block)
        except _Fault as fault:
            if fault.index:
                yield from self._deliver(block.head(fault.index))
            raise
        yield batch

    def _read(self, block: Block) -> Batch:
        for name, cells in block.cells.items():
            if name not in self.columns and self._wanted(name):
                stored = block.types.get(name)
                if column := make_column(
                    name, cells, self._type(name, block), self.spelling, stored
                ):
                    self.columns[name] = column
        values = {}
        for name, column in self.columns.items():
            column.doubt = None
            if isinstance(column, Numbers) and block.types.get(name) == "number":
                column.take_as_stored()
            try:
                if name in block.cells:
                    values[name] = column.read(block.cells[name])
            except CellError as error:
                raise self._fault(block.lines[error.index], name, error) from None
        if self._witnesses is None and any(column.doubt for column in self.columns.values()):
            self._witnesses = list(self._unasked_columns(block))
        return Batch(block.lines, values, block.cells)

    def _unasked_columns(self, block: Block) -> Iterator[Column]:
        """Columns outside `only`, such as a target, also show how the file is written."""
        for name, cells in block.cells.items():
            stored = block.types.get(name)
            if not (self._wanted(name) or name in self._ignore or stored == "number"):
                with suppress(CellError):
                    if column := make_column(name, cells, None, self.spelling, stored):
                        column.read(cells)
                        yield column

    def _share_habits(self) -> None:
        """A column of values like 1.234 or 01/02/2024 follows the other columns, if they agree.

        Failing that, a point is a decimal point, unless semicolons hint at a European export.
        """
        columns = [*self.columns.values(), *(self._witnesses or ())]
        times = [column for column in columns if isinstance(column, Times)]
        if len(orders := {column.order for column in times} - {None}) == 1:
            for doubtful in (column for column in times if column.has_doubted):
                (doubtful.order,) = orders
        numbers = [
            column for column in columns if isinstance(column, Numbers) and not column.stored
        ]
        marks = {column.mark for column in numbers} - {None}
        for column in numbers:
            if column.mark is None and column.unsure_marks:
                if len(marks) == 1:
                    (column.mark,) = marks
                elif column.unsure_marks == {"."} and self._separator != ";":
                    column.mark = "."

    def _wanted(self, name: str) -> bool:
        asked = self._only is None or name in self._only or name in self._holders
        return asked and name not in self._ignore

    def _type(self, name: str, block: Block) -> str | None:
        """Tags are a string to the agent, and may also be known by their places."""
        type = self._types.get(name)
        if type != "string" or name in self._required:
            return type
        placed = name in self._holders and any(cell[:1] == "[" for cell in block.cells[name])
        return "list" if placed or block.types.get(name) == "list" else type

    def _opens(self, name: str, value: Any) -> bool:
        """Whether a map or list is spread over columns, or else stays one value.

        Lists stay whole, and so do maps of counts once they threaten to make too many columns.
        """
        if name in self._opened:
            return True
        if isinstance(value, list) or name in self._ignore:
            return False
        return len(self.names) < WIDE or not set(map(type, value.values())) <= {int, float}

    def _require(self) -> None:
        for name in self._required:
            if name not in self.names:
                close = difflib.get_close_matches(name, self.names, 1)
                raise _NoColumn(
                    f"{self.title} has no column {quoted(name)}. "
                    + (f"Did you mean {quoted(close[0])}?" if close else self.header_hint())
                )

    def header_hint(self) -> str:
        if not self.names:
            return "It is empty."
        names = ", ".join(map(quoted, list(self.names)[:20])) + ", ..." * (len(self.names) > 20)
        advice = " If that is not the header, add one or find it with --header-line."
        return f"Its columns are {names}." + advice * (self._separator is not None)

    def _fault(self, line: int, name: str, error: CellError) -> "_Fault":
        fault = _Fault(f"{self.place(line)}, column {quoted(name)}: {error.problem}")
        fault.index = error.index
        return fault

    def _blocks(self) -> Iterator[Block]:
        try:
            for block in self._source():
                if block.lines:
                    names = dict(zip(block.cells, self._register(block.cells), strict=True))
                    cells = {names[name]: cells for name, cells in block.cells.items()}
                    yield Block(block.lines, cells, {names[n]: t for n, t in block.types.items()})
        except _NoColumn:
            raise
        except (FileError, *DAMAGE) as error:
            raise FileError(f"{self.title}: {getattr(error, 'strerror', None) or error}") from None

    def _register(self, written: Collection[str]) -> list[str]:
        """Record columns, under the caller's spelling where only the letter case differs."""
        absent = {name.casefold(): name for name in sorted(self._expected.difference(written))}
        names = [n if n in self._expected else absent.pop(n.casefold(), n) for n in written]
        self.names |= dict.fromkeys(names)
        if len(self.names) > MAX_COLUMNS:
            raise FileError(f"it has over {MAX_COLUMNS:,} columns")
        return names

    def _plain(self, name: str) -> str | None:
        column = self.columns.get(name)
        return column.plain if isinstance(column, Numbers) and name not in self._verbatim else None

    def _source(self) -> Iterable[Block]:
        suffix = format_suffix(self.path)
        if suffix in UNREADABLE:
            raise FileError(f"{suffix} files cannot be read. {UNREADABLE[suffix]}")
        if self._unit == "row":
            return parquet_blocks(self.path, self._wanted)
        batches = line_batches(self.path, self.spelling.encoding)
        first = next(batches, [])
        batches = chain([first], batches)
        if JSON_ARRAY.match(start := "".join(first)):
            self._unit = "record"
            return json_blocks(array_records(batches), self._opens, self._unit)
        if suffix in (".jsonl", ".ndjson", ".json") or start.lstrip().startswith("{"):
            return json_blocks(line_records(batches), self._opens, self._unit)
        header_line, note = self.spelling.header_line, self.notes.setdefault
        source = Delimited(batches, self._expected, header_line, note, self._plain)
        self._separator = source.separator
        self._register(list(filter(None, source.names)))
        self._require()
        return source


class _NoColumn(FileError):
    """A required column is absent."""


class _Fault(FileError):
    """A faulty cell, in the row at `index` of its block."""

    index: int
