"""One suite for Agent and Client."""

import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from agent import Agent, AgentError, Prediction, checks
from agent.wire import batches


def refusal(code, call, *arguments, **options):
    with pytest.raises(AgentError) as caught:
        call(*arguments, **options)
    assert caught.value.code == code, caught.value
    return caught.value


def test_learn_returns_what_was_predicted_before(api):
    assert api.learn("c", {"a": 1.0}, 2.0) == Prediction()
    before = api.predict("c", {"a": 3.0})
    assert api.learn("c", {"a": 3.0}, 4.0) == before
    assert before.value == 2.0 and before.interval[0] <= 2.0 <= before.interval[1]


@pytest.mark.parametrize("kind", ["number", "class"])
def test_agent_and_client_agree(client, kind):
    X, y = checks.examples(kind)
    agent = Agent()
    assert list(agent.learn_many("c", X, y)) == list(client.learn_many("c", X, y))
    assert list(agent.predict_many("c", X)) == list(client.predict_many("c", X))
    assert agent.stats() == client.stats()
    assert agent.explain("c", X[-1]) == client.explain("c", X[-1])


def test_every_form_of_batch_gives_the_same_answers(api):
    X = np.random.default_rng(0).normal(size=(60, 12))
    X[5, 1] = X[:20, 11] = np.nan
    y = np.nan_to_num(X).sum(axis=1)
    columns = {f"x{index}": column for index, column in enumerate(X.T)}
    forms = [
        X,
        np.asfortranarray(X),
        X.tolist(),
        columns,
        {name: column.tolist() for name, column in columns.items()},
        [dict(zip(columns, row, strict=True)) for row in X],
        pd.DataFrame(columns),
        pd.DataFrame(X),
        pl.DataFrame(columns),
    ]
    singly = [api.learn("singly", x, label) for x, label in zip(X, y, strict=True)]
    for index, form in enumerate(forms):
        assert list(api.learn_many(f"c{index}", form, y)) == singly


def test_a_bad_name_is_refused_at_its_own_row(api):
    api.learn("c", {"a": 1.0}, 1.0)
    for value in (2.0, "text"):
        X = [{"a": 1.0}, {"a": 1.0}, {"a": 1.0, "": value}]
        assert refusal("bad_request", api.predict_many, "c", X).row == 2
        assert refusal("bad_request", api.learn_many, "c", X, [1.0] * 3).row == 2


def test_frames_keep_their_types(api):
    start = datetime(2024, 5, 1, 23, tzinfo=UTC)
    columns = {
        "when": [start, None, start + timedelta(hours=2)],
        "word": ["a", None, "b"],
        "flag": [True, None, False],
        "count": [1, None, 3],
    }
    expected = list(api.learn_many("plain", columns, ["p", "q", "p"]))
    frames = [pd.DataFrame(columns), pd.DataFrame(columns).convert_dtypes(), pl.DataFrame(columns)]
    for index, frame in enumerate(frames):
        assert list(api.learn_many(f"c{index}", frame, pd.Series(["p", "q", "p"]))) == expected
        assert api.stats(f"c{index}")["inputs"] == api.stats("plain")["inputs"]


def test_inputs_are_typed_by_their_first_value_and_per_concept(api):
    x = {"d": date(2024, 1, 1), "t": time(8, 30), "i": "2024-01-01T10:00+02:00", "n": Decimal(2)}
    api.learn("one", x | {"b": np.True_, "s": "2024", "none": None, "big": 10**30}, 1.0)
    api.learn("other", {"d": 0.5}, 1.0)
    times = dict.fromkeys("dti", "time")
    others = {"n": "number", "big": "number", "b": "boolean", "s": "string"}
    assert api.stats("one")["inputs"] == times | others
    assert api.stats("other")["inputs"] == {"d": "number"}


def test_predictions_have_no_answer_before_the_first_example(api):
    numbers = api.learn_many("n", [[1.0], [2.0]], [1.0, 2.0])
    classes = api.learn_many("c", [[1.0], [2.0], [3.0]], ["a", "b", "a"])
    assert np.isnan(numbers.values[0]) and numbers[0] == Prediction()
    assert list(classes.values[:2]) == [None, "a"]
    assert [set(p.probabilities or {}) for p in classes] == [set(), {"a"}, {"a", "b"}]
    assert len(api.predict_many("c", [])) == len(api.learn_many("new", [], [])) == 0


def test_an_integer_label_needs_a_kind_once(api):
    assert "kind" in refusal("ambiguous_kind", api.learn, "c", {"a": 1}, 3).message
    assert api.stats()["concepts"] == {}
    api.learn("c", {"a": 1}, 3, kind="number")
    assert api.learn("c", {"a": 1}, 3).value == 3.0
    refusal("conflict", api.learn, "c", {"a": 1}, 3, kind="class")


def test_define(api):
    for _ in range(2):
        api.define("c", "class", learner="autostep")
    refusal("conflict", api.define, "c", "number", learner="autostep")
    refusal("conflict", api.define, "c", "class")
    assert "autostep" in refusal("bad_request", api.define, "d", learner="autostop").message
    refusal("bad_request", api.define, "d", speed=3)
    refusal("bad_request", api.define, "d", kind="numeric")
    refusal("unknown_concept", api.define, "d", parents=["nobody"])
    assert list(api.stats()["concepts"]) == ["c"]


@pytest.mark.parametrize(
    "bad", [{"a": "text"}, {"a": np.inf}, {"a": object()}, {3.5: 1.0}, 7, "\ud800"]
)
def test_a_long_batch_stops_at_its_first_bad_row(api, bad):
    row = batches.ROWS + 10
    X = [{"a": float(n % 5)} for n in range(4 * batches.ROWS)]
    X[row], X[row + 1] = bad, {"later": 1.0}
    y = [x["a"] if n != row and n != row + 1 else 0.0 for n, x in enumerate(X)]
    for concept in ("many", "taught"):
        api.define(concept, learner="autostep")
    with pytest.raises(AgentError) as many:
        api.learn_many("many", X, y)
    with pytest.raises(AgentError) as taught:
        api.teach(("taught", x, label) for x, label in zip(X, y, strict=True))
    assert many.value.row == taught.value.row == row
    for concept in ("many", "taught"):
        assert (api.stats(concept)["examples"], list(api.stats(concept)["inputs"])) == (row, ["a"])


def test_an_array_stops_at_its_first_bad_row(api):
    X = np.ones((50, 2))
    X[30, 1] = np.inf
    error = refusal("bad_request", api.learn_many, "c", X, np.ones(50))
    assert (error.row, api.stats("c")["examples"]) == (30, 30) and "'x1'" in error.message
    assert refusal("bad_request", api.predict_many, "c", X).row == 30
    refusal("bad_request", api.learn_many, "c", X, np.ones(49))


def test_teach_learns_what_came_before_its_source_failed(api):
    def source():
        x = {}
        for n in range(10):
            x["a"] = float(n)  # One dict for all rows.
            yield "ab"[n % 2], x, float(n)
        raise OSError("the feed broke")

    with pytest.raises(OSError, match="the feed broke"):
        api.teach(source())
    for n in range(0, 10, 2):
        api.learn("twin", {"a": float(n)}, float(n))
    assert api.predict("a", {"a": 3.0}) == api.predict("twin", {"a": 3.0})
    assert api.teach([]) == 0
    assert refusal("bad_request", api.teach, [("a", {}, 1.0), ("a", {})]).row == 1


def test_stats_count_test_then_train_errors(api):
    X, y = checks.examples("number")
    answers = api.learn_many("n", X, y)
    medians, means = np.nan_to_num([answers.medians, answers.values])
    assert api.stats("n")["error"] == pytest.approx(np.abs(medians - y).mean())
    assert api.stats("n")["mse"] == pytest.approx(np.square(means - y).mean())
    X, y = checks.examples("class")
    wrong = api.learn_many("c", X, y).values != np.array(y, object)
    assert api.stats("c")["error"] == pytest.approx(wrong.mean())
    assert api.stats()["examples"] == 2 * len(y) and api.stats("c")["work"] > 0


def test_events_and_forget(api):
    since = max((event["seq"] for event in api.events()), default=0)
    api.learn("c", {"a": 1.0}, "yes")
    api.forget("c")
    first, *_, last = api.events(since)
    assert (first["seq"], first["type"], last["type"]) == (since + 1, "created", "forgotten")
    assert api.events(last["seq"]) == [] and api.snapshot() == {"nodes": [], "edges": []}
    refusal("unknown_concept", api.forget, "c")


def test_a_concept_outlives_the_parent_that_it_reads(api):
    X = np.random.default_rng(0).normal(size=(400, 2))
    api.learn_many("parent", X, np.abs(X[:, 0]))
    api.define("child", learner="autostep", parents=["parent"])
    api.learn_many("child", X, 2 * np.abs(X[:, 0]))
    before = list(api.predict_many("child", X))

    def parent_node():
        graph = json.loads(json.dumps(api.snapshot()))
        nodes = {node["id"]: node for node in graph["nodes"]}
        pairs = [(nodes[edge["from"]], nodes[edge["to"]]) for edge in graph["edges"]]
        assert all(source["layer"] < target["layer"] for source, target in pairs)
        return next(s for s, t in pairs if (s["name"], t["name"]) == ("parent", "child"))

    assert parent_node()["type"] == "concept"
    api.learn_many("parent", X, -X[:, 1])
    assert parent_node()["type"] == "retired"
    api.forget("parent")
    assert parent_node()["type"] == "retired"
    assert list(api.predict_many("child", X)) == before


def test_late_labels_come_in_any_order(api):
    api.learn("c", {"a": 0.0}, 0.0)
    held = {id: api.predict("c", {"a": 1.0}, id=id) for id in ("first", 2)}
    refusal("conflict", api.predict, "c", {"a": 1.0}, id=2)
    refusal("type_mismatch", api.label, "c", 2, "text")
    assert api.stats("c")["pending"] == 2
    assert [api.label("c", id, 1.0) for id in (2, "first")] == [held[2], held["first"]]
    assert "already" in refusal("conflict", api.label, "c", 2, 1.0).message
    refusal("unknown_id", api.label, "c", "2", 1.0)
    assert (api.stats("c")["examples"], api.stats("c")["pending"]) == (3, 0)


def test_the_oldest_waiting_id_expires(monkeypatch):
    monkeypatch.setattr("agent.wire.limits.PENDING", 3)
    agent = Agent()
    agent.define("c")
    for id in range(4):
        agent.predict("c", {"a": 1.0}, id=id)
    refusal("expired", agent.label, "c", 0, 1.0)
    assert agent.label("c", 1, 1.0) == Prediction()


def test_explain_names_the_input_that_matters(api):
    X = np.random.default_rng(0).normal(size=(500, 2))
    api.learn_many("c", {"signal": X[:, 0], "noise": X[:, 1]}, 3 * X[:, 0])
    why = api.explain("c", {"signal": 1.0, "noise": 1.0})
    assert why["prediction"] == pytest.approx(3, abs=0.2)
    assert why["contributions"]["signal"] == pytest.approx(3, abs=0.4)
    assert abs(why["contributions"]["noise"]) < 0.2 and why["activations"]["signal"] == 1.0
