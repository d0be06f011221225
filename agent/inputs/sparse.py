"""Rows that each hold a few of very many names, such as {word: count}, are read as text is."""

from collections.abc import Collection
from typing import Any

from agent.wire import limits, protocol

BAG = ""  # The name under which a row's `bag` is tokenised. No input can have it.
LACKING, LACKING_SHARE = 4, 2 / 3  # Of the known numbers. A table with gaps seldom lacks so many.
COUNT_COLUMNS, NUMBER_COLUMNS = 64, 1024  # Past so many inputs, such a value gets no column.
MOST = 32  # A larger number is taken for a measurement, not a count.
STEPS = (2, 3, 4, 5, 6, 8, 11, 16, 23)  # A count has a further token for each that it reaches.

_SUFFIXES = {
    count: ["", *(f"*{step}" for step in STEPS if step <= count)] for count in range(1, MOST + 1)
}
_AS_ONE_WORD = str.maketrans(" ,;|", "____")


def is_sparse(x: dict[str, Any], numbers: Collection[str]) -> bool:
    """Whether a row brings a new number while it lacks most of the known ones."""
    present = {name for name, value in x.items() if _is_number(value)}
    lacking = len(numbers) - len(present.intersection(numbers))
    brings = any(x[name] for name in present.difference(numbers))
    return brings and lacking >= max(LACKING, LACKING_SHARE * len(numbers))


def is_count(value: Any) -> bool:
    return _is_number(value) and value in _SUFFIXES


def kept(x: dict[Any, Any], known: Collection[str]) -> dict[Any, Any]:
    """The row without the new numbers that get no column."""
    return {
        name: value
        for name, value in x.items()
        if name in known
        or not (_is_number(value) and protocol.is_name(name))
        or len(known) < (COUNT_COLUMNS if value in _SUFFIXES else NUMBER_COLUMNS)
    }


def bag(x: dict[Any, Any]) -> str | None:
    """The names of the row's numbers, but for its zeros, as tags."""
    return protocol.tags(
        str(name).translate(_AS_ONE_WORD) + suffix
        for name, value in x.items()
        if _is_number(value) and value
        for suffix in _SUFFIXES.get(value, [""])
    )


def _is_number(value: Any) -> bool:
    return type(value) in (int, float, bool) and abs(value) <= limits.MAGNITUDE
