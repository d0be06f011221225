"""Answer a row that lacks what nearly every row had, by trying the values that other rows had.

The experts have had no chance to learn what such a gap means, and would answer as surely as ever.
"""

import math
from collections.abc import Callable

import numpy as np

from agent.inputs.rows import Rows
from agent.learners.parts import quantiles

DONORS, WIDE = 16, 64  # Past so many columns, half as many donors do.
CANDIDATES = 256  # Of the latest rows, at most so many are sorted.
CELLS = 1 << 18  # In one batch of filled rows.


def marginalise(
    predict: Callable[[Rows], np.ndarray],
    latest: np.ndarray,
    rows: Rows,
    odd: np.ndarray,
    numbers: bool,
    outputs: np.ndarray,
) -> None:
    """Replace the outputs of the rows that have `odd` gaps with a mixture over the `latest` rows.

    The donors are evenly spaced in the order of a row's first gap, so that few will do.
    """
    lacking, donors = np.flatnonzero(odd.any(axis=1)), DONORS // (1 + (odd.shape[1] > WIDE))
    latest = latest[:: math.ceil(len(latest) / CANDIDATES)]
    columns, firsts = np.unique(odd[lacking].argmax(axis=1), return_inverse=True)
    given = np.count_nonzero(~np.isnan(latest[:, columns]), axis=0)
    ranks = ((np.arange(donors) + 0.5)[:, None] * given / donors).astype(int)
    chosen = np.take_along_axis(latest[:, columns].argsort(axis=0, kind="stable"), ranks, 0).T
    step = 1 + CELLS // (donors * (odd.shape[1] + len(rows.tokens) // rows.size))
    for start in range(0, len(lacking), step):
        some, theirs = lacking[start : start + step], chosen[firsts[start : start + step]]
        filled = rows.take(some.repeat(donors))
        row, column = np.nonzero(odd[some])
        copies = filled.values.reshape(len(some), donors, -1)
        copies[row, :, column] = latest[theirs[row], column[:, None]]
        answers = predict(filled).reshape(len(some), donors, -1)
        mixed = sum(answers.swapaxes(0, 1)) / donors
        if numbers:
            order = np.argsort(answers[..., 1:].reshape(len(some), -1), kind="stable")
            quantiles.pool(answers, order, mixed)
        outputs[some] = mixed
