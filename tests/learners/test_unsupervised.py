"""The rules that learn without labels, against answers that are known."""

import itertools

import numpy as np
import pytest
from scipy.stats import entropy

from agent import Agent, AgentError
from clients.experiments.rules import on_a_layer


def taught(X, learner, **options):
    agent = Agent()
    agent.define("layer", learner=learner, **options)
    agent.learn_many("layer", X, None)
    return agent


def outputs(agent, X):
    return agent.predict_many("layer", X).values


def weights(agent, width):
    """Of linear units, read off their answers to each input alone."""
    return (outputs(agent, np.eye(width)) - outputs(agent, np.zeros((1, width)))).T


def ellipsoid():
    """Examples, and NumPy's principal components of them, largest first."""
    random = np.random.default_rng(0)
    turn = np.linalg.qr(random.normal(size=(5, 5)))[0]
    X = random.normal(size=(10_000, 5)) * [4, 2.5, 1.5, 0.5, 0.2] @ turn
    return X, np.linalg.eigh(np.cov(X.T))[1].T[::-1]


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_sanger_finds_the_principal_components_in_order(unit):
    X, components = ellipsoid()
    found = weights(taught(unit * X, "sanger", units=3, scale=False), 5)
    assert np.abs(found @ components.T) == pytest.approx(np.eye(3, 5), abs=0.1)


@pytest.mark.parametrize("units", [1, 3])
def test_oja_spans_the_principal_components(units):
    X, components = ellipsoid()
    found = weights(taught(X, "oja", units=units, scale=False), 5)
    assert found.T @ found == pytest.approx(components[:units].T @ components[:units], abs=0.1)


def test_hebb_follows_the_mean_where_covariance_ignores_it():
    X, components = ellipsoid()
    for rule, expected in [("hebb", components[4]), ("covariance", components[0])]:
        (found,) = weights(taught(X + 10 * components[4], rule, scale=False), 5)
        assert abs(found @ expected) == pytest.approx(1, abs=0.02)


def test_bcm_units_answer_one_of_four_patterns_with_one_over_its_chance():
    patterns = np.eye(4) + 0.2
    X = patterns[np.random.default_rng(0).integers(4, size=16_000)]
    answers = np.sort(outputs(taught(X, "bcm", scale=False), patterns), axis=0)
    assert np.median(answers[-1]) == pytest.approx(4, abs=0.8) and answers[:-1].max() < 0.4


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rule", ["instar", "competitive", "som"])
def test_prototypes_find_the_clusters(rule, seed):
    random = np.random.default_rng(seed)
    centres = np.array([[0, 0], [0, 6], [6, 0], [6, 6], [12, 0], [12, 6]]) + 100
    which = random.integers(6, size=3000)
    X = centres[which] + random.normal(0, 0.5, (3000, 2))
    agent = taught(X, rule, units=6, **{"across": 3} if rule == "som" else {})
    owners = outputs(agent, centres).argmax(axis=1)
    assert len(set(owners)) == 6 and (outputs(agent, X).argmax(axis=1) == owners[which]).all()


def test_a_map_keeps_neighbours_together():
    X, line = np.random.default_rng(0).random((3000, 1)), np.linspace(0, 1, 100)[:, None]
    winners = outputs(taught(X, "som", units=10, across=1), line).argmax(axis=1)
    assert list(dict.fromkeys(winners.tolist())) in (list(range(10)), list(range(9, -1, -1)))


def test_a_boltzmann_machine_learns_a_small_distribution():
    states = np.array(list(itertools.product([0.0, 1.0], repeat=4)))
    chances = np.full(16, 0.01)
    chances[[0b0011, 0b1100, 0b1111]] = 0.37, 0.3, 0.2
    X = np.random.default_rng(0).choice(states, 20_000, p=chances)
    learner = taught(X, "boltzmann", units=8).core.graph.get("layer").learner
    hidden = 1 + np.exp(learner.hidden_biases + states @ learner.weights.T)
    model = np.exp(states @ learner.visible_biases) * hidden.prod(axis=1)
    independent = np.where(states, X.mean(axis=0), 1 - X.mean(axis=0)).prod(axis=1)
    assert entropy(chances, model) < entropy(chances, independent) / 5


def test_a_layer_makes_a_later_concept_faster():
    assert (
        on_a_layer("competitive", "backprop", 0).sum() < on_a_layer(None, "backprop", 0).sum() / 2
    )


def test_a_layer_is_drawn_under_its_reader():
    api = Agent()
    X = np.random.default_rng(0).normal(size=(50, 2))
    api.define("layer", learner="som")
    api.learn_many("layer", X, None)
    api.define("later", learner="lms", parents=["layer"], inputs=[])
    api.learn_many("later", X, X[:, 0])
    nodes = {node["name"]: node for node in api.snapshot()["nodes"]}
    assert [nodes[name]["layer"] for name in ("x0", "layer", "later")] == [0, 1, 2]
    assert len(api.predict("layer", X[0]).value) == nodes["layer"]["size"] == 16
    with pytest.raises(AgentError, match="no label"):
        api.learn("layer", X[0], 1.0)
