"""The Ray actor: a server like that of `serve`, on a thread, with many agents behind it."""

import contextlib
import threading
import time
from pathlib import Path
from typing import NamedTuple

import ray

from agent.fleet.host import Host
from agent.fleet.places import Places
from agent.server import daemon
from agent.server.loop import Server
from agent.server.warming import warm_up, warmed
from agent.store.folder import locked
from agent.wire.errors import AgentError

TOKEN = "token"  # A file by which a worker knows that it sees the front's state folder.


class Settings(NamedTuple):
    places: Places
    token: str
    endpoint: str  # The front's,
    machine: str  # and its address in the cluster.
    keys: Path | None
    idle_seconds: float


class Report(NamedTuple):
    endpoint: str
    node: str
    machine: str
    rates: dict[str, float]


class Worker:
    def __init__(self, settings: Settings, index: int) -> None:
        self._settings, self._index = settings, index
        self._host = Host(settings.places, index, settings.idle_seconds)
        self._node: str = ray.get_runtime_context().get_node_id()
        self._machine: str = ray.util.get_node_ip_address()
        self._serving: tuple[Server, str] | None = None
        self._failure: str | None = None
        self._thread = threading.Thread(target=self._run, name="server", daemon=True)
        self._thread.start()

    def report(self) -> Report | str | None:
        """How it is doing, or why it has failed, or None while it starts."""
        if self._failure or not self._serving:
            return self._failure
        return Report(self._serving[1], self._node, self._machine, self._host.rates)

    def stop(self) -> None:
        if self._serving:
            self._serving[0].stop()
            self._thread.join()

    def _run(self) -> None:
        try:
            with contextlib.ExitStack() as stack:
                self._serve(stack)
        except Exception as error:
            cause = error.message if isinstance(error, AgentError) else repr(error)
            self._failure = f"worker {self._index} on {self._machine} failed: {cause}"

    def _serve(self, stack: contextlib.ExitStack) -> None:
        settings, root = self._settings, self._settings.places.root
        daemon.prepare()
        if not (root / TOKEN).exists() or (root / TOKEN).read_text() != settings.token:
            raise AgentError("storage", f"it does not share {root}; mount it there on every node")
        while not self._has_locked(stack):  # The last worker of this number may still be alive.
            time.sleep(0.1)
        stack.callback(self._host.close)
        listening = daemon.listening(self._endpoint(), settings.keys)
        mailbox, guard, endpoint = stack.enter_context(listening)
        server = Server(warmed(self._host.run), mailbox, guard, self._host.tidy)
        stack.callback(server.close)
        warm_up()
        self._serving = server, endpoint
        server.run()

    def _has_locked(self, stack: contextlib.ExitStack) -> bool:
        try:
            stack.enter_context(locked(self._settings.places.root / "workers" / str(self._index)))
        except AgentError as error:
            if error.code != "conflict":
                raise
            return False
        return True

    def _endpoint(self) -> str:
        """Beside the front it is as private as that is. Elsewhere, binding asks for keys."""
        front = self._settings.endpoint
        if self._machine != self._settings.machine:
            return (
                f"tcp://[{self._machine}]:*" if ":" in self._machine else f"tcp://{self._machine}:*"
            )
        if front.startswith("ipc:"):
            return f"{front}.{self._index}"
        return f"{front.rpartition(':')[0]}:*"
