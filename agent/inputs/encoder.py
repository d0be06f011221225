"""One concept's inputs: their types, and the columns that stand for them."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agent import limits, protocol
from agent.errors import AgentError, quote
from agent.inputs import text, times
from agent.inputs.rows import Column, Rows
from agent.inputs.table import Table, named
from agent.state import State

LEVELS = 48  # An input's first categories get a column each. All of them get a token.
LEVEL_COLUMNS = 1024  # Over all inputs.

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
        self._numbers: dict[str, int] = {}  # The column of each input of type number.
        self._levels = 0
        self._clock: str | None = None  # The first input of type time.

    def encode(self, table: Table, start: int, stop: int, learning: bool) -> tuple[Rows, list]:
        """The leading rows that are good and, if `learning`, bring nothing new; their instants."""
        tokens: list[int] = []
        offsets, instants, width = [0], [], len(self.columns)
        if table.records:
            cells: list[float] = []
            for x in table.records[start:stop]:
                row = self._encode_record(x, tokens, learning)
                if row is None:
                    break
                instants.append(row.pop())
                offsets.append(len(tokens))
                cells += row
            values = np.array(cells, np.float64).reshape(len(instants), width)
            rows = Rows(values, np.array(tokens, np.uint32), np.array(offsets), _next(len(values)))
        else:
            rows = Rows.of(np.full((stop - start, width), np.nan))
        if table.matrix is not None:
            block = table.matrix[start : start + rows.size].astype(np.float64, copy=False)
            rows = rows.between(0, self._encode_block(table.names, block, rows.values, learning))
        return rows, instants[: rows.size] if self._clock else []

    def _encode_record(self, x: Any, tokens: list[int], learning: bool) -> list[float] | None:
        """The row's cells and then its instant. Its tokens are added to `tokens`."""
        row, found = [math.nan] * (len(self.columns) + 1), list[int]()
        numbers, largest = self._numbers, limits.MAGNITUDE
        try:
            for name, value in named(x).items():
                if type(value) is float and name in numbers and -largest <= value <= largest:
                    row[numbers[name]] = value
                elif (known := self.inputs.get(name)) is None:
                    if _type_of(name, value) and learning:
                        return None
                elif value is not None and value == value:
                    if learning and self._is_new_level(known, value):
                        return None
                    found += self._encode_value(name, known, value, row)
        except AgentError:
            return None
        tokens += sorted(found)
        return row

    def _encode_value(self, name: str, known: Input, value: Any, row: list) -> tuple[int, ...]:
        """Write a value that is not missing into its cells, and return its tokens."""
        if known.type == "string" and type(value) is str and len(value) <= limits.TEXT_CHARACTERS:
            for slot in known.slots.values():
                row[slot] = 0.0
            if value in known.slots:
                row[known.slots[value]] = 1.0
            return text.tokens(name, value)
        if known.type == "time" and type(value) is str and (time := times.parse(value)):
            first = known.slots[times.PARTS[0]]
            row[first : first + len(times.PARTS)] = time[1]
            if name == self._clock:
                row[-1] = time[0]
            return ()
        numeric = _type_of(name, value) in ("number", "boolean")
        if numeric and (known.type == "number" or (known.type == "boolean" and value in (0, 1))):
            row[known.slots[""]] = value
            return ()
        message = f"input {quote(name)} holds {_EXPECTED[known.type]}, not {quote(value)}"
        raise AgentError("type_mismatch", f"{message}; send None for a missing value")

    def _encode_block(
        self, names: tuple[Any, ...], block: np.ndarray, values: np.ndarray, learning: bool
    ) -> int:
        """Copy numbers into `values`, and count the leading rows that need nothing more."""
        stops = np.abs(block) > limits.MAGNITUDE
        slots = [self._numbers.get(name, -1) for name in names]
        for index in [index for index, slot in enumerate(slots) if slot < 0]:
            known, cells = self.inputs.get(names[index]), block[:, index]
            if known and known.type == "boolean":
                slots[index] = known.slots[""]
                stops[:, index] = np.abs(cells * (cells - 1)) > 0
            elif known or learning:
                stops[:, index] = ~np.isnan(cells)
        sources = np.flatnonzero(np.array(slots) >= 0)
        values[:, np.array(slots)[sources]] = block[:, sources]
        return int(stops.any(axis=1).argmax()) if stops.any() else len(block)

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
        scratch, new = [math.nan] * (len(self.columns) + 1), 0
        for name, value in x.items():
            if _type_of(name, value) is None:
                continue
            if name in self.inputs:
                self._encode_value(name, self.inputs[name], value, scratch)
            else:
                new += learning
        limits.require(len(self.inputs) + new, limits.INPUTS, "inputs to one concept")

    def admit(self, x: dict[str, Any]) -> None:
        """Register the new names and categories of a checked row, whatever their order."""
        for name in sorted(x, key=lambda name: (len(name), name)):  # x2 comes before x10.
            value = x[name]
            if name not in self.inputs and (found := _type_of(name, value)):
                self.inputs[name] = Input(found)
                if found == "time":
                    for part in times.PARTS:
                        self.add(Column(name, "calendar", part))
                elif found != "string":
                    self.add(Column(name, found))
            if name in self.inputs and self._is_new_level(self.inputs[name], value):
                self.add(Column(name, "level", value))

    def add(self, column: Column) -> None:
        """Add a column. Encoding leaves a parent's columns missing, for others to fill."""
        if column.type != "parent":
            self.inputs[column.source].slots[column.part] = len(self.columns)
        if column.type == "number":
            self._numbers[column.source] = len(self.columns)
        if column.type == "calendar":
            self._clock = self._clock or column.source
        self._levels += column.type == "level"
        self.slots[column] = len(self.columns)
        self.columns.append(column)

    def covers(self, other: "Encoder") -> bool:
        """Whether all of another concept's inputs are among these, with the same types."""
        ours = self.inputs
        return all(n in ours and ours[n].type == known.type for n, known in other.inputs.items())

    def export(self) -> State:
        types = [[name, known.type] for name, known in self.inputs.items()]
        return {"inputs": types, "columns": [list(column) for column in self.columns]}

    def restore(self, state: State) -> None:
        self.inputs = {name: Input(type) for name, type in state["inputs"]}
        for column in state["columns"]:
            self.add(Column(*column))


def _next(count: int) -> np.ndarray:
    return np.zeros(count, np.bool_)


def _type_of(name: Any, value: Any) -> str | None:
    """The type that a value gives to a new input, or None if it is missing."""
    protocol.name(name, "an input's name")
    if value is None or value != value:
        return None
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
