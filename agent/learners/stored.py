"""Bring a stored learner back, from whichever release stored it."""

from typing import Any

import numpy as np

from agent import state
from agent.learners import registry
from agent.learners.contract import Context, Learner
from agent.state import State
from agent.wire.errors import AgentError, quote


def export(learner: Learner) -> State:
    return {"state": learner.export(), "version": 1 + len(learner.upgrades)}


def options(saved: State) -> dict[str, Any]:
    """An option that is newer than the state has its default."""
    own = registry.find(saved["learner"]).options if saved["learner"] in registry.LEARNERS else {}
    return {name: option.default for name, option in own.items()} | saved["options"]


def restore(saved: State, context: Context) -> Learner:
    """Kernels check no bounds, so arrays that do not fit the context are refused here."""
    learner = registry.find(saved["learner"])(context, **options(saved))
    tree, version = saved["state"], saved.get("version", 1)
    if version > 1 + len(learner.upgrades):
        message = f"{quote(context.name)} was stored by a newer {quote(saved['learner'])}"
        raise AgentError("storage", f"{message}; upgrade the package that provides it")
    for upgrade in learner.upgrades[version - 1 :]:
        tree = upgrade.state(tree, context)
    learner.restore(tree)
    if saved["learner"] in registry.LEARNERS:  # Whose `resize` changes nothing that fits.
        learner.resize()
        state.require_shapes(tree, learner.export())
    return learner


def memo(numbers: np.ndarray, saved: State, learner: Learner) -> np.ndarray:
    """A memo that was stored beside this learner, in today's form."""
    for upgrade in learner.upgrades[saved.get("version", 1) - 1 :]:
        numbers = upgrade.memo(numbers, learner.context)
    return numbers
