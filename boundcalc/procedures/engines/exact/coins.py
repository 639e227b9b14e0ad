"""The worst binomial law whose success rate lies in a range.

Two facts keep the search short. While the failing counts stay the same, the failure probability dips and
then rises in the rate, so it peaks where a failing count is exactly on the level, or at an end of the
range (Chen 2007). And among sums of independent 0/1 variables with one mean, the binomial is the most
likely to miss a window about that mean (Hoeffding 1956). Padding a sample with sure failures and sure
successes therefore shows that one binomial bounds a whole block of sample sizes and of rates.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from flint import arb, fmpq

from boundcalc.formula.special.binomial import POINTS_AT_ONCE, Counts, binomial_cdf_ball, binomial_tail_ball
from boundcalc.formula.special.entropy import in_chunks, kl_ball
from boundcalc.formula.special.normal import normal_tail_ball
from boundcalc.foundation.arguments import MIRROR, Side
from boundcalc.foundation.exact import Real, nearest_float
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision
from boundcalc.foundation.search import subdivided
from boundcalc.procedures.engines.exact.scan import EXACT_UP_TO, SLACK, OutOfBudget, Peak, rounding

_BRANCHES = 6
_BUDGET = 6_000_000  # tails evaluated in one question; only a delta near or above 1/2 comes close
_CALL_COST = 700
_MOST_WITNESSES = 32
_SINGLE_COUNTS = 2
_T = TypeVar("_T")


@dataclass(frozen=True)
class Rates:
    """A range of success rates, and which error counts as failure."""

    low: fmpq
    high: fmpq
    side: Side
    relative: bool = False

    def mirrored(self) -> Rates:
        return Rates(1 - self.high, 1 - self.low, MIRROR[self.side])

    def envelope(self, n: int, eps: fmpq) -> Real:
        """The bound of Zubkov and Serov, which falls in n at each rate."""
        total = fmpq(0)
        if self.relative:  # kl grows along a ray, so the least rate is the worst
            return Rates(self.low, self.low, self.side).envelope(n, eps * self.low)
        for rates in _for_tails(self.side, upper=self, lower=self.mirrored()):
            low, high, gap = rates.low, min(rates.high, 1 - eps), eps - fmpq(1, n)
            if low > high or high == 0:
                continue
            if gap <= 0:
                return fmpq(1)
            # kl(p + gap, p) is convex in p, least between (1 - gap)/2 and 1/2, and at least 2 gap^2.
            rate = high if 2 * high <= 1 - gap or low == high else low if 2 * low >= 1 else None
            divergence = 2 * gap * gap if rate is None else kl_ball(rate + gap, rate)
            total += normal_tail_ball(arb(2 * n * divergence).sqrt())
        return total


@dataclass(frozen=True)
class Window:
    """Bin(n, rate) fails at `above` or more successes, and at `below` or fewer."""

    n: int
    rate: fmpq
    above: int
    below: int
    rates: Rates

    def probability(self) -> Real:
        n, rate = self.n, self.rate
        return binomial_tail_ball(n, self.above, rate) + binomial_cdf_ball(n, self.below, rate)

    def reach(self, log_delta: float) -> fmpq:
        """Slide the rate away from the nearer failing count for as long as failure stays likely."""
        n, rates = self.n, self.rates
        counts = [k for k in (self.above, self.below) if 0 <= k <= n]
        aim = fmpq(sum(counts), 2 * n) if len(counts) == 2 else rates.low if self.above <= n else rates.high
        start, stop = self.rate, min(max(aim, rates.low), rates.high)
        shares = np.linspace(0, 1, 129)
        for _ in range(5):
            shift = shares * nearest_float(n * (stop - start))
            hits, misses, up, down = map(nearest_float, _spacing(n, n * start, self.above, self.below))
            values = _log_failure(
                n, self.above, self.below, hits + shift, misses - shift, up - shift, down + shift
            )
            last = int(np.flatnonzero(values > log_delta).max(initial=0))
            start, stop = (start + (stop - start) * fmpq(min(last + i, 128), 128) for i in (0, 1))
            if start == stop:
                break
        return min(abs(fmpq(k, n) - start) for k in counts) / (start if rates.relative else 1)


@dataclass
class Coins:
    """Independent 0/1 outcomes with one success rate, which lies in one of these ranges."""

    ranges: Sequence[Rates]
    spent: int = field(default=0, init=False)

    def envelope(self, n: int, eps: fmpq) -> Real:
        values = [rates.envelope(n, eps) for rates in self.ranges]
        return values[0] if len(values) == 1 else max(arb(value).upper() for value in values)

    def counts(self, n: int, eps: fmpq) -> fmpq:
        return n * eps * (min(rates.low for rates in self.ranges) if self.ranges[0].relative else 1)

    def worth_scanning(self, n: int, eps: fmpq) -> bool:
        pinsker_is_loose = 50 * eps > 1 and not self.ranges[0].relative
        return n <= EXACT_UP_TO or (n < 10**100 and (self.counts(n, eps) < 2000 or pinsker_is_loose))

    def peak(self, first: int, last: int, eps: fmpq, floor: float, ceiling: float) -> Peak:
        search = _Search(self, first, last, eps, floor, ceiling)
        for rates in self.ranges:
            if rates.relative:
                search.relative(rates)
            else:  # floats hold small rates better than rates near 1
                search.absolute(rates.mirrored() if rates.low + rates.high > 1 else rates)
        return search.result()


@dataclass
class _Search:
    """The worst case over one block of sample sizes, each padded to `last` trials."""

    coins: Coins
    first: int
    last: int
    eps: fmpq
    floor: float
    ceiling: float
    best: float = -math.inf
    unresolved: float = -math.inf
    found: list[tuple[float, Window]] = field(default_factory=list)

    def result(self) -> Peak:
        if self.first < self.last or self.unresolved > max(self.best, self.floor):
            return Peak(max(self.best, self.unresolved))
        near = sorted((pair for pair in self.found if pair[0] >= self._bar()), key=lambda pair: -pair[0])
        return Peak(self.best, [window for _, window in near])

    def absolute(self, rates: Rates) -> None:
        gap, low, high = self.first * self.eps, self.first * rates.low, self.last * rates.high
        if gap < 1 and self.first < self.last:
            return self._by_coupling(rates, (self.eps, self.eps))
        self._points(rates, [(low, gap), (high, gap)])
        span = int((2 * gap).ceil())
        ups = set(_for_tails(rates.side, upper=gap, lower=span - gap))
        if rates.side == "two" and low + high == self.last:
            ups = {gap}
        for up in ups:
            self._best_window(rates, int((low + up).ceil()), int((high + up).floor()), up, span, gap >= 1)
        return None

    def relative(self, rates: Rates) -> None:
        eps, low, high = self.eps, self.first * rates.low, self.last * rates.high
        if low * eps < 1 and self.first < self.last:
            return self._by_coupling(rates, (eps * rates.low, eps * rates.high))
        factors = [factor for factor in _for_tails(rates.side, upper=1 + eps, lower=1 - eps) if factor > 0]
        stride = 16
        while self.best <= self.ceiling:
            stop = min(low + stride, high)
            means = [
                k / f for f in factors for k in range(int((low * f).ceil()), int((stop * f).floor()) + 1)
            ]
            self.coins.spent += 40 * len(means)
            self._points(rates, [(mean, mean * eps) for mean in (low, stop, *means)])
            with working_precision():
                rest = Rates(stop / self.last, rates.high, rates.side, True).envelope(self.last, eps)
                if stop == high or rest == 0 or rest < arb(self._bar()).exp():
                    break
            low, stride = stop, 2 * stride
        return None

    def _bar(self) -> float:
        """What a case must exceed to matter: the floor, or the best so far less rounding."""
        return max(self.floor, self.best - 2 * rounding(self.best))

    def _spend(self, tails: int) -> None:
        self.coins.spent += tails + _CALL_COST
        if self.coins.spent > _BUDGET:
            raise OutOfBudget

    def _record(self, values: Floats) -> Iterator[int]:
        """Note attained values; yields the places of those that deserve a witness."""
        self._spend(values.size)
        self.best = max(self.best, float(values.max(initial=-math.inf)))
        if self.first == self.last:
            near = np.flatnonzero(values > self._bar())
            near = near[np.argsort(-values[near])]
            if near.size > _MOST_WITNESSES:
                self.unresolved = max(self.unresolved, float(values[near[_MOST_WITNESSES]]))
            yield from near[:_MOST_WITNESSES].tolist()

    def _window(self, rates: Rates, mean: fmpq, above: int, below: int) -> Window:
        n = self.last
        above, below = n + 1 if rates.side == "lower" else above, -1 if rates.side == "upper" else below
        return Window(n, mean / n, above, below, rates)

    def _points(self, rates: Rates, points: list[tuple[fmpq, fmpq]]) -> None:
        """Try each pair of a mean count and a gap."""
        n = self.last
        windows = [self._window(rates, m, int((m + gap).ceil()), int((m - gap).floor())) for m, gap in points]
        rows = [_spacing(n, m, w.above, w.below) for w, (m, _) in zip(windows, points, strict=True)]
        above, below = np.array([(w.above, w.below) for w in windows], dtype=object).T
        values = _log_failure(n, above, below, *np.array([list(map(nearest_float, row)) for row in rows]).T)
        self.found += [(values[i], windows[i]) for i in self._record(values)]

    def _best_window(self, rates: Rates, least: int, most: int, up: fmpq, span: int, padded: bool) -> None:
        """Branch and bound over the windows that fail at k and at k - span, with mean count k - up."""
        n, whole = float(self.last), int(up.floor())
        part, rest = nearest_float(up - whole), nearest_float(whole + 1 - up)

        def log_failure(lows: Floats, highs: Floats) -> Floats:
            hits, misses = highs - (whole + 1) + rest, n - lows + whole + part
            tails = []
            if rates.side != "lower":
                tails.append(Counts(highs, n - lows, hits, misses, np.full(lows.size, nearest_float(up))))
            if rates.side != "upper":
                gaps = np.full(lows.size, nearest_float(span - up))
                tails.append(Counts(n - lows + span, highs - span, misses, hits, gaps))
            return _log_total(tails)

        if least > most or self.best > self.ceiling:
            return
        if not padded:
            self._spend(most - least)
        lows = np.array([float(least)]) if padded else np.arange(least, most + 1.0)
        highs, branches = np.array([float(most)]) if padded else lows, 48 if padded else 1
        while lows.size and self.best <= self.ceiling:
            lows, stops = subdivided(lows, highs + 1, branches)
            highs, branches = stops - 1, _BRANCHES
            # A few single windows go along with the boxes, to raise the bar early.
            probes = np.floor((lows + highs)[lows < highs][:: 1 + lows.size // 48] / 2)
            lows, highs = np.concatenate([lows, probes]), np.concatenate([highs, probes])
            values, single = log_failure(lows, highs), lows == highs
            self._spend(values.size)
            for i in self._record(attained := values[single]):
                k = int(lows[single][i])
                self.found.append((attained[i], self._window(rates, k - up, k, k - span)))
            live = ~single & (values > self._bar())
            if self.last > EXACT_UP_TO:
                narrow = live & (highs - lows < SLACK * np.minimum(highs, n - lows))
                self.unresolved = max(self.unresolved, float(values[narrow].max(initial=-math.inf)))
                live &= ~narrow
            lows, highs = lows[live], highs[live]

    def _by_coupling(self, rates: Rates, levels: tuple[fmpq, fmpq]) -> None:
        """A cruder bound for a level of less than one count, where padding is not valid."""
        self._spend(3 * _CALL_COST)
        first, last, (least, most) = self.first, self.last, levels
        with working_precision():
            total = fmpq(0)
            if rates.side != "lower":
                total += max(_coupled_tails(first, last, rates, least))
            if rates.side != "upper" and rates.high >= most:
                total += binomial_cdf_ball(first, last * (rates.high - most), max(rates.low, least))
            if total != 0:
                self.unresolved = max(self.unresolved, float(arb(total).upper().log()))


def _for_tails(side: str, upper: _T, lower: _T) -> list[_T]:
    """Whichever of the two belong to the tails that count as failure."""
    return {"upper": [upper], "lower": [lower], "two": [upper, lower]}[side]


def _coupled_tails(first: int, last: int, rates: Rates, level: fmpq) -> Iterator[arb]:
    """A bound for each least failing count k, which is too many only at rates up to k/first - level."""
    fewest = int((first * (rates.low + level)).ceil())
    for k in range(fewest, fewest + _SINGLE_COUNTS + 1):
        covers_the_rest = k == fewest + _SINGLE_COUNTS or fmpq(k, first) - level >= rates.high
        yield arb(
            binomial_tail_ball(last, k, rates.high if covers_the_rest else fmpq(k, first) - level)
        ).upper()
        if covers_the_rest:
            return


def _spacing(n: int, mean: fmpq, above: int, below: int) -> tuple[fmpq, fmpq, fmpq, fmpq]:
    return mean, n - mean, above - mean, mean - below


def _log_failure(
    n: int, above: Real, below: Real, hits: Floats, misses: Floats, up: Floats, down: Floats
) -> Floats:
    """ln P(B >= above or B <= below), given the mean counts and their distances to the two ends."""
    k, k_rest, j, j_rest = (
        np.broadcast_to(np.asarray(count, dtype=float), hits.shape)
        for count in (above, n - above, below, n - below)
    )
    return _log_total([Counts(k, k_rest, hits, misses, up), Counts(j_rest, j, misses, hits, down)])


def _log_total(tails: list[Counts]) -> Floats:
    columns = (
        np.concatenate(column) for column in zip(*(vars(tail).values() for tail in tails), strict=True)
    )
    logs = in_chunks(lambda *fields: Counts(*fields).log_tail(), *columns, size=POINTS_AT_ONCE)
    return np.logaddexp.reduce(logs.reshape(len(tails), -1))
