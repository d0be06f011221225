"""Units as people see them: written out by name, and as part of the layer graph."""

from agent.learners.auto.rule.units import Library, Unit
from agent.learners.contract import Edge, Node, concept_node


def written(unit: Unit) -> str:
    """Such as `2 a + 1`, `size < 3` or `yes if a + b > 1.5, else no`."""
    if unit.sharp and not unit.terms:
        return (unit.classes or ("false", "true"))[unit.bias > 0]
    sign = -1 if unit.sharp and all(term.weight < 0 for term in unit.terms) else 1
    pieces = [(sign * weight, source.label) for source, weight in unit.terms]
    pieces.sort(key=lambda piece: piece[0] < 0)
    if not unit.sharp:
        return _sum([*pieces, (unit.bias, "")] if unit.bias or not pieces else pieces)
    test = f"{_sum(pieces)} {'>' if sign > 0 else '<'} {-sign * unit.bias + 0.0:.12g}"
    return f"{unit.classes[1]} if {test}, else {unit.classes[0]}" if unit.classes else test


def _sum(pieces: list[tuple[float, str]]) -> str:
    text = ""
    for weight, label in pieces:
        size = f"{abs(weight):.7g}"
        text += (" - " if weight < 0 else " + ") if text else "-" * (weight < 0)
        text += label if size == "1" and label else f"{size} {label}" if label else size
    return text


def drawn(unit: Unit, library: Library) -> list[Node | Edge]:
    """The unit as its concept's node, over whatever ancestors no concept stands for."""
    items: list[Node | Edge] = []
    queue = [(unit, concept_node(unit.id[0]), "concept")]
    for member, node, type in queue:
        items.append(Node(node, member.name, type, {"rule": written(member)}))
        for source, weight in member.terms:
            if not isinstance(source, Unit):
                items.append(Edge(source, node, weight))
            elif library.answers(source):
                items.append(Edge(concept_node(source.id[0]), node, weight))
            else:
                retired = "rule:{}:{}".format(*source.id)
                items.append(Edge(retired, node, weight))
                if all(retired != queued for _, queued, _ in queue):
                    queue.append((source, retired, "retired"))
    return items
