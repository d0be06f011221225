"""Dates and times, which arrive as ISO 8601 strings."""

import math
import re
from dataclasses import dataclass
from datetime import date, datetime, time

PARTS = (
    *("hour", "weekday", "weekend"),
    *("day_sin", "day_cos", "week_sin", "week_cos", "year_sin", "year_cos"),
)
FAR = 10  # Typical steps from the last labelled time, past which recent labels are not trusted.

_SHAPE = re.compile(r"\d{4}-\d\d-\d\d($|[T ]\d)|\d\d:\d\d($|:\d\d)")
_DAY = 86_400


def parse(text: str) -> tuple[float, tuple[float, ...]] | None:
    """A time's instant in seconds, and its PARTS by its own local clock. None if it is no time."""
    if not _SHAPE.match(text):
        return None
    dated = text[2] != ":"
    try:
        moment = datetime.fromisoformat(text) if dated else time.fromisoformat(text)
    except ValueError:
        return None
    seconds = moment.hour * 3600 + moment.minute * 60 + moment.second + moment.microsecond / 1e6
    hour, day_angle = seconds / 3600, math.tau * seconds / _DAY
    if not isinstance(moment, date):
        return math.nan, (hour, math.nan, math.nan, *_circle(day_angle), *[math.nan] * 4)
    days, weekday, offset = moment.toordinal(), moment.weekday(), moment.utcoffset()
    instant = days * _DAY + seconds - (offset.total_seconds() if offset else 0)
    week_angle, year_angle = (math.tau * weekday + day_angle) / 7, math.tau * days / 365.2425
    circles = (*_circle(day_angle), *_circle(week_angle), *_circle(year_angle))
    return instant, (hour, weekday, weekday >= 5, *circles)


def _circle(angle: float) -> tuple[float, float]:
    return math.sin(angle), math.cos(angle)


@dataclass
class Clock:
    """The last labelled instant, and the typical step from one to the next."""

    last: float = math.nan
    step: float = math.nan

    def is_far(self, instant: float) -> bool:
        return abs(instant - self.last) > FAR * self.step

    def advance(self, instant: float) -> bool:
        """Move on to a labelled instant, and say whether it was far."""
        far, gap = self.is_far(instant), abs(instant - self.last)
        if gap > 0:  # A running median: a tenth up or down, but never past the gap itself.
            unknown = math.isnan(self.step)
            self.step = gap if unknown else min(max(gap, self.step / 1.1), self.step * 1.1)
        if not math.isnan(instant):
            self.last = instant
        return far
