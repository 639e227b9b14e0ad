"""Solving a lower bound: the edge of what it rules out.

The inverter finds a value that is certainly ruled out. A real number is rounded towards such values, and a
whole number is the next one beyond.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from flint import fmpq

from boundcalc.errors import BoundError, NoSolution
from boundcalc.formula.balls import is_infinite
from boundcalc.formula.floats import ROUNDING, separated
from boundcalc.foundation.exact import Real, show
from boundcalc.foundation.search import least_between
from boundcalc.inversion.batch import point_at
from boundcalc.inversion.scalar import FLOAT_BITS, Edge, narrowed, solve_point
from boundcalc.inversion.sweep import solve_sweep
from boundcalc.theorems.questions import SolveQuestion

#: Where to look for a sample size that is ruled out, from the largest down.
_SIZES = sorted({round(2 ** (k / 4)) for k in range(4 * 128)}, reverse=True)
#: A chance below the smallest float is rounded down to 0.
_SMALLEST = fmpq(1, 2**1073)


def floor_at(question: SolveQuestion, point: list[Real], bits: int) -> Edge:
    relation, target, inverse = question.relation, question.target, question.inverse
    found = _last_ruled_out(question, point) if _is_scanned(question) else solve_point(inverse, point, bits)
    if found.value is None:
        if question.vacuous is None:
            raise NoSolution(f"{relation.id} rules out no {target} with these values, so it sets no floor.")
        return Edge(question.vacuous, -1)
    if not inverse.domain.integer:
        is_nothing = question.vacuous is not None and bits == FLOAT_BITS and found.value < _SMALLEST
        return Edge(question.vacuous, -1) if is_nothing and found.sense < 0 else found
    if is_infinite(found.value) or (edge := found.value - found.sense) not in inverse.domain:
        raise NoSolution(f"{relation.id} rules out every {target} with these values.")
    if target == "n" and found.sense > 0:
        # Returned as a plain number, this would be read as a sample size that is needed.
        last = narrowed(inverse, inverse.limits, point, bits)
        reach = (
            "on" if last is None or last.high is None else f"to {show(last.high)}, where its conditions end"
        )
        raise NoSolution(
            f"{relation.id} grows with n, and rules out every n from {show(found.value)} {reach}."
        )
    return Edge(edge, found.sense)


def _is_scanned(question: SolveQuestion) -> bool:
    inverse = question.inverse
    return question.target == "n" and inverse.monotone_sense is None and inverse.closed_form is None


def _last_ruled_out(question: SolveQuestion, point: list[Real]) -> Edge:
    """Any n that is ruled out gives a floor, so the formula need not be monotone. The largest is the best."""
    inverse = question.inverse
    for premise in inverse.premises:
        if not premise.judge(point)[0]:
            raise premise.refusal(point)
    tests = (*inverse.inequality.requirements, inverse.inequality)

    def is_ruled_out(n: int) -> bool:
        return fmpq(n) in inverse.domain and all(test.judge(inverse.at(point, fmpq(n)))[0] for test in tests)

    # Floats pass over the sizes that are clearly allowed, which can cost only tightness.
    is_open = np.ones(len(_SIZES), bool)
    sizes = np.array(_SIZES, float), ROUNDING
    for test in tests:
        split = test.split_by((inverse.target,))
        left, right = split.program.tracked(*split.arguments(inverse.at(point, sizes)))
        with np.errstate(all="ignore"):
            is_open &= ~(separated(left, right) & (left[0] > right[0]))
    place = next((place for place in np.flatnonzero(is_open).tolist() if is_ruled_out(_SIZES[place])), None)
    if place is None:
        return Edge(None, -1)
    if place == 0:
        raise NoSolution(f"{question.relation.id} still rules out n = {_SIZES[0]:.0e} with these values.")
    allowed = least_between(lambda n: not is_ruled_out(n), _SIZES[place], _SIZES[place - 1])
    return Edge(fmpq(allowed - 1), -1)


def _has_floor(question: SolveQuestion, point: list[Real]) -> bool:
    try:
        is_allowed = all(premise.judge(point)[0] for premise in question.inverse.premises)
        return is_allowed and floor_at(question, point, FLOAT_BITS).value is not None
    except BoundError:
        return False


def floors_in_floats(
    question: SolveQuestion, point: list[Any], count: int, needs_all: bool
) -> tuple[np.ndarray, np.ndarray] | None:
    """The floors, and the positions that have none; or None if the points must be solved singly."""
    domain = question.inverse.domain
    if _is_scanned(question):
        return None
    has_vacuous = question.vacuous is not None
    sweep = solve_sweep(question.inverse, point, count, needs_all=needs_all and not has_vacuous)
    floors, is_lost = sweep.values, sweep.is_refused | (sweep.is_unreachable & (not has_vacuous))
    if domain.integer:
        if len(sweep.senses) != 1 or sweep.large:
            return None
        (sense,) = sweep.senses
        floors -= sense
        is_inside = np.isfinite(floors) & (floors >= domain.ends[0]) & (floors <= domain.ends[1])
        is_lost |= ~sweep.is_unreachable & (~is_inside | (question.target == "n" and sense > 0))
    floors[sweep.is_unreachable | is_lost] = 0
    if question.target == "delta" and not needs_all:  # a sweep also refuses what is too small for a float
        for index in sweep.refused.tolist():
            is_lost[index] = not _has_floor(question, point_at(point, index))
    return floors.astype(np.int64 if domain.integer else float), np.flatnonzero(is_lost)
