"""Solutions on arrays. Floats settle each point that they provably can; the rest are solved one by one."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from flint import fmpq

from boundcalc.errors import BoundError
from boundcalc.formula import intervals
from boundcalc.formula.floats import scalar, separated
from boundcalc.foundation.columns import Mask
from boundcalc.foundation.exact import Real, nearest_float
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision
from boundcalc.foundation.progress import progress
from boundcalc.foundation.threads import in_parts
from boundcalc.inversion.array_closed_form import ClosedForm
from boundcalc.inversion.array_inequality import SMALLEST, ArrayInequality
from boundcalc.inversion.array_monotone import BoxProof
from boundcalc.inversion.array_scan import BlockScan
from boundcalc.inversion.array_search import Starts, Step, at_the_ends, from_trend, in_balls, in_brackets
from boundcalc.inversion.batch import TOLERANCE, Attempt, Batch, Indices, InputColumn, Variables, point_at
from boundcalc.inversion.inequality import Inequality, range_of
from boundcalc.inversion.inverse import Dependence, Inverse, inverse_of
from boundcalc.inversion.scalar import FLOAT_BITS, as_float, narrowed, solve_point
from boundcalc.inversion.window import at_a_peak, best_in_window, into_window, onto_peak

_CHUNK = 2**15  # larger temporaries leave the processor's cache
#: Where a scan starts if no envelope gives it a start.
_SCAN_FROM = 2.0**40
_Compiled = TypeVar("_Compiled")

# Until it has once freed a large block, glibc gives back the memory of each call, and takes most of the next
# call's time to fault it in again. These pages are never touched.
bytes(2**24)


def solve_sweep(
    inverse: Inverse,
    values: Sequence[InputColumn | Real],
    count: int,
    tolerance: float = TOLERANCE,
    capped: bool = False,
    needs_all: bool = False,
) -> Sweep:
    """Solve at `count` points. Each value is an `InputColumn`, or one exact number for all points.

    With `capped`, an answer past the easy end of the domain may be given as that end. With `needs_all`,
    one point without an answer spoils the rest, so those not yet solved one by one count as refused.
    """
    batch = Batch(values, *inverse.domain.ends, count, tolerance, saturates=capped and not inverse.limits)
    sweep = Sweep(inverse, batch)
    with np.errstate(all="ignore"):
        sweep.solve_in_floats(batch)
    if len(pending := sweep.pending.nonzero()[0]):
        with progress("Solving point by point", len(pending)) as work:
            for index in work.counted(pending.tolist()):
                _solve_alone(inverse, point_at(values, index), index, sweep)
                if needs_all and (sweep.is_refused[index] or (sweep.is_unreachable[index] and not capped)):
                    sweep.is_refused[pending[pending > index]] = True
                    break
    return sweep


def _finite(number: fmpq) -> float:
    """The nearest float but for infinity, which as the end of a range would mean that there is none."""
    return max(-sys.float_info.max, min(nearest_float(number), sys.float_info.max))


def _solve_alone(inverse: Inverse, point: list[Real], index: int, sweep: Sweep) -> None:
    try:
        answer = solve_point(inverse, point)
        sweep.senses.add(answer.sense)
        if answer.value is None:
            sweep.is_unreachable[index] = True
        elif inverse.domain.integer and type(answer.value) is fmpq:
            sweep.values[index] = _finite(answer.value)
            if abs(answer.value) >= 2**53:
                sweep.large[index] = int(answer.value.p)
        else:
            sweep.values[index] = as_float(inverse, answer)
    except BoundError:
        sweep.is_refused[index] = True


class Sweep:
    """The answers so far. `values` is meaningless at the points in `unreachable` and `refused`."""

    def __init__(self, inverse: Inverse, batch: Batch) -> None:
        self._inverse = inverse
        pairs = zip(inverse.inequality.symbols, batch.values, strict=True)
        self._varying = tuple(name for name, value in pairs if isinstance(value, InputColumn))
        self.values = np.empty(batch.count)
        #: Integer answers that a float cannot hold, by position.
        self.large: dict[int, int] = {}
        #: The senses in which answers were found: 1 for a least value, -1 for a greatest.
        self.senses: set[int] = set()
        self.is_settled, self.is_unreachable, self.is_refused = np.zeros((3, batch.count), bool)

    @property
    def unreachable(self) -> Indices:
        """The positions at which no value of the target meets the request."""
        return np.flatnonzero(self.is_unreachable)

    @property
    def refused(self) -> Indices:
        """The positions at which solving is an error."""
        return np.flatnonzero(self.is_refused)

    @property
    def pending(self) -> Mask:
        return ~(self.is_settled | self.is_unreachable | self.is_refused)

    def solve_in_floats(self, batch: Batch) -> None:
        try:
            batch = self._within_conditions(batch)
        except BoundError:  # a condition that cannot be solved for all points at once
            return
        if self._inverse.closed_form is None:
            self.values[:] = np.nan
        elif (batch := self._without_underflows(self._remaining(batch))).count:
            self._run(self._compiled(ClosedForm).prepared(batch), batch, self._inverse.isolated.sense)
        if self.pending.any() and (batch := self._remaining(batch)).count:
            with progress("Searching"):
                for group, sense, shape in self._by_shape(batch):
                    self._search(group, sense, shape)

    def _within_conditions(self, batch: Batch) -> Batch:
        """Refuse the points that break a premise, and narrow the range of the target at the others."""
        inverse = self._inverse
        if not (inverse.premises or inverse.limits):
            return batch
        refused = np.zeros(batch.count, bool)
        for premise in inverse.premises:
            refused |= ~self._meets(premise, batch)
        fixed = [limit for limit in inverse.limits if limit.inequality.used.isdisjoint(self._varying)]
        domain = narrowed(inverse, fixed, point_at(batch.values, 0), FLOAT_BITS)
        unreachable = np.full(batch.count, domain is None)
        low, high = (
            scalar(side * math.inf if end is None else _finite(end))
            for side, end in ((-1, (domain or inverse.domain).low), (1, (domain or inverse.domain).high))
        )
        for limit in inverse.limits:
            if limit not in fixed:
                sense = limit.orientation(self._box(batch))[0]
                ends = solve_sweep(limit, batch.values, batch.count)
                unreachable |= ends.is_unreachable
                refused |= ends.is_refused
                low, high = (
                    (np.fmax(low, ends.values), high) if sense > 0 else (low, np.fmin(high, ends.values))
                )
        is_exact = np.ones(batch.count, bool)
        if inverse.domain.integer:  # past the integers of floats, a range that is rounded settles nothing
            is_exact &= np.maximum(low, -high) < 2**53
        self.is_refused, self.is_unreachable = refused, (unreachable | (is_exact & (low > high))) & ~refused
        return replace(batch, low=low, high=high).where(is_exact)

    def _without_underflows(self, batch: Batch) -> Batch:
        """A branch that is under the smallest float answers for a minimum, whose others floats would lose."""
        whole, target = self._inverse.inequality, self._inverse.target
        if whole.right != target or self._inverse.domain.ends[0] != 0 or whole.is_elementary:
            return batch
        for branch in whole.branches:
            if batch.count and branch.is_elementary and (alone := inverse_of(branch, target)).closed_form:
                self._run(alone.compiled_for(ClosedForm, self._varying).prepared(batch), batch, 1)
                self.is_settled[batch.positions] &= self.values[batch.positions] == SMALLEST
                self.is_unreachable[batch.positions] = False
                batch = self._remaining(batch)
        return batch

    def _meets(self, premise: Inequality, batch: Batch) -> Mask:
        if premise.used.isdisjoint(self._varying):
            return np.full(batch.count, premise.judge(point_at(batch.values, 0))[0])
        split = premise.split_by(self._varying)
        left, right = split.program.tracked(*split.arguments(batch.floats))
        meets = left[0] < right[0] if premise.strict else left[0] <= right[0]
        for index in np.flatnonzero(~(separated(left, right) | ((left[1] == 0) & (right[1] == 0)))).tolist():
            meets[index] = premise.judge(point_at(batch.values, index))[0]
        return meets

    def _by_shape(self, batch: Batch) -> Iterator[tuple[Batch, int, Dependence]]:
        """Groups of points that are searched alike. A point in no group is left to be solved alone."""
        try:
            orientation = self._inverse.orientation([] if self._inverse.monotone_sense else self._box(batch))
        except BoundError:
            senses = self._compiled(BoxProof).senses(batch, *self._range(batch), fewest=2)
            yield from ((batch.where(senses == s), s, Dependence.MONOTONE) for s in (1, -1) if s in senses)
        else:
            yield batch, *orientation

    def _search(self, batch: Batch, sense: int, shape: Dependence) -> None:
        """Make the attempts that suit the shape, the fastest first, each on the points that are left."""
        if shape is Dependence.ENVELOPED:
            self._scan_from_envelope(batch)
            return
        starts: Starts | None = None
        first: Step | None = at_the_ends if shape is Dependence.MONOTONE else None
        if shape is Dependence.WINDOW:
            starts, first = best_in_window, into_window
        elif shape is Dependence.UNPROVED and self._inverse.expected.peaked and sense > 0:
            starts, first = at_a_peak, onto_peak
        # A closed form has one edge, so in a window its guards fail, and the formula must be searched.
        is_peeled = not (shape is Dependence.WINDOW and self._inverse.isolated.core == self._inverse.target)
        if self._inverse.closed_form is None or not is_peeled:
            comparison = self._compiled(ArrayInequality.peeled if is_peeled else ArrayInequality.as_written)
            self._run(from_trend(comparison, batch, sense, starts), batch, sense)
        has_edge = self.is_settled.copy()
        left = self._after(first, batch, sense) if first else batch
        # What that step settles is proved over the whole range, and has no edge to look beyond.
        searched = (has_edge | self.pending)[batch.positions]
        if self.pending.any() and self._compiled(ArrayInequality.as_written).counts is not None:
            left = self._after(partial(in_brackets, at_jumps=True), left, sense)
        self._after(in_balls, self._after(in_brackets, left, sense), sense)
        if shape is not Dependence.MONOTONE:
            self._prove_beyond(batch.where(searched), sense, shape)

    def _after(self, step: Step, batch: Batch, sense: int) -> Batch:
        """Try a step on the points of the batch that are left, and return those that it was tried on."""
        if (left := self._remaining(batch)).count:
            comparison = self._compiled(ArrayInequality.as_written)
            self._run(step(comparison, left, sense, self.values[left.positions]), left, sense)
        return left

    def _prove_beyond(self, batch: Batch, sense: int, shape: Dependence) -> None:
        """An edge is the answer only if the inequality keeps holding beyond it."""
        inverse = self._inverse
        can_scan = inverse.domain.integer and self._compiled(BlockScan).has_blocks
        has_edge = self.is_settled.copy()
        unproved = has_edge[batch.positions]
        if (
            inverse.expected.audited or shape is Dependence.WINDOW
        ):  # it turns once, so a true edge is the last
            unproved = unproved & (self.values[batch.positions] == (batch.low if sense > 0 else batch.high))
        if (group := batch.where(unproved)).count:
            (low, high), edges = self._range(group), self.values[group.positions]
            beyond = (edges, high) if sense > 0 else (low, edges)
            senses = self._compiled(BoxProof).senses(group, *beyond, fewest=2000 if can_scan else 2)
            self.is_settled[group.positions] = senses == sense
        if can_scan and (group := self._remaining(batch)).count:
            edges = np.where(has_edge[group.positions], self.values[group.positions], np.nan)
            if sense > 0:
                self._scan_from_afar(replace(group, low=np.fmax(edges, group.low)))
            else:
                self._scan_under(group, edges)

    def _scan_under(self, batch: Batch, edges: Floats) -> None:
        """A greatest value is the answer if no integer under it fails."""
        self._run(self._compiled(BlockScan).below(batch, edges, stride=0.02), batch, -1)
        self.is_settled[batch.positions] &= self.values[batch.positions] == batch.low
        self.values[batch.positions] = edges

    def _scan_from_afar(self, batch: Batch) -> None:
        """Beyond the start of the scan, it must be proved to hold, or be known to be monotone."""
        starts = np.minimum(np.clip(1024 * batch.low, _SCAN_FROM, 2.0**52), batch.high)
        if not (self._inverse.expected.declared or self._holds_from(batch, float(starts.min()))):
            starts[self._compiled(BoxProof).senses(batch, starts, batch.high, fewest=2) != 1] = np.nan
        self._run(self._compiled(BlockScan).below(batch, starts, stride=math.log(_SCAN_FROM)), batch, 1)

    def _holds_from(self, batch: Batch, start: float) -> bool:
        box = self._box(replace(batch, low=scalar(start)))
        return self._inverse.holds_when_relaxed(box, (start, start), 1)

    def _scan_from_envelope(self, batch: Batch) -> None:
        assert self._inverse.enveloped is not None
        envelope = solve_sweep(self._inverse.enveloped, batch.values, batch.count)
        if envelope.senses == {1}:
            starts = np.where(envelope.is_unreachable | envelope.is_refused, np.nan, envelope.values)
            self._run(self._compiled(BlockScan).below(batch, starts, stride=0.02), batch, 1)
            self.is_unreachable[batch.positions] = envelope.is_unreachable

    def _run(self, attempt: Attempt, batch: Batch, sense: int) -> None:
        self.senses.add(sense)
        length = math.ceil(batch.count / math.ceil(batch.count / _CHUNK))

        def solve(start: int) -> None:
            chunk = slice(start, start + length)
            where = chunk if isinstance(batch.positions, slice) else batch.positions[chunk]
            self.values[where], self.is_settled[where], self.is_unreachable[where] = attempt(chunk)

        in_parts(solve, range(0, batch.count, length), "Solving")

    def _remaining(self, batch: Batch) -> Batch:
        return batch.where(self.pending[batch.positions])

    def _compiled(self, build: Callable[[Inverse, Variables], _Compiled]) -> _Compiled:
        return self._inverse.compiled_for(build, self._varying)

    def _range(self, batch: Batch) -> tuple[Floats, Floats]:
        """Per point, floats that enclose the range of the target, whose ends were rounded inward."""
        low, high = range_of(self._inverse.domain)
        slack = 0 if self._inverse.domain.integer else 4 * TOLERANCE
        return (
            np.fmax(batch.low - slack * np.abs(batch.low), low),
            np.fmin(batch.high + slack * np.abs(batch.high), high),
        )

    def _box(self, batch: Batch) -> list[intervals.Range]:
        low, high = self._range(batch)
        with working_precision():
            box = [v.extent() if isinstance(v, InputColumn) else intervals.around(v) for v in batch.values]
        return self._inverse.at(box, (float(low.min()), float(high.max())))
