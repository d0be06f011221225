import numpy as np
import pytest

import streams
from agent import Agent


def taught(X, y, learner, **options):
    agent = Agent()
    agent.define("c", learner=learner, **options)
    return agent, agent.learn_many("c", X, y).values


def edges(agent, key):
    return np.array([edge[key] for edge in agent.snapshot()["edges"]])


@pytest.mark.parametrize("learner", ["idbd", "autostep"])
def test_learned_step_sizes_follow_the_published_equations(learner):
    X, y = next(streams.drift(inputs=6).chunks())
    agent, _ = taught(X, y, learner, step=0.02, scale=False, bias=False)
    w, h, v, a = *np.zeros((3, 6)), np.full(6, 0.02)
    for x, target in zip(X, y, strict=True):
        e = target - w @ x
        g = e * x * h
        if learner == "autostep":
            v = np.maximum(abs(g), v + a * x**2 * (abs(g) - v) / 10_000)
            a *= np.exp(0.01 * g / np.where(v > 0, v, 1))
            a /= max(1, a @ x**2)
        else:
            a *= np.exp(0.01 * g)
        step = a / (a @ x**2) if a @ x**2 > 2 else a
        w += step * e * x
        h = h * np.maximum(0, 1 - step * x**2) + step * e * x
    assert edges(agent, "weight") == pytest.approx(w, abs=1e-3)
    assert edges(agent, "step_size") == pytest.approx(a, rel=1e-3)


@pytest.mark.parametrize("learner", ["lms", "idbd", "autostep"])
def test_the_defaults_do_not_diverge_on_many_inputs(learner):
    X = np.random.default_rng(0).normal(size=(3000, 400))
    y = X[:, :5].sum(axis=1)
    assert np.mean((taught(X, y, learner)[1] - y)[-500:] ** 2) < 0.1 * y.var()


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("size", [1.0, 1e99])
@pytest.mark.parametrize("learner", ["lms", "idbd"])
def test_a_diverging_learner_stays_finite(learner, size, scale):
    X = size * np.random.default_rng(0).normal(size=(2000, 30))
    agent, values = taught(X, X[:, 0], learner, step=1, guard=False, scale=scale)
    assert np.isfinite(values[1:]).all() and np.isfinite(agent.stats("c")["mse"])


def test_a_perceptron_learns_xor_from_its_parents_alone():
    a, b = np.random.default_rng(0).random((2, 400)) < 0.5
    agent, X = Agent(), {"a": a, "b": b}
    for name, y, options in [
        ("both", a & b, {}),
        ("either", a | b, {}),
        ("flat", a ^ b, {}),
        ("xor", a ^ b, {"parents": ["both", "either"], "inputs": []}),
    ]:
        agent.define(name, learner="perceptron", **options)
        agent.learn_many(name, X, y)
    answers = agent.predict_many("xor", X)
    assert (answers.values == a ^ b).all() and set(answers.probabilities.flat) == {0, 1}
    assert (agent.predict_many("flat", X).values != a ^ b).any()
    assert set(agent.explain("xor", {"a": True, "b": True})["weights"]) == {"both", "either"}
