"""Which type a column has. Numbers and dates never become categories unless the user says so."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any

from streams.base import FileError
from streams.files.blocks import quoted, tidy
from streams.files.column import BLANKS, NULLS, Booleans, CellError, Column, Integers, Spelling
from streams.files.lists import Lists, has_fields
from streams.files.numbers import Numbers, numbers_among
from streams.files.times import ORDERS, Times, looks_like_time

TYPES = ("number", "boolean", "time", "string")
SAMPLE = 1000
"""A type is judged on this many of a column's first values."""
FEW_CATEGORIES = 100


class Strings(Column):
    """Categories or text. If that was only a guess, a later run of numbers is an error."""

    type = "string"

    def __init__(self, name: str, missing: frozenset[str], guessed: bool) -> None:
        super().__init__(name, missing)
        self._guessed = guessed
        self._categories: dict[str, None] = {}

    def read(self, cells: Sequence[str]) -> list[str | None]:
        values = super().read(cells)
        distinct = dict.fromkeys(islice(filter(None, dict.fromkeys(values)), FEW_CATEGORIES))
        if len(self._categories) < FEW_CATEGORIES:
            self._categories |= distinct
        if self._guessed:
            # A pipe's blocks can be single rows, so they are judged together while they are few.
            seen = distinct if len(distinct) == FEW_CATEGORIES else self._categories | distinct
            numbers = numbers_among(seen)
            if 2 * len(numbers) > len(seen) and numbers & distinct.keys():
                first = next(at for at, value in enumerate(values) if value in numbers)
                raise CellError(
                    first,
                    f"{quoted(values[first])} is a number, in a column that began with "
                    f"{quoted(next(iter(self._categories)))}. Name such words with --missing, or "
                    f"read the column as categories with --type {quoted(self.name + '=string')}.",
                )
        return values

    def parse(self, text: str) -> str:
        try:
            text.encode()
        except UnicodeEncodeError:
            raise ValueError("holds half of a Unicode surrogate pair. Fix the cell.") from None
        return text

    def remarks(self) -> list[str]:
        spellings: dict[str, str] = {}
        twins = []
        for text in self._categories if len(self._categories) < FEW_CATEGORIES else ():
            key = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
            if spellings.setdefault(key, text) != text:
                twins.append(f"{quoted(spellings[key])} and {quoted(text)} differ only in spelling")
        return twins[:3] + super().remarks()


def make_column(
    name: str, cells: Sequence[str], type: str | None, spelling: Spelling, stored: str | None
) -> Column | None:
    """A reader for a column that starts with `cells`, or None while they are all missing.

    `type` is one of TYPES, "integer", "list", or a request to choose: None for an input, "target"
    for a target, and "class" for a target whose values are classes. `stored` is the type that the
    file gives the column, if any. Such a file has nulls, and needs no words for them among strings.
    """
    missing = spelling.missing_words(NULLS | BLANKS)
    missing_strings = spelling.missing_words(frozenset() if stored else NULLS)
    sample = list(islice((text for text in map(tidy, cells) if text not in missing), SAMPLE))
    guessed = type in (None, "target") and not stored
    if type in (None, "target", "class"):
        if not sample and (type is None or missing_strings.issuperset(map(tidy, cells))):
            return None
        type = _as_stored(sample, type, stored) or _choose(sample, type, spelling.dates)
    if type == "string":
        return Strings(name, missing_strings, guessed)
    if not sample:
        return None
    if type == "number":
        return Numbers(name, missing, sample, spelling.decimal)
    if type == "time":
        return Times(name, missing, spelling.dates)
    return {"boolean": Booleans, "integer": Integers, "list": Lists}[type](name, missing)


def read_value(name: str, text: str, type: str) -> Any:
    """One value of a known type, as typed on a command line. None if it is missing."""
    column = make_column(name, [text], type, Spelling(), "string")
    if column is None:
        return None
    try:
        (value,) = column.read([text])
    except CellError:
        raise FileError(f"{quoted(name)} takes a {type}, not {quoted(text)}") from None
    if column.doubt and (type == "time" or "," in text):
        advice = "2024-01-31" if type == "time" else "1234.5"
        raise FileError(f"{quoted(text)} can be read in two ways; write it like {advice}")
    return value


def _as_stored(sample: list[str], role: str | None, stored: str | None) -> str | None:
    """A string is read anew only if it spells more than digits: a date, say, or 12,5."""
    if stored == "string":
        codes = {text for text in sample if text.isdigit()}
        return "string" if codes and numbers_among(sample) <= codes else None
    return (
        None if role else {"category": "string", "time": "time", "list": "list"}.get(stored or "")
    )


def _choose(sample: list[str], role: str | None, dates: str | None) -> str:
    counts = Counter(sample)

    def mostly(texts: Collection[str]) -> bool:
        return 2 * len(texts) >= len(counts) or 2 * sum(counts[t] for t in texts) > len(sample)

    if not sample:
        return "string"
    if {text.lower() for text in counts} <= {"true", "false"}:
        return "boolean"
    if role == "class":
        return "integer" if all(map(Integers.PATTERN.fullmatch, counts)) else "string"
    if role is None and mostly([text for text in counts if _is_time(text, dates)]):
        return "time"
    if role is None and all(map(has_fields, counts)):
        return "list"
    infinite = {text for text in counts if text.lower().lstrip("+-") in ("inf", "infinity")}
    return "number" if mostly(numbers_among(counts) | infinite) else "string"


def _is_time(text: str, dates: str | None) -> bool:
    if dates and dates not in ORDERS:
        with suppress(ValueError):
            return bool(datetime.strptime(text, dates))
    return looks_like_time(text)
