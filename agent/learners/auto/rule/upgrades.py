"""The rule's stored state, from each released version to the next."""

import numpy as np

from agent.learners.contract import Context, Upgrade
from agent.state import State


def note_log_loss(saved: State, context: Context) -> State:
    """Version 1 noted only whether the rival was wrong, so for classes it counts as asleep."""
    buffer = saved["buffer"]
    rival = buffer["notes"]["rival"] * (np.nan if context.classes else 1.0)
    notes = buffer["notes"] | {"rival": rival, "rival_loss": rival}
    return saved | {"buffer": buffer | {"notes": notes}}


UPGRADES = (Upgrade(note_log_loss),)
