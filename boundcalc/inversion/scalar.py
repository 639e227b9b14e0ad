"""One rigorous solution: from the closed form if its guards pass, and otherwise by search."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from flint import arb, fmpq

from boundcalc.errors import BoundError
from boundcalc.formula import intervals
from boundcalc.formula.balls import is_infinite, is_undefined
from boundcalc.formula.evaluation import is_accurate, precisions
from boundcalc.formula.nodes import Binder
from boundcalc.foundation.domains import Domain
from boundcalc.foundation.exact import (
    MAX_BITS,
    Real,
    exact,
    float_above,
    float_below,
    midpoint,
    nearest_float,
)
from boundcalc.foundation.precision import BASE_BITS, working_precision
from boundcalc.inversion.beyond import Undecided, failure_beyond, last_failure_below, reach_of
from boundcalc.inversion.bracketing import Search, interior_point
from boundcalc.inversion.guessing import float_guess
from boundcalc.inversion.inequality import range_of
from boundcalc.inversion.inverse import Dependence, Inverse
from boundcalc.inversion.window import greatest_in_window

#: Relative accuracy of a search whose answer becomes a float: about 1e-12.
FLOAT_BITS = 40
_UNDERFLOW = fmpq(1, 2**1100)


class Edge(NamedTuple):
    """`value` is None if nothing meets the request; `nearest` is then the target's most helpful value."""

    value: Real
    #: 1 for a least value, -1 for a greatest, and 0 for the only one.
    sense: int
    nearest: Real = None


def solve_point(inverse: Inverse, values: Sequence[Real], bits: int = FLOAT_BITS) -> Edge:
    """The extreme value of the target from which on the inequality holds, or a ball around it."""
    for premise in inverse.premises:
        if not premise.judge(values)[0]:
            raise premise.refusal(values)
    domain = narrowed(inverse, inverse.limits, values, bits) if inverse.limits else inverse.domain
    if domain is None:
        return Edge(None, inverse.expected.sense or 1)
    if inverse.closed_form is not None and (value := _closed(inverse, values, domain, bits)) is not None:
        sense = inverse.isolated.sense
        easy, hard = (domain.high, domain.low) if sense > 0 else (domain.low, domain.high)
        if hard is not None and (value <= hard if sense > 0 else value >= hard):
            return Edge(hard, sense)
        if not (is_infinite(value) and sense * value > 0) if easy is None else sense * (easy - value) > 0:
            return Edge(value, sense)
        if easy is not None and not domain.integer and sense * (value - easy) > 0:
            return Edge(None, sense, easy)
    return _searched(inverse, values, domain, bits)


def narrowed(inverse: Inverse, limits: Sequence[Inverse], values: Sequence[Real], bits: int) -> Domain | None:
    """The part of the target's domain that meets the conditions, or None if there is none."""
    domain = inverse.domain
    for limit in limits:
        end, sense, _ = solve_point(limit, values, bits)
        if end is None:
            return None
        if is_infinite(end):
            continue
        with working_precision(max(BASE_BITS, bits + 40)):
            end = end if type(end) is fmpq else midpoint(end.upper() if sense > 0 else end.lower())
        closed = domain.integer or not limit.inequality.strict
        if sense > 0 and (domain.low is None or end > domain.low):
            domain = replace(domain, low=end, low_closed=closed)
        if sense < 0 and (domain.high is None or end < domain.high):
            domain = replace(domain, high=end, high_closed=closed)
    if (
        domain.low is not None
        and domain.high is not None
        and domain.low >= domain.high
        and domain.low not in domain
    ):
        return None
    return domain


def as_float(inverse: Inverse, answer: Edge) -> float:
    """The answer rounded to the side on which the inequality holds, and not past the domain's end."""
    if answer.sense == 0:
        return nearest_float(answer.value)
    if answer.sense > 0:
        result, end = float_above(answer.value), inverse.domain.ends[1]
        result = result if result <= end else min(result, float_above(inverse.domain.high))
    else:
        result, end = float_below(answer.value), inverse.domain.ends[0]
        result = result if result >= end else max(result, float_below(inverse.domain.low))
    if result <= 0 < answer.value and fmpq(0) in inverse.domain:
        return 0.0
    if (abs(result) > 1e308 and not is_infinite(answer.value)) or (result == 0 and answer.value > 0):
        raise BoundError(f"{inverse.target} is beyond the range of floats. Pass digits=15 to get it.")
    return result


def _closed(inverse: Inverse, values: Sequence[Real], domain: Domain, bits: int) -> Real | None:
    """The closed form, or None where it does not apply or cannot be pinned down."""
    program, is_integer = inverse.closed_form, inverse.domain.integer
    assert program is not None
    for precision in precisions(max(BASE_BITS, bits + 56)):
        with working_precision(precision):
            value, *guards = program(*values)
            for guard in guards:
                if not guard > 0:
                    break
            else:
                if is_infinite(value) and inverse.isolated.level.has(Binder):
                    return None
                if is_integer and not is_undefined(value):
                    is_far_outside = domain.high is not None and value > domain.high + 1
                    return value if is_far_outside else _whole(inverse, values, value)
                if is_accurate(value, bits + 14) or (bits == FLOAT_BITS and abs(value) < _UNDERFLOW):
                    return value
                continue
            if guard <= 0:
                return None
    return None


def _whole(inverse: Inverse, values: Sequence[Real], value: Real) -> Real | None:
    """The first integer on the good side of a closed form's value."""
    sense, program = inverse.isolated.sense, inverse.closed_form
    assert program is not None
    if type(value) is fmpq:
        whole = fmpq(value.ceil() if sense > 0 else value.floor())
        return whole + sense if whole == value and inverse.inequality.strict else whole
    if is_infinite(value):
        return value
    if not value.rad() < 1e-6:
        mantissa, exponent = abs(value).upper().man_exp()
        if (length := exponent + mantissa.bit_length()) > MAX_BITS:
            raise too_far(inverse, "has more than a million digits")
        for precision in precisions(max(int(length), 0) + 2 * BASE_BITS):
            with working_precision(precision):
                value = arb(program(*values)[0])
            if value.rad() < 1e-6:
                break
        else:
            return None
    whole = fmpq(midpoint(value).round())
    gap = sense * (whole - midpoint(value))
    if abs(gap) > midpoint(value.rad()):
        return whole if gap > 0 else whole + sense
    holds = inverse.inequality.judge(inverse.at(values, whole), BASE_BITS + whole.p.bit_length())[0]
    return whole if holds else whole + sense


def too_far(inverse: Inverse, what: str) -> BoundError:
    remedy = " Solve for log_size instead." if inverse.target.name == "size" else ""
    return BoundError(f"The answer for {inverse.target} {what}.{remedy}")


def _searched(inverse: Inverse, values: Sequence[Real], domain: Domain, bits: int) -> Edge:
    if inverse.target not in inverse.inequality.left.free_symbols and is_undefined(
        inverse.inequality.left_at(values)
    ):
        raise BoundError("The formula is not defined at these values.")
    box = [] if inverse.monotone_sense else _box(inverse, values, domain)

    def judge(x: fmpq, precision: int) -> tuple[bool, arb]:
        return inverse.inequality.judge(inverse.at(values, x), precision)

    sense, shape = inverse.orientation(box)
    if shape is Dependence.WINDOW:
        return _in_window(Search(judge, domain, -1, bits))
    if shape is Dependence.ENVELOPED:
        assert inverse.enveloped is not None
        start = solve_point(inverse.enveloped, values)
        if start.value is None:
            return start
        if start.sense < 0:
            raise BoundError(f"The envelope of this bound does not fall as {inverse.target} grows.")
        return Edge(last_failure_below(inverse, values, domain, start.value) + 1, 1)

    search = Search(judge, domain, sense, bits)
    guess = float_guess(inverse, values, domain, sense) if inverse.is_slow else None
    reach = reach_of(inverse) if shape is Dependence.UNPROVED else None
    if reach and domain.high is None and reach in domain:
        walk = Search(judge, replace(domain, high=reach, high_closed=True), sense, bits)
    else:
        walk = search
    good, bad = walk.edge(interior_point(domain)) if guess is None else walk.edge(guess, from_guess=True)
    if good and not bad and sense < 0 and walk is not search:
        if inverse.gap_over(box).value[1] <= 0:
            return Edge(arb.pos_inf(), sense)
        raise too_far(inverse, f"lies beyond {float(good.x):.0e}, which is as far as this search goes")
    while good is not None and shape is Dependence.UNPROVED:
        try:
            failure = failure_beyond(inverse, values, box, search, good.x)
        except Undecided:
            if not inverse.expected.declared:
                raise
            # An edge lies past the peak. Without one, the formula may be yet to rise.
            failure = _failure_at_peak(search) if inverse.expected.peaked and bad is None else None
        if failure is None:
            break
        good, bad = walk.edge(failure)
    if good is None:
        assert bad is not None
        return Edge(None, sense, bad.x)
    if bad is None:  # it holds as far as the search went
        return Edge(_last_resort(inverse, values, domain, sense, good.x), sense)
    return Edge(good.x, sense)


def _failure_at_peak(search: Search) -> fmpq | None:
    """A point at which the test fails, for a formula that rises and then falls."""

    def fails(x: fmpq, precision: int) -> tuple[bool, arb]:
        holds, gap = search.judge(x, precision)
        return not holds, -gap

    found = greatest_in_window(Search(fails, search.domain, -1, search.bits))
    return found.x if found.holds else None


def _in_window(search: Search) -> Edge:
    if (found := greatest_in_window(search)).holds:
        return Edge(found.x, -1)
    # The window may be the one point where the two sides touch, which a float can name if it is a decimal.
    touching = exact(float(f"{float(found.x):.10g}"))
    is_met = touching in search.domain and search.probe(touching).holds
    return Edge(touching, 0) if is_met else Edge(None, -1, found.x)


def _box(inverse: Inverse, values: Sequence[Real], domain: Domain) -> list[intervals.Range]:
    with working_precision():
        return inverse.at([intervals.around(value) for value in values], range_of(domain))


def _last_resort(inverse: Inverse, values: Sequence[Real], domain: Domain, sense: int, reached: fmpq) -> Real:
    end = domain.low if sense > 0 else domain.high
    if end is not None:
        return reached
    endless = -sense * arb.pos_inf()
    holds_at_infinity = inverse.inequality.judge(inverse.at(values, endless))[0]
    if holds_at_infinity or inverse.gap_over(_box(inverse, values, domain)).value[1] <= 0:
        return endless
    raise too_far(inverse, "lies beyond 1e4900, which is as far as a search goes")
