"""Fuzzy min-max classification (Simpson 1992): each class is a union of boxes."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from agent.kernels import kernel, part
from agent.learners.contract import Context, Edge, Node
from agent.learners.options import Option
from agent.learners.parts.scaled import Scaled
from agent.state import grown

FUZZ = 0.1  # A class's response is (1 + distance / FUZZ)^-4, beside that of the nearest box.


class Boxes(NamedTuple):
    lows: np.ndarray  # (boxes, signals)
    highs: np.ndarray
    classes: np.ndarray  # -1 where there is no box yet. Those come last.
    used: np.ndarray  # The example that each box last took in.


class MinMax(Scaled):
    """Answers with the class of the nearest box. Boxes of different classes are kept apart."""

    kinds = ("class",)
    options: ClassVar[Mapping[str, Option]] = {
        "size": Option(0.5, "The most that a box's sides may measure, on average.", high=1e100),
        "boxes": Option(256, "The most boxes. The one that is longest unused gives way.", 1, 1024),
        **Scaled.options,
    }
    saved = (*Scaled.saved, "boxes")

    def __init__(self, context: Context, size: float, boxes: int, **shared: Any) -> None:
        super().__init__(context, **shared)
        self.size, unset = size, np.full(boxes, -1, np.int64)
        self.boxes = Boxes(np.zeros((boxes, 0)), np.zeros((boxes, 0)), unset, unset.copy())

    def resize(self) -> None:
        super().resize()
        lows, highs = (grown(sides, len(sides), len(self.read)) for sides in self.boxes[:2])
        self.boxes = self.boxes._replace(lows=lows, highs=highs)

    def respond(self, signals: np.ndarray, goals: np.ndarray) -> np.ndarray:
        distances = np.full((len(signals), self.context.outputs), 1e300)
        labels = goals.argmax(axis=1)
        self.spent += _run(self.boxes, self.size, self.examples, signals, labels, distances)
        nearness = (distances.min(axis=1, keepdims=True) + FUZZ) / (distances + FUZZ)
        return np.square(np.square(nearness))

    def describe(self) -> list[Node | Edge]:
        """An input's edge has the spread of the boxes' centres along it."""
        live = self.boxes.classes >= 0
        name, size = f"{self.context.name} boxes", {"size": int(live.sum())}
        node = Node(f"{self.context.node}/boxes", name, "features", size)
        spreads = ((self.boxes.lows + self.boxes.highs)[live] / 2).std(axis=0).tolist()
        edges = (Edge(c, node.id, w) for c, w in zip(self.columns, spreads, strict=True))
        return [node, *edges, Edge(node.id, self.context.node, 1.0)]


@kernel
def _run(
    boxes: Boxes,
    size: float,
    examples: int,
    signals: np.ndarray,
    labels: np.ndarray,
    distances: np.ndarray,
) -> int:
    """Find each class's least distance. Stretch the nearest box that can take x, or add one."""
    work = 0
    for row in range(len(signals)):
        label = labels[row] if len(labels) else -1
        x = signals[row]
        chosen, nearest, oldest = -1, np.inf, 0
        for box in range(len(boxes.classes)):
            oldest = box if boxes.used[box] < boxes.used[oldest] else oldest
            own = boxes.classes[box]
            if own < 0:
                break
            distance = sides = 0.0
            for i in range(len(x)):
                low, high = boxes.lows[box, i], boxes.highs[box, i]
                distance += max(low - x[i], x[i] - high, 0.0)
                sides += high - low
            distances[row, own] = min(distances[row, own], distance)
            if own == label and distance < nearest and sides + distance <= size * len(x):
                chosen, nearest = box, distance
            work += 3 * len(x) * (label >= 0)
        if label < 0:
            continue
        taker = oldest if chosen < 0 else chosen
        boxes.classes[taker], boxes.used[taker] = label, examples + row
        for i in range(len(x)):
            boxes.lows[taker, i] = x[i] if chosen < 0 else min(x[i], boxes.lows[taker, i])
            boxes.highs[taker, i] = x[i] if chosen < 0 else max(x[i], boxes.highs[taker, i])
        for other in range(len(boxes.classes)):
            if boxes.classes[other] >= 0 and boxes.classes[other] != label:
                _separate(boxes, taker, other)
    return work


@part
def _separate(boxes: Boxes, one: int, other: int) -> None:
    """If two boxes overlap, cut both back along the signal where that takes least."""
    lows, highs, along, least = boxes.lows, boxes.highs, -1, np.inf
    for i in range(lows.shape[1]):
        overlap = min(highs[one, i] - lows[other, i], highs[other, i] - lows[one, i])
        if overlap < 0:
            return
        if overlap < least and lows[one, i] + lows[other, i] < highs[one, i] + highs[other, i]:
            along, least = i, overlap
    if along >= 0:
        low, high = lows[:, along], highs[:, along]
        cut = (max(low[one], low[other]) + min(high[one], high[other])) / 2
        below, above = (one, other) if high[one] - low[other] == least else (other, one)
        high[below] = low[above] = cut
