"""Properties of the protocol, on seeded requests."""

import random

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent import Agent, AgentError, checks
from agent.wire import limits, protocol
from tests.soak import fuzz

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.integers(), st.dictionaries(st.sampled_from(fuzz.FIELDS), VALUES, max_size=2))
def test_any_values_are_taken_or_are_refused_without_a_trace(seed, fields):
    agent = Agent()
    agent.learn("number", {"a": 1.0}, 1.0)
    before = checks.stored(agent)
    reply = fuzz.answer(agent, msgpack.packb(fuzz.sound(random.Random(seed)) | fields))
    assert reply["ok"] or reply["error"]["code"] in fuzz.CODES
    assert not fuzz.changes_nothing(reply) or checks.stored(agent) == before


@settings(derandomize=True, database=None, max_examples=50)
@given(st.dictionaries(st.text(max_size=3), st.integers(0, 9), max_size=20))
def test_a_retry_is_the_same_request(request):
    again = protocol.as_retry(protocol.pack(request), 0.5)
    assert msgpack.unpackb(again) == {**request, "retry": 0.5}


def test_a_daemon_answers_odd_requests_as_an_agent_does(folder):
    outcomes = fuzz.run(folder, requests=1000)
    assert outcomes["ok"] > 100 and outcomes["bad_request"] > 100


@pytest.mark.parametrize(
    "call",
    [
        lambda api: api.learn("c" * (limits.NAME_CHARACTERS + 1), [1.0], 1.0),
        lambda api: api.learn("c", {"n" * (limits.NAME_CHARACTERS + 1): 1.0}, 1.0),
        lambda api: api.learn("c", [1.0] * (limits.INPUTS + 1), 1.0),
        lambda api: api.learn("c", {"a": "t" * (limits.TEXT_CHARACTERS + 1)}, 1.0),
        lambda api: api.learn("c", {"a": "t" * limits.MESSAGE_BYTES}, 1.0),
        lambda api: api.learn("c", {"a": 10 * limits.MAGNITUDE}, 1.0),
        lambda api: api.call({"op": "teach", "examples": [0] * (2**20 + 1)}),
        lambda api: api.call({"op": "teach", "examples": [[{}] * 2**20] * 3}),
        lambda api: api.call(
            {
                "op": "learn_many",
                "concept": "c",
                "X": [{}] * 20_000,
                "y": [*map(str, range(20_000))],
            }
        ),
    ],
)
def test_past_a_limit_is_refused(client, call):
    with pytest.raises(AgentError) as caught:
        call(client)
    assert caught.value.code == "limit" and client.stats()["concepts"] == {}
