"""Proofs of monotonicity for many points, a whole box of them at a time."""

from __future__ import annotations

from collections import deque

import numpy as np
from numpy.typing import NDArray

from boundcalc.formula import intervals
from boundcalc.formula.evaluation import SplitProgram
from boundcalc.formula.floats import FloatOrFloats, largest
from boundcalc.formula.rewriting import hoisted, runnable
from boundcalc.formula.spans import direction_of
from boundcalc.inversion.batch import Batch, Variables, part_of
from boundcalc.inversion.inverse import Inverse

_ROUGHEST = 1e-6  # a point with a part less accurate than this joins no box
#: A box costs as much as a point solved alone, so further tries must be earned by the points that they prove.
_FREE_TRIES = 100


class BoxProof:
    """The box is drawn around the parts that are free of the target, such as `eps - bias`.

    Those are computed point by point, so they keep signs that a box around the parameters would lose.
    """

    def __init__(self, inverse: Inverse, varying: Variables) -> None:
        inequality = inverse.inequality
        (self._gap,), parts = hoisted([inverse.gap], [inverse.target])
        self._names = [inverse.target, *parts]
        outputs = [runnable(part, inequality.ranges) for part in parts.values()]
        self._parts = SplitProgram(outputs, inequality.symbols, varying)

    def senses(self, batch: Batch, low: FloatOrFloats, high: FloatOrFloats, fewest: int) -> NDArray[np.int8]:
        """Per point, 1 if the inequality only gets easier from `low` to `high`, -1 if only harder, else 0.

        A box that proves nothing is cut in two across its widest side, if it has `fewest` points or more.
        """
        parts = self._parts.program.tracked(*self._parts.arguments(batch.floats))
        usable = np.ones(batch.count, bool)
        for value, error in parts:
            usable &= (error < _ROUGHEST) & ~np.isnan(value)
        errors = [np.fmin(largest(error), _ROUGHEST) for _, error in parts]
        senses = np.zeros(batch.count, np.int8)
        groups, columns = deque([np.flatnonzero(usable)]), [low, high, *(value for value, _ in parts)]
        tries = _FREE_TRIES + batch.count // 50
        while groups and (tries := tries - 1) and len(group := groups.popleft()):
            sides = [np.asarray(c if len(group) == batch.count else part_of(c, group)) for c in columns]
            lows, highs, *ends = extents = [(float(side.min()), float(side.max())) for side in sides]
            box = [(lows[0], highs[1]), *map(intervals.with_error, ends, errors)]
            direction = direction_of(self._gap, dict(zip(self._names, box, strict=True)), self._names[0])
            if direction is not None:
                senses[group], tries = -direction, tries + len(group)
            elif len(group) >= fewest:
                # Like a log of either sign, so a side that straddles zero is the widest.
                scaled = np.arcsinh(np.clip(extents, -1e100, 1e100) * 1e30)
                widest = np.ptp(scaled, axis=1).argmax()
                lower = sides[widest] <= np.sinh(scaled[widest].mean()) / 1e30
                if lower.any() and not lower.all():
                    groups += [group[lower], group[~lower]]
        return senses
