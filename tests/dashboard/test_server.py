"""The gate, the metrics, and what the watcher remembers."""

import http.client
import itertools
import subprocess
import time
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from agent import Agent
from clients.dashboard.watcher import POINTS, History, Watcher
from tests.daemons import COMMAND, ROOT

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def get(dashboard, path, **headers):
    """TOKEN in the path or a header stands for the real one."""
    url = urlsplit(dashboard["page"])
    token = url.path.strip("/")
    connection = http.client.HTTPConnection(url.netloc, timeout=60)
    headers = {name: value.replace("TOKEN", token) for name, value in headers.items()}
    connection.request("GET", path.replace("TOKEN", token), headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode(), response.headers


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/TOKEN/", {}, 200),
        ("/TOKEN/", {"Host": "localhost:9"}, 200),
        ("/TOKEN/static/js/bokeh.min.js", {}, 200),
        ("/TOKEN/metrics", {}, 200),
        ("/metrics", {"Authorization": "Bearer TOKEN"}, 200),
        ("/", {}, 403),
        ("/TOKEN0/", {}, 403),
        ("/ws", UPGRADE, 403),
        ("/metrics", {}, 403),
        ("/metrics", {"Authorization": "Bearer é"}, 403),
        ("/TOKEN/", {"Host": "rebound.example"}, 403),
        ("/TOKEN/metrics", {"Host": "127.0.0.1.example"}, 403),
        ("/TOKEN/ws", {**UPGRADE, "Origin": "http://127.0.0.1:9"}, 403),
    ],
)
def test_only_the_token_and_a_local_name_get_in(dashboard, path, headers, status):
    got, text, sent = get(dashboard, path, **headers)
    assert (got, sent["Referrer-Policy"]) == (status, "no-referrer")
    assert status == 200 or urlsplit(dashboard["page"]).path.strip("/") not in text


def test_metrics_give_the_stats_under_any_name(dashboard, client):
    names = ["<script>", '"; a -> b', "[red]", 'a"} 1\nb\\']
    for name in names:
        client.define(name, learner="lms")
        client.learn_many(name, {"x": [1.0, 2.0]}, [1.0, float(len(name))])
    wanted = {name: client.stats(name)["error"] for name in names}
    for _ in range(600):
        families = text_string_to_metric_families(get(dashboard, "/TOKEN/metrics")[1])
        samples = {family.name: family.samples for family in families}
        errors = {s.labels["concept"]: s.value for s in samples.get("manylayer_error", [])}
        if errors == wanted:
            break
        time.sleep(0.1)
    assert errors == wanted
    assert [sample.value for sample in samples["manylayer_examples"]] == [2] * 4
    assert {sample.labels["type"] for sample in samples["manylayer_events"]} == {"created"}


def test_a_taken_port_gets_advice(dashboard, client):
    port = str(urlsplit(dashboard["page"]).port)
    command = [*COMMAND, "dashboard", "--endpoint", client.endpoint, "--port", port]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "--port" in result.stderr


class Swappable:
    """Stands where a daemon's address does: the agent behind it can change."""

    endpoint, agent = "here", None

    def __getattr__(self, name):
        assert name in ("stats", "events", "snapshot"), "the dashboard only reads"
        return getattr(self.agent, name)


def test_a_new_concept_or_agent_under_an_old_name_starts_a_new_curve():
    client = Swappable()
    client.agent, watcher = Agent(), Watcher(client)

    def curve_after(rows):
        client.agent.define("c", learner="lms")
        client.agent.learn_many("c", [[1.0]] * rows, [1.0] * rows)
        watcher.look()
        watcher.poll()
        assert watcher.view.histories["c"].counts == {"created": 1}
        return [point.examples for point in watcher.view.histories["c"].points]

    assert [curve_after(2), curve_after(0), curve_after(3)] == [[2], [2], [2, 5]]
    client.agent.forget("c")
    assert curve_after(7) == [7]
    client.agent = Agent()
    assert curve_after(9) == [9]


def test_a_long_curve_is_thinned_evenly():
    history = History()
    for examples in range(1, 5001):
        history = history.with_stats({"examples": examples, "error": 0.0, "recent_error": 0.0})
    kept = [point.examples for point in history.points]
    assert (kept[0], kept[-1]) == (1, 5000) and len(kept) <= 2 * POINTS + 1
    assert max(b - a for a, b in itertools.pairwise(kept)) < 3 * 5000 / POINTS
