"""A late label teaches the network with what it knew of the past when it answered."""

import numpy as np

from agent.kernels import kernel, settled
from agent.learners.auto.workspace import Workspace, as_goal
from agent.learners.parts.vectors import copy, fill

# A memo has the row's frame, the counts of its cues and of its outputs, its cues, its estimates.
HEAD = 4


def write(work: Workspace, room: int) -> np.ndarray:
    """The memo of a single row, after so many zeros."""
    memo = np.zeros(room + HEAD + work.cues.size + work.estimates.size)
    _write(work, memo[room:])
    return memo


@settled
@kernel
def _write(work: Workspace, memo: np.ndarray) -> None:
    cues, outputs = work.cues.shape[1], work.goals.shape[1]
    memo[0], memo[1], memo[2], memo[3] = work.notes[0].mean, work.notes[0].scale, cues, outputs
    copy(memo[HEAD:], work.cues[0])
    for slot, estimate in enumerate(work.estimates[0]):
        kept = memo[HEAD + cues + slot * outputs :][:outputs]
        fill(kept, np.nan)
        copy(kept, estimate if estimate[0] == estimate[0] else estimate[:0])


@settled
@kernel
def restore(memo: np.ndarray, work: Workspace) -> None:
    """Put back what was written, in the frame and with the classes of this later workspace."""
    mean, scale, cues, outputs = memo[0], memo[1], int(memo[2]), int(memo[3])
    copy(work.cues[0], memo[HEAD : HEAD + cues])
    for slot, estimate in enumerate(work.estimates[0]):
        kept = memo[HEAD + cues + slot * outputs :][:outputs]
        fill(estimate, 0)
        copy(estimate, kept)
        if not len(kept):  # The expert is newer than the memo.
            estimate[0] = np.nan
        elif not work.classes and kept[0] == kept[0]:
            estimate[0] = as_goal(mean + scale * kept[0], work.notes[0])
