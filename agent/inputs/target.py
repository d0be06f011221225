"""One concept's labels: its kind, its classes, and labels as numbers."""

import math
from typing import Any

import numpy as np

from agent.inputs.values import out_of_range
from agent.state import State
from agent.wire import limits
from agent.wire.errors import AgentError, quote
from agent.wire.predictions import Label
from agent.wire.protocol import describe

KINDS = ("number", "class", "features")
_TYPE_NAMES = {str: "strings", bool: "booleans", int: "integers", float: "floats"}


class Target:
    """Like `Encoder`, it encodes up to a label that `check` and `admit` must see first."""

    def __init__(self, kind: str | None = None) -> None:
        self.kind = kind
        self.classes: list[Label] = []
        self._indices: dict[Label, int] = {}

    def encode(self, labels: Any) -> np.ndarray:
        """The leading labels that are good and not new: numbers, class indices, or NaN for none."""
        if isinstance(labels, np.ndarray):
            if self.kind == "number" and labels.dtype != bool:
                numbers = labels.astype(np.float64)
                good = np.abs(numbers) <= limits.MAGNITUDE
                return numbers if good.all() else numbers[: good.argmin()]
            labels = labels.tolist()
        encoded: list[float] = []
        expected = type(self.classes[0]) if self.classes else None
        for y in labels:
            if type(y) is expected and y in self._indices:
                encoded.append(self._indices[y])
            elif self.kind == "number" and type(y) in (float, int) and abs(y) <= limits.MAGNITUDE:
                encoded.append(y)
            elif self.kind == "features" and y is None:
                encoded.append(math.nan)
            else:
                break
        return np.array(encoded, np.float64)

    def check(self, y: Any, kind: str | None) -> str:
        """Raise the error that a label deserves, if any. Return the kind that it implies."""
        kind = self.kind or kind
        if kind == "features":
            if y is not None:
                raise AgentError("type_mismatch", "features take no label: y must be None")
            return kind
        if y is None or y != y:
            raise AgentError("bad_request", f"the label y is missing ({y}); leave this row out")
        if type(y) not in _TYPE_NAMES:
            message = f"the label y must be a number, string or boolean, not {describe(y)}"
            raise AgentError("bad_request", message)
        if type(y) is float and abs(y) > limits.MAGNITUDE:
            raise out_of_range("the label y", y)
        if kind is None and type(y) is int:
            message = f"the integer label {y} could be a count or a class"
            raise AgentError("ambiguous_kind", f'{message}; pass kind="number" or kind="class"')
        kind = kind or ("number" if type(y) is float else "class")
        if kind == "class":
            self._check_class(y)
        elif type(y) not in (float, int):
            raise AgentError("type_mismatch", f"the label y must be a number, not {quote(y)}")
        return kind

    def _check_class(self, y: Label) -> None:
        if self.classes and type(y) is not type(first := self.classes[0]):
            message = f"the classes are {_TYPE_NAMES[type(first)]}, such as {quote(first)}"
            raise AgentError("type_mismatch", f"{message}, but the label y is {quote(y)}")
        if y not in self._indices:
            limits.require(len(str(y)), limits.NAME_CHARACTERS, "characters in a class")
            limits.require(len(self.classes) + 1, limits.CLASSES, "classes")

    def admit(self, y: Any, kind: str) -> None:
        self.kind = kind
        if kind == "class" and y not in self._indices:
            self._indices[y] = len(self.classes)
            self.classes.append(y)

    def export(self) -> State:
        return {"kind": self.kind, "classes": list(self.classes)}

    def restore(self, state: State) -> None:
        self.kind = state["kind"]
        for label in state["classes"]:
            self.admit(label, "class")
