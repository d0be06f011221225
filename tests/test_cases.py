"""Small inputs that break online learners."""

import numpy as np
import pytest

from agent import Agent, AgentError, checks


def line(api, count, seed=0, scale=1.0, concept="line"):
    """Teach y = 2a + 1."""
    a = np.random.default_rng(seed).uniform(-1, 1, count)
    return api.learn_many(concept, {"a": a}, scale * (2 * a + 1))


def at_half(api):
    return api.predict("line", {"a": 0.5}).value


@pytest.fixture(params=["auto", "autostep"])
def agent(request, api):
    api.define("line", learner=request.param)
    return api


@pytest.mark.parametrize("before", [0, 1, 5, 300])
@pytest.mark.parametrize("odd", [np.nan, 3e20])
def test_one_missing_or_wild_value_does_no_harm(agent, odd, before):
    line(agent, before)
    agent.learn("line", {"a": odd}, 1.0)
    line(agent, 1000, seed=1)
    assert at_half(agent) == pytest.approx(2.0, abs=0.05)


def test_one_wild_label_does_no_harm(agent):
    line(agent, 300)
    agent.learn("line", {"a": 0.0}, 3e20)
    line(agent, 1000, seed=1)
    assert at_half(agent) == pytest.approx(2.0, abs=0.05)


@pytest.mark.parametrize(
    ("x", "y", "field"),
    [
        ({"a": np.inf}, 1.0, "'a'"),
        ({"a": 0.5}, np.nan, "label"),
        ({"a": 0.5}, None, "label"),
        ({"a": 0.5, "b": 3}, "text", "label"),
        ({"a": "high", "b": 3}, 1.0, "'a'"),
        ({"b": b"bytes"}, 1.0, "'b'"),
    ],
)
def test_a_refused_example_names_its_field_and_changes_nothing(x, y, field):
    agent = Agent()
    line(agent, 10)
    before = checks.stored(agent)
    with pytest.raises(AgentError, match=field):
        agent.learn("line", x, y)
    assert checks.stored(agent) == before


def test_unknown_and_missing_names(agent):
    line(agent, 1000)
    assert agent.predict("line", {"a": 0.5, "b": 7}).value == pytest.approx(2.0, abs=0.05)
    (answer,) = {agent.predict("line", x).value for x in ({"a": None, "b": 1}, {"a": None}, {})}
    assert answer == pytest.approx(1.0, abs=0.5)


@pytest.mark.parametrize("noise", [0.0, 0.1])
def test_a_flag_that_is_first_set_late_causes_no_spike(agent, noise):
    random = np.random.default_rng(0)
    a, flag = random.uniform(-1, 1, 10_100), np.arange(10_100) >= 10_000
    y = 2 * a + 1 + noise * random.normal(size=len(a))
    values = agent.learn_many("line", {"a": a, "flag": flag.astype(float)}, y).values
    assert np.abs(values - (2 * a + 1))[flag].max() < 0.25


def test_no_examples_and_no_such_concept(api):
    api.define("price")
    assert api.predict("price", {"a": 1}).value is None
    with pytest.raises(AgentError, match="did you mean 'price'") as caught:
        api.predict("prize", {"a": 1})
    assert caught.value.code == "unknown_concept"


@pytest.mark.parametrize("classes", [(1, 2), (True, False)])
def test_classes_come_back_as_sent(api, classes):
    for label in classes * 3:
        api.learn("c", {"a": float(label)}, label, kind="class")
    answer = api.predict("c", {"a": 1.0})
    assert {type(label) for label in [answer.value, *answer.probabilities]} == {type(classes[0])}
    for other in ("1", 1.0, 1 if classes[0] is True else True):
        with pytest.raises(AgentError) as caught:
            api.learn("c", {"a": 1.0}, other)
        assert caught.value.code == "type_mismatch"


def test_predicting_with_5000_new_names_changes_nothing():
    agent = Agent()
    line(agent, 100)
    before = checks.stored(agent)
    x = {"a": None} | {f"n{n}": 1.0 for n in range(5000)}
    assert agent.predict("line", x) == agent.predict("line", {})
    assert checks.stored(agent) == before


def test_numpy_scalars(api):
    x = {"f": np.float32(0.5), "i": np.int64(3), "b": np.bool_(True)}
    for label in (7, 8):
        api.learn("c", x, np.int64(label), kind="class")
    api.learn("n", x, np.float32(0.25))
    assert set(api.predict("c", x).probabilities) == {7, 8}
    assert api.predict("n", x).value == 0.25


def test_the_scale_of_the_target_is_irrelevant(api):
    random = np.random.default_rng(0)
    a = random.uniform(-1, 1, 2000)
    y = np.sin(3 * a) + 0.1 * random.normal(size=len(a))
    errors = []
    for scale in (1.0, 1e4, 1e-6):
        api.learn_many("c", {"a": a}, scale * y)
        errors.append(api.stats("c")["error"] / scale)
        api.forget("c")
    assert errors == pytest.approx([errors[0]] * 3, rel=0.03)
