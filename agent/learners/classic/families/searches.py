"""Networks whose weights are found without a gradient. Each method is a `Search`."""

import math
from typing import ClassVar

import numpy as np

from agent.learners.classic.families.refitted import Refitted, refit_options
from agent.learners.options import Option, Sizes
from agent.learners.parts.network import TANH, Layer
from agent.learners.parts.search import Cost, Search, hill_climb
from agent.learners.parts.trainer import Objective

COOLING = 0.01  # The last temperature of annealing, as a share of the first.
HEAT = 0.05  # Its first temperature, as a share of the first cost.
POPULATION = 20
MUTATED = 0.2  # The share of a child's genes that mutate.
INERTIA, PULL = 0.7298, 1.4962  # The swarm's constriction (Clerc and Kennedy 2002).


def anneal(
    cost: Cost, start: np.ndarray, evaluations: int, mutation: float, random: np.random.Generator
) -> np.ndarray:
    """Accept a rise d with the chance exp(-d / T), as T falls (Kirkpatrick and others 1983)."""
    best = here = start
    lowest = current = cost(start, math.inf)
    for temperature in HEAT * abs(current) * np.geomspace(1, COOLING, evaluations):
        mutant = here + random.normal(0, mutation, len(here))
        bound = current + temperature * random.exponential()
        if (found := cost(mutant, bound)) <= bound:
            here, current = mutant, found
            best, lowest = (here, found) if found < lowest else (best, lowest)
    return best


def breed(
    cost: Cost, start: np.ndarray, evaluations: int, mutation: float, random: np.random.Generator
) -> np.ndarray:
    """Tournaments, uniform crossover and mutation. The best of parents and children survive."""
    genes, costs = _population(cost, start, mutation, random)
    for _ in range(evaluations // POPULATION - 1):
        rivals = random.integers(POPULATION, size=(2, 2, POPULATION))
        parents = genes[np.where(costs[rivals[0]] < costs[rivals[1]], *rivals)]
        children = np.where(random.random(genes.shape) < 0.5, parents[0], parents[1])
        mutations = random.normal(0, mutation, genes.shape)
        children += mutations * (random.random(genes.shape) < max(MUTATED, 1 / len(start)))
        costs = np.append(costs, [cost(child, costs.max()) for child in children])
        survivors = np.argsort(costs, kind="stable")[:POPULATION]
        genes, costs = np.vstack([genes, children])[survivors], costs[survivors]
    return genes[costs.argmin()]


def swarm(
    cost: Cost, start: np.ndarray, evaluations: int, mutation: float, random: np.random.Generator
) -> np.ndarray:
    """Each particle is pulled to its own best place and the swarm's (Kennedy and Eberhart 1995)."""
    bests, costs = _population(cost, start, mutation, random)
    places, velocities = bests.copy(), np.zeros_like(bests)
    for _ in range(evaluations // POPULATION - 1):
        own, common = PULL * random.random((2, *bests.shape))
        pull = own * (bests - places) + common * (bests[costs.argmin()] - places)
        velocities = INERTIA * velocities + pull
        places += velocities
        found = np.array([cost(*pair) for pair in zip(places, costs, strict=True)])
        better = found < costs
        bests[better], costs[better] = places[better], found[better]
    return bests[costs.argmin()]


def _population(
    cost: Cost, start: np.ndarray, mutation: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The start, and mutants of it."""
    others = random.normal(start, mutation, (POPULATION - 1, len(start)))
    members = np.vstack([start, others])
    return members, np.array([cost(member, math.inf) for member in members])


class Searched(Refitted):
    """Layers of tanh units. Each fit searches on from the last weights."""

    search: ClassVar[Search]
    options = refit_options(
        512,
        layers=Sizes([8], "The sizes of the hidden layers.", high=128),
        evaluations=Option(500, "The most weight vectors tried in one fit.", POPULATION, 100_000),
        mutation=Option(0.1, "The standard deviation of a mutation.", high=10),
    )

    def layout(self) -> list[Layer]:
        hidden = (Layer(size, 1, TANH) for size in self.settings["layers"])
        return [Layer(len(self.read)), *hidden, self.top()]

    @property
    def row_work(self) -> int:
        return 2 * POPULATION * len(self.network.weights)

    def fit(self, signals: np.ndarray, goals: np.ndarray) -> None:
        objective, weights = Objective(self.network, signals, goals), self.network.weights
        count = min(self.settings["evaluations"], self.allowance // (len(goals) * len(weights)))
        settings = count, self.settings["mutation"], self.random()
        weights[:] = type(self).search(lambda w, _: objective.at(w).loss, weights, *settings)
        self.spent += objective.presentations * len(weights)


class Evolution(Searched):
    search = hill_climb


class Annealing(Searched):
    search = anneal


class Genetic(Searched):
    search = breed


class Swarm(Searched):
    search = swarm
