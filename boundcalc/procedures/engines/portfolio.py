"""Limits on a mean in [0, 1] that hold at all times, from a fixed portfolio of bettors.

Against a candidate mean m, a value x multiplies the capital of the bettor of boldness c by
(1 + c x)/(1 + c m). At the true mean that factor has mean 1, so the portfolio is a nonnegative martingale,
and Ville's inequality bounds its maximum over all time. A product does not depend on the order of the values.

The values are kept as a histogram, each shared between its two neighbouring grid points so as to keep its
mean. ln(1 + c x) is concave in x, so the histogram can only understate the capital.
"""

from __future__ import annotations

import numpy as np

from boundcalc.foundation.matrices import Floats

CELLS = 256
GRID = np.linspace(0, 1, CELLS + 1)

# The best boldness is about 3/sqrt(n variance). A ladder of bettors serves any length of stream and any
# delta. Most of the capital goes to a few others, where n variance is from 1 to 100: rare events, and scores
# that vary little, in streams of thousands. The boldest of those serves a short stream.
_LADDER = 400 * 0.6 ** np.arange(45)
_LADDER_SHAPE = np.minimum(1, np.minimum((_LADDER / 0.02) ** 1.25, 100 / _LADDER))
_FAVOURITES = {36.0: 0.08, 1.45: 0.585, 0.5: 0.128, 0.22: 0.047, 0.07: 0.01}
_BOLDNESS = np.r_[list(_FAVOURITES), _LADDER]
_LOG_WEIGHTS = np.log(
    np.r_[list(_FAVOURITES.values()), (1 - sum(_FAVOURITES.values())) * _LADDER_SHAPE / _LADDER_SHAPE.sum()]
)
#: By direction, bettor and grid point, less room for the rounding of a sum over the grid.
_LOG_PAYOFFS = np.log1p(_BOLDNESS[:, None] * np.array([GRID, 1 - GRID])[:, None]) * (1 - 2e-13)
_ROUNDING = 1e-9  # of the log of the capital
_SETTLED = 1e-5  # an excess this small leaves about its square after one more step


def add_to_histogram(histogram: Floats, unit: Floats) -> None:
    position = unit * CELLS
    cell = position.astype(np.intp)
    above = np.bincount(cell, position - cell, CELLS + 1)
    histogram += np.bincount(cell, minlength=CELLS + 1) - above
    histogram[1:] += above[:-1]


def refuted_means(histogram: Floats, log_threshold: float) -> list[float]:
    """How far in from 0, and from 1, the capital against each mean has reached the threshold.

    The log of the capital is convex in the mean, and falls. Newton's method starts at the last mean that one
    bettor refutes alone, and so never passes the edge.

    >>> histogram = np.zeros(CELLS + 1)
    >>> add_to_histogram(histogram, np.tile([0.0, 1, 1, 1], 100))
    >>> np.round(refuted_means(histogram, np.log(40)), 2)
    array([0.67, 0.18])
    """
    if not (n := histogram.sum()):
        return [0.0, 0.0]
    gains = _LOG_PAYOFFS @ histogram + (_LOG_WEIGHTS - (log_threshold + _ROUNDING))
    means = (np.expm1(gains / n) / _BOLDNESS).max(axis=1, initial=0)
    while True:
        prices = _BOLDNESS * means[:, None]
        capitals = np.exp(gains - n * np.log1p(prices)) + 1e-300  # in units of the threshold
        totals = capitals.sum(axis=1)
        excess = np.log(np.maximum(totals, 1))
        means += excess * totals / (n * (capitals / (1 + prices) @ _BOLDNESS))
        if max(excess.tolist()) < _SETTLED + 1e-14 * n:
            return means.tolist()
