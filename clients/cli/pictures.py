"""A snapshot as text and as DOT."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from rich.console import Group, RenderableType

from clients.cli.output import count, error_text, shown, table

Snapshot = dict[str, Any]
Node = dict[str, Any]

NOTHING = "The agent knows no concepts yet. Try `manylayer teach cards`."
SOURCES_SHOWN, INPUTS_SHOWN = 5, 40
COLOURS = {  # Fill and outline, by a node's type. Any other type is a bank of features.
    "input": ("#f1f5f9", "#94a3b8"),
    "concept": ("#dbeafe", "#3b82f6"),
    "retired": ("#fafafa", "#d4d4d8"),
    None: ("#fef3c7", "#f59e0b"),
}
POSITIVE, NEGATIVE = "#2563eb", "#dc2626"


def by_layer(snapshot: Snapshot) -> dict[int, list[Node]]:
    layers = defaultdict(list)
    for node in sorted(snapshot["nodes"], key=lambda node: node["layer"]):
        layers[node["layer"]].append(node)
    return dict(layers)


def edges_into(snapshot: Snapshot) -> dict[str, list[dict[str, Any]]]:
    into = defaultdict(list)
    for edge in snapshot["edges"]:
        into[edge["to"]].append(edge)
    return into


def beneath(snapshot: Snapshot, concept: str) -> Snapshot:
    """One concept's part of the graph."""
    into = edges_into(snapshot)
    queue = [n["id"] for n in snapshot["nodes"] if (n["type"], n["name"]) == ("concept", concept)]
    kept = set(queue)
    for id in queue:
        sources = {edge["from"] for edge in into[id]} - kept
        kept |= sources
        queue += sources
    nodes = [node for node in snapshot["nodes"] if node["id"] in kept]
    return {**snapshot, "nodes": nodes, "edges": [e for e in snapshot["edges"] if e["to"] in kept]}


def label(node: Node) -> str:
    if node["type"] == "retired":
        return f"{shown(node['name'])} (retired)"
    size = node["type"] != "concept" and node.get("size")
    return f"{shown(node['name'])} ({size:,})" if size else shown(node["name"])


def summary(snapshot: Snapshot) -> str:
    concepts = sum(node["type"] == "concept" for node in snapshot["nodes"])
    depth = max((node["layer"] for node in snapshot["nodes"]), default=0)
    edges = count(len(snapshot["edges"]), "edge")
    return f"{count(concepts, 'concept')} in {count(depth, 'layer')}, {edges}"


def strongest(weights: Iterable[tuple[str, float]]) -> str:
    ranked = sorted(weights, key=lambda pair: -abs(pair[1]))
    return "reads " + _some([name for name, _ in ranked], SOURCES_SHOWN) if ranked else ""


def _some(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def text(snapshot: Snapshot) -> RenderableType:
    if not snapshot["nodes"]:
        return NOTHING
    labels, into = {node["id"]: label(node) for node in snapshot["nodes"]}, edges_into(snapshot)
    layers, rows = by_layer(snapshot), []
    inputs = _some([label(node) for node in layers.pop(0, [])], INPUTS_SHOWN)
    for layer, nodes in layers.items():
        for place, node in enumerate(sorted(nodes, key=label)):
            weights = ((labels[edge["from"]], edge["weight"]) for edge in into[node["id"]])
            error = error_text(node.get("recent_error"), node.get("kind"))
            made_from = node.get("rule") or strongest(weights)
            rows.append(("" if place else layer, label(node), error, made_from))
    body = table([">layer", "node", ">recent error", "made from"], rows)
    return Group(f"Inputs: {inputs or 'none'}", "", body, "", summary(snapshot))


def dot(snapshot: Snapshot) -> str:
    """Nodes get ids of our own, so that only labels need quoting."""
    ids = {node["id"]: f"n{place}" for place, node in enumerate(snapshot["nodes"])}
    lines = ["rankdir=LR", 'node [shape=box, style="rounded,filled", fontname="sans-serif"]']
    for nodes in by_layer(snapshot).values():
        for node in nodes:
            fill, outline = COLOURS.get(node["type"], COLOURS[None])
            rule = f", tooltip={_quoted(shown(node['rule']))}" if node.get("rule") else ""
            style = f'fillcolor="{fill}", color="{outline}"{rule}'
            lines.append(f"{ids[node['id']]} [label={_quoted(label(node))}, {style}]")
        lines.append(f"{{rank=same; {'; '.join(ids[node['id']] for node in nodes)}}}")
    for edge in snapshot["edges"]:
        colour = NEGATIVE if edge["weight"] < 0 else POSITIVE
        style = f'label="{edge["weight"]:.3g}", color="{colour}"'
        lines.append(f"{ids[edge['from']]} -> {ids[edge['to']]} [{style}]")
    return "digraph manylayer {\n" + "".join(f"  {line};\n" for line in lines) + "}"


def _quoted(text: str) -> str:
    """In a label, Graphviz also expands backslash escapes and HTML entities."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'
