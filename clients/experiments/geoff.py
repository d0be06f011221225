"""Sutton's four solutions to stationary GEOFF, and then the nonstationary challenge."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

import streams
from clients.experiments.lab import Lab, defined, errors
from clients.experiments.report import Figure, Plot, Report, curve

Options = dict[str, Any]

SEARCH = {"replace": 0.005}  # Mahmood and Sutton's rate.
UNSUPERVISED = {"unsupervised": 0.3, **SEARCH}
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


def trial(examples: int, comparison: Comparison, seed: int) -> dict[str, np.ndarray]:
    """Each learner's mean squared error in each chunk. Bits are shown as -1 and 1."""
    learners = {**comparison.learners, "auto": {}}
    agents = {name: defined("geoff", options, seed) for name, options in learners.items()}
    found = [
        [errors(agent, "geoff", [(2 * X - 1, y)]).mean() for agent in agents.values()]
        for X, y in streams.geoff(seed, examples, **comparison.task).chunks()
    ]
    return dict(zip(agents, np.transpose(found), strict=True))


def run(lab: Lab) -> Report:
    compared, trials = comparisons(lab.size(1000, 200)), {}
    for one in reversed(compared):
        examples = lab.size(100_000 if one.task else 500_000, 5000)
        trials[one.title] = partial(trial, examples, one)
    found = lab.over_seeds(3, trials)
    report = Report("Sutton: finding features online (MSE over the last fifth of each run)", [])
    for one in compared:
        seeds = found[one.title]
        last = np.array([[mse[-len(mse) // 5 :].mean() for mse in s.values()] for s in seeds])
        name = f"{one.title}: {' / '.join(one.learners)}"
        report.figures.append(Figure(name, one.paper, last[:, :-1].tolist(), last[:, -1].tolist()))
        curves = {name: curve([s[name] for s in seeds], lab.size(50, 5)) for name in seeds[0]}
        report.plots.append(Plot(one.title, "thousands of examples", "MSE", curves, "y"))
    return report
