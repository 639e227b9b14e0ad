"""A guarantee for every value of an unknown in a range, from bounds that each hold on a whole cell."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from flint import fmpq

from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.search import subdivided

Figure = TypeVar("Figure", int, fmpq)
#: With this few branches, a wasted split costs less than probing would.
_FEW = 4
_GOLDEN = 0.618034


def worst_cell(
    cells: range,
    solve: Callable[[int, int], Figure],
    excess: Callable[[Floats, Floats, Figure], Floats],
    start: int,
    branches: int,
) -> Figure:
    """The greatest figure that any cell of a grid needs.

    `solve(a, b)` gives the figure for the run of cells from edge a to edge b. `excess(a, b, figure)` is
    negative for the runs in which that figure is proved to be enough. Long runs are tried
    first, and only those left in doubt are split, so most cells are never visited.
    """
    solved = [start]
    figure = solve(start, start + 1)
    lows, highs = np.array([float(cells.start)]), np.array([float(cells.stop)])
    while lows.size:
        lows, highs = subdivided(lows, highs, branches)
        # Single cells from the middle of the runs show whether the figure must rise before a split.
        for attempt in itertools.count():
            probes = np.floor((lows + highs)[highs - lows > 1] / 2)
            probes = probes[:: 1 + probes.size // branches] if branches > _FEW else probes[:0]
            starts, stops = np.append(lows, probes), np.append(highs, probes + 1)
            values, single = excess(starts, stops, figure), stops - starts == 1
            failing = ~(values < 0) & ~(single & np.isin(starts, solved))
            lows, highs = lows[failing[: lows.size]], highs[failing[: lows.size]]
            if not (suspects := np.flatnonzero(failing & single)).size:
                break
            # The cell that fails by most usually needs most. Where a bound jumps it may not.
            share = (0.0, 1.0, attempt * _GOLDEN % 1)[(attempt - 1) % 3]
            pick = suspects[round(share * (suspects.size - 1)) if attempt else np.argmax(values[suspects])]
            solved.append(cell := int(starts[pick]))
            figure = max(figure, solve(cell, cell + 1))
            if not lows.size:
                break
    return figure
