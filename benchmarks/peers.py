"""River and Vowpal Wabbit, at their defaults, with the preparation that their users write by hand.

Times become hour, weekday and month, as numbers and as categories. Free text becomes word counts.
Numbers are standardised and categories one-hot encoded where the model needs it.
"""

import re
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any

import vowpalwabbit
from river import compose, dummy, forest, linear_model, naive_bayes, neighbors, stats, tree
from river.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.data import Data

Row = dict[str, float | int | str]  # Numbers, word counts and categories.
LAG = "previous_target"


class Prepared:
    """With `lag`, the models are told that rows will also hold the last known label."""

    def __init__(self, data: Data, lag: bool = False) -> None:
        self.classes, self.lag = data.classes, lag
        strings = [name for name, type in data.types.items() if type == "string"]
        spaces = {n: sum(x.get(n, "").count(" ") for x in data.rows) for n in strings}
        self._texts = {name for name, count in spaces.items() if count > 5 * len(data)}
        self._times = {name for name, type in data.types.items() if type == "time"}
        self.rows = [self._prepare(x) for x in data.rows]

    def _prepare(self, x: dict[str, Any]) -> Row:
        row: Row = {}
        for name, value in x.items():
            if name in self._times:
                time = datetime.fromisoformat(str(value))
                parts = {"weekday": time.weekday(), "month": time.month}
                parts |= {"hour": time.hour} if len(str(value)) > len("YYYY-MM-DD") else {}
                row |= {f"{name}.{part}": float(number) for part, number in parts.items()}
                row |= {f"{name}.{part}.id": str(number) for part, number in parts.items()}
            elif name in self._texts:
                words = Counter(re.findall(r"\w+", value.lower()))
                row |= {f"{name}.{word}": count for word, count in words.items()}
            else:
                row[name] = value if isinstance(value, str) else float(value)
        return row

    @property
    def has_text(self) -> bool:
        return bool(self._texts)

    @cached_property
    def categories(self) -> list[str]:
        names = {name for row in self.rows for name, v in row.items() if isinstance(v, str)}
        return sorted(names | ({LAG} if self.lag and self.classes else set()))


class Previous:
    """Repeats the last label."""

    last: Any = None

    def predict_one(self, x: Row) -> Any:
        return self.last

    def learn_one(self, x: Row, y: Any) -> None:
        self.last = y


class Logistic:
    """River's logistic regression, which takes booleans, on two named classes."""

    def __init__(self, data: Prepared) -> None:
        self._model, self._classes = _encoded(data, linear_model.LogisticRegression()), data.classes

    def predict_one(self, x: Row) -> Any:
        return self._classes[self._model.predict_one(x)]

    def learn_one(self, x: Row, y: Any) -> None:
        self._model.learn_one(x, y == self._classes[1])


class Wabbit:
    """Vowpal Wabbit, in process, behind River's interface."""

    def __init__(self, data: Prepared, options: str = "") -> None:
        self._classes, count = data.classes, len(data.classes)
        task = f"--oaa {count}" if count > 2 else "--loss_function logistic" if count else ""
        self._workspace = vowpalwabbit.Workspace(f"--quiet {task} {options}")
        codes = (-1, 1) if count == 2 else range(1, count + 1)
        self._codes = dict(zip(data.classes, codes, strict=True))

    def predict_one(self, x: Row) -> Any:
        answer = self._workspace.predict(wabbit_line(x))
        if not self._classes:
            return answer
        return self._classes[answer > 0 if len(self._classes) == 2 else answer - 1]

    def learn_one(self, x: Row, y: Any) -> None:
        self._workspace.learn(f"{self._codes.get(y, y)} {wabbit_line(x)}")


_SAFE = str.maketrans(" :|\t\n", "_____")


def wabbit_line(x: Row) -> str:
    return "| " + " ".join(
        f"{name}={v}".translate(_SAFE) if isinstance(v, str) else f"{name.translate(_SAFE)}:{v}"
        for name, v in x.items()
    )


def _encoded(data: Prepared, model: Any, scale: bool = True) -> Any:
    scale = scale and not data.has_text  # Scaling ruins sparse word counts.
    if not data.categories:
        return StandardScaler() | model if scale else model
    numbers = compose.SelectType(float, int)
    categories = compose.SelectType(str) | OneHotEncoder(drop_zeros=True)
    return ((numbers | StandardScaler() if scale else numbers) + categories) | model


def constant(data: Prepared) -> Any:
    return dummy.PriorClassifier() if data.classes else dummy.StatisticRegressor(stats.Mean())


def linear(data: Prepared) -> Any:
    if len(data.classes) == 2:
        return Logistic(data)
    model = linear_model.SoftmaxRegression if data.classes else linear_model.LinearRegression
    return _encoded(data, model())


def hat(data: Prepared) -> Any:
    if data.classes:
        return tree.HoeffdingAdaptiveTreeClassifier(nominal_attributes=data.categories, seed=1)
    return _encoded(data, tree.HoeffdingAdaptiveTreeRegressor(seed=1))


def arf(data: Prepared) -> Any:
    if data.classes:  # One-hot, because nominal_attributes is several times slower.
        return _encoded(data, forest.ARFClassifier(seed=1), scale=False)
    return _encoded(data, forest.ARFRegressor(seed=1))


def amf(data: Prepared) -> Any:
    model = forest.AMFClassifier if data.classes else forest.AMFRegressor
    return None if data.has_text else _encoded(data, model(seed=1))  # On text it takes too long.


def knn(data: Prepared) -> Any:
    model = neighbors.KNNClassifier if data.classes else neighbors.KNNRegressor
    return _encoded(data, model(engine=neighbors.LazySearch(1000)))  # Faster than the default.


MODELS: dict[str, Callable[[Prepared], Any]] = {
    "previous": lambda data: None if data.lag else Previous(),
    "constant": lambda data: None if data.lag else constant(data),
    "vw": Wabbit,
    "vw_coin": lambda data: Wabbit(data, "--coin"),
    "linear": linear,
    "hat": hat,
    "arf": arf,
    "amf": amf,
    "knn": knn,
    "bayes": lambda data: naive_bayes.MultinomialNB() if data.has_text and not data.lag else None,
}


def answers(model: Any, data: Prepared, labels: list[Any], delay: int = 0, cut: int = -1) -> Any:
    """Test-then-train with labels `delay` rows late; and the rest as answered, frozen, at `cut`."""
    shown: list[Row] = []
    online, frozen, known = [], [], {}
    for index, x in enumerate(data.rows):
        if index == cut:
            frozen = [model.predict_one(later | known) for later in data.rows[cut:]]
        shown.append(x | known)
        online.append(model.predict_one(shown[-1]))
        if index >= delay:
            model.learn_one(shown[index - delay], labels[index - delay])
            known = {LAG: labels[index - delay]} if data.lag else {}
    return online, frozen
