"""The power of the exact sign test (McNemar's) on the examples where two models disagree.

With a disagreement rate r and a true gap g, the number of disagreements is Bin(n, r), and the better model
wins each with probability (1 + g/r)/2. The chance of a miss rises and falls with that number, so it is
replaced by its greatest value from there on. The average of that falls in n, which covers every larger
sample; and a range of r is covered by taking the count from its low end and the winning chance from its high
end. Sizes just under that answer are then tested in short blocks, with the true chances of a miss.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from flint import arb, fmpq

from boundcalc.formula.special.binomial import Counts, log_binomial_cdf_array, log_binomial_tail_array
from boundcalc.formula.special.entropy import in_chunks, kl_array
from boundcalc.formula.special.normal import normal_quantile_ball, normal_tail_array
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.exact import float_above, float_below
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision
from boundcalc.foundation.search import least_count
from boundcalc.procedures.engines.exact.cells import worst_cell

_CELL = 2e-4  # the relative width of a cell of disagreement rates, which is also its cost in n
_LONGEST_TABLE = 8_000
_BINS = 400
_BLOCKS = 40
_PAGE = 512
_ROUNDING = 1e-6


@dataclass(frozen=True)
class _Cell:
    """Disagreement rates from low to high, and the least chance that the better model wins one."""

    low: float
    high: float
    chance: float


@dataclass(frozen=True)
class SignTest:
    """Names a winner when a fair coin would give as many wins with probability at most `level`."""

    gap: fmpq
    disagreement: fmpq
    level: fmpq
    miss: fmpq
    _tables: dict[tuple[float, int], Floats] = field(default_factory=dict, init=False, compare=False)

    def least_n(self) -> int:
        """A size from which on the better model is missed with probability at most `miss`."""
        gap, most = float_below(self.gap), float_above(self.disagreement)
        guess = math.ceil((self._z + _quantile(self.miss)) ** 2 * most / gap**2) + 1
        # Averaging over the number of disagreements evens out the power, unless it is nearly sure.
        horizon = math.ceil(3 / gap) if most < 0.95 and guess * gap < 1000 else 0

        def cell(low: float, high: float) -> _Cell:
            least, greatest = (max(gap, most * math.exp(edge * _CELL)) for edge in (low, high))
            return _Cell(least, greatest, (1 + gap / greatest) / 2)

        def solve(low: int, high: int) -> int:
            top = least_count(lambda n: self._excess(n, cell(low, high)) < 0, guess)
            return self._cleared_from(max(1, top - horizon), top, cell(low, high))

        def excess(n: int, cell: _Cell) -> float:
            value = self._excess(n, cell)
            hopeful = value >= 0 and horizon and self._excess(n + horizon, cell) < 0
            return -1 if hopeful and self._cleared_from(n, n + horizon, cell) == n else value

        return worst_cell(
            range(-max(1, math.ceil(math.log(most / gap) / _CELL + 1e-6)), 0),
            solve,
            lambda lows, highs, n: np.array(
                [excess(n, cell(*ends)) for ends in zip(lows, highs, strict=True)]
            ),
            start=-1,
            branches=3,
        )

    @cached_property
    def _z(self) -> float:
        return _quantile(self.level) * (1 + 1e-14)

    @cached_property
    def _allowed(self) -> float:
        return float_below(self.miss) * (1 - _ROUNDING)

    def _counts(self, n: int, rate: float) -> tuple[int, int]:
        """The numbers of disagreements outside which the probability is negligible."""
        reach = (4 + math.sqrt(-2 * math.log(self._allowed))) * math.sqrt(n * rate * (1 - rate)) + 8
        return max(0, math.floor(n * rate - reach)), math.ceil(n * rate + reach)

    def _excess(self, n: int, cell: _Cell) -> float:
        """A bound on the chance of a miss at n or beyond, less what is allowed."""
        first, last = self._counts(n, cell.low)
        counts = np.unique(np.floor(np.linspace(float(first), float(last), _BINS)))
        fewer = np.exp(log_binomial_cdf_array(float(n), counts - 1, cell.low))

        def excess(misses: Floats) -> float:  # summation by parts leaves only nonnegative terms
            return float(misses[-1] - np.diff(misses, prepend=1) @ fewer) - self._allowed

        smooth = excess(self._smooth_miss(counts, cell.chance))
        if smooth < 0 or (table := self._misses(first, last, cell.chance)) is None:
            return smooth
        return excess(table[1][(counts - first).astype(int)])

    def _cleared_from(self, start: int, top: int, cell: _Cell) -> int:
        """The least size, down to `start`, from which every size up to `top` is enough."""
        first, last = self._counts(start, cell.low)[0], self._counts(top, cell.high)[1]
        if start >= top or (table := self._misses(first, last, cell.chance)) is None:
            return top
        sizes = np.unique(np.floor(np.linspace(start, top, _BLOCKS + 1)))
        masses = np.exp(
            in_chunks(_log_mass, sizes[:, None], np.arange(first, last + 1.0), [[[cell.low]], [[cell.high]]])
        )
        # A binomial mass is log-concave in n and in the rate, so over a block it is least at a corner.
        least = masses.min(axis=0)
        least = np.where((np.diff(sizes) == 1)[:, None], least[:-1], np.minimum(least[:-1], least[1:]))
        misses, ceilings = table
        outside = np.exp(log_binomial_cdf_array(sizes, first - 1, cell.low))
        outside += np.exp(log_binomial_tail_array(sizes, last + 1, cell.low))
        bounds = (masses[0] @ ceilings + outside)[:-1] - least @ (ceilings - misses)
        return int(sizes[1:][~(bounds < self._allowed)].max(initial=start))

    def _misses(self, first: int, last: int, chance: float) -> tuple[Floats, Floats] | None:
        """The chance of a miss at each count, and the greatest from there on. None if too many to list."""
        # By this many more disagreements, the smooth bound has fallen under the exact values.
        end = last + math.ceil(8 / (chance - 0.5) + self._z**2)
        if end - first > _LONGEST_TABLE or end > 2**50:
            return None
        pages = [self._page(chance, index) for index in range(first // _PAGE, end // _PAGE + 1)]
        misses = np.concatenate(pages)[first % _PAGE :][: end - first]
        beyond = self._smooth_miss(np.array([float(end)]), chance)
        ceilings = np.maximum(np.maximum.accumulate(misses[::-1])[::-1], beyond)
        return misses[: last - first + 1], ceilings[: last - first + 1]

    def _page(self, chance: float, index: int) -> Floats:
        """Chances of a miss for a run of counts. Under the key 1/2 stand the wins that each count needs."""
        if (chance, index) not in self._tables:
            counts = np.arange(float(_PAGE)) + index * _PAGE
            if (0.5, index) not in self._tables:
                self._tables[0.5, index] = self._wins_needed(counts)
            self._tables[chance, index] = np.exp(
                log_binomial_cdf_array(counts, self._tables[0.5, index] - 1, chance)
            )
        return self._tables[chance, index]

    def _smooth_miss(self, counts: Floats, chance: float) -> Floats:
        """The bound of Zubkov and Serov on a miss at each count or any greater one."""
        some = np.maximum(counts, 1)
        share = np.minimum(0.5 + self._z / (2 * np.sqrt(some)) + 2 / some, chance)
        return np.where(share < chance, normal_tail_array(np.sqrt(2 * some * kl_array(share, chance))), 1)

    def _wins_needed(self, counts: Floats) -> Floats:
        """The fewest wins that name a winner, or one more at a near tie."""
        with working_precision():
            level = float(arb(self.level).log()) * (1 + 1e-10)
        wins = np.minimum(np.ceil((counts + self._z * np.sqrt(counts)) / 2), counts) + 1
        open_ = np.arange(counts.size)
        while open_.size:
            open_ = open_[log_binomial_tail_array(counts[open_], wins[open_] - 1, 0.5) < level]
            wins[open_] -= 1
        return wins


def _log_mass(n: Floats, k: Floats, rate: Floats) -> Floats:
    return np.where(k <= n, Counts.of(n, k, rate).log_mass(), -np.inf)


def _quantile(probability: fmpq) -> float:
    with working_precision():
        return float(arb(normal_quantile_ball(probability)))
