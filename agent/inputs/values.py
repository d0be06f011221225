"""What one raw value may be read as. Like `schema`, it loads no Numba, so clients can use it."""

import functools
import math
import re
import unicodedata
from datetime import date, datetime, time
from typing import Any

from agent.wire import limits, protocol
from agent.wire.errors import AgentError, quote

DAY = 86_400  # In seconds.
TIME_PARTS = (
    *("hour", "weekday", "weekend"),
    *("day_sin", "day_cos", "week_sin", "week_cos", "year_sin", "year_cos"),
    *("day", "month_end"),
)
SHORT = 64  # The most characters of a time, a numeral or a category.
CATEGORY_WORDS = 5

_TIME = re.compile(r"\d{4}-\d\d-\d\d($|[T ]\d)|\d\d:\d\d($|:\d\d)")
_NUMERAL = re.compile(r" *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *", re.ASCII)


def type_of(name: Any, value: Any) -> str | None:
    """The type that a value gives to a new input, or None if it is missing."""
    if value is None or value != value or value == "":
        return None
    protocol.name(name, "an input's name")
    if type(value) is bool:
        return "boolean"
    if type(value) in (int, float):
        if abs(value) > limits.MAGNITUDE:
            raise out_of_range(f"input {quote(name)}", value)
        return "number"
    if type(value) is str:
        if len(value) > limits.TEXT_CHARACTERS:
            limits.require(len(value), limits.TEXT_CHARACTERS, f"characters in {quote(name)}")
        return "time" if moment(value) else "string"
    message = f"input {quote(name)} must be a number, boolean, string, time, list, map or None"
    raise AgentError("bad_request", f"{message}, not {protocol.describe(value)}")


def out_of_range(what: str, value: float) -> AgentError:
    if math.isfinite(value):
        return AgentError("limit", f"{what} is {value:g}, over the limit of {limits.MAGNITUDE:g}")
    return AgentError("bad_request", f"{what} is {value}, but must be finite")


def numeral(value: Any) -> float | None:
    """The number that a string spells, if any."""
    if type(value) is not str or len(value) > SHORT or not _NUMERAL.fullmatch(value):
        return None
    return number if abs(number := float(value)) <= limits.MAGNITUDE else None


def is_code(text: str) -> bool:
    """Whether a numeral is all digits, and so may name a thing as well as measure it."""
    return text.isdigit()


def is_category(text: str) -> bool:
    """Whether a string is short enough to be one of a few that recur."""
    return len(text) <= SHORT and text.count(" ") < CATEGORY_WORDS


def folded(text: str) -> str:
    """What all spellings of a category share, whatever their letter case and spacing."""
    if text.isascii() and text.isalnum():
        return text.lower()
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def moment(text: str) -> tuple[float, float] | None:
    """An ISO 8601 time in seconds by its own clock, and as an instant. None if it is no time.

    Day 1 is that of `date.toordinal`. A time of day has day 0, and is no instant.
    """
    return _moment(text) if len(text) <= SHORT else None


@functools.lru_cache(maxsize=4096)
def _moment(text: str) -> tuple[float, float] | None:
    if not _TIME.match(text):
        return None
    try:
        at = time.fromisoformat(text) if text[2] == ":" else datetime.fromisoformat(text)
    except ValueError:
        return None
    local = at.hour * 3600 + at.minute * 60 + at.second + at.microsecond / 1e6
    if not isinstance(at, date):
        return local, math.nan
    local, offset = local + at.toordinal() * DAY, at.utcoffset()
    return local, local - offset.total_seconds() if offset else local
