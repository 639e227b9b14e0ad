"""The exact binomial test that a rate is under a target, and the size from which it has a stated power."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from flint import arb, fmpq

from boundcalc.formula.special.binomial import (
    binomial_cdf_ball,
    binomial_tail_ball,
    log_binomial_cdf_array,
    log_binomial_tail_array,
)
from boundcalc.foundation.exact import Real, nearest_float
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision
from boundcalc.foundation.search import balanced_split, least_count, turning_points
from boundcalc.procedures.engines.exact.coins import Rates
from boundcalc.procedures.engines.exact.scan import EXACT_UP_TO, ProvedFigure, envelope_n

_BATCH = 128
_RESOLVED = 10**7  # sizes are found to one part in this many


@dataclass(frozen=True)
class TargetTest:
    """Passes when so few errors are seen that a rate of `target` gives as few with probability <= delta."""

    target: fmpq
    expected: fmpq
    delta: fmpq
    miss: fmpq

    def most_errors(self, n: int) -> int:
        """The greatest count that passes; -1 if none does."""
        with working_precision(96 + n.bit_length()):
            guess = max(1, int((n * self.expected).floor()))
            return (
                least_count(lambda k: not binomial_cdf_ball(n, k - 1, self.target) <= self.delta, guess) - 2
            )

    def least_n(self) -> ProvedFigure:
        """The least n from which on a rate of `expected` or less fails with probability <= miss."""
        gap = self.target - self.expected
        top, _ = balanced_split(
            lambda part: envelope_n(Rates(self.target, self.target, "lower").envelope, part, self.delta),
            lambda part: envelope_n(Rates(self.expected, self.expected, "upper").envelope, part, self.miss),
            gap,
        )
        if (top > EXACT_UP_TO and top * gap > 3000) or top > 2**50:
            return ProvedFigure(top, False)
        # Whichever of errors and successes is the rarer has few pass marks to go through.
        return ProvedFigure(
            self._by_errors(top) if 2 * self.target <= 1 else self._by_successes(top), top < _RESOLVED
        )

    def smallest_n(self, least: int, enough: int) -> int:
        """The least size that has the power, given one below which none has, and one that has it."""
        resolution = enough / _RESOLVED
        if 2 * self.target <= 1:  # under one limit on errors, the first size has the most power
            marks = np.arange(max(self.most_errors(least), 0), self.most_errors(enough) + 1.0)
            sizes = self._first_sizes(marks, enough)
            return int(sizes[_tail_at_most(sizes, marks + 1, self.expected, self.miss)].min(initial=enough))
        # Under one quota of successes, the first size with the power is the likeliest to keep the level.
        marks = np.arange(least - self.most_errors(least) - 1, enough - self.most_errors(enough) + 1.0)
        has_power = partial(_cdf_at_most, k=marks - 1, rate=1 - self.expected, bound=self.miss)
        sizes = turning_points(has_power, np.maximum(marks - 1, 0), enough, resolution)[1]
        return int(sizes[_tail_at_most(sizes, marks, 1 - self.target, self.delta)].min(initial=enough))

    def _first_sizes(self, marks: Floats, top: int) -> Floats:
        """The least size, up to `top`, at which each number of errors passes."""
        passes = partial(_cdf_at_most, k=marks, rate=self.target, bound=self.delta)
        return turning_points(passes, marks, top, top / _RESOLVED)[1]

    def _by_errors(self, top: int) -> int:
        """Under one limit on errors the power falls with n, so only its last size needs a test."""
        for marks in _batches(self.most_errors(top)):
            sizes = self._first_sizes(marks, top)
            if (weak := ~_tail_at_most(sizes - 1, marks, self.expected, self.miss)).any():
                return int(sizes[weak][0])
        return int(self._first_sizes(np.zeros(1), top)[0])

    def _by_successes(self, top: int) -> int:
        """Under one quota of successes the power rises with n, so only its first sizes can be weak."""

        def outgrown(marks: Floats) -> tuple[Floats, Floats]:
            passes = partial(_tail_at_most, k=marks, rate=1 - self.target, bound=self.delta)
            return turning_points(lambda n: ~passes(n), np.maximum(marks - 1, 0), top, top / _RESOLVED)

        for marks in _batches(top - self.most_errors(top)):
            has_power = partial(_cdf_at_most, k=marks - 1, rate=1 - self.expected, bound=self.miss)
            sizes = turning_points(has_power, marks - 1, top, top / _RESOLVED)[1]
            if (weak := sizes > outgrown(marks - 1)[0] + 1).any():
                return int(np.minimum(sizes, outgrown(marks)[1])[weak].max())
        return 1


def _batches(highest: int) -> Iterator[Floats]:
    """The counts from `highest` down to 1."""
    return (np.arange(start, max(start - _BATCH, 0), -1.0) for start in range(highest, 0, -_BATCH))


def _at_most(
    log_array: Callable[..., Floats], ball: Callable[..., Real], n: Floats, k: Floats, rate: fmpq, bound: fmpq
) -> np.ndarray:
    """Whether each binomial probability is at most the bound. Floats decide, and near ties go to balls."""
    with working_precision(256):
        level = float(arb(bound).log())
        excess = log_array(n, k, nearest_float(rate)) - level
        holds = excess < 0
        for i in np.flatnonzero(np.abs(excess) < 1e-8 * (1 - level)):
            holds[i] = ball(int(n[i]), int(k[i]), rate) <= bound
    return holds


_tail_at_most = partial(_at_most, log_binomial_tail_array, binomial_tail_ball)
_cdf_at_most = partial(_at_most, log_binomial_cdf_array, binomial_cdf_ball)
