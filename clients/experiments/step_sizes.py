"""Sutton's IDBD on the tracking task: learned step sizes against the best fixed ones."""

from functools import partial
from typing import Any

import numpy as np

import streams
from clients.experiments.lab import Lab, defined, errors
from clients.experiments.report import Figure, Plot, Report

PLAIN = {"scale": False, "bias": False, "guard": False}  # The equations as published.
RELEVANT = [f"x{index}" for index in range(5)]
SHARED_STEPS = (0.01, 0.02, 0.03, 0.04, 0.05)
RELEVANT_STEPS = (0.05, 0.075, 0.1, 0.13, 0.16, 0.2, 0.25)


def tracking_error(examples: int, options: dict[str, Any], seed: int) -> float:
    """The mean squared error over the last third."""
    found = errors(defined("drift", options, seed), "drift", streams.drift(seed, examples).chunks())
    return found[-examples // 3 :].mean()


def step_sizes(examples: int, meta_step: float, seed: int) -> np.ndarray:
    """After each chunk: the examples so far, and the relevant and other inputs' mean step size."""
    agent = defined("drift", {"learner": "idbd", "meta_step": meta_step, **PLAIN}, seed)
    history = []
    for X, y in streams.drift(seed, examples).chunks():
        agent.learn_many("drift", X, y)
        steps = np.array([edge["step_size"] for edge in agent.snapshot()["edges"]])
        history.append((agent.stats("drift")["examples"], steps[:5].mean(), steps[5:].mean()))
    return np.array(history)


def run(lab: Lab) -> Report:
    trial, lms = partial(tracking_error, lab.size(30_000, 12_000)), {"learner": "lms", **PLAIN}
    trials: dict[Any, Any] = {
        "auto": partial(trial, {}),
        "idbd": partial(trial, {"learner": "idbd", **PLAIN}),
        "autostep": partial(trial, {"learner": "autostep", "scale": False, "bias": False}),
        "steps": partial(step_sizes, *lab.size((250_000, 0.001), (50_000, 0.005))),
    }
    for step in SHARED_STEPS:
        trials["all", step] = partial(trial, {**lms, "step": step})
    for step in RELEVANT_STEPS:
        trials["relevant", step] = partial(trial, {**lms, "step": step, "inputs": RELEVANT})
    found = lab.over_seeds(10, trials)

    shared = {step: np.mean(found["all", step]) for step in SHARED_STEPS}
    relevant = {step: np.mean(found["relevant", step]) for step in RELEVANT_STEPS}
    best_shared, best = (min(sweep, key=sweep.__getitem__) for sweep in (shared, relevant))
    examples, *steps = np.mean(found["steps"], axis=0).T
    figures = [
        Figure("MSE with the best fixed step size", "3.5", found["all", best_shared]),
        Figure("MSE with IDBD", "1.5", found["idbd"], found["auto"]),
        Figure("MSE with Autostep", "", found["autostep"]),
        Figure("Learned step size: relevant inputs", "0.13", [s[-1, 1] for s in found["steps"]]),
        Figure(
            "Learned step size: other inputs",
            "near 0",
            [s[-1, 2] for s in found["steps"]],
            format=".4f",
        ),
        Figure("Best fixed step size on the relevant inputs", "near 0.13", [best]),
        Figure("MSE with that step size", "", found["relevant", best]),
        Figure("MSE with 0.13", "near the best", found["relevant", 0.13]),
    ]
    learned = {"relevant inputs": (examples, steps[0]), "other inputs": (examples, steps[1])}
    sweeps = {
        "all inputs": (SHARED_STEPS, list(shared.values())),
        "relevant inputs only": (RELEVANT_STEPS, list(relevant.values())),
    }
    plots = [
        Plot("IDBD's step sizes", "examples", "step size", learned),
        Plot("Fixed step sizes", "step size", "MSE", sweeps),
    ]
    return Report("Sutton: learning step sizes on a drifting target", figures, plots)
