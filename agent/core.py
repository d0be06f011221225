"""The agent itself: requests in, replies out."""

from collections import OrderedDict
from collections.abc import Generator
from typing import Any

from agent import protocol
from agent.api import Api
from agent.errors import AgentError
from agent.graph.graph import Graph
from agent.protocol import Message
from agent.requests import Request

CLIENTS = 4096  # Whose last write is remembered.

Job = Generator[None, None, Message]


class Core:
    """Applies requests to a graph. Reads may run between the slices of a write."""

    def __init__(self) -> None:
        self.graph = Graph()
        self._succeeded: OrderedDict[str, int | None] = OrderedDict()

    def run(self, request: Request) -> Job:
        """Yield between slices, and return the reply."""
        try:
            chained = request.writes and request.client and request.after is not None
            if chained and self._succeeded.get(request.client or "") != request.after:
                raise AgentError("conflict", f"skipped, as request {request.after} did not succeed")
            value = request.operation.function(self.graph, **request.fields)
            if request.operation.sliced:
                value = yield from value
        except AgentError as error:
            return protocol.failure(error)
        if request.writes and request.client:
            self._succeeded[request.client] = request.seq
            self._succeeded.move_to_end(request.client)
            if len(self._succeeded) > CLIENTS:
                self._succeeded.popitem(last=False)
        return protocol.success(value)


def finish(job: Job) -> Message:
    """Run a job without pauses."""
    try:
        while True:
            next(job)
    except StopIteration as end:
        return end.value


class Agent(Api):
    """An agent in this process. It takes the daemon's path, so it gives the daemon's results."""

    def __init__(self) -> None:
        self.core = Core()

    def call(self, request: Message) -> Any:
        frame = protocol.pack({"v": protocol.VERSION, **request})
        return protocol.result(finish(self.core.run(Request.parse(frame))))

    def close(self) -> None:
        pass
