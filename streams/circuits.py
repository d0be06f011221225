"""Boolean circuits taught gate by gate. Each gate is one threshold unit over earlier ones."""

from collections.abc import Sequence
from operator import and_, or_

import numpy as np

from streams.curriculum import Curriculum, Order, Syllabus


def circuits(
    seed: int = 0,
    examples: int | None = None,
    *,
    circuit: str | None = None,
    order: Order = "shuffled",
    lesson: int = 500,
    noise: float = 0.0,
) -> Curriculum:
    """The circuit "formula", "parity" or "adder", or all three. Each has its own eight bits."""
    builders = {"formula": _formula, "parity": _parity, "adder": _adder}
    if circuit is not None and circuit not in builders:
        raise ValueError(f"circuit must be one of {', '.join(builders)}, not {circuit!r}")
    concepts = {}
    for name in [circuit] if circuit else builders:
        concepts.update(builders[name]().concepts)
    return Curriculum(concepts, seed, examples, order, lesson, noise)


def _bits(names: Sequence[str]) -> Syllabus:
    rows = np.arange(2 ** len(names))
    return Syllabus({name: (rows >> place) % 2 == 1 for place, name in enumerate(names)})


def _formula() -> Syllabus:
    """((a or b) and (c or d)) or ((e or f) and (g or h))."""
    syllabus = _bits("abcdefgh")
    for left, right in ("ab", "cd", "ef", "gh"):
        syllabus.define(f"{left}_or_{right}", or_, left, right)
    syllabus.define("formula_left", and_, "a_or_b", "c_or_d")
    syllabus.define("formula_right", and_, "e_or_f", "g_or_h")
    syllabus.define("formula", or_, "formula_left", "formula_right")
    return syllabus


def _parity() -> Syllabus:
    """`parity_n` is true when an odd number of the first n bits are."""
    syllabus = _bits([f"bit{n}" for n in range(1, 9)])
    so_far = "bit1"
    for n in range(2, 9):
        syllabus.define(f"overlap_{n}", and_, so_far, f"bit{n}")
        syllabus.define(f"parity_{n}", _odd, f"overlap_{n}", so_far, f"bit{n}")
        so_far = f"parity_{n}"
    return syllabus


def _adder() -> Syllabus:
    """A ripple adder of two four-bit numbers. `carry_3` is the sum's fifth bit."""
    syllabus = _bits([f"{number}{place}" for number in "ab" for place in range(4)])
    for place in range(4):
        terms = [f"a{place}", f"b{place}"] + [f"carry_{place - 1}"] * (place > 0)
        syllabus.define(f"carry_{place}", lambda *bits: np.sum(bits, axis=0) >= 2, *terms)
        syllabus.define(f"sum_{place}", _odd, f"carry_{place}", *terms)
    return syllabus


def _odd(at_least_two: np.ndarray, *bits: np.ndarray) -> np.ndarray:
    """Exclusive or of up to three bits, which is a threshold once `at_least_two` is known."""
    return np.sum(bits, axis=0) - 2 * at_least_two >= 1
