"""The supervised families of the taxonomy, against answers that are known."""

from collections import Counter

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from agent import Agent, checks
from agent.learners import registry
from agent.learners.classic.families import searches
from agent.learners.classic.families.descent import RULES, Energy, descend
from agent.learners.parts.network import TANH, Layer, Network
from agent.learners.parts.search import hill_climb
from agent.learners.parts.trainer import Objective
from clients.experiments import puzzles

FAMILIES = [name for name, entry in registry.LEARNERS.items() if "families" in entry.path]


def taught(learner, X, y, **options):
    agent = Agent()
    agent.define("c", learner=learner, **options)
    agent.learn_many("c", X, y)
    return agent


def error(agent, X, y):
    return np.mean(agent.predict_many("c", X).values != y)


def nodes(agent):
    return {node["name"]: node for node in agent.snapshot()["nodes"]}


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_of_descent_finds_the_least_squares_solution(rule):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 4)) @ (np.eye(4) + 0.3)
    y = X @ [1, -2, 0, 3] + 5 + random.normal(size=200)
    options = {"layers": [], "scale": False, "every": 200, "epochs": 300}
    agent = taught("backprop", X, y, training="batch", descent=rule, **options)
    design = np.column_stack([np.ones(200), X])
    fitted = design @ np.linalg.lstsq(design, y)[0]
    assert agent.predict_many("c", X).values == pytest.approx(fitted, abs=2e-3)
    assert nodes(agent)["c"]["presentations"] <= 300 * 200


def test_the_gradient_and_the_curvature_are_the_numerical_ones():
    random, network = (
        np.random.default_rng(0),
        Network.of([Layer(2), Layer(3, 1, TANH), Layer(1, 1)]),
    )
    objective = Objective(network, random.normal(size=(9, 2)), random.normal(size=(9, 1)))
    weights, vector = random.normal(size=(2, len(network.weights)))
    energy = Energy(objective, weights, 100)
    numerical = approx_fprime(weights, lambda w: energy(w)[0])
    assert energy(weights)[1] == pytest.approx(numerical, abs=1e-5)
    J = approx_fprime(weights, lambda w: objective.at(w).responses[:, 0])
    assert energy.gauss_newton(weights)(vector) == pytest.approx(J.T @ J @ vector / 9, abs=1e-4)


@pytest.mark.parametrize("rule", ["stochastic", "bfgs"])
def test_a_perturbation_shakes_descent_off_a_flat_spot(rule):
    signals, goals = np.array([[-1.0, -1], [-1, 1], [1, -1], [1, 1]]), np.c_[[-1.0, 1, 1, -1]]
    wrong = []
    for perturbation in (0.0, 0.5):
        network = Network.of([Layer(2), Layer(4, 1, TANH), Layer(1, 1)])
        objective = Objective(network, signals, goals)
        descend(objective, 2000, np.random.default_rng(0), rule, 0.1, perturbation)
        wrong.append(objective.at(network.weights).wrong)
    assert wrong == [4, 0]


@pytest.mark.parametrize("rule", ["newton", "levenberg-marquardt"])
def test_descent_keeps_the_contract(rule):
    options = {"layers": [3], "rows": 50, "every": 100, "epochs": 40, "perturbation": 0.1}
    checks.restoring_equals_never_stopping(
        "backprop", "class", training="batch", descent=rule, **options
    )


def test_reward_penalty_learns_from_right_or_wrong_alone():
    X = np.random.default_rng(0).normal(size=(4000, 4))
    y = np.array(list("abcd"))[X.argmax(axis=1)]
    assert error(taught("reward-penalty", X[:3000], y[:3000].tolist()), X[3000:], y[3000:]) < 0.08
    # Whichever of the three classes that it did not try is the label, it learns the same.
    ends = [taught("reward-penalty", X[:51], [*y[:50].tolist(), last]) for last in "abcd"]
    answers = Counter(end.predict_many("c", X[:1]).probabilities.tobytes() for end in ends)
    assert sorted(answers.values()) == [1, 3]


def test_min_max_finds_known_regions_with_boxes_that_stay_apart():
    X = np.random.default_rng(0).random((4000, 2))
    y = np.where(
        (np.abs(X - 0.3) < 0.2).all(axis=1), "square", np.where(X[:, 0] > 0.7, "side", "no")
    )
    agent = taught("min-max", X[:3000], y[:3000].tolist())
    assert error(agent, X[3000:], y[3000:]) < 0.03 and nodes(agent)["c boxes"]["size"] < 150
    lows, highs, classes, _ = agent.core.graph.get("c").learner.boxes
    overlap = ((lows[:, None] < highs) & (lows < highs[:, None])).all(axis=2)
    assert not (overlap & (classes[:, None] > classes) & (classes >= 0)).any()


def test_annealing_escapes_a_minimum_that_holds_a_climber():
    def wells(x, bound):
        return 10 + min((x[0] + 1) ** 2, (x[0] - 1) ** 2 - 0.5)

    for seed in range(5):
        stuck, free = (
            search(wells, np.array([-1.0]), 2000, 0.25, np.random.default_rng(seed))[0]
            for search in (hill_climb, searches.anneal)
        )
        assert (stuck, free) == pytest.approx((-1, 1), abs=0.1)


@pytest.mark.parametrize("bits", [2, 3])
@pytest.mark.parametrize("learner", ["evolution", "annealing", "genetic", "swarm"])
def test_searches_learn_xor_and_parity(learner, bits):
    X, y = puzzles.parity(400, 0, bits)
    assert error(taught(learner, X, y), X, y) == 0


def test_cascade_untangles_two_spirals_with_a_layer_for_each_unit():
    X, y = puzzles.spirals(194, 0)
    agent = taught("cascade", np.tile(X, (12, 1)), np.tile(y, 12))
    assert error(agent, X, y) < 0.01 and error(agent, *puzzles.spirals(1000, 1)) < 0.25
    units = [node["layer"] for name, node in nodes(agent).items() if name.startswith("c unit")]
    assert len(units) > 5 and units == list(range(1, len(units) + 1))
    assert [event for event in agent.events() if event["type"] == "grew"][-1]["units"] == len(units)


def test_pruning_keeps_the_accuracy_with_fewer_weights():
    X = np.random.default_rng(0).normal(size=(1500, 6))
    y = X[:, 0] * X[:, 1] > 0
    whole, pruned = (taught("pruning", X[:500], y[:500], cut=cut, every=500) for cut in (0, 0.25))
    assert error(pruned, X[500:], y[500:]) <= error(whole, X[500:], y[500:]) < 0.2
    assert nodes(pruned)["c"]["weights"] < nodes(whole)["c"]["weights"] / 2


def test_fits_grow_rare_on_a_steady_stream_and_resume_after_a_change():
    X, y = puzzles.plane(12_000, 0)
    y ^= np.random.default_rng(1).random(len(y)) < 0.1
    agent, spent = taught("annealing", X[:1], y[:1], layers=[], evaluations=200, rows=256), [0]
    for part in (slice(1, 2000), slice(2000, 9000), slice(9000, 11_000)):
        agent.learn_many("c", X[part], y[part])
        spent.append(agent.stats("c")["work"])
    assert spent[3] - spent[2] < spent[1] / 3
    agent.learn_many("c", X[11_000:11_500], ~y[11_000:11_500])
    assert error(agent, X[11_500:], ~y[11_500:]) < 0.2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("learner", FAMILIES)
def test_the_largest_numbers_leave_answers_finite(learner):
    X = np.random.default_rng(0).uniform(-1, 1, (40, 3)) * [1e100, 1e-100, 1]
    for kind in registry.find(learner).kinds:
        y = {"number": X[:, 0], "class": X[:, 2] > 0, "features": None}[kind]
        light = {"every": 35} if "every" in registry.find(learner).options else {}
        answers = taught(learner, X, y, kind=kind, scale=False, **light).predict_many("c", X)
        assert np.isfinite(answers.probabilities if kind == "class" else answers.values).all()
