"""Gaffke's confidence limits: quantiles of the sample's Dirichlet average with one end point added."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundcalc.foundation.arguments import ENDS, Side
from boundcalc.foundation.exact import EPSILON
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.threads import in_parts
from boundcalc.procedures.engines.atoms import AtomBlock, tally
from boundcalc.procedures.engines.dirichlet import upper_quantiles

# The tail is aimed this far below delta, relatively. The Gauss rules may use up a fifth of that, by a
# computed bound; quadrature and rounding stay near 1e-12 against exact recurrences.
_MARGIN = 1e-10
_ROUNDING = 16 * EPSILON
_BATCH_CELLS = 2**18
_BATCH_ROWS = 256


class GaffkeLimits:
    """Both limits of a sample, which share its sorted and compressed form. A table has a sample in each row.

    >>> limits = GaffkeLimits(np.array([0.2, 0.5, 0.9]), 0.0, 1.0)
    >>> round(limits.lower(0.025), 9), round(limits.upper(0.025), 9)
    (0.13103707, 0.9)
    """

    def __init__(self, values: Floats, low: float, high: float) -> None:
        self._low, self._high, self._is_table = low, high, values.ndim > 1
        self._blocks = tally(np.atleast_2d(values))

    def upper(self, delta: float) -> Any:
        return self.limits(delta, "upper")[1]

    def lower(self, delta: float) -> Any:
        return self.limits(delta, "lower")[0]

    def limits(self, delta: float, side: Side = "two") -> tuple[Any, Any]:
        """Each limit at this delta. One that was not asked for is the end of the range."""
        wanted = ENDS[side]
        limits = np.repeat([[self._low], [self._high]], len(self._blocks[0].values), axis=1).astype(float)
        outward = 2.0 * np.reshape(wanted, (-1, 1, 1)) - 1
        limits[wanted] = self._towards(limits[wanted, :, None], outward, delta)[..., 0]
        low, high = np.maximum(limits[0], self._low), np.minimum(limits[1], self._high)
        return (low, high) if self._is_table else (low.item(), high.item())

    def _towards(self, ends: Floats, outward: Floats, delta: float) -> Floats:
        """The axes of the arrays are the side, the sample, and its atoms or the points of its path."""
        span = np.abs(
            ends - np.where(outward > 0, self._blocks[0].values[:, :1], self._blocks[-1].values[:, -1:])
        )
        is_at_end = span < 1e-300
        span = np.where(is_at_end, 1 + np.abs(ends), span)
        added = ends + outward * span * is_at_end  # such a sample gets a stand-in, and its result is not used
        # A tail above one half is the other tail's complement, where relative accuracy is to be had.
        unit = np.ldexp(outward if delta <= 0.5 else -outward, np.frexp(span)[1] - 1)
        log_tail = math.log(delta) - _MARGIN if delta <= 0.5 else math.log1p(-delta) + _MARGIN
        while True:
            values = _joined([block.atoms[0] for block in self._blocks], added)
            counts = _joined([block.atoms[1] for block in self._blocks], np.ones(ends.shape))
            found = upper_quantiles(np.concatenate(values / unit), np.concatenate(counts), log_tail)
            level, poles, shares, influence = (each.reshape(*ends.shape[:2], -1) for each in found)
            is_at_end |= np.isinf(level)
            limits = np.where(is_at_end, ends, level * unit)
            if not self._refined(limits, poles * unit, shares * ~is_at_end):
                break
        sizes = np.vecdot(influence, _joined([*map(_magnitudes, self._blocks)], np.abs(added)))[..., None]
        return np.nextafter(limits + outward * _ROUNDING * (sizes + np.abs(limits)), outward * math.inf)

    def _refined(self, limits: Floats, poles: NDArray[Any], shares: NDArray[Any]) -> bool:
        """Split blocks until their Gauss rules are good enough on these paths. False if they already are."""

        def error(block: AtomBlock) -> float:
            with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
                errors = 0 if block.is_exact else np.vecdot(block.log_error(limits, poles), shares)
            return float(np.max(errors))

        errors, count = list(map(error, self._blocks)), len(self._blocks)
        while not sum(errors) <= _MARGIN / 5:
            at = slice(worst := int(np.argmax(errors)), worst + 1)
            self._blocks[at] = halves = self._blocks[worst].split()
            errors[at] = map(error, halves)
        return len(self._blocks) > count


def table_limits(samples: Floats, low: float, high: float, delta: float, side: Side) -> Floats:
    """The lower limits and the upper limits of any number of samples, one to a row."""

    def limits(part: slice) -> tuple[Floats, Floats]:
        return GaffkeLimits(samples[part], low, high).limits(delta, side)

    return np.hstack(in_parts(limits, batches(*samples.shape), "Computing limits"))


def batches(count: int, n: int) -> list[slice]:
    """So many samples of n values, cut into tables of the size that is quickest."""
    rows = min(max(_BATCH_CELLS // n, 1), _BATCH_ROWS)
    return [slice(start, start + rows) for start in range(0, count, rows)]


def _joined(blocks: list[Floats], ends: Floats) -> Floats:
    """For each side, a figure for every atom and then for the end."""
    atoms = np.concatenate(blocks, axis=1)
    return np.concatenate([atoms[None].repeat(len(ends), axis=0), ends], axis=2)


def _magnitudes(block: AtomBlock) -> Floats:
    """The sizes to which the rounding errors of a block's atoms are proportional."""
    points = np.abs(block.atoms[0])
    return points if block.is_exact else points + (block.values[:, -1:] - block.values[:, :1])
