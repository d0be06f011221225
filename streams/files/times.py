"""Dates and times. They keep the hour that was written, since daily patterns follow it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from functools import lru_cache

from streams.files.blocks import quoted
from streams.files.column import CellError, Column

ORDERS = ("day-first", "month-first")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_CLOCK = (
    r"(?P<hour>\d\d?)(?P<rest>(?::\d\d){1,2}(?:[.,]\d+)?)? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?"
)
_OF_DAY = re.compile(rf"(?=\d+:){_CLOCK}", re.IGNORECASE)
_TIME = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<date>\d{4}([-/.])\d\d?\2\d\d?|[12]\d{3}-(?:0\d|1[012])"
    r"|(?P<first>\d\d?)([-/])(?P<second>\d\d?)\4(?:\d{4}|\d\d)|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
    rf"|{_DAY}[-/ .]+{_MONTH}[-/ ,]+(?:\d{{4}}|\d\d)|{_MONTH} {_DAY},? \d{{4}})"
    rf"(?:(?:T|,? +){_CLOCK})?",
    re.IGNORECASE,
)
_COMPACT = re.compile(r"\d{8}T\d{4,6}(Z|[-+]\d{4})?")


def looks_like_time(text: str) -> bool:
    return bool(_TIME.fullmatch(text) or _COMPACT.fullmatch(text))


class Times(Column):
    """Datetimes, or times of day. `dates` is one of ORDERS, a `strptime` format, or None."""

    type = "time"

    def __init__(self, name: str, missing: frozenset[str], dates: str | None) -> None:
        super().__init__(name, missing)
        self.format = None if dates in ORDERS else dates
        self.order = dates if dates in ORDERS else None
        self.has_doubted = False

    @property
    def settled(self) -> bool:
        return self.order is not None

    def read(self, cells: Sequence[str]) -> list[datetime | time | None]:
        if not self.format:
            with suppress(ValueError):
                return list(map(datetime.fromisoformat, cells))
            if self.order is None:
                self._find_order(cells)
        return super().read(cells)

    def _find_order(self, cells: Sequence[str]) -> None:
        """Take the order from the first date with a day past the twelfth."""
        for index, cell in enumerate(cells):
            match = _TIME.fullmatch(cell.strip())
            if not match or not match["first"]:
                continue
            first, second = int(match["first"]), int(match["second"])
            if max(first, second) > 12:
                self.order, self.doubt = ORDERS[second > first], None
                return
            if first != second and not self.doubt:
                self.has_doubted = True
                self.doubt = CellError(
                    index,
                    f"{quoted(cell)} could have its day or its month first. "
                    "Say which with --dates day-first or --dates month-first.",
                )

    def parse(self, text: str) -> datetime | time:
        if self.format:
            with suppress(ValueError, re.error):
                return datetime.strptime(text, self.format)
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        with suppress(ValueError):
            if match := _TIME.fullmatch(text):
                day = _date(match["date"], self.order == "month-first" and bool(match["first"]))
                return datetime.combine(day, _clock(match))
            if match := _OF_DAY.fullmatch(text):
                return _clock(match)
        order = f" {self.order}" if self.order else ""
        raise self.stray(f"a{order} date that is known (--dates takes a format such as %d.%m.%Y)")

    def remarks(self) -> list[str]:
        return ([self.order] if self.order else []) + super().remarks()


@lru_cache(maxsize=4096)
def _date(text: str, month_first: bool) -> date:
    if re.fullmatch(r"\d\d?-\d\d?-\d\d", text):
        raise ValueError("the year could be at either end")
    parts = [part[:3] if part.isalpha() else part for part in re.findall(r"\d+|[A-Za-z]{3,}", text)]
    numeric = "%m %d" if month_first else "%d %m"
    named = ["%d %b %Y", "%d %b %y", "%b %d %Y"]
    for layout in ["%Y %m %d", "%Y %m", f"{numeric} %Y", f"{numeric} %y", *named]:
        with suppress(ValueError):
            return datetime.strptime(" ".join(parts), layout).date()
    raise ValueError("no such date")


def _clock(match: re.Match[str]) -> time:
    hour = int(match["hour"] or 0)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    zone = re.sub("UTC|GMT", "Z", (match["zone"] or "").upper())
    return time.fromisoformat(f"{hour:02}{match['rest'] or ':00'}{zone}")
