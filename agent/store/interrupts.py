"""Run a write in the user's own process, where a signal's handler may raise at any line."""

import _signal  # type: ignore[import-not-found]  # `signal` would add a fifth to a `learn`.
import threading
from collections.abc import Callable
from typing import Any

from agent.store.jobs import Job, Result, finish

SIGNALS = (_signal.SIGINT, _signal.SIGTERM, _signal.SIGALRM)


def finish_unbroken(job: Job[Result]) -> Result:
    """Run a job, with the handlers put off until it pauses. It is then between two rows."""
    if threading.get_ident() != threading.main_thread().ident:  # Which alone runs handlers.
        return finish(job)
    handlers: dict[int, Callable[..., Any]] = {}
    caught: dict[int, Any] = {}

    def handle() -> None:
        while caught:
            number, frame = caught.popitem()
            handlers[number](number, frame)

    try:
        for number in SIGNALS:
            if callable(handler := _signal.getsignal(number)):
                handlers[number] = handler
                _signal.signal(number, caught.__setitem__)
        return finish(job, handle)
    finally:
        for number, handler in reversed(handlers.items()):
            _signal.signal(number, handler)
        handle()
