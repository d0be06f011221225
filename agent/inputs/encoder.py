"""One concept's inputs: their types, and the columns that stand for them."""

import math
from dataclasses import dataclass, field
from itertools import chain, takewhile
from typing import Any

import numpy as np

from agent.inputs import text, times
from agent.inputs.plan import BOOLEAN, FORMS, NOTHING, NUMBER, Plan
from agent.inputs.rows import Column, Rows
from agent.inputs.table import NUMERIC, Table
from agent.state import State
from agent.wire import limits, protocol
from agent.wire.errors import AgentError, quote

LEVELS = 48  # An input's first categories get a column each. All of them get a token.
LEVEL_COLUMNS = 1024  # Over all inputs.
PLANS = 8  # That are kept, each for one set of names.
PLAIN = {*NUMERIC, str}
UNKNOWN = -1.0  # The code of a value that has no column.

_EXPECTED = {
    "number": "numbers",
    "boolean": "booleans",
    "time": "dates or times (ISO 8601)",
    "string": "strings",
}


@dataclass
class Input:
    type: str  # "number", "boolean", "time" or "string".
    slots: dict[str, int] = field(default_factory=dict)  # Its columns' indices, by their part.


class Encoder:
    """Encoding changes nothing. It stops before a row that `check` and `admit` must see first."""

    def __init__(self) -> None:
        self.inputs: dict[str, Input] = {}
        self.columns: list[Column] = []
        self.slots: dict[Column, int] = {}
        self._strings: list[str] = []  # The inputs of that type.
        self._plans: dict[tuple[Any, ...], Plan] = {}
        self._levels = 0
        self._clock: str | None = None  # The first input of type time.

    def encode(self, table: Table, start: int, stop: int, learning: bool) -> tuple[Rows, Any]:
        """The leading rows that are good and, if `learning`, bring nothing new; their instants."""
        size, names, matrix, lists = table.between(start, stop)
        values, strings, instants = np.empty((size, len(self.columns))), {}, None
        values.fill(math.nan)
        if matrix is not None:
            size = self._plan(names, learning, coded=False).spread(matrix, values)
        if lists:
            codes = [self._codes(name, cells, learning) for name, cells in lists.items()]
            size = min(size, *map(len, codes))
            cells = chain.from_iterable(zip(*codes, strict=False))
            block = np.fromiter(cells, np.float64, size * len(codes)).reshape(size, len(codes))
            size = self._plan(tuple(lists), learning, coded=True).spread(block, values)
            strings = {name: lists[name] for name in self._strings if name in lists}
        if self._clock in lists:
            stamps = lists[self._clock][:size]
            moments = (times.parse(stamp) if type(stamp) is str else None for stamp in stamps)
            instants = np.array([moment[1] if moment else math.nan for moment in moments])
        return Rows(values[:size], *text.tokens(strings, size), np.zeros(size, np.bool_)), instants

    def _codes(self, name: Any, cells: list[Any], learning: bool) -> list[Any]:
        """The leading cells that are good, as numbers. Each distinct one is looked at once."""
        known, types = self.inputs.get(name), set(map(type, cells))
        if types <= NUMERIC and (known is None or known.type in ("number", "boolean")):
            return cells
        if not types <= PLAIN:
            cells = list(takewhile(lambda cell: type(cell) in PLAIN, cells))
        codes: dict[Any, Any] = dict.fromkeys(cells)
        for value in codes:
            try:
                codes[value] = code = self._code(name, known, value)
            except AgentError:
                return list(map(codes.get, cells[: cells.index(value)]))
            if learning and code == UNKNOWN and known and self._is_new_level(known, value):
                return list(map(codes.get, cells[: cells.index(value)]))
        return list(map(codes.get, cells))

    def _code(self, name: Any, known: Input | None, value: Any) -> float:
        """A value as one number: itself, its category's column, or its local time."""
        if known and type(value) is str:
            if known.type == "string" and len(value) <= limits.TEXT_CHARACTERS:
                return known.slots.get(value, UNKNOWN)
            if known.type == "time" and (moment := times.parse(value)):
                return moment[0]
        found = _type_of(name, value)
        if found is None or known is None:
            return UNKNOWN if found else math.nan
        if found in ("number", "boolean") and (
            known.type == "number" or (known.type == "boolean" and value in (0, 1))
        ):
            return value
        message = f"input {quote(name)} holds {_EXPECTED[known.type]}, not {quote(value)}"
        raise AgentError("type_mismatch", f"{message}; send None for a missing value")

    def _plan(self, names: tuple[Any, ...], learning: bool, coded: bool) -> Plan:
        """For cells of these names. Only those that are `coded` can stand for strings."""
        if plan := self._plans.get(key := (names, learning, coded)):
            return plan
        allowed, moves = [], []
        for cell, name in enumerate(names):
            known = self.inputs.get(name)
            if known is None:
                allowed.append(NOTHING if learning or not protocol.is_name(name) else NUMBER)
            elif coded or known.type in ("number", "boolean"):
                allowed.append(BOOLEAN if known.type == "boolean" else NUMBER)
                slots = list(known.slots.values())[: 1 if known.type == "time" else None]
                moves += [(cell, slot, FORMS[self.columns[slot].type]) for slot in slots]
            else:
                allowed.append(NOTHING)
        plan = Plan(np.array(allowed, np.int64), np.array(moves, np.int64).reshape(-1, 3))
        if len(self._plans) == PLANS:
            self._plans.clear()
        if len(names) <= limits.INPUTS and all(map(protocol.is_name, names)):
            self._plans[key] = plan
        return plan

    def _is_new_level(self, known: Input, value: Any) -> bool:
        return (
            known.type == "string"
            and type(value) is str
            and value not in known.slots
            and len(known.slots) < LEVELS
            and self._levels < LEVEL_COLUMNS
            and text.is_category(value)
        )

    def check(self, x: dict[Any, Any], learning: bool) -> None:
        """Raise the error that a row deserves, if any."""
        new = 0
        for name, value in x.items():
            known = self.inputs.get(protocol.name(name, "an input's name"))
            new += self._code(name, known, value) == UNKNOWN and learning and known is None
        limits.require(len(self.inputs) + new, limits.INPUTS, "inputs to one concept")

    def admit(self, x: dict[str, Any]) -> None:
        """Register the new names and categories of a checked row, whatever their order."""
        for name in sorted(x, key=lambda name: (len(name), name)):  # x2 comes before x10.
            value = x[name]
            if name not in self.inputs and (found := _type_of(name, value)):
                self.inputs[name] = Input(found)
                self._plans.clear()
                if found == "time":
                    for part in times.PARTS:
                        self.add(Column(name, "calendar", part))
                elif found == "string":
                    self._strings.append(name)
                else:
                    self.add(Column(name, found))
            if name in self.inputs and self._is_new_level(self.inputs[name], value):
                self.add(Column(name, "level", value))

    def add(self, column: Column) -> None:
        """Add a column. Encoding leaves a parent's columns missing, for others to fill."""
        if column.type != "parent":
            self.inputs[column.source].slots[column.part] = len(self.columns)
        if column.type == "calendar":
            self._clock = self._clock or column.source
        self._levels += column.type == "level"
        self.slots[column] = len(self.columns)
        self.columns.append(column)
        self._plans.clear()

    def covers(self, other: "Encoder") -> bool:
        """Whether all of another concept's inputs are among these, with the same types."""
        ours = self.inputs
        return all(n in ours and ours[n].type == known.type for n, known in other.inputs.items())

    def export(self) -> State:
        types = [[name, known.type] for name, known in self.inputs.items()]
        return {"inputs": types, "columns": [list(column) for column in self.columns]}

    def restore(self, state: State) -> None:
        self.inputs = {name: Input(type) for name, type in state["inputs"]}
        self._strings = [name for name, known in self.inputs.items() if known.type == "string"]
        for column in state["columns"]:
            self.add(Column(*column))


def _type_of(name: Any, value: Any) -> str | None:
    """The type that a value gives to a new input, or None if it is missing."""
    if value is None or value != value:
        return None
    protocol.name(name, "an input's name")
    if type(value) is bool:
        return "boolean"
    if type(value) in (int, float):
        if abs(value) > limits.MAGNITUDE:
            raise out_of_range(f"input {quote(name)}", value)
        return "number"
    if type(value) is str:
        if len(value) > limits.TEXT_CHARACTERS:
            limits.require(len(value), limits.TEXT_CHARACTERS, f"characters in {quote(name)}")
        return "time" if times.parse(value) else "string"
    message = f"input {quote(name)} must be a number, boolean, string, date, time or None"
    raise AgentError("bad_request", f"{message}, not {protocol.describe(value)}")


def out_of_range(what: str, value: float) -> AgentError:
    if math.isfinite(value):
        return AgentError("limit", f"{what} is {value:g}, over the limit of {limits.MAGNITUDE:g}")
    return AgentError("bad_request", f"{what} is {value}, but must be finite")
