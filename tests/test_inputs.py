"""Inputs are read in every way that fits."""

import enum
import string
import uuid
import zlib
from collections import Counter
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from agent import Agent, AgentError, checks
from agent.inputs.encoder import Encoder
from agent.inputs.table import Table
from agent.wire import limits, protocol


@pytest.fixture
def random():
    return np.random.default_rng(0)


def error(X, y, agent=None):
    """Test-then-train, over the last third."""
    values, late = (agent or Agent()).learn_many("c", X, y).values, slice(-len(y) // 3, None)
    if isinstance(y, np.ndarray):
        return np.abs(values - y)[late].mean()
    return (values != np.array(y, object))[late].mean()


def outcome(X, y, piece=None):
    """All that an agent answers and stores."""
    agent, starts = Agent(), range(0, len(y), piece) if piece else ()
    pieces = [(X[at : at + piece], y[at : at + piece]) for at in starts] or [(X, y)]
    answers = [answer for some in pieces for answer in agent.learn_many("c", *some)]
    return answers, checks.stored(agent)


def refusal(call, *arguments, **options):
    with pytest.raises(AgentError) as caught:
        call(*arguments, **options)
    return caught.value


@pytest.mark.parametrize(
    ("x", "unknown"),
    [({"Load": 1.0}, "Load"), ({"laod": 1.0, "id": 7}, "laod"), (np.ones(1), "x0")],
)
def test_a_misspelt_name_is_refused(api, random, x, unknown):
    load = random.uniform(size=200)
    api.learn_many("c", {"load": load}, 100 + 40 * load)
    for refused in (
        refusal(api.predict, "c", x),
        refusal(api.predict, "c", x, id=1),
        refusal(api.explain, "c", x),
        refusal(api.predict_many, "c", {unknown: [1.0]}),
        batch := refusal(api.predict_many, "c", [{"load": 1.0}, {}, x]),
    ):
        assert all(word in refused.message for word in (repr(unknown), "'load'", "None"))
    assert (batch.code, batch.row, api.stats("c")["pending"]) == ("bad_request", 2, 0)
    assert api.predict("c", {"load": None, unknown: 1.0}) == api.predict("c", {})


def test_only_inputs_that_are_usual_now_must_be_given(random):
    agent = Agent()
    rows = [{"text": "six words are in this text", "user": {"age": 1.5}} for _ in range(100)]
    agent.learn_many(
        "c", [x | {"rare": 1.0} if n % 2 else x for n, x in enumerate(rows)], [0.5] * 100
    )
    agent = checks.restored(checks.stored(agent))
    agent.predict("c", rows[0] | {"new": 1.0})
    agent.predict("c", {"text": "", "user": None, "new": 1.0})
    assert "'text'" in refusal(agent.predict, "c", {"Text": "a", "user": None}).message
    assert "'user.age'" in refusal(agent.predict, "c", {"text": "a", "user": {"Age": 1}}).message
    for id in range(200):
        agent.predict("c", {"text": None, "user": None, "body": "renamed"}, id=id)
        agent.label("c", id, 0.5)
    agent.predict("c", {"body": "renamed", "new": 1.0})


def test_numbers_in_strings_are_as_good_as_numbers(random):
    X = {"area": random.uniform(20, 200, 1500).round(2), "age": random.integers(90, size=1500)}
    y = 3 * X["area"] - 2 * X["age"] + 10 * random.normal(size=1500)
    texts = {name: ["", "NA", *map(str, column[2:])] for name, column in X.items()}
    spelt, plain = Agent(), Agent()
    assert error(texts, y, spelt) < 1.05 * error(X, y, plain)
    for agent in (spelt, plain):
        answer = agent.predict("c", {"area": "81.25", "age": "30"})
        assert answer == agent.predict("c", {"area": 81.25, "age": 30.0})
        assert agent.predict("c", {"area": "81.25", "age": "30"}, horizon="steady").value == (
            pytest.approx(3 * 81.25 - 60, rel=0.05)
        )
    assert plain.predict("c", {"area": ""}) == plain.predict("c", {})


def documents(random, vocabulary, count=900):
    """Three topics, each with 10 words of its own, among 20 words of none."""
    words = list(map("".join, random.choice(list(string.ascii_lowercase), (vocabulary, 5))))
    topics = random.integers(3, size=count)
    own = 10 * topics[:, None] + random.integers(10, size=(count, 3))
    chosen = np.hstack([own, random.integers(30, vocabulary, (count, 20))])
    return [[words[n] for n in row] for row in chosen], [f"topic {n}" for n in topics]


@pytest.mark.parametrize("vocabulary", [500, 20_000])
def test_sparse_counts_are_as_good_as_text(random, vocabulary):
    (docs, y), agent = documents(random, vocabulary), Agent()
    text = error({"text": list(map(" ".join, docs))}, y)
    assert error(list(map(Counter, docs)), y, agent) <= text + 0.005 < 0.02
    assert agent.stats("c")["sparse"] and len(agent.stats("c")["inputs"]) < 100
    unseen = Counter(docs[-1]) | {"novel": 1}
    assert next(iter(agent.explain("c", unseen)["contributions"])) in docs[-1][:3]


def test_a_table_with_gaps_is_not_taken_for_sparse(random):
    X, agent = random.integers(1, 6, (100, 200)).astype(float), Agent()
    X[random.random(X.shape) < 0.4] = np.nan
    agent.learn_many("c", X, random.normal(size=100))
    assert not agent.stats("c")["sparse"] and len(agent.stats("c")["inputs"]) == 200


TAGS = {
    "list": list,
    "set": set,
    "array": np.array,
    "commas": ",".join,
    "bars": "|".join,
    "commas and spaces": ", ".join,
    "printed": str,
    "ids": lambda tags: [37 * int(tag[3:]) for tag in tags],
    "flags": lambda tags: dict.fromkeys(tags, True),
}


@pytest.mark.parametrize("form", TAGS)
def test_tags(random, form):
    rows = [[f"tag{n}" for n in random.choice(40, random.integers(1, 6))] for _ in range(1800)]
    y = [any(int(tag[3:]) < 7 for tag in tags) for tags in rows]
    assert error({"tags": list(map(TAGS[form], rows))}, y) < 0.01


def test_nested_values_are_their_flat_columns(api, random):
    X, y = random.normal(size=(40, 3)), random.normal(size=40)
    expected = list(api.learn_many("flat", {"a.b.c": X[:, 0], "v.0": X[:, 1], "v.1": X[:, 2]}, y))
    columns = {"a": [{"b": {"c": c}} for c in X[:, 0].tolist()], "v": X[:, 1:]}
    rows = [{"a": a, "v": v} for a, v in zip(*columns.values(), strict=True)]
    for index, form in enumerate([rows, columns, pd.DataFrame(rows), pl.DataFrame(columns)]):
        assert list(api.learn_many(f"c{index}", form, y)) == expected
    assert set(api.explain("c0", rows[0])["contributions"]) == {"a.b.c", "v.0", "v.1"}


def test_nested_values_that_cannot_be_read_are_refused():
    agent, deep = Agent(), {}
    agent.learn("c", {"a": 1.0}, 1.0)
    for _ in range(200):
        deep = {"in": deep}
    for x, code in [
        ({"b.c": 1.0, "b": {"c": 2.0}}, "bad_request"),
        ({"b.c": 1.0, "b": {"c": {"d": 2.0}}}, "type_mismatch"),
        ({"b": {1.5: 1.0}}, "bad_request"),
        ({"b": [1.0, np.inf]}, "bad_request"),
        ({"a": [1.0]}, "type_mismatch"),
        ({"b": deep}, "limit"),
        ({"b": [0.5] * (limits.ITEMS + 1)}, "limit"),
        ({"b": [0.5] * limits.INPUTS}, "limit"),
        ({"a", "b"}, "bad_request"),
    ]:
        assert refusal(agent.learn, "c", x, 1.0).code == code
    assert agent.stats("c")["inputs"] == {"a": "number"}
    agent.learn_many("c", [{"v": [None, 1]}, {"v": [2]}], [1.0, 1.0])
    assert list(agent.stats("c")["inputs"]) == ["a", "v.1", "v.0", "v"]


def test_every_reading_is_the_same_in_a_batch_and_in_any_order_of_names(random):
    docs, y = documents(random, 500, 60)
    X = [
        {
            "ids": random.integers(9, size=2 + (row > 5) * row % 3).tolist(),
            "size": [str(row / 4), row, "", "large"][row % 4],
            "side": ["North", "north", "South", "NORTH"][row % 4],
            "tags": set(docs[row][:2]),
            **(Counter(docs[row]) if row > 20 else {}),
        }
        for row in range(60)
    ]
    backwards = [dict(reversed(x.items())) for x in X]
    assert outcome(X, y) == outcome(X, y, piece=1) == outcome(backwards, y, piece=7)


@pytest.mark.parametrize("first", [0x0E01, 0x1780], ids=["Thai", "Khmer"])
def test_scripts_without_spaces(random, first):
    docs, y = documents(random, 500)
    letters = {97 + n: first + n for n in range(26)}
    assert error({"text": ["".join(doc).translate(letters) for doc in docs]}, y) < 0.02


@pytest.mark.parametrize("count", [4, 150])
def test_what_is_learned_of_one_spelling_serves_the_others(random, count):
    which, effects, agent = (
        random.integers(count, size=2000),
        10 * random.normal(size=count),
        Agent(),
    )
    agent.learn_many("c", {"region": [f"North{n}" for n in which]}, effects[which])
    usual, *others = (
        agent.predict_many("c", {"region": [f"{word}{n}" for n in range(count)]}).values.tolist()
        for word in ("North", "north", "NORTH")
    )
    assert others == [usual] * 2 and np.abs(usual - effects).mean() < 1


def test_letter_case_may_still_matter(random):
    genes = random.choice(["AA", "Aa", "aa"], 300).tolist()
    assert error({"gene": genes}, [gene == "aa" for gene in genes]) == 0


def test_the_calendar_has_the_day_of_the_month_and_its_end():
    days = [date(1895, 1, 1) + timedelta(n) for n in range(40_000)]
    encoder, table = Encoder(), Table(len(days), lists={"t": [day.isoformat() for day in days]})
    encoder.admit(table.row(0))
    values = encoder.encode(table, 0, len(days), learning=False)[0].values
    found = dict(zip((column.part for column in encoder.columns), values.T.tolist(), strict=True))
    assert found["day"] == [day.day for day in days]
    assert found["month_end"] == [(day + timedelta(1)).day == 1 for day in days]


@pytest.mark.parametrize("day", [1, 15, "last"])
def test_a_peak_on_one_day_of_each_month(random, day):
    days, agent = pd.date_range("2020-01-01", "2024-12-31"), Agent()
    peaks = days.is_month_end if day == "last" else days.day == day
    means, past = 180 - 50 * (days.weekday.to_numpy() > 4) + 300 * peaks, days.year < 2024
    agent.learn_many("calls", {"day": days[past]}, random.poisson(means[past]), kind="number")
    ahead = agent.predict_many("calls", {"day": days[peaks & ~past]}).values
    assert ahead == pytest.approx(means[peaks & ~past], rel=0.1)


@pytest.mark.parametrize("kind", ["number", "class"])
def test_integer_codes_are_as_good_as_strings(random, kind):
    depots, load = random.integers(150, size=4000), random.normal(size=4000)
    y = 8 * random.normal(size=150)[depots] + 3 * load + 2 * random.normal(size=4000)
    y, agent = y if kind == "number" else (y > 0).tolist(), Agent()
    X = {"depot": random.choice(90_000, 150, replace=False)[depots], "load": load}
    strings = error(X | {"depot": [f"depot{code}" for code in X["depot"]]}, y)
    assert error(X, y, agent) < 1.1 * strings
    restored = checks.restored(checks.stored(agent))
    assert list(restored.predict_many("c", X)) == list(agent.predict_many("c", X))


def test_integers_that_measure_get_no_tokens(random):
    X, agent = random.integers(40, size=(4096, 3)), Agent()
    agent.learn_many("c", X, np.sin(X[:, 0] / 6) + X[:, 1] / 20 + random.normal(size=4096) / 3)
    tokens = agent.core.graph.get("c").learner.export()["network"]["experts"]["tokens"]
    assert tokens["evidence"].any() and not tokens["table"].any()


def test_inputs_of_format_1_keep_their_columns_and_tokens():
    encoder, texts = Encoder(), ["North", "north", "NORTH", "81.25", "a,b|c", "ภาษาไทย", ""]
    encoder.restore(
        {"inputs": [["s", "string"]], "columns": [["s", "level", t] for t in texts[:2]]}
    )
    rows = encoder.encode(Table(len(texts), lists={"s": texts}), 0, len(texts), learning=False)[0]
    assert rows.values[:3].tolist() == [[1, 0], [0, 1], [0, 0]]
    assert zlib.crc32(rows.tokens.tobytes()) == 670335885  # As release 0.1.0 makes them.


def test_a_new_concept_reads_strings_as_its_given_parent_does():
    agent = Agent()
    agent.learn("old", {"s": "North"}, 1.0)
    agent.core.graph.get("old").encoder.verbatim.add("s")
    agent.define("new", parents=["old"])
    agent.learn("new", {"s": "North"}, 1.0)
    assert checks.restored(checks.stored(agent)).core.graph.get("new").encoder.verbatim == {"s"}


class Colour(enum.Enum):
    RED, BLUE = 1, "blue"


def test_values_of_other_types(api):
    id, span = uuid.UUID(int=7), timedelta(seconds=90)
    pairs = {
        "id": (id, str(id)),
        "colour": (Colour.RED, "RED"),
        "other": (Colour.BLUE, "blue"),
        "span": (span, 90.0),
        "numpy": (np.timedelta64(90, "s"), 90.0),
        "pandas": (pd.Timedelta(span), 90.0),
        "month": (pd.Period("2024-03"), "2024-03-01T00:00:00"),
        "masked": (np.ma.masked, None),
    }
    rich, plain = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
    assert protocol.unpack_value(protocol.pack_value(rich)) == plain
    api.learn("c", rich, 1.0)
    api.learn_many("frame", pd.DataFrame([rich] * 2).drop(columns="masked"), [1.0, 2.0])
    api.learn("plain", plain, 1.0)
    assert api.stats("c")["inputs"] == api.stats("frame")["inputs"] == api.stats("plain")["inputs"]
    assert api.predict("c", rich, id=id) == api.label("c", id, 2.0)


@pytest.mark.parametrize("dtype", [float, int])
def test_what_an_array_masks_is_missing(random, dtype):
    X = np.ma.masked_equal(random.integers(5, size=(50, 2)).astype(dtype), 0)
    y, gaps = random.normal(size=50), X.astype(float).filled(np.nan)
    for form in (X, list(X), {"x0": X[:, 0], "x1": X[:, 1]}):
        assert outcome(form, y) == outcome(gaps, y)
    assert refusal(Agent().learn_many, "c", gaps, np.ma.masked_equal(y, y[7])).row == 7


def test_a_categorical_of_integers_is_a_category_and_a_frame_may_have_integer_names(api, random):
    frame = pd.DataFrame({0: pd.Categorical([3, 1, None, 2] * 50), 1: random.normal(size=200)})
    api.learn_many("c", frame, pd.Series([5, 5, 6, 7] * 50, dtype="category"), kind="class")
    assert api.stats("c")["inputs"] == {"x0": "string", "x1": "number"}
    answers = api.predict_many("c", frame)
    assert answers.values[:4].tolist() == [5, 5, 6, 7]
    for row in (frame.iloc[3], frame.to_dict("records")[3]):
        assert api.predict("c", row, horizon="steady") == answers[3]


def test_a_class_that_comes_late_or_looks_like_another_is_an_event():
    agent, y = Agent(), ["yes", "no", "No "] + ["yes", "no"] * 500 + ["Yes", "y"]
    agent.learn_many("c", [{}] * len(y), y)
    events = [event for event in agent.events() if event["type"] == "new_class"]
    found = [(event["label"], event.get("like"), event["example"]) for event in events]
    assert found == [("No ", "no", 2), ("Yes", "yes", 1003), ("y", None, 1004)]
