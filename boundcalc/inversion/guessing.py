"""A first guess in floats, so that a slow rigorous test has only to confirm it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from boundcalc.foundation.domains import Domain
from boundcalc.foundation.exact import Real, exact
from boundcalc.inversion.inverse import Inverse

_REACHES = (12, 60)  # in log scale; ordinary sizes go first, since a tail can cost more at n = 1e26
_EVEN = np.linspace(0, 1, 41)
_NEAR = np.outer((-1, 1), 0.1 ** np.arange(2, 9)).ravel()


def float_guess(inverse: Inverse, values: Sequence[Real], domain: Domain, sense: int) -> fmpq | None:
    """A point of the domain near the edge, or None if floats find no edge."""
    guesses = (_guess_within(reach, inverse, values, domain, sense) for reach in _REACHES)
    return next((guess for guess in guesses if guess is not None), None)


def _guess_within(
    reach: float, inverse: Inverse, values: Sequence[Real], domain: Domain, sense: int
) -> fmpq | None:
    """Each round tests a grid across the bracket, for steps, and points around a secant, for smooth parts."""
    low, high = domain.ends
    if low < 0:
        return None
    split = inverse.inequality.split_by((inverse.target,))
    constants = [value for value, _ in split.arguments(inverse.at(values, (0, 0)))[:-1]]
    sizes = np.exp(reach * (2 * _EVEN - 1))
    x = low + (sizes if high == np.inf else (high - low) * sizes / (1 + sizes))
    width = np.inf
    with np.errstate(all="ignore"):
        for _ in range(14):
            x = np.unique(np.rint(x) if domain.integer else x)[::sense]
            left, right = split.program.plain(*constants, x)
            gaps = np.broadcast_to(left - right, x.shape)
            failures = np.flatnonzero(~(gaps <= 0))
            if len(failures) == 0 or failures[-1] == len(x) - 1:
                return None
            (bad, good), (above, below) = x[failures[-1] :][:2], np.arcsinh(gaps[failures[-1] :][:2])
            if abs(good - bad) <= max(domain.integer, 2e-13 * good):
                break
            share = np.nan_to_num(above / (above - below), nan=0.5)
            # A secant came this near only on a smooth stretch, and there the next one is as good as exact.
            if not domain.integer and abs(good - bad) < min(2e-7 * good, 1e-3 * width):
                good = bad + (good - bad) * share + sense * 1e-13 * good
                break
            width = abs(good - bad)
            shares = np.concatenate([_EVEN[1:-1], np.clip(share + _NEAR, 0, 1)])
            spread = good - bad if bad == 0 or 0.5 < good / bad < 2 else None
            inner = bad * (good / bad) ** shares if spread is None else bad + spread * shares
            x = np.append(np.clip(inner, *sorted((bad, good))), (bad, good))
    guess = exact(float(good))
    return guess if guess in domain else None
