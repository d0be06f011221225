"""The page, in a real browser."""

import numpy as np
from playwright.sync_api import expect

from clients import Client
from tests.daemons import Daemon

NAMES = ["<script>", '"; a -> b', "[red]", "<img src=x onerror=alert(1)>", "$$x$$", "<%= 1 %>"]
DRAWN = """name => {
    const plot = Bokeh.documents[0]?.get_model_by_name("graph")
    const view = plot && Bokeh.index.find_one(plot)
    const nodes = plot?.renderers[1].data_source.data, at = nodes?.text.indexOf(name)
    if (!view || !(at >= 0) || plot.x_range.end == 1) return null
    const corner = view.el.getBoundingClientRect(), {x_scale, y_scale} = view.frame
    return [corner.x + x_scale.compute(nodes.x[at]), corner.y + y_scale.compute(nodes.y[at])]
}"""


def place_of(page, label):
    """Wait for a node to be drawn, and give its place on the screen."""
    return page.wait_for_function(DRAWN, arg=label).json_value()


def click_node(page, label):
    """The graph may still be moving into place, so a click can miss."""
    for _ in range(30):
        page.mouse.click(*place_of(page, label))
        page.wait_for_timeout(300)
        if page.locator("h3").all_inner_texts() == [label]:
            return
    raise AssertionError(f"{label} cannot be chosen")


def column(page, plot, renderer, name):
    script = "([p, r, c]) => [...Bokeh.documents[0].get_model_by_name(p).renderers[r]"
    return page.evaluate(script + ".data_source.data[c]]", [plot, renderer, name])


def test_the_graph_grows_and_a_click_shows_a_rule_or_step_sizes(page, dashboard, client):
    page.goto(dashboard["page"])
    expect(page.get_by_text("no concepts yet")).to_be_visible()
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 10, (2, 600)).astype(float)
    client.define("large", learner="rule")
    client.learn_many("large", {"size": a}, a > 4)
    client.define("sum", learner="autostep", parents=["large"])
    client.learn_many("sum", {"size": a, "other": b}, 3 * a + b)
    place_of(page, "sum")
    nodes = {node["name"]: node for node in client.snapshot()["nodes"]}

    click_node(page, "large")
    assert place_of(page, "size")[0] < place_of(page, "large")[0] < place_of(page, "sum")[0]
    expect(page.locator(".rule")).to_have_text(nodes["large"]["rule"])
    assert "mastered" in column(page, "curve", 0, "type")
    assert column(page, "curve", 1, "recent_error")[-1] == client.stats("large")["recent_error"]

    click_node(page, "sum")
    edges = [edge for edge in client.snapshot()["edges"] if edge["to"] == nodes["sum"]["id"]]
    strongest = max(edges, key=lambda edge: abs(edge["weight"]))
    cells = page.locator("#details tr").nth(1).locator("td")
    expect(cells).to_have_text(
        ["size", "", *(f"{strongest[k]:.4g}" for k in ("weight", "step_size"))]
    )

    client.forget("sum")
    expect(page.locator("h3")).to_have_text("large")


def test_awkward_names_stay_text_among_500_concepts(page, dashboard, client):
    for name in [*NAMES, *(f"concept {n}" for n in range(500 - len(NAMES)))]:
        client.define(name, learner="rule" if name in NAMES else "lms")
    client.teach((f"concept {n}", {f"x{n % 9}": 1.0}, 1.0) for n in range(500 - len(NAMES)))
    for name in NAMES:
        client.learn_many(name, {name: [0.0, 1.0] * 20}, [name, "other"] * 20)
    page.goto(dashboard["page"])
    expect(page.get_by_text("500 concepts")).to_be_visible()
    place_of(page, NAMES[-1])
    page.get_by_text("Only what the chosen node rests on").click()
    for name in [*NAMES, "concept 493"]:
        page.get_by_placeholder("Find a concept").fill(name)
        expect(page.locator(".slick-cell code")).to_have_text([name])
        page.locator(".slick-cell code").click()
        expect(page.locator("h3")).to_have_text(name)
        if name in NAMES:
            expect(page.locator(".rule")).to_contain_text(name)
            page.mouse.move(*place_of(page, name), steps=2)
            expect(page.locator(".bk-tooltip-row-value").first).to_contain_text(name)
    assert set(column(page, "graph", 1, "text")) == {"concept 493", "x7"}
    assert page.locator("main img, main script, mjx-container").count() == 0


def test_the_page_outlives_the_daemon(page, serve, folder):
    with Daemon(folder) as daemon, Client(daemon.endpoint) as client:
        client.define("before", learner="lms")
        with serve(daemon.endpoint) as dashboard:
            page.goto(dashboard["page"])
            place_of(page, "before")
            daemon.kill()
            expect(page.get_by_text("Waiting for the daemon")).to_be_visible()
            assert page.request.get(dashboard["metrics"]).text().endswith("manylayer_up 0.0\n")
            daemon.start()
            client.define("after", learner="lms")
            place_of(page, "after")
            expect(page.get_by_text("Live")).to_be_visible()
            expect(page.locator(".slick-cell code")).to_have_text(["before", "after"])
    expect(page.get_by_text("The dashboard has stopped")).to_be_visible()
