"""Units as a flat list of steps, which kernels run on one concept's columns."""

from collections.abc import Mapping

import numpy as np

from agent.inputs.rows import Column
from agent.kernels import kernel, part
from agent.learners.auto.rule.units import Unit
from agent.wire.limits import MAGNITUDE

ADD_INPUT, ADD_UNIT, END_SUM, END_THRESHOLD = range(4)
STEP = np.dtype([("action", "i4"), ("index", "i4"), ("weight", "f8")], align=True)


def assemble(units: list[Unit], slots: Mapping[Column, int]) -> np.ndarray:
    """The steps for a lineage. They leave each unit's value at its place in the lineage."""
    places = {unit.id: place for place, unit in enumerate(units)}
    steps = []
    for place, unit in enumerate(units):
        for source, weight in unit.terms:
            if isinstance(source, Unit):
                steps.append((ADD_UNIT, places[source.id], weight))
            else:
                steps.append((ADD_INPUT, slots[source], weight))
        steps.append((END_THRESHOLD if unit.sharp else END_SUM, place, unit.bias))
    return np.array(steps, STEP)


@part
def evaluate(
    steps: np.ndarray, row: np.ndarray, fills: np.ndarray, activations: np.ndarray
) -> bool:
    """Compute each unit's value, with `fills` for missing inputs. Return whether any was."""
    total, missing = 0.0, False
    for index in range(len(steps)):
        step = steps[index]
        if step.action == ADD_UNIT:
            total += step.weight * activations[step.index]
        elif step.action == ADD_INPUT:
            value = row[step.index]
            if value != value:
                value, missing = fills[step.index], True
            total += step.weight * value
        else:
            total = min(max(total + step.weight, -MAGNITUDE), MAGNITUDE)
            activations[step.index] = total if step.action == END_SUM else 1.0 * (total > 0)
            total = 0.0
    return missing


@kernel
def evaluate_rows(
    steps: np.ndarray, values: np.ndarray, fills: np.ndarray, activations: np.ndarray
) -> None:
    for row in range(len(values)):
        evaluate(steps, values[row], fills, activations[row])


def activations_of(
    units: list[Unit], slots: Mapping[Column, int], values: np.ndarray, fills: np.ndarray
) -> np.ndarray:
    """A lineage's values, as (rows, units)."""
    activations = np.empty((len(values), len(units)))
    evaluate_rows(assemble(units, slots), values, fills, activations)
    return activations
