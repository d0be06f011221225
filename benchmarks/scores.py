"""How good answers are: errors for the point, and calibration for the doubt."""

import numpy as np
from sklearn.metrics import roc_auc_score

from agent import Predictions
from benchmarks.data import Data

LEAST = 1e-6  # The probability that log loss grants a class that was given less.
BINS, PARTS, SURPRISING = 10, 5, 0.01

Scores = dict[str, float]


def points(answers: Predictions) -> np.ndarray:
    """What `Data.error` judges: the likeliest classes, or the medians."""
    return answers.medians if answers.probabilities is None else answers.values


def of_auto(data: Data, answers: Predictions) -> Scores:
    """The scores of the last answers, which are those to the rows of `data`."""
    last = slice(len(answers) - len(data), None)
    if answers.probabilities is None:
        return of_numbers(data, answers.medians[last], answers.values[last])
    shares = np.zeros((len(data), len(data.classes)))
    for label, column in zip(answers.classes, answers.probabilities[last].T, strict=True):
        shares[:, data.classes.index(label)] = np.nan_to_num(column)
    return of_classes(data, shares)


def of_rival(data: Data, answers: np.ndarray) -> Scores:
    return of_classes(data, answers) if data.classes else of_numbers(data, answers, answers)


def of_numbers(data: Data, medians: np.ndarray, means: np.ndarray) -> Scores:
    return {"MAE": data.error(medians), "RMSE": float(np.sqrt(np.mean((means - data.y) ** 2)))}


def of_classes(data: Data, shares: np.ndarray) -> Scores:
    """`shares` has a column for each of the data's classes."""
    truth = np.searchsorted(data.classes, data.y)
    given = np.maximum(shares[np.arange(len(data)), truth], LEAST)
    found = {"error": np.mean(shares.argmax(axis=1) != truth), "log loss": -np.log(given).mean()}
    return found | ({"AUC": roc_auc_score(truth, shares[:, 1])} if len(data.classes) == 2 else {})


def calibration_error(data: Data, answers: Predictions) -> float:
    """The expected calibration error of the chosen class. The first row has no answer."""
    sure = np.nanmax(answers.probabilities[1:], axis=1)
    right = answers.values[1:] == np.array(data.y[1:], object)
    gaps = np.bincount(np.minimum(sure * BINS, BINS - 1).astype(int), sure - right)
    return np.abs(gaps).sum() / len(sure)


def held(data: Data, answers: Predictions) -> np.ndarray:
    """Whether each interval held its label. The first row has none."""
    low, high = answers.intervals[1:].T
    return (low <= data.y[1:]) & (data.y[1:] <= high)


def calibration(data: Data, answers: Predictions) -> Scores:
    """For numbers: shares that should be 1, 0.9, 0.9 and 0.01."""
    means = answers.values[1:]
    parts = np.array_split(held(data, answers)[np.argsort(means, kind="stable")], PARTS)
    return {
        "sum over the labels'": means.sum() / data.y[1:].sum(),
        "least held in a fifth": min(part.mean() for part in parts),
        "most held in a fifth": max(part.mean() for part in parts),
        f"`surprise` under {SURPRISING}": np.mean(answers.surprises[1:] < SURPRISING),
    }
