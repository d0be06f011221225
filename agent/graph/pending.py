"""Predictions that wait for their labels."""

from collections import OrderedDict
from typing import Any, NamedTuple

import numpy as np

from agent.state import State
from agent.wire import limits, protocol
from agent.wire.errors import AgentError, quote

Id = str | int


class Waiting(NamedTuple):
    x: dict[str, Any]
    outputs: np.ndarray
    memo: np.ndarray


class Pending:
    """Bounded: the oldest expire. As many closed ids are remembered, to word the errors."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[Id, bytes] = OrderedDict()
        self._closed: OrderedDict[Id, bool] = OrderedDict()  # Whether each got its label.
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def check_free(self, id: Any) -> None:
        if _checked(id) in self._waiting:
            message = f"id {quote(id)} already waits for its label; give each prediction its own"
            raise AgentError("conflict", message)

    def add(self, id: Id, waiting: Waiting) -> None:
        fields = [waiting.x, waiting.outputs.tobytes(), waiting.memo.tobytes()]
        self._waiting[id] = protocol.pack_value(fields)
        self._closed.pop(id, None)
        self._bytes += len(self._waiting[id])
        while len(self._waiting) > limits.PENDING or self._bytes > limits.PENDING_BYTES:
            self.close(next(iter(self._waiting)), labelled=False)

    def get(self, id: Any) -> Waiting:
        if _checked(id) in self._waiting:
            x, outputs, memo = protocol.unpack_value(self._waiting[id])
            return Waiting(x, np.frombuffer(outputs).copy(), np.frombuffer(memo).copy())
        if id not in self._closed:
            message = f"no prediction waits under id {quote(id)}; call predict(..., id=) first"
            raise AgentError("unknown_id", message)
        if self._closed[id]:
            raise AgentError("conflict", f"id {quote(id)} has been labelled already")
        message = f"id {quote(id)} expired, since too many later ones wait; use learn for this row"
        raise AgentError("expired", message)

    def close(self, id: Id, labelled: bool) -> None:
        self._bytes -= len(self._waiting.pop(id))
        self._closed[id] = labelled
        if len(self._closed) > limits.PENDING:
            self._closed.popitem(last=False)

    def export(self) -> State:
        return {
            "waiting": [list(self._waiting), list(self._waiting.values())],
            "closed": [list(self._closed), list(self._closed.values())],
        }

    def restore(self, state: State) -> None:
        self._waiting = OrderedDict(zip(*state["waiting"], strict=True))
        self._closed = OrderedDict(zip(*state["closed"], strict=True))
        self._bytes = sum(map(len, self._waiting.values()))


def _checked(id: Any) -> Id:
    return id if type(id) is int else protocol.name(id, "an id that is no integer")
