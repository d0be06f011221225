"""The card-stacking concepts of Utgoff and Stracuzzi's "Many-layered learning"."""

from functools import partial
from operator import and_, or_

import numpy as np

from streams.curriculum import Concept, Curriculum, Order, Syllabus

SUITS = ("spade", "heart", "club", "diamond")
"""In the order of the cards' numbers, thirteen to a suit, so that colours alternate."""


def cards(
    seed: int = 0,
    examples: int | None = None,
    *,
    order: Order = "shuffled",
    lesson: int = 500,
    noise: float = 0.0,
) -> Curriculum:
    """33 concepts about two cards `c1` and `c2`, each a number from 0 to 51."""
    return Curriculum(_concepts(), seed, examples, order, lesson, noise)


def _concepts() -> dict[str, Concept]:
    c1, c2 = np.divmod(np.arange(52 * 52), 52)
    syllabus = Syllabus({"c1": c1, "c2": c2})
    _define_card(syllabus, "c1")
    _define_card(syllabus, "c2")
    define = syllabus.define
    for suit in SUITS:
        define(f"both_{suit}", and_, f"c1_{suit}", f"c2_{suit}")
    define("suits_identical", lambda *both: np.any(both, axis=0), *(f"both_{s}" for s in SUITS))
    define("black_red", and_, "c1_black", "c2_red")
    define("red_black", and_, "c1_red", "c2_black")
    define("colours_differ", or_, "black_red", "red_black")
    define("rank_gap_at_least_1", lambda r1, r2: r2 - r1 >= 1, "c1_rank", "c2_rank")
    define("rank_gap_at_most_1", lambda r1, r2: r2 - r1 <= 1, "c1_rank", "c2_rank")
    define("rank_successor", and_, "rank_gap_at_least_1", "rank_gap_at_most_1")
    define("column_stackable", and_, "colours_differ", "rank_successor")
    define("bank_stackable", and_, "suits_identical", "rank_successor")
    return syllabus.concepts


def _define_card(syllabus: Syllabus, card: str) -> None:
    define = syllabus.define
    below = {bound: f"{card}_below_{bound}" for bound in (13, 26, 39)}
    spade, heart, club, diamond = (f"{card}_{suit}" for suit in SUITS)
    for bound, name in below.items():
        define(name, partial(np.greater, bound), card)
    define(spade, np.copy, below[13])
    define(heart, lambda upper, lower: upper & ~lower, below[26], below[13])
    define(club, lambda upper, lower: upper & ~lower, below[39], below[26])
    define(diamond, np.logical_not, below[39])
    define(f"{card}_rank", _rank, card, heart, club, diamond)
    define(f"{card}_red", or_, heart, diamond)
    define(f"{card}_black", or_, spade, club)


def _rank(card: np.ndarray, heart: np.ndarray, club: np.ndarray, diamond: np.ndarray) -> np.ndarray:
    return card - 13.0 * heart - 26.0 * club - 39.0 * diamond
