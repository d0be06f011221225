"""Learners by name. Each is loaded, and compiled, on first use."""

import pkgutil
from importlib import metadata
from typing import NamedTuple

from agent.learners.contract import Learner
from agent.wire.errors import AgentError, quote, suggest

GROUP = "manylayer.learners"  # The entry points through which other packages add theirs.


class Entry(NamedTuple):
    """Where a learner is, and its characteristics in the taxonomy of Neocleous and Schizas."""

    path: str  # Within this package.
    family: str
    adapts: str = "weights"
    structure: str = "fixed"
    guidance: str = "supervised"
    stochastic: bool = False  # Chance drives its learning, and not just its first weights.


LEARNERS = {
    "auto": Entry(
        "auto.learner:Auto",
        "constructive",
        "weights, step sizes, units, rules",
        "grows and shrinks",
        stochastic=True,
    ),
    "rule": Entry("auto.rule.learner:Rule", "constructive", "rules", "grows and shrinks"),
    "autostep": Entry("classic.linear:Autostep", "descent", "weights, step sizes"),
    "backprop": Entry("classic.backprop:Backprop", "descent"),
    "features": Entry("classic.features:Features", "stochastic", "weights, units", stochastic=True),
    "id3": Entry("classic.id3:Id3", "constructive", "tests", "grows and shrinks"),
    "idbd": Entry("classic.linear:Idbd", "descent", "weights, step sizes"),
    "lms": Entry("classic.linear:Lms", "descent"),
    "perceptron": Entry("classic.linear:Perceptron", "Hebbian"),
    "recurrent": Entry("classic.recurrent:Recurrent", "genetic", stochastic=True),
    "hebb": Entry("classic.families.hebbian:Hebb", "Hebbian", guidance="unsupervised"),
    "covariance": Entry("classic.families.hebbian:Covariance", "Hebbian", guidance="unsupervised"),
    "oja": Entry("classic.families.hebbian:Oja", "Hebbian", guidance="unsupervised"),
    "sanger": Entry("classic.families.hebbian:Sanger", "Hebbian", guidance="unsupervised"),
    "bcm": Entry(
        "classic.families.hebbian:Bcm", "Hebbian", "weights, thresholds", guidance="unsupervised"
    ),
    "instar": Entry(
        "classic.families.hebbian:Instar", "Hebbian", "prototypes", guidance="unsupervised"
    ),
    "competitive": Entry(
        "classic.families.hebbian:Competitive", "Hebbian", "prototypes", guidance="unsupervised"
    ),
    "som": Entry("classic.families.hebbian:Som", "Hebbian", "prototypes", guidance="unsupervised"),
    "reward-penalty": Entry(
        "classic.families.reinforcement:RewardPenalty",
        "reinforcement",
        guidance="reward",
        stochastic=True,
    ),
    "min-max": Entry("classic.families.min_max:MinMax", "min-max", "boxes", "grows"),
    "annealing": Entry("classic.families.searches:Annealing", "stochastic", stochastic=True),
    "boltzmann": Entry(
        "classic.families.boltzmann:Boltzmann",
        "stochastic",
        guidance="unsupervised",
        stochastic=True,
    ),
    "evolution": Entry("classic.families.searches:Evolution", "genetic", stochastic=True),
    "genetic": Entry("classic.families.searches:Genetic", "genetic", stochastic=True),
    "swarm": Entry("classic.families.searches:Swarm", "artificial life", stochastic=True),
    "cascade": Entry("classic.families.cascade:Cascade", "constructive", "weights, units", "grows"),
    "pruning": Entry(
        "classic.families.pruning:Pruning", "destructive", "weights, links", "shrinks"
    ),
}

_added: dict[str, str] = {}


def names() -> list[str]:
    """The built-in learners, and then those of the installed packages."""
    _added.update({point.name: point.value for point in metadata.entry_points(group=GROUP)})
    return list(LEARNERS | _added)


def find(name: str) -> type[Learner]:
    if name not in LEARNERS and name not in _added and name not in (known := names()):
        hint = suggest(name, known) or f"; choose from {', '.join(known)}"
        raise AgentError("bad_request", f"there is no learner {quote(name)}{hint}")
    path = f"{__package__}.{LEARNERS[name].path}" if name in LEARNERS else _added[name]
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError) as error:
        message = f"the learner {quote(name)} cannot be loaded from {path}: {error}"
        raise AgentError("bad_request", message) from error
