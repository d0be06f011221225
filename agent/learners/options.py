"""A learner's settings, with their defaults and limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agent.errors import AgentError, quote, suggest
from agent.protocol import describe


@dataclass(frozen=True)
class Option:
    """A boolean, a number from `low` to `high`, or one of `choices`, by its default's type."""

    default: Any
    meaning: str
    low: float = 0
    high: float = 1
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: Any) -> Any:
        kind = type(self.default)
        if kind is float and type(value) is int:
            value = float(value)
        if type(value) is not kind or (self.choices and value not in self.choices):
            wanted = " or ".join(map(quote, self.choices)) or f"of type {kind.__name__}"
            raise AgentError("bad_request", f"{name} must be {wanted}, not {describe(value)}")
        if kind in (int, float) and not self.low <= value <= self.high:
            message = f"{name} must be from {self.low:g} to {self.high:g}, not {value:g}"
            raise AgentError("limit", message)
        return value


def settle(learner: str, options: Mapping[str, Option], given: Mapping[Any, Any]) -> dict[str, Any]:
    """A checked value for each option."""
    for name in given:
        if name not in options:
            hint = suggest(str(name), options) or f"; it has {', '.join(options) or 'none'}"
            raise AgentError("bad_request", f"{learner} has no option {quote(name)}{hint}")
    return {name: spec.check(name, given.get(name, spec.default)) for name, spec in options.items()}
