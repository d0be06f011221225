"""The rule as a learner of its own."""

import numpy as np
import pytest

from agent import Agent, checks


def taught(X, y, agent=None, concept="c"):
    agent = agent or Agent()
    agent.define(concept, learner="rule")
    agent.learn_many(concept, X, y)
    return agent


def nodes(agent, type="concept"):
    return {node["name"]: node for node in agent.snapshot()["nodes"] if node["type"] == type}


def rule(agent, concept="c"):
    return nodes(agent)[concept]["rule"]


def bits(count, seed=0):
    return dict(zip("abc", np.random.default_rng(seed).random((3, count)) < 0.5, strict=True))


def with_xor():
    X = bits(300)
    agent = taught(X, X["a"] & X["b"], concept="both")
    return taught(X, X["a"] ^ X["b"], agent, "xor"), X


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        (lambda t: t > 30, "temperature > 30"),
        (lambda t: t < 30, "temperature < 30"),
        (lambda t: np.where(t > 30, "hot", "mild"), "hot if temperature > 30, else mild"),
        (lambda t: 1.8 * t + 32, "1.8 temperature + 32"),
    ],
)
def test_a_rule_on_a_continuous_input_reads_well(label, expected):
    temperature, other = np.random.default_rng(0).uniform(0, 45, (2, 3000))
    temperature[0] = 10
    agent = taught({"temperature": temperature, "other": other}, label(temperature))
    if ">" in expected or "<" in expected:
        written = rule(agent)
        threshold = next(word for word in written.replace(",", "").split() if word[0].isdigit())
        assert float(threshold) == pytest.approx(30, abs=0.1)
        assert written.replace(threshold, "30") == expected
    else:
        assert rule(agent) == expected


@pytest.mark.parametrize("unit", [1.0, 1e4, 1e-6])
def test_a_category_and_a_threshold_in_any_unit(unit):
    random = np.random.default_rng(1)
    colour, size = random.choice(["red", "green", "blue"], 4000), random.uniform(0, 10, 4000)
    X, y = {"colour": colour, "size": unit * size}, (colour == "red") & (size > 3)
    agent = taught({name: column[:2000] for name, column in X.items()}, y[:2000])
    assert np.mean(agent.predict_many("c", X).values[2000:] != y[2000:]) < 0.005
    assert "colour=red" in rule(agent) and "green" not in rule(agent)


def test_three_inputs_are_found_among_a_thousand():
    X = np.random.default_rng(0).normal(size=(400, 1000))
    agent = taught(X, 3 * X[:, 5] - X[:, 500] + 2 * X[:, 999])
    assert rule(agent) == "3 x5 + 2 x999 - x500"


def test_probabilities_follow_the_errors_of_each_answer():
    X, chance = bits(3000), np.random.default_rng(1).random(3000)
    agent = taught(X, chance < np.where(X["a"], 0.8, 0.02))
    assert agent.predict("c", {"a": True}).probabilities[True] == pytest.approx(0.8, abs=0.04)
    assert agent.predict("c", {"a": False}).probabilities[True] == pytest.approx(0.02, abs=0.015)
    assert agent.predict("c", {}).probabilities[True] == pytest.approx(0.5, abs=0.25)


def test_a_rare_class_outlasts_the_buffer():
    a = np.random.default_rng(0).random(30_000)
    agent = taught({"a": a}, a > 0.999)
    assert [agent.predict("c", {"a": a}).value for a in (0.998, 0.9998)] == [False, True]


def test_a_moved_threshold_is_followed_long_before_the_buffer_turns_over():
    a = np.random.default_rng(0).integers(50, size=2150)
    agent = taught({"a": a}, a > np.where(np.arange(2150) < 2000, 30, 20))
    assert rule(agent) == "a > 20.5"
    assert [event["type"] for event in agent.events()].count("drifted") == 1


def test_a_concept_is_built_on_another():
    agent, _ = with_xor()
    assert rule(agent, "xor") == "a + b - 2 both > 0.5"
    assert nodes(agent)["xor"]["layer"] == 2 and not nodes(agent, "retired")


@pytest.mark.parametrize("fate", ["forgotten", "retaught"])
def test_a_dependant_keeps_the_unit_that_it_read(fate):
    agent, X = with_xor()
    before = checks.state.dumps(agent.core.graph.get("xor").export())
    if fate == "forgotten":
        agent.forget("both")
    else:
        agent.learn_many("both", X, X["c"])
        assert rule(agent, "both") == "c > 0.5"
    assert checks.state.dumps(agent.core.graph.get("xor").export()) == before
    for version in (agent, checks.restored(checks.stored(agent))):
        version.learn_many("xor", X, X["a"] ^ X["b"])
        assert (version.predict_many("xor", X).values == X["a"] ^ X["b"]).all()
        assert nodes(version, "retired")["both"]["rule"] == "a + b > 1.5"


def test_many_classes_get_their_frequencies():
    agent = taught({"a": np.zeros(1000)}, ["x", "y", "y", "z"] * 250)
    shares = agent.predict("c", {}).probabilities
    assert shares == pytest.approx({"x": 0.25, "y": 0.5, "z": 0.25}, abs=0.01)
