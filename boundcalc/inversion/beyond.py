"""For a formula that is not monotone: showing that it keeps holding beyond a point."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from flint import arb, fmpq

from boundcalc.errors import BoundError
from boundcalc.formula import intervals
from boundcalc.formula.floats import separated
from boundcalc.formula.intervals import Range
from boundcalc.formula.special.tail_functions import BinomialCdf, BinomialTail, HingeBound, SquaredHingeBound
from boundcalc.foundation.domains import Domain
from boundcalc.foundation.exact import Real, midpoint
from boundcalc.foundation.precision import working_precision
from boundcalc.inversion.array_scan import BlockScan
from boundcalc.inversion.batch import Batch
from boundcalc.inversion.bracketing import Search
from boundcalc.inversion.inverse import Inverse

_MAX_PIECES = 400
_BLOCKS_AFTER = 24
#: After so many pieces, a run of integers that is this short is scanned and not split again.
_SCAN_AFTER, _SHORT_RUN = 60, 1024
_MAX_SCAN = 1_000_000
_RIGOROUS_COST = 400  # a point that floats cannot settle counts as this many


class Undecided(BoundError):
    """The inequality holds at a point, and could be neither proved nor refuted beyond it."""


def reach_of(inverse: Inverse) -> fmpq | None:
    """How far to look along a count of unknown effect. A binomial law of 2**2000 trials takes seconds."""
    calls = inverse.inequality.left.atoms(BinomialTail, BinomialCdf, HingeBound, SquaredHingeBound)
    counts_trials = any(inverse.target in call.args[0].free_symbols for call in calls)
    return fmpq(2**128) if counts_trials and not inverse.expected.declared else None


def failure_beyond(
    inverse: Inverse, values: Sequence[Real], box: Sequence[Range], search: Search, start: fmpq
) -> fmpq | None:
    """A point past `start` at which the inequality fails, or None once it is proved that there is none.

    The range is split until each piece is monotone with its worst end tested, or is bounded below zero.
    """
    sense, domain = search.sense, search.domain
    pieces = [(start, domain.high if sense > 0 else domain.low, False)]  # the near end is known to hold
    may_scan = domain.integer
    for count in range(_MAX_PIECES):
        if not pieces:
            return None
        near, far, far_holds = pieces.pop()
        # Pieces are taken from the far end, so all that is left lies between `start` and `far`.
        if may_scan and count >= _BLOCKS_AFTER and far is not None and max(abs(start), abs(far)) < 2**52:
            may_scan = False
            if _holds_in_blocks(inverse, values, *sorted((float(start), float(far)))):
                return None
        if far is not None and abs(far - near) <= domain.integer and (far_holds or far == near):
            continue
        ends = intervals.around(near), (sense * math.inf,) * 2 if far is None else intervals.around(far)
        piece = inverse.at(box, intervals.hull(*ends))
        gap = inverse.gap_over(piece)
        direction = intervals.sign(gap.slope)
        if gap.value[1] < 0 or direction in (0, -sense) or (direction == sense and far_holds):
            continue
        if inverse.holds_when_relaxed(piece, ends[0], sense):
            continue
        if domain.integer and count > _SCAN_AFTER and far is not None and abs(far - near) <= _SHORT_RUN:
            low, high = sorted((near, far))
            if high < 2**53:
                if (failure := last_failure_below(inverse, values, Domain(low), high + 1)) >= low:
                    return failure
                continue
        middle = _between(near, far, sense, domain.integer)
        if not search.probe(middle).holds:
            return middle
        if far is None and abs(middle) > (reach_of(inverse) or 10**300):
            break
        pieces += [(near, middle, True), (middle, far, far_holds)]
    raise Undecided(
        f"The bound holds at one value of {inverse.target}, but is not monotone in it, and could not be "
        "proved to keep holding beyond. Declare the parameter's effect, or give the formula an envelope."
    )


def _holds_in_blocks(inverse: Inverse, values: Sequence[Real], low: float, high: float) -> bool:
    """Floats clear a run of integers in far fewer steps than intervals, and know every special function."""
    if low < 1 or not (scan := inverse.compiled_for(BlockScan, ())).has_blocks:
        return False
    with np.errstate(all="ignore"):
        found = scan.below(Batch(values, low, high, 1), np.array([high]), stride=0.02)(slice(1))
    return bool(np.all(found.settled & (found.values == low)))


def _between(near: fmpq, far: fmpq | None, sense: int, integer: bool) -> fmpq:
    if far is None:
        return near + sense * max(abs(near), 1) * 2 ** max(1, abs(near).floor().bit_length() // 2)
    with working_precision():
        middle = midpoint(arb(near * far).sqrt()) if near > 0 and far > 0 else (near + far) / 2
    if integer:
        return fmpq(((near + far) / 2).ceil()) if abs(far - near) < min(near, far) else fmpq(middle.ceil())
    return middle


def last_failure_below(inverse: Inverse, values: Sequence[Real], domain: Domain, start: fmpq) -> fmpq:
    """The greatest integer under `start` at which the inequality fails, by testing each one."""
    inequality, split = inverse.inequality, inverse.inequality.split_by((inverse.target,))
    constants = split.arguments(inverse.at(values, (0, 0)))[:-1]
    top, bottom, length = int(start.p), int(domain.low.p) if domain.low is not None else 0, 128
    work = 0
    while top > bottom:
        if top > 2**53 or work > _MAX_SCAN:
            raise BoundError(
                f"This bound is not monotone in {inverse.target}, and the exact answer needs a scan of "
                f"more than {_MAX_SCAN:,} values. Its envelope shows that {start} is enough."
            )
        points = np.arange(top - 1, max(top - length, bottom) - 1, -1, dtype=float)
        left, right = split.program.tracked(*constants, (points, 0.0))
        with np.errstate(all="ignore"):
            holds = np.broadcast_to(separated(left, right) & (left[0] < right[0]), points.shape)
        doubtful = points[~holds]
        work += length + _RIGOROUS_COST * len(doubtful)
        for x in doubtful[: _MAX_SCAN // _RIGOROUS_COST]:
            if not inequality.judge(inverse.at(values, fmpq(int(x))))[0]:
                return fmpq(int(x))
        top, length = top - length if work <= _MAX_SCAN else top, min(4 * length, 2**16)
    return fmpq(bottom - 1)
