"""The error of Stirling's formula, from which counts are computed without cancellation."""

from __future__ import annotations

import math

import numpy as np

from boundcalc.foundation.matrices import Floats

SERIES_FROM = 16
_SMALL_ERRORS = np.array(
    [0.0, *(math.lgamma(k) - (k - 0.5) * math.log(k) + k - math.log(math.tau) / 2 for k in range(1, 17))]
)


def stirling_error(k: Floats) -> Floats:
    """ln k! less Stirling's approximation to it, for whole k, and for any k from 16 on."""
    s = 1 / k / k
    series = (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s / 1188)))) / k
    if not np.any(is_small := k < SERIES_FROM):
        return series
    return np.where(is_small, _SMALL_ERRORS[np.fmax(np.fmin(k, SERIES_FROM), 0).astype(int)], series)
