"""One worker's agents: each is loaded when it is asked for, and unloaded when it is idle."""

import shutil
import time
from collections import OrderedDict
from concurrent import futures
from dataclasses import dataclass
from pathlib import Path

from agent.core import Core, Reply
from agent.fleet.places import Places
from agent.server.door import file_limit
from agent.server.warming import warm_up_for
from agent.store.folder import TALLY, is_new
from agent.store.jobs import Errand, Job, awaited
from agent.store.requests import Request
from agent.wire import limits, protocol
from agent.wire.errors import AgentError, quote

RATE_SECONDS = 1.0  # Over which rates are measured.
FILES = 20  # Of the process's limit, for each agent: it has five open, and gets a quarter.


@dataclass
class Guest:
    core: Core
    examples: int  # When the rates were last measured.
    used: float
    jobs: int = 0


class Host:
    """Agents come and go on other threads, so that the rest are served meanwhile."""

    def __init__(self, places: Places, index: int, idle_seconds: float) -> None:
        self._places, self._index, self._idle_seconds = places, index, idle_seconds
        self._guests: OrderedDict[str, Guest] = OrderedDict()  # The longest unused first.
        self._loading: dict[str, Errand] = {}
        self._leaving: list[Errand] = []
        self._measured = time.monotonic()
        self.rates: dict[str, float] = {}  # Of those that are loaded. Other threads may read it.

    def run(self, request: Request) -> Job[Reply]:
        name = request.agent or ""
        try:
            guest = self._guests.get(name) or (yield from self._load(name, create=request.writes))
        except AgentError as error:
            return Reply(protocol.failure(error))
        if not guest:
            return (yield from Core().run(request))
        guest.jobs += 1
        reply = yield from guest.core.run(request)
        guest.jobs, guest.used = guest.jobs - 1, time.monotonic()
        self._guests.move_to_end(name)
        if not (guest.core.progress.writes or guest.jobs):  # Its first write was refused.
            self._guests.pop(name).core.close()
            (self._places.folder(name) / TALLY).unlink(missing_ok=True)  # First, in case of a kill.
            shutil.rmtree(self._places.folder(name), ignore_errors=True)
        return reply

    def _load(self, name: str, create: bool) -> Job[Guest | None]:
        if not name or self._places.worker(name) != self._index:
            message = f"this worker does not host the agent {quote(name)}"
            raise AgentError("conflict", f"{message}; ask the fleet's own endpoint to locate it")
        folder = self._places.folder(name)
        while name not in self._guests:
            if name not in self._loading:
                if not create and is_new(folder):
                    return None
                room = min(limits.LOADED_AGENTS, file_limit() // FILES)
                if len(self._guests) + len(self._loading) >= room:
                    self._unload_one(time.monotonic())
                self._loading[name] = Errand.started(_opened, folder, self._leaving[:])
            yield from awaited(errand := self._loading[name])
            if self._loading.get(name) is errand:  # This is the first request that waited for it.
                core = self._loading.pop(name).result()
                self._guests[name] = Guest(core, core.progress.examples, time.monotonic())
        return self._guests[name]

    def _unload_one(self, unused_since: float) -> None:
        name = next((name for name, guest in self._guests.items() if not guest.jobs), None)
        if name and self._guests[name].used <= unused_since:
            self._leaving.append(Errand.started(self._guests.pop(name).core.close))

    def tidy(self) -> None:
        """Called often, so one agent at a time is enough."""
        now = time.monotonic()
        self._leaving = [errand for errand in self._leaving if not errand.done()]
        if not self._leaving:
            self._unload_one(now - self._idle_seconds)
        if now > self._measured + RATE_SECONDS:
            rates = dict.fromkeys(self._guests, 0.0)
            for name, guest in self._guests.items():
                if guest.used > self._measured or guest.jobs:
                    before, guest.examples = guest.examples, guest.core.progress.examples
                    rates[name] = max(guest.examples - before, 0) / (now - self._measured)
            self.rates, self._measured = rates, now

    def close(self) -> None:
        while self._guests:
            self._guests.popitem()[1].core.close()
        futures.wait(self._leaving)


def _opened(folder: Path, leaving: list[Errand]) -> Core:
    futures.wait(leaving)  # Which frees their files, and perhaps this very folder.
    core = Core(folder)
    warm_up_for(core.graph)
    return core
