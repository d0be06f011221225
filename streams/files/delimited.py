"""CSV and its relatives: find the separator and the header, then split rows into cells."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

import numpy as np

from streams.base import FileError
from streams.files.blocks import CELL_CHARACTERS, Block, quoted, tidy
from streams.files.column import BLANKS, NULLS
from streams.files.numbers import numbers_among
from streams.files.times import looks_like_time
from streams.files.typed import typed

SEPARATORS = "\t;,|"
"""In order of preference where two fit equally well: commas also occur in numbers and prose."""
SURVEYED_LINES, UNITS_SAMPLE = 200, 20
TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_NOTHING = NULLS | BLANKS | {""}

Row = tuple[int, list[str]]


class Delimited:
    """A table of separated text. Names in `expected` help to tell its header from a title."""

    def __init__(
        self,
        batches: Iterator[list[str]],
        expected: Collection[str],
        header_line: int | None,
        note: Callable[[str], None],
        plain: Callable[[str], str | None],
    ) -> None:
        """`plain` gives the type of a column whose cells may come as numbers, as `typed` says."""
        self._note, self._plain = note, plain
        csv.field_size_limit(max(csv.field_size_limit(), CELL_CHARACTERS))
        skipped = (header_line or 1) - 1
        lines: list[str] = []
        for batch in batches:
            lines += batch
            if "".join(lines[skipped:]).strip():
                break
        survey = lines[skipped:][:SURVEYED_LINES]
        self.separator = max(SEPARATORS, key=lambda separator: _fit(_survey(survey, separator)))
        rows = _survey(survey, self.separator)
        if not rows:
            raise FileError(f"there is no header on or after line {skipped + 1}")
        if _fit(rows) == 0 and len(rows[0][1]) == 1:
            self.separator = ","
        start, self._header = rows[0] if header_line else _find_header(rows, expected)
        if start != rows[0][0]:
            note(f"Took line {start} for the header, and skipped the lines above it.")
        self._header_line = skipped + start
        self._line = self._header_line - 1
        below = [row for row in rows if row[0] > start and len(row[1]) == len(self._header)]
        self._units = below[0][1] if _gives_units([cells for _, cells in below]) else None
        self._unread, self._batches = deque(lines[self._line :]), batches
        self.names = [" ".join(tidy(name).split()) for name in self._header]
        for name, times in Counter(filter(None, self.names)).items():
            if times > 1:
                raise FileError(
                    f"line {self._header_line} names the column {quoted(name)} {times} times. "
                    "Rename them, or give the real header's line with --header-line."
                )

    def __iter__(self) -> Iterator[Block]:
        held: list[Row] = []
        while self._fill():
            lines = list(self._unread)
            self._unread.clear()
            if not held and (block := self._split_plain(lines)):
                yield block
                continue
            rows = held
            try:
                rows.extend(self._split(lines))
            except FileError:
                yield self._block_of(rows)
                raise
            held = [rows.pop()] if rows and _is_total(rows) else []
            yield self._block_of(rows)
        for line, cells in held:
            self._note(f"Skipped the last row, {quoted(_first_filled(cells))} on line {line}.")

    def _fill(self) -> bool:
        while not self._unread and (batch := next(self._batches, None)) is not None:
            self._unread.extend(batch)
        return bool(self._unread)

    def _split_plain(self, lines: list[str]) -> Block | None:
        """The quick way, for lines without quotes of which each is a row and none is skipped."""
        text, width = "".join(lines).removesuffix("\n"), len(self._header)
        if '"' in text or TOTAL.fullmatch(lines[-1].partition(self.separator)[0].strip()):
            return None
        columns = typed(text, len(lines), self.separator, list(map(self._plain, self.names)))
        if columns is None:
            if set(map(str.count, lines, repeat(self.separator))) != {width - 1}:
                return None
            cells = text.replace("\n", self.separator).split(self.separator)
            columns = [cells[place::width] for place in range(width)]
        if isinstance(firsts := columns[0], np.ndarray):
            if np.isnan(firsts).any():
                return None
        elif set(map(str.strip, firsts)) & {"", self._header[0].strip()}:
            return None
        numbers = range(self._line + 1, self._line + 1 + len(lines))
        self._line += len(lines)
        return self._block(numbers, columns)

    def _split(self, lines: list[str]) -> Iterator[Row]:
        """The rows that start in `lines`. The last may run on, if a quoted cell has line breaks."""

        def further_lines() -> Iterator[str]:
            while self._fill():
                yield self._unread.popleft()

        reader, before = _reader(chain(lines, further_lines()), self.separator), self._line
        while reader.line_num < len(lines):
            line = self._line + 1
            try:
                cells = next(reader)
            except csv.Error as error:
                raise FileError(
                    f"line {line}: {error}. A cell that starts with a quote must end with one, and "
                    'write a quote inside it as "".'
                ) from None
            self._line = before + reader.line_num
            if cells == self._header:
                if line != self._header_line:
                    self._note("Skipped the rows that repeat the header.")
            elif cells == self._units:
                self._note("Skipped the row of units under the header.")
            elif "".join(cells).strip():
                yield line, cells if len(cells) == len(self._header) else self._fitted(line, cells)

    def _block_of(self, rows: list[Row]) -> Block:
        return self._block([line for line, _ in rows], zip(*(row for _, row in rows), strict=True))

    def _block(self, lines: Sequence[int], columns: Iterable[Sequence[str]]) -> Block:
        block = Block(lines, {})
        for place, column in enumerate(columns):
            if self.names[place]:
                block.cells[self.names[place]] = column
            elif "".join(column).strip():
                self._note(f"Ignored column {place + 1}, which has no name.")
        return block

    def _fitted(self, line: int, cells: list[str]) -> list[str]:
        """The row at the header's width, if only trailing separators make the difference."""
        width = len(self.names)
        if "".join(cells[width:] + self.names[len(cells) :]).strip():
            raise FileError(
                f"line {line}, {quoted(self.separator.join(cells))}, does not fit the header on "
                f"line {self._header_line}: its cells number {len(cells)}, not {width}. "
                f"Fix or remove it; a cell that holds {self.separator!r} needs quotes."
            )
        return (cells + [""] * width)[:width]


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _survey(lines: list[str], separator: str) -> list[Row]:
    """The rows that are not blank, as far as this separator can split them."""
    reader, rows, done = _reader(lines, separator), [], 0
    while done < len(lines):
        with suppress(csv.Error):
            cells = next(reader)
            if "".join(cells).strip():
                rows.append((done + 1, cells))
        done = reader.line_num
    return rows


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(cells) for _, cells in rows)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _fit(rows: list[Row]) -> int:
    """How many rows are split into the usual number of cells; 0 if they are not split at all."""
    width = _usual_width(rows)
    return sum(len(cells) == width for _, cells in rows) if width > 1 else 0


def _find_header(rows: list[Row], expected: Collection[str]) -> Row:
    """The first row that names every column in use, or one above it with more expected names.

    The first column may go unnamed, as a data frame's index does.
    """

    def filled(cells: list[str]) -> set[int]:
        return {place for place, cell in enumerate(cells) if cell.strip()}

    width, wanted = _usual_width(rows), {name.casefold() for name in expected}
    used = set().union(*(filled(cells) for _, cells in rows if len(cells) == width)) - {0}
    full = next((at for at, (_, cells) in enumerate(rows) if filled(cells) >= used), 0)
    return max(rows[full::-1], key=lambda row: len(wanted & {tidy(c).casefold() for c in row[1]}))


def _first_filled(cells: list[str]) -> str:
    return next(filter(None, map(str.strip, cells)))


def _is_total(rows: list[Row]) -> bool:
    """Whether the last row starts with a word such as "Total" that no other row has."""
    word = _first_filled(rows[-1][1])
    return bool(TOTAL.fullmatch(word)) and not any(word in cells for _, cells in rows[:-1])


def _gives_units(rows: list[list[str]]) -> bool:
    """Whether the first row has a word or nothing above each column of numbers or dates.

    One word may be a stray cell. So it takes two, unless the row has no value for any column.
    """
    words = others = 0
    for first, *rest in (list(map(tidy, column)) for column in zip(*rows, strict=True)):
        values = [cell for cell in rest[:UNITS_SAMPLE] if cell not in _NOTHING]
        if first in _NOTHING or not values:
            continue
        if first in values or (_are_measures([first]) and not first.startswith("1/")):
            return False
        if _are_measures(values):
            words += 1
        else:
            others += first[0] not in "(["
    return words > min(others, 1)


def _are_measures(cells: list[str]) -> bool:
    return all(map(looks_like_time, set(cells) - numbers_among(cells)))
