"""A frame from a client, decoded and matched with its operation."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agent import operations, protocol
from agent.errors import AgentError, quote, suggest
from agent.protocol import Message, describe


class Operation:
    def __init__(self, function: Callable[..., Any]) -> None:
        _, *parameters = inspect.signature(function).parameters.values()
        self.function, self.name = function, function.__name__
        self.fields = {parameter.name for parameter in parameters}
        self.required = {p.name for p in parameters if p.default is p.empty}
        self.writes = function in operations.WRITES
        self.sliced = inspect.isgeneratorfunction(function)


OPERATIONS = {f.__name__: Operation(f) for f in operations.WRITES + operations.READS}
_ENVELOPE = ("agent", "client", "seq", "after", "retry")


@dataclass
class Request:
    frame: bytes
    operation: Operation
    fields: Message
    agent: str | None
    client: str | None  # With `seq`, this names the request.
    seq: int
    after: int | None  # The seq of an earlier write of this client, which must have succeeded.
    retry: float | None  # The seconds since this request was first sent, if it was sent before.

    @classmethod
    def parse(cls, frame: bytes) -> "Request":
        fields = protocol.unpack(frame)
        del fields["v"]
        op = protocol.name(fields.pop("op", None), "op")
        agent, client, seq, after, retry = (fields.pop(key, None) for key in _ENVELOPE)
        if agent is not None:
            protocol.name(agent, "agent")
        if (client, seq, after, retry) != (None, None, None, None):
            protocol.name(client, "client")
            if type(seq) is not int or type(after) not in (int, type(None)):
                raise AgentError("bad_request", "seq and after must be integers")
            if retry is not None and not (type(retry) in (int, float) and retry >= 0):
                raise AgentError("bad_request", "retry must be a number of seconds")
        operation = OPERATIONS.get(op)
        if operation is None:
            hint = suggest(op, OPERATIONS) or f"; choose from {', '.join(OPERATIONS)}"
            raise AgentError("bad_request", f"there is no op {quote(op)}{hint}")
        if not operation.required <= fields.keys():
            missing = " and ".join(sorted(operation.required - fields.keys()))
            raise AgentError("bad_request", f"{op} needs the field {missing}")
        if not fields.keys() <= operation.fields:
            extra = next(key for key in fields if key not in operation.fields)
            raise AgentError("bad_request", f"{op} has no field {describe(extra)}")
        return cls(frame, operation, fields, agent, client, seq or 0, after, retry)

    @property
    def writes(self) -> bool:
        return self.operation.writes or self.fields.get("id") is not None
