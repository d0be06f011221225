"""The layer graph as plain data."""

import graphlib
from collections.abc import Iterator
from typing import Any

from agent.graph.concept import Concept
from agent.graph.graph import Graph
from agent.graph.versions import Version
from agent.inputs.rows import Column
from agent.learners.contract import Edge, Node, concept_node


def snapshot(graph: Graph) -> dict[str, Any]:
    """Where several columns of one input reach a node, the edge has the largest of the weights."""
    nodes: dict[str, dict[str, Any]] = {}
    edges: dict[tuple[str, str], dict[str, Any]] = {}
    for concept in graph.concepts.values():
        for item in _items(graph, concept):
            if isinstance(item, Node):
                known = nodes.setdefault(item.id, {"id": item.id, "name": item.name})
                known.update({"type": known.get("type", item.type), **item.details})
                continue
            assert isinstance(item.source, str)
            other = edges.get((item.source, item.target))
            if other is None or abs(item.weight) > abs(other["weight"]):
                ends = {"from": item.source, "to": item.target}
                edges[item.source, item.target] = {**ends, "weight": item.weight, **item.details}
    parents: dict[str, list[str]] = {id: [] for id in nodes}
    for source, target in edges:
        parents[target].append(source)
    for id in graphlib.TopologicalSorter(parents).static_order():
        deepest = max((nodes[parent]["layer"] for parent in parents[id]), default=0)
        nodes[id]["layer"] = 0 if nodes[id]["type"] == "input" else deepest + 1
    return {"nodes": list(nodes.values()), "edges": list(edges.values())}


def _items(graph: Graph, concept: Concept) -> Iterator[Node | Edge]:
    """The concept's nodes and edges, with columns replaced by the nodes that they stand for."""
    yield Node(concept_node(concept.serial), concept.name, "concept", concept.stats())
    yield from map(_input, concept.encoder.inputs)
    parents, read = {version.name: version for version in concept.parents.versions}, {}
    for item in concept.learner.describe() if concept.learner else []:
        if isinstance(item, Node) or isinstance(item.source, str):
            yield item
        elif item.source.type != "parent":
            yield (node := _input(item.source.source))
            yield item._replace(source=node.id)
        elif version := parents.get(item.source.source):
            read[version.id] = version
            yield item._replace(source=_version_node(graph, version))
    yield from _retired(graph, list(read.values()))


def _retired(graph: Graph, versions: list[Version]) -> Iterator[Node | Edge]:
    """Each version that its concept has moved on from is one node, over all that it read."""
    for version in versions:
        if _version_node(graph, version) == version.id:
            yield Node(version.id, version.name, "retired", {"examples": version.examples})
            for name in dict.fromkeys(c.source for c in version.columns if _is_input(c)):
                yield (node := _input(name))
                yield Edge(node.id, version.id, 1.0)
            for parent in version.parents:
                yield Edge(_version_node(graph, parent), version.id, 1.0)
            versions += [parent for parent in version.parents if parent not in versions]


def _is_input(column: Column) -> bool:
    return column.type != "parent"


def _input(name: str) -> Node:
    return Node(f"input:{name}", name, "input")


def _version_node(graph: Graph, version: Version) -> str:
    live = graph.concepts.get(version.name)
    current = live and (live.serial, live.examples) == (version.serial, version.examples)
    return concept_node(version.serial) if current else version.id
