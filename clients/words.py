"""Names, counts and errors as people read them."""

from typing import Any

EVENT_FIELDS = ("seq", "type", "concept", "example")


def shown(value: object) -> str:
    """A value as one line of text, with control characters written as escapes."""
    text = number(value) if isinstance(value, float) else "-" if value is None else str(value)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def error_text(error: float | None, kind: str | None) -> str:
    """An error rate as a percentage, or an absolute error in the target's own unit."""
    return f"{error:.2%}" if kind == "class" and error is not None else shown(error)


def event_details(event: dict[str, Any]) -> str:
    own = {key: value for key, value in event.items() if key not in EVENT_FIELDS}
    return ", ".join(f"{key}: {shown(value)}" for key, value in own.items())
