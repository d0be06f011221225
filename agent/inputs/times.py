"""Dates and times, which arrive as ISO 8601 strings."""

import functools
import math
import re
from datetime import date, datetime, time

import numpy as np

from agent.kernels import kernel, part, scalars

PARTS = (
    *("hour", "weekday", "weekend"),
    *("day_sin", "day_cos", "week_sin", "week_cos", "year_sin", "year_cos"),
)
FAR = 10  # Typical steps from the last labelled time, past which recent labels are not trusted.

_SHAPE = re.compile(r"\d{4}-\d\d-\d\d($|[T ]\d)|\d\d:\d\d($|:\d\d)")
_LONGEST = 64
_DAY, _YEAR = 86_400, 365.2425


def parse(text: str) -> tuple[float, float] | None:
    """A time in seconds by its own clock, and as an instant. None if it is no time.

    Day 1 is that of `date.toordinal`. A time of day has day 0, and is no instant.
    """
    return _parse(text) if len(text) <= _LONGEST else None


@functools.lru_cache(maxsize=4096)
def _parse(text: str) -> tuple[float, float] | None:
    if not _SHAPE.match(text):
        return None
    try:
        moment = time.fromisoformat(text) if text[2] == ":" else datetime.fromisoformat(text)
    except ValueError:
        return None
    local = moment.hour * 3600 + moment.minute * 60 + moment.second + moment.microsecond / 1e6
    if not isinstance(moment, date):
        return local, math.nan
    local, offset = local + moment.toordinal() * _DAY, moment.utcoffset()
    return local, local - offset.total_seconds() if offset else local


@part
def spell(local: float, parts: np.ndarray) -> None:
    """Write a time's PARTS."""
    days, seconds = int(local) // _DAY, int(local) % _DAY + (local - int(local))
    weekday, day = (days - 1) % 7, seconds / _DAY
    parts[0] = seconds / 3600
    _circle(day, parts[3:5])
    if days:
        parts[1], parts[2] = weekday, weekday >= 5
        _circle((weekday + day) / 7, parts[5:7])
        _circle(days / _YEAR, parts[7:9])


@part
def _circle(turns: float, point: np.ndarray) -> None:
    point[0], point[1] = math.sin(math.tau * turns), math.cos(math.tau * turns)


def new_clock() -> np.ndarray:
    """The last labelled instant, and the typical step from one to the next."""
    return scalars(last=math.nan, step=math.nan)


@kernel
def follow(clocks: np.ndarray, instants: np.ndarray, labelled: bool, far: np.ndarray) -> None:
    """Say which instants are far from the last labelled one."""
    clock = clocks[0]
    for row, instant in enumerate(instants):
        gap = abs(instant - clock.last)
        far[row] = gap > FAR * clock.step
        if labelled and gap > 0:  # A running median: a tenth up or down, but not past the gap.
            unknown = clock.step != clock.step
            clock.step = gap if unknown else min(max(gap, clock.step / 1.1), clock.step * 1.1)
        if labelled and instant == instant:
            clock.last = instant
