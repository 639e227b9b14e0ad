"""Sizes from which the limits of `interval` lie within eps of the estimate, for scores in [0, 1]."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from flint import arb, fmpq

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import MIRROR, Side
from boundcalc.foundation.exact import exact, float_above, float_below
from boundcalc.foundation.precision import working_precision
from boundcalc.foundation.search import balanced_split
from boundcalc.procedures.engines.exact import certified, scan
from boundcalc.procedures.engines.exact.coins import Coins, Rates
from boundcalc.procedures.engines.exact.worst_data import SampleMean, UnitSamples
from boundcalc.procedures.planning.normal import normal_size
from boundcalc.vocabulary.facts import Facts

_ZERO, _QUARTER, _HALF, _ONE = fmpq(0), fmpq(1, 4), fmpq(1, 2), fmpq(1)
#: The share of the chance of a wide interval that goes on the sample mean, when the variance takes the rest.
_MEANS_SHARE = fmpq(1, 25)


@dataclass(frozen=True)
class Width:
    """These limits, each at this level, are to lie within eps of the sample mean."""

    eps: fmpq
    level: fmpq
    limits: tuple[Side, ...]
    binary: bool

    def for_any_data(self) -> int:
        if (n := self._for_data(_ZERO, _ONE)) > certified.LARGEST_N:
            raise BoundError("An interval so narrow needs over 1e14 examples, which is the limit. Raise eps.")
        return n

    def by_refereed_theorems(self) -> int:
        """The size for the method hoeffding_bentkus on any data.

        Its p-value is at most Hoeffding's, and at most e times a binomial tail that is one count longer.
        """
        with working_precision():
            hoeffding = math.ceil(float_above(-arb(self.level).log() / (2 * self.eps**2)))
            level = exact(float_below(self.level / arb(1).exp()))
        least = _coins(_ZERO, _ONE, "lower", self.eps, level)
        if self.eps * least <= 2:
            return hoeffding
        return min(hoeffding, max(least, _coins(_ZERO, _ONE, "lower", self.eps - fmpq(1, least), level)))

    def for_guess(self, guess: Facts, miss: fmpq) -> int:
        """The size for all but `miss` of the samples of every law that fits the guess."""
        if self.binary:
            return max(self._for_means(low, high, miss) for low, high in guess.rate_ranges())
        n = self._for_means(*guess.mean_range, miss)
        return n if guess.variance is None else min(n, self._for_variance(guess, miss))

    def _for_means(self, low: fmpq, high: fmpq, miss: fmpq) -> int:
        """The sample mean seldom strays far towards 1/2, where the limits are widest."""
        if low > _HALF:
            mirrored = Width(self.eps, self.level, tuple(MIRROR[limit] for limit in self.limits), self.binary)
            return mirrored._for_means(1 - high, 1 - low, miss)
        return self._capping(high, _HALF, miss, lambda cap: self._for_data(_ZERO, cap))

    def _for_variance(self, guess: Facts, miss: fmpq) -> int:
        """The sample's variance is at most its mean of (x - true mean)^2, which seldom runs far over."""
        (low, high), variance, least = guess.mean_range, guess.variance_limit, 1
        reach = max(high, 1 - low) ** 2
        if (low, high) != (_ZERO, _ONE):  # Hoeffding's inequality holds the sample mean near its range
            least = normal_size(self.eps, (variance, self.level), (_ZERO, _HALF))
            stray = exact(
                math.sqrt(-certified.log_below(miss * _MEANS_SHARE / 2) / (2 * least)) * (1 + 1e-12)
            )
            low, high, miss = max(low - stray, _ZERO), min(high + stray, _ONE), miss * (1 - _MEANS_SHARE)

        def size(cap: fmpq) -> int:
            return self._for_data(low, high, cap * reach)

        return max(least, self._capping(variance / reach, min(_QUARTER / reach, _ONE), miss, size))

    def _capping(self, mean: fmpq, ceiling: fmpq, miss: fmpq, size: Callable[[fmpq], int]) -> int:
        """The best cap on an average of values in [0, 1], whose true mean is at most `mean`.

        A higher cap takes fewer examples to be kept, and `size(cap)`, which rises, to make the limits narrow.
        """

        def to_keep(excess: fmpq) -> int:
            if self.binary:
                return _coins(mean, mean, "upper", excess, miss)
            mirrored = (float_below(1 - mean), float_above(1 - mean))
            return certified.least_n(SampleMean((mirrored,)), excess, miss) or 2 * certified.LARGEST_N

        if mean >= ceiling:
            return self.for_any_data()
        return balanced_split(to_keep, lambda rest: size(ceiling - rest), ceiling - mean)[0]

    def _for_data(self, low: fmpq, high: fmpq, variance: fmpq = _QUARTER) -> int:
        """For every sample whose mean is in this range. A lower limit is an upper one for 1 - x."""
        ranges = {(low, high) if limit == "upper" else (1 - high, 1 - low) for limit in self.limits}
        return max(self._upper_limit(*ends, variance) for ends in ranges)

    def _upper_limit(self, low: fmpq, high: fmpq, variance: fmpq) -> int:
        if low + self.eps >= 1:
            return 1
        if self.binary:  # the limit is under the share + eps when that rate would seldom give so few
            return _coins(low + self.eps, min(high + self.eps, _ONE), "lower", self.eps, self.level)
        data = UnitSamples(float_below(low), float_above(high), float_above(variance))
        return certified.least_n(data, self.eps, self.level) or 2 * certified.LARGEST_N


def _coins(low: fmpq, high: fmpq, tail: Side, eps: fmpq, delta: fmpq) -> int:
    return int(scan.least_n(Coins([Rates(low, high, tail)]), eps, delta).value)
