"""What every type of column shares, and the simple types: booleans, whole labels and strings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from streams.files.blocks import quoted, tidy

_FAILED_FORMULAS = (
    "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! "
    "#NV #WERT! #BEZUG! #ZAHL! #VALEUR! #NOM? #NOMBRE! #N/D #¡DIV/0! #¡VALOR! #¡REF!"
)
NULLS = frozenset(f"NA N/A n/a <NA> NaN nan NULL null \\N ? {_FAILED_FORMULAS}".split())
"""How exports write a missing value in any column."""
BLANKS = frozenset(["None", "none", "na", "NAN", "Null", "NaT", "n.a.", "-", "--", "\u2014", "."])
"""These too mean missing, except among strings, where they can be categories."""


@dataclass(frozen=True)
class Spelling:
    """What the user says about how a file is written. The defaults leave it to the file."""

    encoding: str = "utf-8"
    header_line: int | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    literal: Sequence[str] = ()

    def missing_words(self, usual: frozenset[str]) -> frozenset[str]:
        return usual.union(map(tidy, self.missing)).difference(self.literal) | {""}


class CellError(Exception):
    """The cell at `index` of the cells given cannot be read."""

    def __init__(self, index: int, problem: str) -> None:
        self.index, self.problem = index, problem


class Column:
    """Turns one column's cells into values, a block at a time."""

    type: str

    def __init__(self, name: str, missing: frozenset[str]) -> None:
        self.name, self.missing = name, missing
        self.missing_seen: set[str] = set()
        self.doubt: CellError | None = None
        """The first cell of the last block that could be read in two ways."""

    @property
    def settled(self) -> bool:
        """Whether it is known by now how doubtful cells are meant."""
        return True

    def read(self, cells: Sequence[str]) -> Any:
        """The values, with None for what is missing."""
        values: dict[str, Any] = {}
        for cell in dict.fromkeys(cells):
            text = tidy(cell)
            if text in self.missing:
                self.missing_seen.add(text)
                continue
            try:
                values[cell] = self.parse(text)
            except ValueError as error:
                raise CellError(cells.index(cell), f"{quoted(text)} {error}") from None
        return list(map(values.get, cells))

    def parse(self, text: str) -> Any:
        raise NotImplementedError

    def remarks(self) -> list[str]:
        """What a reader of the file should know about how this column was taken."""
        words = sorted(self.missing_seen - {""})
        return [f"{', '.join(map(quoted, words))} read as missing"] if words else []

    def stray(self, what: str) -> ValueError:
        return ValueError(
            f"is not {what}. Fix the cell, count it as missing with --missing, or read the column "
            f"as categories with --type {quoted(self.name + '=string')}."
        )


class Booleans(Column):
    type = "boolean"

    def parse(self, text: str) -> bool:
        if text.lower() in ("true", "t", "yes", "y", "1", "1.0"):
            return True
        if text.lower() in ("false", "f", "no", "n", "0", "0.0"):
            return False
        raise self.stray("true or false")


class Integers(Column):
    """Classes that are called 1, 2, 3."""

    type = "integer"
    PATTERN = re.compile(r"([-+]?(?:0|[1-9]\d{0,17}))(?:[.,]0{1,2})?")

    def parse(self, text: str) -> int:
        if match := self.PATTERN.fullmatch(text):
            return int(match[1])
        raise self.stray("a whole number like the other classes")
