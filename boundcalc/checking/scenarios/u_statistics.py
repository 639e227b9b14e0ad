"""U-statistics of coins, whose law follows from the count; and martingales of vectors."""

from __future__ import annotations

import math

import numpy as np

from boundcalc.checking.scenarios import (
    Atoms,
    Cases,
    Setting,
    Simulated,
    binomial_log_pmf,
    binomial_mean,
    scenario,
)
from boundcalc.checking.scenarios.nesting import on_side
from boundcalc.checking.scenarios.sums import HALF, INDEPENDENCE
from boundcalc.foundation.matrices import Floats

_MAX_ROWS = 20_000


@scenario("u_statistic_deviation", meets=(*INDEPENDENCE, "bounded_kernel"))
def kernels_of_coins(s: Setting) -> Cases:
    n, order, width = s.n, s.quantity.integer("order"), s["bounded_kernel"].number("width")
    s.require(order <= n <= _MAX_ROWS, f"n lies between the order and {_MAX_ROWS:,}")
    counts = np.arange(n + 1)
    all_ones = np.prod([np.maximum(counts - j, 0) / (n - j) for j in range(order)], axis=0)
    for share in (0.5, *((0.05, 0.2, 0.4, 0.8) if s.searching else ())):
        rate = share ** (1 / order)
        law = Atoms(width * (all_ones - share), log_probabilities=binomial_log_pmf(n, rate))
        yield f"the product of {order} coins of rate {rate:.3g}", law


@scenario("hilbert_martingale_maximum", meets=("increment_norms_at_most",), milliseconds=20)
def walks_of_vectors(s: Setting) -> Cases:
    n, step = s.n, s["increment_norms_at_most"].exact("increment_norm")
    yield "the last value of a simple walk", on_side(s, binomial_mean(n, HALF, 2 * n * step))

    def turning(rng: np.random.Generator, count: int) -> Floats:
        steps = np.exp(2j * math.pi * rng.random((count, n)))
        return float(step) * abs(steps.cumsum(1)).max(1)

    if n <= 2_000:
        yield "steps in random directions of the plane", Simulated(turning, cost=n)
