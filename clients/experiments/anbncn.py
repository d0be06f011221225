"""Chalup and Blair: a recurrent network evolved on a^n b^n c^n, in stages or directly."""

from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

import streams
from agent import Agent
from clients.experiments.lab import Lab, defined, node
from clients.experiments.report import Figure, Plot, Report
from streams.anbncn import spelled

EVERY, EVALUATIONS = 400, 10  # Rows between fits, and mutants for each row.
RECURRENT = {
    "learner": "recurrent",
    "opener": "a",
    "scale": False,
    "seed": 0,
    "every": EVERY,
    "evaluations": EVALUATIONS,
    "restart": 0,
}


class Outcome(NamedTuple):
    solved: bool
    evaluations: float = np.nan
    generalises: float = np.nan
    negative: float = np.nan  # Self-weights below 0.
    trajectory: Any = None


def is_right(agent: Agent, X: np.ndarray, y: np.ndarray) -> bool:
    """Whether all that follows a b or a c is predicted, before it is learned."""
    return bool((agent.learn_many("anbncn", X, y).values == y)[X[:, 0] > 0].all())


def trial(depth: int, budget: int, options: dict[str, Any], seed: int) -> Outcome:
    """Teach until a whole stretch between two fits, with a string of each depth, is right."""
    agent, rows = defined("anbncn", options, seed), budget // EVALUATIONS
    stream = streams.anbncn(seed, rows + 2 * EVERY, depth=depth).chunks()
    X, y = map(np.concatenate, zip(*stream, strict=True))
    starts = np.flatnonzero(np.diff(X[:, 0], prepend=1) < 0)
    for start in range(0, rows + 1, EVERY):
        lengths = np.diff(starts[(starts >= start) & (starts <= start + EVERY)])
        piece = slice(start, start + EVERY)
        if is_right(agent, X[piece], y[piece]) and len(set(lengths)) == depth:
            break
    else:
        return Outcome(False)
    if not options:
        return Outcome(True)
    # All that follows is shorter than a stretch, so the weights stay as they are.
    rest = slice(piece.stop, starts[starts >= piece.stop][0])
    agent.learn_many("anbncn", X[rest], y[rest])
    trajectory = []
    for x, label in zip(*spelled([depth]), strict=True):
        agent.learn("anbncn", x, label)
        trajectory.append(node(agent, "state")["state"])
    negative = sum(weight < 0 for weight in node(agent, "self_weights")["self_weights"])
    evaluations = node(agent, "evaluations")["evaluations"]
    return Outcome(True, evaluations, is_right(agent, *spelled([depth + 1])), negative, trajectory)


def run(lab: Lab) -> Report:
    depth, budget, restart = lab.size((8, 300_000, 50_000), (4, 20_000, 10_000))
    trials = {
        "staged": partial(trial, depth, budget, RECURRENT),
        "direct": partial(trial, depth, budget, {**RECURRENT, "staged": False}),
        "restarts": partial(trial, depth, 10 * budget, {**RECURRENT, "restart": restart}),
        "auto": partial(trial, depth, budget, {}),
    }
    found = lab.over_seeds(20, trials)

    def of(field: str, *names: str) -> list[list[float]]:
        return np.transpose([[getattr(o, field) for o in found[name]] for name in names]).tolist()

    both = "staged", "direct"
    figures = [
        Figure(
            f"Solved depth {depth}: staged / direct",
            "58% / 25%",
            of("solved", *both),
            of("solved", "auto"),
            ".0%",
        ),
        Figure(
            "Evaluations to a solution: staged / direct",
            "staged is faster",
            of("evaluations", *both),
            format=",.0f",
        ),
        Figure(
            f"Solutions right at depth {depth + 1}: staged / direct",
            "30% / 60%",
            of("generalises", *both),
            format=".0%",
        ),
        Figure(
            "Negative self-weights, of 3: staged / direct",
            "direct oscillates more",
            of("negative", *both),
            format=".1f",
        ),
        Figure("Solved, staged with restarts", "", of("solved", "restarts"), format=".0%"),
        Figure(
            "Evaluations to a solution, with restarts",
            "",
            of("evaluations", "restarts"),
            format=",.0f",
        ),
    ]
    solved = {}
    for name in (*both, "restarts"):
        times = np.sort([0] + [o.evaluations for o in found[name] if o.solved])
        solved[name] = times, np.arange(len(times)) / len(found[name])
    plots = [Plot("Success", "evaluations", "share of seeds solved", solved)]
    for name in both:
        for outcome in [o for o in found[name] if o.solved][:1]:
            units = zip(count(1), np.transpose(outcome.trajectory))
            lines = {f"unit {unit}": (np.arange(1, 3 * depth + 1), path) for unit, path in units}
            plots.append(
                Plot(
                    f"A {name} solution",
                    f"symbol of the string of depth {depth}",
                    "activation",
                    lines,
                )
            )
    return Report("Chalup and Blair: predicting a^n b^n c^n", figures, plots)
