"""The equation for kappa, and the sums over a spectrum that eigenlearning needs.

With L = eigenvalue / (eigenvalue + kappa), kappa solves n = sum of L + ridge / kappa.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from boundcalc.errors import BoundError
from boundcalc.foundation.matrices import Floats

_BIN_WIDTH = 0.25  # in log eigenvalue
_NODES = 10
_BATCH_ENTRIES = 15_000  # under the size from which each temporary costs a call to the system
LEAST_KAPPA = 1e-290


@dataclass(frozen=True, eq=False)
class Modes:
    """Positive eigenvalues in increasing groups, each with a weight for its count and one for its power.

    `centres` has each group's log eigenvalue, and `above[g]` the exact count in groups g and later.
    """

    eigenvalues: Floats
    counts: Floats
    powers: Floats
    centres: Floats
    above: Floats

    @classmethod
    def of(cls, eigenvalues: Floats, counts: Floats, powers: Floats) -> Modes:
        """The modes themselves, or a few that give the same sums to rounding.

        Every summand is analytic within pi of the real axis in log eigenvalue. On a bin of width 1/4 it
        therefore equals its interpolant at 10 Chebyshev nodes to 1e-16, and the sum of the interpolant over
        the bin is a weighted sum over those nodes. The cost of a curve then hardly depends on the modes.
        """
        order = np.argsort(eigenvalues)
        eigenvalues, stacked = eigenvalues[order], np.array([counts[order], powers[order]])
        logs = np.log(eigenvalues)
        position = (logs - logs[0]) / _BIN_WIDTH
        bins = np.floor(position)
        starts = np.flatnonzero(np.diff(bins, prepend=-1))
        if len(eigenvalues) <= 2 * _NODES * len(starts):
            return cls(eigenvalues, stacked[0], stacked[1], logs, _from_top(stacked[0]))
        offsets = 2 * (position - bins) - 1
        moments = np.empty((2, len(starts), _NODES))
        for degree in range(_NODES):
            moments[:, :, degree] = np.add.reduceat(stacked, starts, axis=1)
            stacked *= offsets
        nodes = np.polynomial.chebyshev.chebpts1(_NODES)
        weights = moments @ np.linalg.inv(np.vander(nodes, increasing=True))
        centres = logs[0] + (bins[starts] + 0.5) * _BIN_WIDTH
        values = np.exp(centres[:, None] + nodes * _BIN_WIDTH / 2).ravel()
        return cls(values, weights[0].ravel(), weights[1].ravel(), centres, _from_top(moments[0, :, 0]))

    @property
    def rank(self) -> float:
        return float(self.above[0])

    def sums(self, kappa: Floats) -> Floats:
        """Four rows: the sums of count L, count L (1 - L), power L and power (1 - L)^2."""

        def batch(kappa: Floats) -> Floats:
            learned, unlearned = self._shares(kappa)
            by_count = [learned @ self.counts, (learned * unlearned) @ self.counts]
            return np.array([*by_count, learned @ self.powers, unlearned**2 @ self.powers])

        return in_batches(batch, len(self.eigenvalues), kappa)

    def kappa(self, n: Floats, ridge: float) -> Floats:
        """The root for each n. It is 0 where there is no ridge and n is at least the rank."""
        n, position = np.unique(n, return_inverse=True)
        result = np.zeros(len(n))
        solved = (n < self.rank) | (ridge > 0)
        if solved.any():
            n = n[solved]
            # Every L lies between that of the least eigenvalue and eigenvalue / kappa.
            least = np.maximum(ridge, self.eigenvalues[0] / 2 * np.maximum(self.rank - n, 0)) / n
            most = (self.eigenvalues @ self.counts + ridge) / n
            low, high = (np.log(np.maximum(end, LEAST_KAPPA)) for end in (least / 2, most * 2))
            result[solved] = np.exp(
                falling_root(lambda t, n: self._imbalance(t, n, ridge), low, high, n, len(self.eigenvalues))
            )
        return result[position]

    def _shares(self, kappa: Floats) -> tuple[Floats, Floats]:
        inverse = 1 / (self.eigenvalues + kappa[:, None])
        return self.eigenvalues * inverse, kappa[:, None] * inverse

    def _imbalance(self, log_kappa: Floats, n: Floats, ridge: float) -> Floats:
        """The log of the ratio of the two sides of the equation, arranged so that nothing cancels.

        Where n is the number of modes above a gap, those have L = 1 in floats and kappa rests on 1 - L.
        So modes above kappa are counted whole, and their 1 - L goes to the other side.
        """
        kappa = np.exp(log_kappa)
        split = np.searchsorted(self.centres, log_kappa)
        below = np.arange(len(self.eigenvalues)) < split[:, None] * (
            len(self.eigenvalues) // len(self.centres)
        )
        learned, unlearned = self._shares(kappa)
        surplus = self.above[split] - n
        with np.errstate(over="ignore"):
            left = (learned * below) @ self.counts + ridge / kappa + np.maximum(surplus, 0)
        right = (unlearned * ~below) @ self.counts + np.maximum(-surplus, 0)
        return np.log(np.clip(left, 1e-320, 1e308)) - np.log(np.maximum(right, 1e-320))


def in_batches(function: Callable[..., Floats], width: int, *arrays: Floats) -> Floats:
    """A function that builds `width` numbers for each entry, applied in pieces that fit the cache."""
    step = max(1, _BATCH_ENTRIES // width)
    pieces = [function(*(a[i : i + step] for a in arrays)) for i in range(0, len(arrays[0]), step)]
    return np.concatenate(pieces, axis=-1)


def falling_root(
    function: Callable[[Floats, Floats], Floats], low: Floats, high: Floats, n: Floats, width: int
) -> Floats:
    """For each n, the logarithm between low and high at which function(logarithm, n) crosses 0."""
    from scipy.optimize.elementwise import find_root

    found = find_root(
        lambda t, n: in_batches(function, width, t, n),
        (low, high),
        args=(n,),
        tolerances={"xatol": 1e-14, "xrtol": 1e-15, "fatol": 1e-15},
    )
    if not found.success.all():
        raise BoundError(
            f"At n = {n[np.argmin(found.success)]:.0f}, kappa is below {LEAST_KAPPA:g}, where floats lose "
            "their digits. Add a ridge, or rescale the eigenvalues."
        )
    return found.x


def log_grid(low: float, high: float, per_unit: float, most: int) -> Floats:
    """Points evenly spaced in the logarithm, both ends included."""
    return np.geomspace(low, high, min(most, 2 + math.ceil(per_unit * (math.log(high) - math.log(low)))))


def _from_top(counts: Floats) -> Floats:
    return np.append(np.cumsum(counts[::-1])[::-1], 0)
