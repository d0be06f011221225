"""Forecast a building's load six hours ahead, and learn from each outcome when it arrives.

Start `manylayer serve` first.
"""

import math
import random
from collections import deque
from datetime import datetime, timedelta

from clients import Client

AHEAD, HOURS = 6, 24 * 60
rng = random.Random(0)


def measured_load(time, temperature):
    """A stand-in for a meter: a daily cycle, heating in the cold, and some noise."""
    daily = 20 * math.sin(math.tau * time.hour / 24)
    return 100 + daily + 3 * max(0, 15 - temperature) + rng.gauss(0, 2)


with Client() as client:
    client.define("load", kind="number")
    due, misses, covered = deque(), [], []
    for hour in range(HOURS):
        time = datetime(2025, 1, 1) + timedelta(hours=hour)
        x = {"time": time, "temperature": rng.gauss(8, 4)}
        client.predict("load", x, id=hour)  # The agent keeps the row under this id.
        due.append((hour, measured_load(**x)))

        while len(due) > (AHEAD if hour < HOURS - 1 else 0):
            id, load = due.popleft()
            forecast = client.label("load", id, load)  # Returns what was predicted back then.
            if id >= HOURS // 2:
                low, high = forecast.interval
                misses.append(abs(forecast.median - load))
                covered.append(low <= load <= high)

print(f"mean absolute error in the second month: {sum(misses) / len(misses):.1f}")
print(f"outcomes inside the 90% interval: {sum(covered) / len(covered):.0%}")
