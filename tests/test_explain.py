import numpy as np
import pytest

from agent import Agent
from agent.graph import explain
from agent.learners.classic.linear import Lms


def test_contributions_are_what_predict_loses_without_each_input(monkeypatch):
    monkeypatch.setattr(explain, "CELLS", 50)  # So that there are several batches.
    agent, rng = Agent(), np.random.default_rng(0)
    X = [
        {"a": a, "on": a > b, "shop": f"s{n % 3}", "note": f"so {'bad' if b < 0 else 'good'} {n}"}
        for n, (a, b) in enumerate(rng.normal(size=(300, 2)).tolist())
    ]
    y = [x["a"] + x["on"] + (x["shop"] == "s1") + ("bad" in x["note"]) for x in X]
    agent.learn_many("base", X, y)
    agent.define("top", parents=["base"])
    agent.learn_many("top", X, [2 * value for value in y])
    x = X[-1]
    whole = agent.predict("top", x).value
    falls = {name: whole - agent.predict("top", x | {name: None}).value for name in x}
    why = agent.explain("top", x)
    assert why["contributions"] == pytest.approx(falls) and all(falls.values())
    assert "base" in {layer["name"] for layer in why["layers"]}


def test_explain_leaves_unrelated_concepts_alone(monkeypatch):
    agent = Agent()
    for name, parents in [("low", []), ("other", []), ("mid", ["low"]), ("top", ["mid"])]:
        agent.define(name, learner="lms", parents=parents)
        agent.learn_many(name, {"a": [1.0, 2.0, 4.0]}, [1.0, 2.0, 4.0])
    described, describe = set(), Lms.describe
    monkeypatch.setattr(Lms, "describe", lambda me: described.add(me.context.name) or describe(me))
    layers = agent.explain("top", {"a": 1.0})["layers"]
    assert [(n["name"], n["layer"]) for n in layers] == [
        ("top", 3),
        ("mid", 2),
        ("low", 1),
        ("a", 0),
    ]
    assert described == {"low", "mid", "top"}
