"""Angles between points, and kernel matrices filled tile by tile."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.progress import progress

_TILE_ROWS = 128
_TILE_ENTRIES = 128 * 128  # the few temporaries of a tile stay in the processor's cache
_NEARLY_PARALLEL = 1e-4
_FEW_COORDINATES = 32


def polar(points: Floats) -> tuple[Floats, Floats]:
    """The length and the direction of each row. The origin has direction 0."""
    largest = np.abs(points).max(axis=1, keepdims=True)
    scaled = points / np.where(largest > 0, largest, 1)  # tiny entries would square to 0
    lengths = np.linalg.norm(scaled, axis=1, keepdims=True)
    return (largest * lengths)[:, 0], scaled / np.maximum(lengths, 1)


def versines(u: Floats, v: Floats) -> Floats:
    """1 - cos of the angle between each pair of unit rows, and exactly 0 for equal ones.

    The angle is the square root of this near 0, so the rounding of an inner product would cost half
    the digits. Nearly parallel and nearly opposite pairs are measured by their distance instead.
    """
    result = 1 - u @ v.T
    for sign, close in ((1, result < _NEARLY_PARALLEL), (-1, result > 2 - _NEARLY_PARALLEL)):
        if close.any():
            distance = _squares_where(close, u, sign * v) / 2
            result[close] = distance if sign > 0 else 2 - distance
    return result


def squared_distances(x: Floats, y: Floats) -> Floats:
    """Between each pair of rows. A matrix product is faster, and serves where it loses at most four bits."""
    from scipy.spatial.distance import cdist

    if x.shape[1] <= _FEW_COORDINATES:
        return cdist(x, y, "sqeuclidean")
    sizes = np.vecdot(x, x)[:, None] + np.vecdot(y, y)
    result = sizes - 2 * (x @ y.T)
    if (close := 16 * result < sizes).any():
        result[close] = _squares_where(close, x, y)
    return result


def _squares_where(wanted: NDArray[np.bool_], x: Floats, y: Floats) -> Floats:
    """The squared distances of these pairs, from the differences of their coordinates."""
    from scipy.spatial.distance import cdist

    rows, columns = wanted.any(axis=1), wanted.any(axis=0)
    return cdist(x[rows], y[columns], "sqeuclidean")[wanted[np.ix_(rows, columns)]]


def tiles(rows: int, columns: int, symmetric: bool) -> Iterator[tuple[slice, slice]]:
    """Tiles that cover a matrix, or the upper triangle of a symmetric one."""
    height = _TILE_ROWS if symmetric else max(min(rows, _TILE_ROWS), _TILE_ENTRIES // columns)
    width = _TILE_ENTRIES // min(height, _TILE_ROWS)
    for top in range(0, rows, height):
        for left in range(top if symmetric else 0, columns, width):
            yield slice(top, top + height), slice(left, left + width)


def tiled(tile: Callable[[slice, slice], Floats], x: Floats, y: Floats) -> Floats:
    """The kernel matrix of x and y, in little more memory than its own. Mirrored if they are one object."""
    result = np.empty((len(x), len(y)))
    places = list(tiles(len(x), len(y), x is y))
    with progress("Computing the kernel", len(places)) as work:
        for rows, columns in work.counted(places):
            block = tile(rows, columns)
            if x is y:
                block = np.triu(block) + np.triu(block, 1).T if rows == columns else block
                result[columns, rows] = block.T
            result[rows, columns] = block
    return result
