"""Limits on a ratio of means, E A / E B with B >= 0, from independent pairs.

At the true ratio r, the values A - r B have mean 0, so Gaffke's lower limit on their mean is above 0 with
probability at most delta. Every value falls as r rises, and the limit falls with them. So an r whose limit is
above 0 rules out itself and every smaller one.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from boundcalc.foundation.exact import EPSILON
from boundcalc.foundation.matrices import Floats
from boundcalc.procedures.engines.gaffke import GaffkeLimits

_ROUNDING = 4 * EPSILON
_MOST_STEPS = 30  # each four times the last, which takes r to where the numerators are lost in rounding


def ratio_limit(
    numerators: Floats,
    denominators: Floats,
    corners: Floats,
    delta: float,
    upper: bool,
    *,
    most_denominators: Floats | None = None,
    rounding: float = 0.0,
) -> float:
    """One limit, rounded outward. It is infinite if the denominators' mean may be 0.

    Every pair (A, B) that could occur lies in the convex hull of the rows of `corners`. For a missing
    numerator pass its worst value. Missing denominators lie between `denominators` and `most_denominators`.
    `rounding` is how far the pairs may be from those they stand for, relative to the corners.

    >>> hits, tries = np.array([1.0, 0, 1, 1, 0, 0]), np.array([1.0, 1, 1, 1, 0, 0])
    >>> round(ratio_limit(hits, tries, np.array([[0, 0], [0, 1], [1, 1]]), 0.05, True), 6)  # 0.95^(1/4)
    0.987259
    """
    from scipy.optimize import brentq

    sign = -1 if upper else 1  # an upper limit is a lower one for -A
    tops, (corner_tops, corner_bottoms) = sign * numerators, corners.T * [[sign], [1]]
    most = denominators if most_denominators is None else most_denominators
    with np.errstate(divide="ignore", invalid="ignore"):
        proved = float(np.nanmin(corner_tops / corner_bottoms))
    proved -= _ROUNDING * abs(proved) * (proved % 1 != 0)

    @cache  # the search asks again at both ends
    def clearance(r: float) -> float:
        """Positive only if the ratio is proved to be above r."""
        nonlocal proved
        end = float((corner_tops - r * corner_bottoms).min())
        values = np.maximum(tops - r * (most if r > 0 else denominators), end)
        slack = (_ROUNDING + rounding) * float((np.abs(corner_tops) + abs(r) * corner_bottoms).max())
        margin = GaffkeLimits(values, end, math.inf).lower(delta) - slack
        proved = max(proved, r) if margin > 0 else proved
        return margin

    if (slope := float(most.mean())) > 0:
        near = float(tops.mean()) / slope
        step = max(-1.5 * clearance(near) / slope, 0.0)
        for _ in range(_MOST_STEPS):
            if step == 0 or near <= proved:
                break
            if clearance(far := max(near - step, proved)) > 0:
                brentq(clearance, far, near, xtol=1e-8 * (near - far), disp=False)
                break
            near, step = far, 4 * step
    return sign * proved + 0.0
