"""Work that pauses: a generator that yields None between slices, or something to wait for."""

import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")
Job = Generator[Future[Any] | None, None, Result]


class Errand(Future[Any]):
    """A job that yields one gives up its turn among the writes, until it next yields None."""

    @classmethod
    def started(cls, work: Callable[..., Any], *arguments: Any) -> "Errand":
        """Do some work on a thread of its own."""
        errand = cls()

        def run() -> None:
            try:
                errand.set_result(work(*arguments))
            except BaseException as error:
                errand.set_exception(error)

        threading.Thread(target=run, name="errand", daemon=True).start()
        return errand


def awaited(errand: Errand) -> Job[None]:
    """Wait for an errand, and then for a turn."""
    yield errand
    yield None


def aside(job: Generator[None, None, Result]) -> Job[Result]:
    """The same job, with its slices run between those of the writes."""
    while True:
        try:
            next(job)
        except StopIteration as end:
            return end.value
        (nothing := Errand()).set_result(None)
        yield nothing


def finish(job: Job[Result], in_pauses: Callable[[], None] = lambda: None) -> Result:
    """Run a job to its end."""
    try:
        while True:
            if future := next(job):
                future.exception()
            in_pauses()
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
