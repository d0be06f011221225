"""Which new classes deserve an event, since they may be slips."""

from typing import Any

from agent.inputs.values import folded

SETTLED = 200  # Examples for each class, after which a further one is a surprise.


def class_news(y: Any, classes: list[Any], examples: int) -> dict[str, Any] | None:
    """The event's details, if a label is a new class that comes late or looks like another."""
    if not classes or y in classes:
        return None
    if like := [label for label in classes if _outline(label) == _outline(y)]:
        return {"label": y, "like": like[0]}
    return {"label": y} if examples >= SETTLED * len(classes) else None


def _outline(label: Any) -> str:
    return folded(str(label).replace("_", " ")).strip(".!'\"")
