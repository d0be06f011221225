"""Work that pauses: a generator that yields None between slices, or a commit to wait for."""

import time
from collections.abc import Generator
from typing import TypeVar

from agent.store.writer import Commit

Result = TypeVar("Result")
Job = Generator[Commit | None, None, Result]


def finish(job: Job[Result]) -> Result:
    """Run a job to its end."""
    try:
        while True:
            if commit := next(job):
                commit.exception()
    except StopIteration as end:
        return end.value
    finally:
        job.close()  # So that an interrupted job learns of it at once.


def timed(job: Job[Result]) -> Job[tuple[Result, float]]:
    """A job's result, and the seconds that it ran for, without its pauses."""
    seconds = 0.0
    while True:
        began = time.perf_counter()
        try:
            pause = next(job)
        except StopIteration as end:
            return end.value, seconds + time.perf_counter() - began
        seconds += time.perf_counter() - began
        yield pause
