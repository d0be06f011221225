"""Half the width of a 90% interval, kept honest by its own misses (Gibbs and Candes 2021)."""

import math

from agent.kernels import part

MISSES = 0.1
RATE = 0.05  # The long-run step of the margin's logarithm.


@part
def next_margin(margin: float, error: float, count: float, slowest: float = RATE) -> float:
    """margin *= exp(rate (missed - 0.1)), with large steps while `count` errors are few."""
    if margin == 0:
        return 2 * abs(error)
    rate = max(slowest, 2 / math.sqrt(count + 1))
    if abs(error) > margin:
        return max(margin * math.exp(rate * (1 - MISSES)), min(1e-3 * abs(error), 4 * margin))
    return margin * math.exp(-rate * MISSES)
