"""The worst hypergeometric law: 0/1 outcomes drawn without replacement from a known number of items.

A smooth bound clears most sample sizes and most numbers of marked items. What is left is summed
exactly, all numbers of marked items at once, by a recurrence.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from flint import fmpq, fmpz

from boundcalc.formula.special.entropy import deviance
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.exact import Real, nearest_float
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.search import subdivided
from boundcalc.procedures.engines.exact.coins import Coins, Rates
from boundcalc.procedures.engines.exact.scan import Peak, rounding

_LARGEST_TABLE = 5_000_000
_LARGEST_POPULATION = 2**50
_BUDGET = 18_000_000  # terms of the recurrence in one question
_CALL_COST = 6_000
_SHORT_BLOCK = 8
_LONGEST_TIE = 20_000

#: The least and the greatest number of marked items in a range.
Marked = tuple[int, int]


@dataclass(frozen=True)
class Draw:
    """n of `size` items, `marked` of them successes, fail at `above` or more and at `below` or fewer."""

    size: int
    marked: int
    n: int
    above: int
    below: int
    escape: fmpq

    def probability(self) -> Real:
        if self.n > _LONGEST_TIE:
            return fmpq(1)
        rest, n = self.size - self.marked, self.n
        first = max(0, n - rest)
        ways, total = fmpz.bin_uiui(self.marked, first) * fmpz.bin_uiui(rest, n - first), fmpz(0)
        for k in range(first, min(n, self.marked) + 1):
            total += 0 if self.below < k < self.above else ways
            ways = ways * ((self.marked - k) * (n - k)) // ((k + 1) * (rest - n + k + 1))
        return fmpq(total, fmpz.bin_uiui(self.size, n))

    def reach(self, log_delta: float) -> fmpq:
        return self.escape


@dataclass
class Population:
    """Draws without replacement from `size` items whose share of successes lies in the ranges of `coins`.

    The count is a sum of independent 0/1 variables (Vatutin and Mikhailov 1982), so by Hoeffding 1956 it
    fails no more often than the binomial does, once the level is a whole count.
    """

    size: int
    coins: Coins
    spent: int = field(default=0, init=False)

    def envelope(self, n: int, eps: fmpq) -> Real:
        if self.counts(n, eps) > fmpq(n * (self.size - n), self.size):  # too few items are left unseen
            return fmpq(0)
        return self.coins.envelope(n, eps)

    def counts(self, n: int, eps: fmpq) -> fmpq:
        return self.coins.counts(n, eps)

    def worth_scanning(self, n: int, eps: fmpq) -> bool:
        return self.size <= _LARGEST_POPULATION or self.coins.worth_scanning(n, eps)

    def peak(self, first: int, last: int, eps: fmpq, floor: float, ceiling: float) -> Peak:
        last = min(last, self.size - 1)
        if first > last:
            return Peak(-math.inf)
        peak = Peak(0.0)
        if self.size <= _LARGEST_POPULATION:
            with np.errstate(all="ignore"):
                peaks = [
                    self._peak(rates, window, first, last, eps, floor, ceiling)
                    for rates in self.coins.ranges
                    for window in self._windows(rates, first, eps)
                ]
            peak = max(peaks, key=lambda peak: peak.log_value, default=Peak(-math.inf))
            if peak.witnesses:
                return Peak(
                    peak.log_value,
                    [*peak.witnesses, *(w for p in peaks if p is not peak for w in p.witnesses)],
                )
        if peak.log_value > floor and self.counts(first, eps) >= 1 and self.size > 20 * last:
            return Peak(min(peak.log_value, self.coins.peak(first, last, eps, floor, math.inf).log_value))
        return peak

    def _windows(self, rates: Rates, n: int, eps: fmpq) -> list[Marked]:
        """The numbers of marked items to try, split where a relative level reaches a whole count."""
        size = self.size
        least, most = max(1, int((size * rates.low).ceil())), min(size - 1, int((size * rates.high).floor()))
        if rates.relative:
            whole = int((size / (n * eps)).ceil())
            windows = [(least, min(most, whole - 1)), (max(least, whole), most)]
        else:
            windows = [(least, size // 2 if rates.side == "two" and least + most == size else most)]
        return [(low, high) for low, high in windows if low <= high]

    def _peak(
        self, rates: Rates, whole: Marked, first: int, last: int, eps: fmpq, floor: float, ceiling: float
    ) -> Peak:
        summable = last - first < _SHORT_BLOCK and self.size <= _LARGEST_TABLE and self.spent < _BUDGET
        bound, window = 0.0, whole
        least_gap = first * eps * (fmpq(whole[0], self.size) if rates.relative else 1)
        if least_gap >= 1 and not (summable and whole[1] - whole[0] < 2000):
            bar = floor
            if bar == -math.inf:
                bound, window = self._screen(rates, first, last, least_gap, whole, None)
                if not summable or bound == -math.inf:
                    return Peak(bound)
                bar = self._summed(rates, first, eps, window, floor).log_value - 1e-6
            bound, window = self._screen(rates, first, last, least_gap, whole, bar)
        if bound <= floor or not summable:
            return Peak(bound)
        best = Peak(-math.inf)
        for n in range(last, first - 1, -1):
            best = max(best, self._summed(rates, n, eps, window, floor), key=lambda peak: peak.log_value)
            if best.log_value > ceiling:
                break
        return best if first == last else Peak(best.log_value)

    def _screen(
        self, rates: Rates, first: int, last: int, least_gap: fmpq, window: Marked, bar: float | None
    ) -> tuple[float, Marked]:
        """A bound over the window, and the numbers of marked items that it does not hold under the bar.

        `least_gap` is the level as a count, at the window's start. With no bar, the window closes in on the
        highest bound.
        """
        size, gap = float(self.size), nearest_float(least_gap) * (1 - 1e-14)
        lows, highs, cleared = np.array([float(window[0])]), np.array([float(window[1])]), -math.inf
        fineness = max((last - first) / min(first, size - last) / 4, 0.02 / gap, 1e-4)
        for branches in (64, *[4] * 30):
            lows, stops = subdivided(lows, highs + 1, branches)
            highs = stops - 1
            values = np.full(lows.size, -np.inf)
            gaps = gap * lows / window[0] if rates.relative else np.array(gap)
            if rates.side != "lower":
                values = _log_tail_bound(size, first, last, lows, highs, gaps)
            if rates.side != "upper":
                lower = _log_tail_bound(size, first, last, size - highs, size - lows, gaps)
                values = np.logaddexp(values, lower)
            live = values > bar if bar is not None else values >= values.max() - 4 * fineness
            cleared = max(cleared, float(values[~live].max(initial=-math.inf)))
            lows, highs = lows[live], highs[live]
            if lows.size > 256 or (highs - lows <= fineness * np.minimum(lows, size - highs)).all():
                break
        if not lows.size:
            return cleared, window
        return min(max(cleared, float(values.max())), 0.0), (int(lows.min()), int(highs.max()))

    @cached_property
    def _log_factorials(self) -> Floats:
        from scipy.special import gammaln

        return gammaln(np.arange(1.0, self.size + 2))

    def _summed(self, rates: Rates, n: int, eps: fmpq, window: Marked, floor: float) -> Peak:
        """The exact worst case at one size. Distances between counts are scaled by `size` to stay whole."""
        size, side, marked = self.size, rates.side, np.arange(window[0], window[1] + 1)
        self.spent += 2 * marked.size + _CALL_COST
        unit = marked if rates.relative else np.array([size])  # eps is a share of this many items
        offset = _scaled_up(n * eps, unit, (n + 1) * size)
        above, below = -(-(n * marked + offset) // size), (n * marked - offset) // size
        values = np.full(marked.size, -np.inf)
        distance = np.full(marked.size, n * size)
        if side != "lower":
            values = self._log_tails(n, marked, above)
            distance = np.where(above <= n, above * size - n * marked, distance)
        if side != "upper":
            values = np.logaddexp(values, self._log_tails(n, size - marked[::-1], n - below[::-1])[::-1])
            distance = np.minimum(distance, np.where(below >= 0, n * marked - below * size, distance))
        best = float(values.max())
        failing, unit = np.where(values > floor, distance, 0), np.broadcast_to(unit, marked.shape)
        farthest = np.argmax(failing / unit)
        escape = fmpq(int(failing[farthest]), n * int(unit[farthest]))
        near = np.flatnonzero(values > max(floor, best - 2 * rounding(best)))
        ends = [
            (n + 1 if side == "lower" else int(above[i]), -1 if side == "upper" else int(below[i]))
            for i in near
        ]
        return Peak(
            best, [Draw(size, int(marked[i]), n, *end, escape) for i, end in zip(near, ends, strict=True)]
        )

    def _log_tails(self, n: int, marked: np.ndarray, above: np.ndarray) -> Floats:
        """Upper values of ln P(X >= above), where `marked` rises by 1 at each place and `above` by 0 or 1.

        A relative level may make `above` rise faster, or fall, but only where that count cannot occur.
        """
        size, table = self.size, self._log_factorials

        def log_mass(marked: np.ndarray, k: np.ndarray) -> Floats:
            cells = np.array([k, marked - k, n - k, size - marked - n + k])
            margins = table[marked] + table[size - marked] + (table[n] + table[size - n] - table[size])
            return np.where(
                cells.min(axis=0) >= 0, margins - table.take(cells, mode="clip").sum(axis=0), -np.inf
            )

        possible = np.flatnonzero(above <= np.minimum(n, marked))
        result = np.full(marked.size, -np.inf)
        if not possible.size:
            return result
        span = slice(possible[0], possible[-1] + 1)
        marked, above = marked[span], above[span]
        start = log_mass(marked[0], np.arange(above[0], min(n, marked[0]) + 1))
        edge = log_mass(marked, above - 1)
        shift = max(start.max(), edge.max())
        edge = np.exp(edge - shift)
        # Marking one more item adds a success if that item was drawn; raising the count drops its mass.
        gains = np.append(np.exp(start - shift).sum(), (edge * (n + 1 - above) / (size - marked))[:-1])
        losses = np.append(0, edge[1:] * np.diff(above))
        error = 1e-15 * (table[size] + 20) * np.cumsum(gains + losses) + 1e-290
        result[span] = np.log(np.cumsum(gains - losses) + error) + shift
        return result


def _scaled_up(factor: fmpq, counts: np.ndarray, most: int) -> np.ndarray:
    """Each ceil(factor * count), exactly, up to `most`. Python integers step in where int64 overflows."""
    p, q = int(factor.p), int(factor.q)
    counts = counts if max(p * int(counts[-1]), q) < 2**62 else counts.astype(object)
    return np.minimum(-(-p * counts // q), most).astype(np.int64)


def _log_tail_bound(size: float, first: int, last: int, lows: Floats, highs: Floats, gap: Floats) -> Floats:
    """Bounds ln P(X >= E X + gap), gap >= 1, for first <= n <= last and lows <= marked <= highs.

    The first term is bounded by Stirling's formula on the four cells of the table of drawn against marked,
    and the ratios of later terms by a normal curve. Each factor is taken at its own worst corner.
    """
    from scipy.special import erfcx

    rising = np.array([last * highs, (size - first) * (size - lows)]) / size
    falling = np.array([last * (size - lows), (size - first) * highs]) / size
    thinnest = np.maximum(np.array([first * (size - highs), (size - last) * lows]) / size, gap)
    left = np.maximum(falling - gap, 0)
    spread = np.minimum(lows * (size - lows), highs * (size - highs)) / size**3
    variance = spread * min(first * (size - first), last * (size - last))
    stirling = (1 / first + 1 / (size - last) + 1 / lows + 1 / (size - highs)) / 12
    # Gamma(x + 1) >= sqrt(2 pi x + 1) (x/e)^x for every x >= 0.
    fronts = np.log(rising / (rising + gap)) + np.log(thinnest / (thinnest - gap + 1 / (2 * math.pi)))
    exponent = deviance(rising + gap, rising, gap) + deviance(left, falling, -gap)
    log_first = stirling - np.log(2 * math.pi * variance) / 2 + (fronts / 2 - exponent).sum(axis=0)

    decay = (np.log1p((gap + 1) / rising) - np.log1p(-np.minimum(gap / falling, 1))).sum(axis=0)
    geometric = -1 / np.expm1(-decay)
    terms = np.ceil(np.minimum(4 / np.sqrt((1 / rising + 1 / falling).sum(axis=0)), 12 / decay))
    bend = (1 / (rising + gap + 1 + terms) + 1 / falling).sum(axis=0)
    rate = decay - bend / 2
    normal = np.sqrt(math.pi / 2 / bend) * erfcx(rate / np.sqrt(2 * bend)) + 0.5 + (rate + np.sqrt(bend)) / 8
    normal += geometric * np.exp(-terms * (rate + bend * terms / 2))
    ratio = np.where(rate > 0, np.fmin(geometric, normal), geometric)
    return np.where((falling >= gap).all(axis=0), log_first + np.log(ratio) + 1e-9 * (1 - log_first), -np.inf)
