"""A large sample as a few weighted points that give the same sums of smooth functions.

Each block of sorted values is replaced by its Gauss rule, which has the block's first power sums and
positive weights. Unlike a truncated series, the result is itself a sample, so nothing can diverge.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.matrices import Floats

_NODES = 8
_SHORT = 128
_LONG = 2**18


@dataclass(frozen=True)
class AtomBlock:
    """Sorted values and how often each occurs. Several samples are rows of `values`, and share `counts`."""

    values: Floats
    counts: Floats
    nodes: int = _NODES

    @property
    def is_exact(self) -> bool:
        return len(self.counts) <= 2 * max(self.nodes, _NODES)

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def atoms(self) -> tuple[Floats, Floats]:
        """Points and weights: the block itself if it is small, else its Gauss rule by Lanczos' recurrence."""
        if self.is_exact:
            return self.values, np.broadcast_to(self.counts, self.values.shape)
        low, high = self.values[..., :1], self.values[..., -1:]
        shares = self.counts / self.total
        centre = (self.values @ shares)[..., None]
        x = self.values - centre
        x /= np.where(high > low, high - low, 1)
        vector, previous, work = np.empty_like(x), np.zeros_like(x), np.empty_like(x)
        vector[:] = np.sqrt(shares)
        matrix = np.zeros((*x.shape[:-1], self.nodes, self.nodes))
        for k in range(self.nodes):
            previous += np.multiply(x, vector, out=work)
            matrix[..., k, k] = np.vecdot(previous, vector)
            if k + 1 == self.nodes:
                break
            previous -= np.multiply(vector, matrix[..., k, k, None], out=work)
            matrix[..., k + 1, k] = np.sqrt(np.vecdot(previous, previous))
            length = matrix[..., k + 1, k, None]
            length[length < 1e-15] = 0  # the block is a few clusters, and the rule already has them all
            previous *= (length > 0) / np.maximum(length, 1e-15)
            vector *= -length
            previous, vector = vector, previous
        nodes, vectors = np.linalg.eigh(matrix)
        return np.clip(centre + (high - low) * nodes, low, high), self.total * vectors[..., 0, :] ** 2

    def log_error(self, centre: float | Floats, poles: NDArray[np.complex128]) -> Floats:
        """For each pole, a bound on the rule's error in the sum of log(pole - (value - centre)).

        The rule is exact for polynomials of degree below 2 nodes, and the logarithm's Chebyshev
        coefficients are 2 / (j rho^j), for the Bernstein ellipse rho through the pole.
        """
        if self.is_exact:
            return np.zeros(poles.shape)
        low, high = self.values[..., :1], self.values[..., -1:]
        reach = np.abs(poles - (low - centre)) + np.abs(poles - (high - centre))
        flatness = np.minimum((high - low) / reach, 1 - 1e-9)
        ratio = flatness / (1 + np.sqrt(1 - flatness**2))
        return 4 * self.total * ratio ** (2 * self.nodes) / (2 * self.nodes * (1 - ratio))

    def split(self) -> list[AtomBlock]:
        """Two halves by range, with cuts near the ends if one half would hold nearly everything."""
        size = len(self.counts)
        middle = int(np.mean(self.values < self.values[..., :1] / 2 + self.values[..., -1:] / 2) * size)
        cut = min(max(middle, size // 16, 1), size - max(size // 16, 1))
        return [
            AtomBlock(self.values[..., part], self.counts[part]) for part in (slice(cut), slice(cut, None))
        ]


def tally(samples: Floats) -> list[AtomBlock]:
    """Samples, one to a row, as blocks. Sorting makes all that follows independent of the values' order."""
    ordered, size = np.array(samples, float, order="C"), samples.shape[1]
    ordered.sort()
    counts = np.broadcast_to(1.0, size)
    if size <= _SHORT:
        return [AtomBlock(ordered, counts, nodes=_SHORT)]
    changes = ordered[0, 1:] != ordered[0, :-1]
    if len(ordered) == 1 and np.count_nonzero(~changes) > size // 100:  # fewer ties are not worth a copy
        starts = np.concatenate([[0], np.flatnonzero(changes) + 1])
        ordered, counts = ordered[:, starts], np.diff(starts, append=size).astype(float)
    if len(counts) <= _SHORT // 2:  # a rule would cost more than it saves
        return [AtomBlock(ordered, counts, nodes=_SHORT)]
    if len(counts) < _LONG:  # a smaller sample's path runs nearer to its values, which takes more nodes
        return [AtomBlock(ordered, counts, nodes=_NODES if size > 3000 else 12 if size > 500 else 16)]
    # Narrow blocks need few nodes, and fit in the processor's cache.
    parts = zip(np.array_split(ordered, 24, axis=1), np.array_split(counts, 24), strict=True)
    return [AtomBlock(*part, nodes=3) for part in parts]
