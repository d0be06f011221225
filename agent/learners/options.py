"""A learner's settings, with their defaults and limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agent.wire import limits, protocol
from agent.wire.errors import AgentError, quote, suggest
from agent.wire.protocol import describe

LAYERS = 16


@dataclass(frozen=True)
class Option:
    """A boolean, a number from `low` to `high`, or one of `choices`, by its default's type."""

    default: Any
    meaning: str
    low: float = 0
    high: float = 1
    choices: tuple[str, ...] = ()
    needs: Mapping[str, Any] = field(default_factory=dict)  # Other options' values, if it is set.

    def check(self, name: str, value: Any) -> Any:
        kind = type(self.default)
        if kind is float and type(value) is int:
            value = float(value)
        if type(value) is not kind or (self.choices and value not in self.choices):
            wanted = " or ".join(map(quote, self.choices)) or f"of type {kind.__name__}"
            raise AgentError("bad_request", f"{name} must be {wanted}, not {describe(value)}")
        if kind is str:
            limits.require(len(value), limits.NAME_CHARACTERS, f"characters in {name}")
        if kind in (int, float) and not self.low <= value <= self.high:
            message = f"{name} must be from {self.low:g} to {self.high:g}, not {value:g}"
            raise AgentError("limit", message)
        return value


@dataclass(frozen=True)
class Sizes(Option):
    """A list of layer sizes, with at most `high` units in all."""

    def check(self, name: str, value: Any) -> Any:
        sizes = _list(name, value, int, "a list of layer sizes, such as [16, 8]", LAYERS)
        if min(sizes, default=1) < 1 or sum(sizes) > self.high:
            message = f"{name} must each have a unit, and at most {self.high:g} units in all"
            raise AgentError("limit", message)
        return sizes


@dataclass(frozen=True)
class Names(Option):
    """A list of names, or "all"."""

    def check(self, name: str, value: Any) -> Any:
        wanted = 'a list of names, or "all"'
        return value if value == "all" else _list(name, value, str, wanted, limits.INPUTS)


@dataclass(frozen=True)
class Subset(Option):
    """Some of `choices`, in any order."""

    def check(self, name: str, value: Any) -> Any:
        given = _list(name, value, str, "a list of names", len(self.choices))
        for each in given:
            Option("", "", choices=self.choices).check(f"each of {name}", each)
        return sorted(set(given))


@dataclass(frozen=True)
class Wiring(Option):
    """At most `high` units, each as [name, one of `choices`, the names that it reads]."""

    def check(self, name: str, value: Any) -> Any:
        wanted = "a list of units, each as [name, activation, [the names that it reads]]"
        units, read = _list(name, value, list, wanted, int(self.high)), set[str]()
        for unit in units:
            if len(unit) != 3:
                raise AgentError("bad_request", f"{name} must be {wanted}")
            Option("", "", choices=self.choices).check(f"an activation in {name}", unit[1])
            read.update(_list(name, unit[2], str, wanted, limits.INPUTS))
            if protocol.name(unit[0], f"a unit's name in {name}") in read:
                message = f"{name} must define {quote(unit[0])} before any unit reads it"
                raise AgentError("bad_request", message)
        if len({unit[0] for unit in units}) < len(units):
            raise AgentError("bad_request", f"{name} has two units of one name")
        return units


def _list(name: str, value: Any, item: type, wanted: str, longest: int) -> list[Any]:
    if type(value) is not list or any(type(each) is not item for each in value):
        raise AgentError("bad_request", f"{name} must be {wanted}, not {describe(value)}")
    limits.require(len(value), longest, f"items in {name}")
    return list(value)


def settle(learner: str, options: Mapping[str, Option], given: Mapping[Any, Any]) -> dict[str, Any]:
    """A checked value for each option."""
    for name in given:
        if name not in options:
            hint = suggest(str(name), options) or f"; it has {', '.join(options) or 'none'}"
            raise AgentError("bad_request", f"{learner} has no option {quote(name)}{hint}")
    values = {name: one.check(name, given.get(name, one.default)) for name, one in options.items()}
    for name, option in options.items():
        for other, needed in option.needs.items():
            if values[name] != option.default and values[other] != needed:
                raise AgentError(
                    "bad_request", f"{name} has an effect only with {other}={needed!r}"
                )
    return values
