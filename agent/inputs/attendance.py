"""Which inputs nearly every row has, so that a misspelt name is not taken for a missing value."""

import difflib
from typing import Any

from agent.inputs import sparse
from agent.inputs.schema import Schema
from agent.inputs.table import Table, named
from agent.state import State
from agent.wire.errors import AgentError, quote

SAMPLES, FEWEST = 32, 10  # The latest sampled rows that count, and how many it takes to tell.
USUAL = 7 / 8  # The share of those that an input must have had.
SPACING, LONGEST_GAP = 8, 1021  # Samples lie this fraction of all rows apart, or this prime.
ALIKE = 0.75  # Of two names, by difflib's ratio: "laod" and "load" just are.


class Attendance:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._rows = self._due = self._samples = 0
        self._records: dict[str, int] = {}  # For each input, a bit for each sample that had it.
        self._usual: set[str] = set()

    def note(self, table: Table, start: int, count: int) -> None:
        """Take account of rows that are learned, or kept for their labels."""
        while self._due < self._rows + count:
            x = self._schema.flat(table.row(start + self._due - self._rows))
            present = {name for name, v in x.items() if v is not None and v == v and v != ""}
            self._records = {
                name: (2 * self._records.get(name, 0) + (name in present)) % (1 << SAMPLES)
                for name in self._schema.inputs
            }
            self._samples = min(self._samples + 1, SAMPLES)
            self._due += min(1 + self._due // SPACING, LONGEST_GAP)
            self._find_usual()
        self._rows += count

    def _find_usual(self) -> None:
        least = USUAL * self._samples if self._samples >= FEWEST else SAMPLES
        self._usual = {name for name, bits in self._records.items() if bits.bit_count() >= least}

    def vet(self, x: Any) -> None:
        """Refuse a row that brings an unknown name while it lacks a usual one."""
        if not self._is_clear((x := named(x)).keys()):
            self._vet_flat(self._schema.flat(x))

    def vet_all(self, table: Table) -> None:
        """As `vet`, row by row. Most batches are cleared by their names at once."""
        records = table.records or []
        if not self._usual or (not records and self._is_clear({*table.names, *table.lists})):
            return
        if (
            set(map(type, records)) == {dict}
            and set().union(*records) <= self._schema.inputs.keys()
        ):
            return
        for row, x in enumerate(records or map(table.row, range(table.size))):
            try:
                self.vet(x)
            except AgentError as error:
                raise error.at(row) from None

    def _is_clear(self, names: Any) -> bool:
        return names >= self._usual or names <= self._schema.inputs.keys()

    def _vet_flat(self, x: dict[Any, Any]) -> None:
        absent = sorted(name for name in self._usual - x.keys() if not _is_given_as_none(name, x))
        if absent and (pair := self._confused(x, absent)):
            unknown, usual = map(quote, pair)
            message = f"{unknown} is no input of this concept, while its input {usual} is absent"
            advice = f"correct the name, or send None for {usual} if it is really gone"
            raise AgentError("bad_request", f"{message}; {advice}")

    def _confused(self, x: dict[Any, Any], absent: list[str]) -> tuple[str, str] | None:
        """The likeliest pair of an unknown name and an absent one.

        Sparse rows bring new names all the time, so there the two must look alike.
        """
        schema, candidates = self._schema, {name.casefold(): name for name in absent[:SAMPLES]}
        unknown = sorted(
            name
            for name, value in x.items()
            if type(name) is str and name not in schema.inputs and value is not None
            if not (schema.sparse and sparse.is_count(value))
        )
        for name in unknown[:SAMPLES]:
            if close := difflib.get_close_matches(name[:80].casefold(), candidates, 1, ALIKE):
                return name, candidates[close[0]]
        return (unknown[0], absent[0]) if unknown and not schema.sparse else None

    def export(self) -> State:
        records = [list(pair) for pair in self._records.items()]
        return {"counts": [self._rows, self._due, self._samples], "records": records}

    def restore(self, state: State) -> None:
        self._rows, self._due, self._samples = state["counts"]
        self._records = dict(state["records"])
        self._find_usual()


def _is_given_as_none(name: str, x: dict[Any, Any]) -> bool:
    """Whether a map or list that would hold the name is None or empty."""
    outer = name.rpartition(".")[0]
    return bool(outer) and (outer in x or _is_given_as_none(outer, x))
