"""A learner's outputs as the wire's predictions.

A number's outputs are a distribution, or else a value and half the width of its interval.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from agent.inputs.target import Target
from agent.learners.parts import quantiles
from agent.learners.parts.quantiles import HIGH, LEVELS, LOW, MEDIAN, WIDTH
from agent.state import grown
from agent.wire import limits
from agent.wire.errors import AgentError
from agent.wire.protocol import Message, describe, from_array

MOST_LEVELS = 999


def checked_levels(levels: Any) -> list[float]:
    levels = levels if isinstance(levels, list) else [levels]
    limits.require(len(levels), MOST_LEVELS, "quantiles")
    for level in levels:
        if type(level) is not float or not LEVELS[0] <= level <= LEVELS[-1]:
            message = f"a quantile's level must be from {LEVELS[0]} to {LEVELS[-1]}, such as 0.95"
            raise AgentError("bad_request", f"{message}, not {describe(level)}")
    return levels


def one(
    target: Target, outputs: np.ndarray, surprise: float = math.nan, levels: Sequence[float] = ()
) -> Message:
    numbers = outputs.tolist()
    if not numbers or math.isnan(value := numbers[0]):
        return {"value": None}
    if target.kind == "features":
        return {"value": numbers}
    if target.kind == "class":
        pairs = [list(pair) for pair in zip(target.classes, numbers, strict=False)]
        reply = {"value": target.classes[numbers.index(max(numbers))], "probabilities": pairs}
    elif len(numbers) == WIDTH:
        reply = {
            "value": value,
            "median": numbers[MEDIAN],
            "interval": [numbers[LOW], numbers[HIGH]],
        }
    else:
        reply = {
            "value": value,
            "median": value,
            "interval": [value - numbers[1], value + numbers[1]],
        }
    if levels:
        reply["quantiles"] = [
            [level, quantiles.at(outputs[None], level).item()] for level in levels
        ]
    if not math.isnan(surprise):
        reply["surprise"] = surprise
    return reply


def many(
    target: Target,
    outputs: np.ndarray,
    surprises: np.ndarray | None = None,
    levels: Sequence[float] = (),
) -> Message:
    if target.kind == "features":
        return {"values": from_array(outputs)}
    reply = _numbers(outputs, levels) if target.kind == "number" else _classes(target, outputs)
    return reply if surprises is None else reply | {"surprises": from_array(surprises)}


def _numbers(outputs: np.ndarray, levels: Sequence[float]) -> Message:
    if outputs.shape[1] != WIDTH and not levels:
        values, margins = grown(outputs, len(outputs), 2, fill=np.nan).T
        intervals, points = (
            np.column_stack([values - margins, values + margins]),
            from_array(values),
        )
        return {"values": points, "medians": points, "intervals": from_array(intervals)}
    outputs = grown(outputs, len(outputs), WIDTH, fill=np.nan)
    columns = {"values": 0, "medians": MEDIAN, "intervals": slice(LOW, HIGH + 1, HIGH - LOW)}
    reply: Message = {name: from_array(outputs[:, which]) for name, which in columns.items()}
    if levels:
        table = np.column_stack([quantiles.at(outputs, level) for level in levels])
        reply |= {"levels": list(levels), "quantiles": from_array(table)}
    return reply


def _classes(target: Target, outputs: np.ndarray) -> Message:
    shares = grown(outputs, len(outputs), len(target.classes), fill=np.nan)
    # An extra first column wins, and stands for None, only in rows that have no answer.
    choices = np.column_stack([np.full(len(shares), -0.5), np.nan_to_num(shares, nan=-1)])
    labels = np.array([None, *target.classes], object)[choices.argmax(axis=1)].tolist()
    return {"values": labels, "classes": [*target.classes], "probabilities": from_array(shares)}
