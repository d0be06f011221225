"""What people use instead of learning online: LightGBM and CatBoost, at their defaults.

Each function gives a number for each row, or a probability for each of the data's classes.
"""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.cache import cached
from benchmarks.data import Data

SHORTEST, LONGEST = 25, 2000  # The rows between two fits: a tenth of those so far, within these.
MOVING = 16  # So many inputs also give their last movement.
CLASS_LAGS, NUMBER_LAGS = (1, 2, 3), (1, 2, 3, 7, 24, 48, 168)


def answers(model: Callable[[Data, int], np.ndarray], data: Data, start: int) -> np.ndarray:
    """A model's answers to the rows from `start` on."""
    sources = [Path(__file__).read_text(), version("lightgbm"), version("catboost")]
    causes = [sources, model.__name__, start, data.rows, data.labels]
    return np.array(cached("boosters", causes, lambda: model(data, start).tolist()))


def lightgbm(data: Data, start: int) -> np.ndarray:
    """Fitted once."""
    x, y = _prepared(data)
    return _lightgbm(x[:start], y[:start], x[start:], data.classes)


def catboost(data: Data, start: int) -> np.ndarray:
    """Fitted once."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    x, y = _prepared(data)
    model = (CatBoostClassifier if data.classes else CatBoostRegressor)(
        cat_features=list(x.select_dtypes("category")),
        thread_count=1,
        verbose=0,
        allow_writing_files=False,
    )
    return _ask(model.fit(x[:start], y[:start]), x[start:], data.classes)


def refitted(data: Data, start: int) -> np.ndarray:
    """LightGBM, fitted anew as the rows grow."""
    return _refitted(*_prepared(data), start, data.classes)


def lagged(data: Data, start: int) -> np.ndarray:
    """The same, with the last labels and the inputs' last movements as further inputs."""
    return _refitted(*_with_lags(data), start, data.classes)


def stepped(data: Data, start: int) -> np.ndarray:
    """The same, for the step from the last number, and by absolute error."""
    x, y = _with_lags(data)
    x = x.assign(**{f"gap{lag}": x[f"lag{lag}"] - x["lag1"] for lag in NUMBER_LAGS[1:]})
    last = x["lag1"].fillna(0)
    return last[start:].to_numpy() + _refitted(x, y - last, start, [], objective="l1")


def _prepared(data: Data) -> tuple[pd.DataFrame, pd.Series]:
    columns = []
    for name, cells in data.columns.items():
        if data.types[name] == "time":
            time = pd.Series(pd.to_datetime(cells)).dt
            columns += [time.hour, time.day_of_week, time.month, time.day_of_year, time.year]
        elif data.types[name] == "string":
            columns.append(pd.Series(cells).fillna("").astype("category"))
        else:
            columns.append(pd.Series(cells, dtype=float))
    return pd.concat(columns, axis=1, ignore_index=True).add_prefix("c"), pd.Series(data.y)


def _with_lags(data: Data) -> tuple[pd.DataFrame, pd.Series]:
    x, y = _prepared(data)
    last, lags = (y.astype("category"), CLASS_LAGS) if data.classes else (y, NUMBER_LAGS)
    x = x.join(x.select_dtypes(float).iloc[:, :MOVING].diff().add_prefix("moved"))
    return x.assign(**{f"lag{lag}": last.shift(lag) for lag in lags}), y


def _refitted(x: pd.DataFrame, y: pd.Series, start: int, classes: list, **options: Any) -> Any:
    found = []
    while start < len(y):
        stop = start + min(max(start // 10, SHORTEST), LONGEST)
        found.append(_lightgbm(x[:start], y[:start], x[start:stop], classes, **options))
        start = stop
    return np.concatenate(found)


def _lightgbm(
    x: pd.DataFrame, y: pd.Series, new: pd.DataFrame, classes: list, **options: Any
) -> np.ndarray:
    from lightgbm import LGBMClassifier, LGBMRegressor

    options |= {"reg_lambda": 1} if classes else {}  # With none, rare classes diverge.
    model = (LGBMClassifier if classes else LGBMRegressor)(n_jobs=1, verbose=-1, **options)
    return _ask(model.fit(x, y), new, classes)


def _ask(model: Any, x: pd.DataFrame, classes: list) -> np.ndarray:
    if not classes:
        return model.predict(x)
    shares = pd.DataFrame(model.predict_proba(x)[:, : len(model.classes_)], columns=model.classes_)
    return shares.reindex(columns=classes, fill_value=0).to_numpy()
