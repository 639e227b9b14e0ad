"""The chance that a procedure's result is wrong, as an exact sum over all samples from laws on a grid."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np

from boundcalc.checking.scenarios import Setting
from boundcalc.foundation.matrices import Floats

#: From one sample, and the laws one to a row: for each law, whether the result is wrong.
IsWrong = Callable[[Floats, Floats], Any]


def some_delta(s: Setting) -> float:
    return s.rng.uniform(0.01, 0.45) if s.searching else 0.2


def point_and_delta(s: Setting) -> tuple[float, float]:
    """A point inside the range, and a delta."""
    return s.rng.uniform(0.05, 0.95) if s.searching else 0.4, some_delta(s)


def laws_on_grid(points: int, steps: int) -> Floats:
    """Every law on so many points whose chances are multiples of 1 / steps, one to a row.

    >>> laws_on_grid(2, 2).tolist()
    [[0.0, 1.0], [0.5, 0.5], [1.0, 0.0]]
    """
    cuts = np.array(list(combinations_with_replacement(range(steps + 1), points - 1)))
    return np.diff(cuts, prepend=0, append=steps) / steps


def miss_rates(rows: Floats, n: int, is_wrong: IsWrong, *, in_order: bool = False, steps: int = 40) -> Floats:
    """One rate for each law over the rows. Unless `in_order`, the procedure ignores the order of a sample."""
    laws, places = laws_on_grid(len(rows), steps), range(len(rows))
    misses = np.zeros(len(laws))
    for draw in map(
        list, product(places, repeat=n) if in_order else combinations_with_replacement(places, n)
    ):
        orders = 1 if in_order else math.factorial(n) / math.prod(map(math.factorial, np.bincount(draw)))
        misses += orders * laws[:, draw].prod(axis=1) * is_wrong(rows[draw], laws)
    return misses
