import numpy as np
import pytest

from agent import Agent

DAYS = """sunny hot high calm no,sunny hot high windy no,overcast hot high calm yes,
rain mild high calm yes,rain cool normal calm yes,rain cool normal windy no,
overcast cool normal windy yes,sunny mild high calm no,sunny cool normal calm yes,
rain mild normal calm yes,sunny mild normal windy yes,overcast mild high windy yes,
overcast hot normal calm yes,rain mild high windy no"""


def grown(X, y, **options):
    agent = Agent()
    agent.define("c", learner="id3", every=len(y), **options)
    agent.learn_many("c", X, y)
    return agent


def tree(agent):
    nodes = agent.snapshot()["nodes"]
    return {(node["layer"], node["name"]) for node in nodes if node["type"] in ("test", "leaf")}


def test_quinlans_saturday_mornings():
    *columns, y = zip(*map(str.split, DAYS.split(",")), strict=True)
    X = dict(zip(["outlook", "temperature", "humidity", "wind"], columns, strict=True))
    agent = grown(X, y, confidence=0)
    assert tree(agent) == {
        (1, "outlook?"),
        *((2, name) for name in ("sunny: humidity?", "overcast: yes", "rain: wind?")),
        *((3, name) for name in ("high: no", "normal: yes", "calm: yes", "windy: no")),
    }
    assert agent.predict("c", {"outlook": "snow"}).probabilities["yes"] == pytest.approx(
        9 / 14, abs=0.01
    )


def test_numbers_are_cut_and_missing_values_get_a_branch():
    a = np.r_[np.arange(100.0), np.full(30, np.nan)]
    y = np.where(np.isnan(a), "unknown", np.where(a < 40, "low", "high")).tolist()
    agent = grown({"a": a, "noise": np.random.default_rng(0).random(130)}, y)
    leaves = {(2, name) for name in ("<= 39.5: low", "> 39.5: high", "otherwise: unknown")}
    assert tree(agent) == {(1, "a?"), *leaves}
    assert list(agent.predict_many("c", {"a": a}).values) == y


def test_the_significance_test_keeps_noise_out_of_the_tree():
    random = np.random.default_rng(0)
    X = random.random((1000, 3))
    y = (X[:, 0] > 0.5) ^ (random.random(1000) < 0.2)
    assert len(tree(grown(X, y, confidence=0.99))) == 3
    assert (
        len(tree(grown(X, y, confidence=0))) > 100 >= len(tree(grown(X, y, confidence=0, nodes=20)))
    )
