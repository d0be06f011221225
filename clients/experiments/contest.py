"""Supervised learners on the same examples: each one's error, examples needed and time."""

import functools
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numba.core import event

from agent import AgentError
from agent.learners import registry
from clients.experiments.lab import defined

Examples = list[tuple[Any, Any]]  # Batches of (X, y).

PROGRESS = 0.75  # The goal lies this share of the way from the baseline to the best late error.
WINDOW = 50  # The fewest examples over which the goal must be met.
DESCENT = {"learner": "backprop", "training": "batch", "layers": [8], "rows": 512, "seed": 0}


class Run(NamedTuple):
    errors: np.ndarray  # For each example: 1 for a wrong class, or a number's absolute error.
    seconds: float


class Standing(NamedTuple):
    error: float
    late_error: float  # Over the last quarter.
    needed: float  # Examples, or NaN if it never met the goal.
    seconds: float


@functools.cache
def contestants(kind: str) -> dict[str, dict[str, Any]]:
    """How to define each learner of this kind, and each of backprop's rules of descent."""
    entrants: dict[str, dict[str, Any]] = {}
    for name in registry.names():
        if kind in (learner := registry.find(name)).kinds:
            entrants[name] = {"learner": name} | ({"seed": 0} if "seed" in learner.options else {})
    for rule in registry.find("backprop").options["descent"].choices:
        entrants[f"backprop/{rule}"] = DESCENT | {"descent": rule}
    entrants["backprop/perturbed"] = DESCENT | {"descent": "bfgs", "perturbation": 0.3}
    return entrants


def race(name: str, kind: str, examples: Examples, seed: int) -> Run:
    """Each example is predicted and then learned. No answer counts as wrong, or as 0.

    A run in which a kernel had to be compiled or loaded is made again, to time learning alone.
    """
    agent, answers = defined("target", contestants(kind)[name] | {"kind": kind}, seed), list[Any]()
    with event.install_recorder("numba:compiler_lock") as compiling:
        start = time.thread_time()
        for batch in examples:
            try:
                told = agent.learn_many("target", *batch)
            except AgentError as error:
                raise error.at(sum(map(len, answers))) from None
            answers.append(told.values if told.medians is None else told.medians)
        seconds = time.thread_time() - start
    if compiling.buffer:
        return race(name, kind, examples, seed)
    return Run(_errors(np.concatenate(answers), _labels(examples), kind), seconds)


def baseline(kind: str, examples: Examples) -> float:
    """The error of the best constant answer, chosen in hindsight."""
    labels = _labels(examples)
    if kind == "number":
        return float(_errors(np.median(labels), labels, kind).mean())
    return float(1 - np.unique(labels, return_counts=True)[1].max() / len(labels))


def standings(runs: Mapping[str, Run], constant: float) -> tuple[float, dict[str, Standing]]:
    """The goal, which is NaN if no learner ends below the baseline, and how each one did."""
    late = {
        name: float(run.errors[3 * len(run.errors) // 4 :].mean()) for name, run in runs.items()
    }
    best = min(late.values())
    goal = constant - PROGRESS * (constant - best) if best < constant else np.nan
    return goal, {
        name: Standing(float(run.errors.mean()), late[name], needed(run.errors, goal), run.seconds)
        for name, run in runs.items()
    }


def needed(errors: np.ndarray, goal: float) -> float:
    """The least n such that the next n examples, and at least 50, meet the goal on average."""
    starts = np.arange(3 * len(errors) // 4 + 1)
    ends = np.minimum(starts + np.maximum(starts, WINDOW), len(errors))
    sums = np.append(0, np.cumsum(errors))
    met = np.flatnonzero(sums[ends] - sums[starts] <= goal * (ends - starts))
    return float(met[0]) if len(met) else np.nan


def _labels(examples: Examples) -> np.ndarray:
    return np.concatenate([np.asarray(y, object) for _, y in examples])


def _errors(answers: Any, labels: np.ndarray, kind: str) -> np.ndarray:
    if kind == "class":
        return (answers != labels).astype(float)
    return np.abs(np.nan_to_num(answers) - labels.astype(float))
