"""Numbers as people write them: either decimal mark, grouped digits, brackets, units."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from streams.files.blocks import quoted
from streams.files.column import CellError, Column

_PLAIN = re.compile(r"-?\d+(\.\d*)?([eE][-+]?\d+)?")
_QUANTITY = re.compile(
    r"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>[A-Z]{0,2}[$€£¥₹₩₽] ?|(?:USD|EUR|GBP|CHF) ?)?"
    r"(?P<inner>-)?(?P<digits>[.,]?\d(?:[\d.,]|[ '](?=\d))*)(?P<exponent>[eE][-+]?\d+)?"
    r"(?P<minus>-(?!\w))?(?P<after> ?[^\d\s().,+:-][^\d\s()]{0,9}| ?[cmk]?m[23])?(?(open)\))"
)
_CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AaPp])[Mm])?")
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{group} ']\d{{2,3}})*[{group} ']\d{{3}})(\{mark}\d*)?")
    for mark, group in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019", "--'")


class Written(NamedTuple):
    """A number's value under each decimal mark that can read it, and its unit as written."""

    values: dict[str, float]
    unit: str


def written_number(text: str) -> Written | None:
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    if clock := _CLOCK.fullmatch(text):
        hours = int(clock[1]) % 12 + 12 * (clock[4] in "Pp") if clock[4] else float(clock[1])
        hours += int(clock[2]) / 60 + float(clock[3] or 0) / 3600
        return Written({".": hours, ",": hours}, " hours")
    match = _QUANTITY.fullmatch(text)
    if not match or match["after"] in ("st", "nd", "rd", "th"):
        return None
    negative = match["open"] or match["inner"] or match["minus"] or match["sign"] == "-"
    values = {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(match["digits"]):
            plain = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
            values[mark] = float(("-" if negative else "") + plain + (match["exponent"] or ""))
    return Written(values, (match["before"] or "") + (match["after"] or "")) if values else None


def numbers_among(texts: Iterable[str]) -> set[str]:
    """The texts that are numbers. Codes such as 12A and 7C, whose letters vary, are not."""
    units = {}
    for text in texts:
        if _PLAIN.fullmatch(text):
            units[text] = ""
        elif number := written_number(text):
            units[text] = number.unit
    letters = {unit for unit in units.values() if len(unit) == 1 and unit.isalpha()}
    codes = letters if len(letters - set("kKMB")) > 1 or letters >= {"A", "B"} else set()
    return {text for text, unit in units.items() if unit not in codes}


def _floats(texts: Iterable[str]) -> np.ndarray | None:
    try:
        return np.fromiter(map(float, texts), float)
    except ValueError:
        return None


class Numbers(Column):
    """Floats, with NaN for what is missing. A column has one decimal mark and one unit."""

    type = "number"

    def __init__(
        self, name: str, missing: frozenset[str], sample: Sequence[str], mark: str | None
    ) -> None:
        super().__init__(name, missing)
        self.mark = mark
        self.stored = False  # Whether the file holds them as numbers, and so shows no habit.
        self.fractions = False
        self._large = self._marked = False
        self._nan = dict.fromkeys(missing, "nan")
        units = Counter(n.unit.strip() for text in sample[:50] if (n := written_number(text)))
        self.unit = max(units, key=units.__getitem__, default="")
        self.unsure_marks: set[str] = set()
        self._like_day_numbers = re.search("date|day|time", name, re.IGNORECASE) and all(
            re.fullmatch(r"[345]\d{4}([.,]\d+)?", text) for text in sample
        )
        # A stand-in such as -999 is missing however it is written: -999.0 too.
        stand_ins = filter(None, map(written_number, missing))
        self._stand_ins = [min(number.values.values(), key=abs) for number in stand_ins]

    @property
    def could_be_classes(self) -> bool:
        """Whether the values so far are written as integers, or are all 0.0 or 1.0."""
        return not (self.fractions or self.unit or (self._marked and self._large))

    @property
    def settled(self) -> bool:
        return self.mark is not None

    @property
    def plain(self) -> str | None:
        """The type as which a cell, if it reads as that at all, surely means just that."""
        if self.unit or self.missing_seen - {""}:
            return None
        return "float64" if self.mark == "." and self._marked else "int64"

    def take_as_stored(self) -> None:
        self.mark, self.stored = ".", True

    def read(self, cells: Sequence[str] | np.ndarray) -> np.ndarray:
        values = cells if isinstance(cells, np.ndarray) else self._read_text(cells)
        for stand_in in self._stand_ins:
            values[values == stand_in] = np.nan
        self.fractions = self.fractions or bool((values % 1 > 0).any())
        self._large = self._large or bool((abs(values) > 1).any())
        return values

    def _read_text(self, cells: Sequence[str]) -> np.ndarray:
        text = "\0".join(cells)
        if self.mark is None and ("." in text or "," in text):
            self._find_mark(cells)
        values = self._read_plain(cells, text)
        if values is None:
            values = np.array(super().read(cells), dtype=float)
        self._marked = self._marked or (self.mark or ".") in text
        return values

    def _read_plain(self, cells: Sequence[str], text: str) -> np.ndarray | None:
        """The quick way, for a block in which `float` reads every cell rightly."""
        if self.unit or "_" in text or (self.mark == "," and "." in text):
            return None
        plain = [cell.replace(",", ".") for cell in cells] if self.mark == "," else cells
        values = _floats(plain)
        if values is None:
            values = _floats(map(self._nan.get, cells, plain))
        if values is None or np.isinf(values).any():
            return None
        gaps = {cells[at] for at in np.flatnonzero(np.isnan(values)).tolist()}
        self.missing_seen |= gaps & self.missing
        return values

    def _find_mark(self, cells: Sequence[str]) -> None:
        """Take the mark from the first cell that only one mark can read, such as 12,5."""
        for index, cell in enumerate(cells):
            number = None if cell.strip() in self.missing else written_number(cell.strip())
            if number and len(number.values) == 1:
                (self.mark,) = number.values
                self.doubt = None
                return
            if number and number.values["."] != number.values[","]:
                self.unsure_marks.add("," if "," in cell else ".")
                self.doubt = self.doubt or CellError(
                    index,
                    f"{quoted(cell)} could be {number.values['.']:g} or {number.values[',']:g}. "
                    "Name the decimal mark with --decimal . or --decimal ,",
                )

    def parse(self, text: str) -> float:
        number = written_number(text)
        if number is None:
            raise self.stray("a finite number")
        if number.unit.strip() != self.unit:
            raise self.stray(f"a number in {quoted(self.unit)}" if self.unit else "a plain number")
        value = number.values.get(self.mark or ".")
        if value is None:
            raise self.stray(f"a number with the decimal mark {self.mark!r}, like the others")
        if math.isinf(value):
            raise self.stray("a finite number")
        return value

    def remarks(self) -> list[str]:
        remarks = {
            "decimal comma": self.mark == "," and self._marked,
            f"in {quoted(self.unit)}": self.unit,
            "if these are a spreadsheet's day numbers, save them as dates": self._like_day_numbers,
        }
        return [remark for remark, applies in remarks.items() if applies] + super().remarks()
