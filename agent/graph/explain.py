"""Why a concept answers as it does."""

from typing import Any

import numpy as np

from agent.graph.concept import Concept
from agent.graph.graph import Graph
from agent.graph.snapshot import snapshot
from agent.inputs.table import Table
from agent.learners.contract import concept_node


def explain(graph: Graph, concept: Concept, x: dict[str, Any]) -> dict[str, Any]:
    """The prediction, what each input adds to it, and the layers that it rests on."""
    outputs = _outputs(concept, x)
    picture = snapshot(graph)
    nodes = {node["id"]: node for node in picture["nodes"]}
    weights: dict[str, dict[str, float]] = {id: {} for id in nodes}
    for edge in picture["edges"]:
        weights[edge["to"]][edge["from"]] = edge["weight"]
    below = [concept_node(concept.serial)]
    for id in below:
        below += [source for source in weights[id] if source not in below]
    layers = [
        {
            **{
                key: nodes[id][key] for key in ("name", "type", "layer", "rule") if key in nodes[id]
            },
            "activation": _activation(graph, nodes[id], x),
            "weights": {nodes[source]["name"]: weight for source, weight in weights[id].items()},
        }
        for id in sorted(below, key=lambda id: -nodes[id]["layer"])
    ]
    return {
        "concept": concept.name,
        "prediction": concept.target.answer(outputs)["value"],
        "contributions": _contributions(concept, x, outputs),
        "weights": layers[0]["weights"],
        "activations": {
            node["name"]: node["activation"]
            for node in reversed(layers)
            if node["type"] in ("input", "concept")
        },
        "layers": layers,
    }


def _activation(graph: Graph, node: dict[str, Any], x: dict[str, Any]) -> Any:
    if node["type"] == "concept":
        concept = graph.concepts[node["name"]]
        return concept.target.answer(_outputs(concept, x))["value"]
    value = x.get(node["name"]) if node["type"] == "input" else None
    return value if value == value else None


def _contributions(concept: Concept, x: dict[str, Any], outputs: np.ndarray) -> dict[str, float]:
    """How far the value, or the chosen class's probability, falls if an input goes missing."""
    names = [name for name in concept.encoder.inputs if name in x]
    if not names or np.isnan(outputs[0]):
        return {}
    chosen = int(outputs.argmax()) if concept.target.kind == "class" else 0
    falls = {
        name: float(outputs[chosen] - _outputs(concept, x | {name: None})[chosen]) for name in names
    }
    return dict(sorted(falls.items(), key=lambda pair: -abs(pair[1])))


def _outputs(concept: Concept, x: dict[str, Any]) -> np.ndarray:
    return concept.predict(Table(1, [x]), 0, 1, None)[0]
