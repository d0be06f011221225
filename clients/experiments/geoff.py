"""Sutton's four solutions to stationary GEOFF, and then the nonstationary challenge."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import streams
from clients.experiments.lab import Lab, defined, errors
from clients.experiments.report import Figure, Plot, Report, curve

Options = dict[str, Any]

SEARCH = {"replace": 0.005}  # Mahmood and Sutton's rate.
UNSUPERVISED = {"unsupervised": 0.01, **SEARCH}
BACKPROP = {
    "learner": "backprop",
    "layers": [100],
    "activation": "sigmoid",
    "step": 0.05,
    "scale": False,
    "seed": 0,
}


class Comparison(NamedTuple):
    title: str
    paper: str
    task: Options
    learners: dict[str, Options]


def features(units: int, **options: Any) -> Options:
    return {"learner": "features", "units": units, "scale": False, "seed": 0, **options}


def comparisons(wide: int) -> list[Comparison]:
    """Each solution beside the one before it. `wide` stands for Sutton's 1,000 features."""
    few, many = {"units": 20, "period": None}, {"units": wide // 2, "period": None}
    uneven = {"units": 100, "period": None, "density": np.linspace(0.1, 0.9, 20)}
    static = {f"{units:,}": features(units) for units in (wide // 10, 3 * wide // 10, wide)}
    searched = {"static": features(wide // 10), "generate and test": features(wide // 10, **SEARCH)}
    gradients = {
        "search": features(wide, **SEARCH),
        "backprop": features(wide, gradient="backprop"),
        "modified": features(wide, gradient="modified"),
        "modified and search": features(wide, gradient="modified", **SEARCH),
    }
    unsupervised = {
        "search": features(200, **SEARCH),
        "unsupervised": features(200, protect=False, **UNSUPERVISED),
        "protected": features(200, **UNSUPERVISED),
    }
    changing = {
        "linear": {"learner": "autostep"},
        "static": features(200),
        "search": features(200, **SEARCH),
        "backprop": BACKPROP,
        "continual": {**BACKPROP, "replace": 1e-5},
    }
    return [
        Comparison("1. Static features", "more is better", few, static),
        Comparison(f"2. {wide // 10} features", "search is better", few, searched),
        Comparison(f"3. {wide:,} features", "both help", many, gradients),
        Comparison("4. Uneven inputs", "unsupervised helps", uneven, unsupervised),
        Comparison("Nonstationary", "unmet", {}, changing),
    ]


def trial(examples: int, task: Options, options: Options, seed: int) -> np.ndarray:
    """The mean squared error in each hundredth of the run. Bits are shown as -1 and 1."""
    stream = streams.geoff(seed, examples, **task)

    def signed() -> Iterator[tuple[np.ndarray, ...]]:
        return ((2 * X - 1, *rest) for X, *rest in stream.generate())

    found = errors(defined("geoff", options, seed), replace(stream, generate=signed))
    return found.reshape(100, -1).mean(axis=1)


def run(lab: Lab) -> Report:
    compared = comparisons(lab.size(1000, 200))
    lengths = [lab.size(100_000, 10_000)] * 4 + [lab.size(500_000, 10_000)]
    runs = {
        (one.title, name): (length, one.task, options)
        for one, length in zip(compared, lengths, strict=True)
        for name, options in {**one.learners, "auto": {}}.items()
    }
    # Comparisons share some of their runs, and each of those is made once.
    found = lab.over_seeds(3, {repr(run): partial(trial, *run) for run in runs.values()})
    report = Report("Sutton: finding features online (MSE over the last fifth of each run)", [])
    for one, length in zip(compared, lengths, strict=True):
        results = {
            name: np.array(found[repr(runs[one.title, name])]) for name in [*one.learners, "auto"]
        }
        *ours, auto = (seeds[:, -20:].mean(axis=1) for seeds in results.values())
        name = f"{one.title}: {' / '.join(one.learners)}"
        report.figures.append(Figure(name, one.paper, np.transpose(ours).tolist(), auto.tolist()))
        x = np.linspace(0, length, 51)[1:]
        lines = {name: (x, curve(seeds)[1]) for name, seeds in results.items()}
        report.plots.append(Plot(one.title, "examples", "MSE", lines, "y"))
    return report
