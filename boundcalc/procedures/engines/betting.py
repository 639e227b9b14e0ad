"""The hedged-capital interval of Waudby-Smith and Ramdas 2024, on values in [0, 1]."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from flint import fmpq

from boundcalc.foundation.exact import EPSILON, float_above
from boundcalc.foundation.matrices import Floats

_LARGEST_STAKE = 0.5
_SMALLEST_MEAN = 1e-100
_TOLERANCE = 1e-11


def log_capital_threshold(delta: fmpq) -> float:
    """The log of the capital that a fair bettor ever reaches with probability at most delta: Ville's."""
    return math.log(float_above(1 / delta))


def _last_rejected(excess: Callable[[float], float], stop: float, guess: float) -> float:
    """The largest mean up to `stop` that a bettor has refuted, or 0 if none; never one too large.

    `excess` is the log capital less its threshold, and falls as the mean rises. A guess near the answer
    saves most of the search.
    """
    from scipy.optimize import brentq

    if stop <= _SMALLEST_MEAN:
        return 0.0
    at_log = cache(lambda log: excess(min(math.exp(log), stop)))  # the search asks again at both ends
    low, high = math.log(_SMALLEST_MEAN), math.log(stop)
    if guess > 0 and low < (log := math.log(guess)) < high:
        low, high = (log, high) if at_log(log) > 0 else (low, log)
    if at_log(low) <= 0:
        return 0.0
    root = high if at_log(high) >= 0 else brentq(at_log, low, high, xtol=_TOLERANCE)
    return math.exp(root - 2 * _TOLERANCE)


def betting_lower(unit: Floats, log_threshold: float, most: float = 1.0) -> float:
    """The lower limit, up to `most`, from a bettor who expects values above each candidate mean.

    >>> round(betting_lower(np.ones(10), math.log(40)), 6)  # half is staked each time: ((1 + 1/u)/2)^10 = 40
    0.528...
    """
    n = len(unit)
    seen = np.arange(2.0, n + 2)
    means = (0.5 + np.cumsum(unit)) / seen
    variances = (0.25 + np.cumsum((unit - means) ** 2)) / seen
    bets = np.sqrt(2 * log_threshold / (n * np.concatenate([[0.25], variances[:-1]])))
    threshold = log_threshold * (1 + 4 * n * EPSILON) + 1e-12  # the rounding of a running sum

    def excess(mean: float) -> float:
        gains = np.minimum(bets, _LARGEST_STAKE / mean)
        gains *= unit - mean
        return float(np.cumsum(np.log1p(gains, out=gains), out=gains).max()) - threshold

    near = means[-1] - 3 * math.sqrt(2 * log_threshold * variances[-1] / n)
    return _last_rejected(excess, most, near)
