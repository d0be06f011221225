"""Public data sets that come inside Python packages."""

import importlib

import pandas as pd
from river import datasets as river
from sklearn import datasets as sklearn

from benchmarks.data import Data

# Every set that comes with scikit-learn or statsmodels, has 250 rows or more, and either names one
# target or is one series. They were chosen so before `auto` had run on any. Once one has led to a
# change in the learner it is no longer unseen, and must leave.
SCIKIT_LEARN = ("breast_cancer", "diabetes", "digits")
STATSMODELS = ("anes96", "cancer", "fair", "modechoice", "randhie")
SERIES = ("co2", "elec_equip", "sunspots")
CLASSES = ("anes96", "breast_cancer", "digits", "modechoice")


def of_river(name: str) -> Data:
    dataset = getattr(river, name)()
    return Data.of(name, list(dataset), "classification" in dataset.task.lower())


def unseen() -> list[Data]:
    """The tables shuffled, and then the series in order."""
    frames = {name: getattr(sklearn, f"load_{name}")(as_frame=True).frame for name in SCIKIT_LEARN}
    for name in (*STATSMODELS, *SERIES):
        found = importlib.import_module(f"statsmodels.datasets.{name}").load_pandas()
        if name in STATSMODELS:
            frames[name] = pd.concat([found.exog, found.endog], axis=1)
        else:  # The time is the index, unless it is a year.
            frames[name] = found.data.dropna().reset_index(drop=len(found.data.columns) > 1)
    every = (Data.of_frame(name, frame, name in CLASSES) for name, frame in frames.items())
    return [data if data.name in SERIES else data.shuffled() for data in every]
