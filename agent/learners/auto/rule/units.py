"""Units, and the library in which concepts find one another's."""

import weakref
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from agent.inputs.rows import Column
from agent.state import State

DEPTH, LINEAGE = 64, 512  # A unit this deep, or with this many ancestors, gets no children.

UnitId = tuple[int, int]  # Its concept's serial number, and that concept's count of examples.


class Term(NamedTuple):
    source: "Column | Unit"
    weight: float


@dataclass(frozen=True, eq=False)
class Unit:
    """A weighted sum, or whether that is positive. It cites units, so it never changes meaning."""

    id: UnitId
    name: str
    terms: tuple[Term, ...] = ()
    bias: float = 0.0
    bits: float = 0.0  # To write its numbers down, once its parents are known.
    sharp: bool = False  # Whether it is a threshold.
    classes: tuple[str, ...] = ()  # What 0 and 1 stand for, unless that is false and true.

    @cached_property
    def parents(self) -> list["Unit"]:
        return [term.source for term in self.terms if isinstance(term.source, Unit)]

    @cached_property
    def depth(self) -> int:
        return 1 + max((parent.depth for parent in self.parents), default=0)

    @cached_property
    def ancestors(self) -> list["Unit"]:
        return lineage(self.parents)

    @cached_property
    def serials(self) -> frozenset[int]:
        """The concepts that it rests on, with its own."""
        return frozenset(self.id[:1]).union(*(parent.serials for parent in self.parents))

    @cached_property
    def inputs(self) -> frozenset[Column]:
        own = frozenset(term.source for term in self.terms if isinstance(term.source, Column))
        return own.union(*(parent.inputs for parent in self.parents))

    @property
    def label(self) -> str:
        return f"{self.name}={self.classes[1]}" if self.classes else self.name


def lineage(units: Iterable[Unit]) -> list[Unit]:
    """These units and their ancestors, parents first."""
    found = {member.id: member for unit in units for member in (unit, *unit.ancestors)}
    return sorted(found.values(), key=lambda unit: (unit.depth, unit.id))


@dataclass
class Library:
    """Each concept's current unit, by serial number, and which of those give the answers."""

    current: dict[int, Unit] = field(default_factory=dict)
    answering: set[int] = field(default_factory=set)
    _restored: weakref.WeakValueDictionary = field(default_factory=weakref.WeakValueDictionary)

    def publish(self, unit: Unit, answering: bool) -> None:
        serial = unit.id[0]
        self.withdraw(serial)
        if unit.terms:
            self.current[serial] = unit
            if answering:
                self.answering.add(serial)

    def withdraw(self, serial: int) -> None:
        self.current.pop(serial, None)
        self.answering.discard(serial)

    def is_current(self, unit: Unit) -> bool:
        found = self.current.get(unit.id[0])
        return found is not None and found.id == unit.id

    def answers(self, unit: Unit) -> bool:
        return unit.id[0] in self.answering and self.is_current(unit)

    def offer(self, serial: int, columns: Collection[Column]) -> list[Unit]:
        """The units that a concept may cite: those on its own inputs that do not rest on it.

        Two imperfect concepts would otherwise rebuild on each other without end.
        """
        return [
            unit
            for _, unit in sorted(self.current.items())
            if serial not in unit.serials
            and unit.depth < DEPTH
            and len(unit.ancestors) < LINEAGE
            and all(column in columns for column in unit.inputs)
        ]

    def restore(self, saved: list[State]) -> Unit:
        """Undo `export`. Concepts that had a unit in common get one copy of it again."""
        units: list[Unit] = []
        for item in saved:
            terms = tuple(
                Term(units[source] if isinstance(source, int) else Column(*source), weight)
                for source, weight in item["terms"]
            )
            tuples: State = {
                "id": tuple(item["id"]),
                "terms": terms,
                "classes": tuple(item["classes"]),
            }
            unit = Unit(**item | tuples)
            units.append(self._restored.setdefault(unit.id, unit))
        return units[-1]


def export(unit: Unit) -> list[State]:
    """The unit after all of its ancestors. Each cites the others by their place in the list."""
    units = lineage([unit])
    places = {member.id: place for place, member in enumerate(units)}
    return [
        {
            **{key: getattr(member, key) for key in Unit.__dataclass_fields__},
            "terms": [
                [places[source.id] if isinstance(source, Unit) else source, weight]
                for source, weight in member.terms
            ],
        }
        for member in units
    ]
