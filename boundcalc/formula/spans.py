"""Proofs of sign and monotonicity: the range of an expression, and of its slope, over a box.

Slopes are taken in log x where x > 0. Beside each slope runs the elasticity, slope over value, which
stays finite on unbounded boxes: that of log(n)/sqrt(n) is 1/log(n) - 1/2, so it falls from n = 8 on.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce

import sympy
from flint import fmpq

from boundcalc.formula import intervals as iv
from boundcalc.formula.intervals import EVERYTHING, ONE, UPWARD, ZERO, Range, Span
from boundcalc.formula.nodes import Binder, Ranges, SpecialFunction
from boundcalc.formula.stable import Choice, Expm1, HeldPower, Log1p, LogAddExp, LogBase, as_choice


def sloped(value: Range, slope: Range = EVERYTHING, elasticity: Range = EVERYTHING) -> Span:
    """A span from whichever of slope and elasticity is known, each sharpened by the other."""
    if slope == ZERO:
        return Span(value)
    if elasticity != EVERYTHING:
        slope = iv.meet(slope, iv.multiply(value, elasticity))
    return Span(value, slope, iv.meet(elasticity, iv.divide(slope, value)))


def span(
    expression: sympy.Expr,
    ranges: Ranges,
    variable: sympy.Symbol | None = None,
    second_opinion: Callable[[sympy.Expr, Ranges, sympy.Symbol], int | None] | None = None,
) -> Span:
    """Enclose an expression and its slope in `variable`. A symbol without a range may be any real.

    `second_opinion` is asked for the direction of each sum whose slope may have either sign.
    """
    seen: dict[sympy.Expr, Span] = {}

    def of(node: sympy.Expr, inner: Ranges | None = None) -> Span:
        if inner:
            return span(node, {**ranges, **inner}, None if variable in inner else variable, second_opinion)
        if node not in seen:
            seen[node] = visit(node)
        return seen[node]

    def visit(node: sympy.Expr) -> Span:
        if node.is_Symbol:
            value = ranges.get(node, UPWARD if node.is_positive else EVERYTHING)
            if node != variable:
                return Span(value)
            return Span(value, value, ONE) if value[0] >= 0 else sloped(value, ONE)
        if node.is_Rational:
            return Span(iv.around(fmpq(node.p, node.q)))
        if node.is_Atom:
            return Span(_CONSTANTS.get(node, EVERYTHING))
        if isinstance(node, Binder):
            return node.span(of)
        if isinstance(node, sympy.Piecewise):
            return of(as_choice(node))
        parts = [of(argument) for argument in node.args]
        if node.is_Pow and node.exp.is_Rational and abs(node.exp.p) < 2**20 and node.exp.q in (1, 2, 4):
            return _fixed_power(parts[0], node.exp.p / node.exp.q)
        if node.is_Add and second_opinion and iv.sign((total := _sum(*parts)).slope) is None:
            direction = second_opinion(node, ranges, variable)
            return sloped(total.value, iv.multiply((direction, direction), UPWARD)) if direction else total
        if node.func in _RULES:
            return _RULES[node.func](*parts)
        if isinstance(node, SpecialFunction):
            return _special(type(node), parts)
        return Span(EVERYTHING) if all(p.slope == ZERO for p in parts) else sloped(EVERYTHING)

    return of(expression)


def sign_of(expression: sympy.Expr, ranges: Ranges) -> int | None:
    """1 if proved never negative, -1 if never positive, 0 if always zero, otherwise None."""
    return iv.sign(span(expression, ranges).value)


def direction_of(expression: sympy.Expr, ranges: Ranges, variable: sympy.Symbol) -> int | None:
    """1 if proved never to fall in `variable`, -1 if never to rise, 0 if constant, otherwise None.

    >>> n = sympy.Symbol("n")
    >>> [direction_of(sympy.log(n) / sympy.sqrt(n), {n: (start, math.inf)}, n) for start in (1, 8)]
    [None, -1]
    """
    return iv.sign(span(expression, ranges, variable).slope)


def _sum(*parts: Span) -> Span:
    still = reduce(iv.add, (p.value for p in parts if p.slope == ZERO), ZERO)
    moving = [p for p in parts if p.slope != ZERO]
    if not moving:
        return Span(still)
    # Among terms of one sign, the elasticity of the sum is a weighted mean of theirs. A constant dilutes it.
    signs = {iv.sign(p.value) for p in moving} - {0}
    elasticity = iv.hull(*(p.elasticity for p in moving)) if signs in ({1}, {-1}) else EVERYTHING
    value, slope = reduce(iv.add, (p.value for p in moving)), reduce(iv.add, (p.slope for p in moving))
    elasticity = iv.divide(elasticity, iv.add(ONE, iv.divide(still, value))) if still != ZERO else elasticity
    return sloped(iv.add(value, still), slope, elasticity)


def _times(a: Span, b: Span) -> Span:
    slope = iv.add(iv.multiply(a.slope, b.value), iv.multiply(a.value, b.slope))
    return sloped(iv.multiply(a.value, b.value), slope, iv.add(a.elasticity, b.elasticity))


def _fixed_power(a: Span, exponent: float) -> Span:
    value = iv.power(a.value, exponent)
    if a.slope == ZERO:
        return Span(value)
    if iv.sign(a.value) is None and exponent < 0 and exponent % 1 == 0:
        return sloped(value)  # a pole
    factor = (exponent, exponent)
    slope = iv.multiply(iv.multiply(factor, iv.power(a.value, exponent - 1)), a.slope)
    return sloped(value, slope, iv.multiply(factor, a.elasticity))


def _power(base: Span, exponent: Span) -> Span:
    if base.value[0] < 0:  # defined at whole exponents, with either sign
        return Span(EVERYTHING) if base.slope == exponent.slope == ZERO else sloped(EVERYTHING)
    return _exp(_times(exponent, _log(base)))


def _exp(a: Span) -> Span:
    return Span(iv.exp(a.value)) if a.slope == ZERO else sloped(iv.exp(a.value), elasticity=a.slope)


def _log(a: Span) -> Span:
    positive = iv.meet(a.value, UPWARD)
    return sloped(
        iv.log(positive), iv.meet(a.elasticity, iv.divide(a.slope, positive)) if a.slope != ZERO else ZERO
    )


def _log1p(a: Span) -> Span:
    plain = _log(_sum(a, Span(ONE)))
    return plain if a.value[0] < 0 else sloped(plain.value, plain.slope, iv.multiply((0, 1), a.elasticity))


def _log_add_exp(a: Span, b: Span) -> Span:
    """It rises with both, and exceeds the larger by log(1 + exp(smaller - larger))."""
    top, lower = _largest(a, b).value, min(a.value[1], b.value[1])
    drop = iv.add((lower, lower), (-top[1], -top[1])) if math.isfinite(lower - top[1]) else ZERO
    return sloped((top[0], iv.add(top, iv.log(iv.add(ONE, iv.exp(drop))))[1]), iv.hull(a.slope, b.slope))


def _negated(a: Span) -> Span:
    return Span(iv.negated(a.value), iv.negated(a.slope), a.elasticity)


def _either(*parts: Span) -> Span:
    return Span(*(iv.hull(*ranges) for ranges in zip(*parts, strict=True)))


def _largest(*parts: Span) -> Span:
    low = max(part.value[0] for part in parts)
    active = _either(*(part for part in parts if part.value[1] >= low))
    return active._replace(value=(low, active.value[1]))


def _floor(a: Span) -> Span:
    value = iv.floor(a.value)
    return Span(value) if value[0] == value[1] else sloped(value, iv.multiply(a.slope, UPWARD))


def _choice(x: Span, y: Span, a: Span, b: Span) -> Span:
    if x.value[1] <= y.value[0]:
        return a
    if x.value[0] > y.value[1]:
        return b
    both, drift = _either(a, b), iv.add(x.slope, iv.negated(y.slope))
    if drift == ZERO:
        return both
    jump = iv.multiply(iv.multiply(drift, iv.add(b.value, iv.negated(a.value))), UPWARD)
    return sloped(both.value, iv.hull(both.slope, jump))


def _special(function: type[SpecialFunction], parts: list[Span]) -> Span:
    values = [part.value for part in parts]
    slope = elasticity = ZERO
    for position, direction in enumerate(function.directions_on(*values)):
        gain = EVERYTHING if direction is None else UPWARD if direction > 0 else iv.negated(UPWARD)
        slope = iv.add(slope, iv.multiply(gain, parts[position].slope))
        gain = function.elasticities[position] if function.elasticities else EVERYTHING
        elasticity = iv.add(elasticity, iv.multiply(gain, parts[position].elasticity))
    return sloped(function.image_on(*values), slope, elasticity)


_CONSTANTS = {
    sympy.pi: (3.14159265358979, 3.1415926535898),
    sympy.E: (2.71828182845904, 2.71828182845905),
    sympy.oo: (1e308, math.inf),
    -sympy.oo: (-math.inf, -1e308),
}
_RULES: dict = {
    sympy.Add: _sum,
    sympy.Mul: lambda *parts: reduce(_times, parts),
    sympy.Pow: _power,
    HeldPower: _power,
    sympy.exp: _exp,
    sympy.log: _log,
    sympy.Max: _largest,
    sympy.Min: lambda *parts: _negated(_largest(*map(_negated, parts))),
    sympy.Abs: lambda a: (
        _largest(a, _negated(a), Span(ZERO)) if iv.sign(a.value) is None else _largest(a, _negated(a))
    ),
    sympy.floor: _floor,
    sympy.ceiling: lambda a: _negated(_floor(_negated(a))),
    Choice: _choice,
    Log1p: _log1p,
    LogBase: lambda x, base: _times(_log(x), _fixed_power(_log(base), -1)),
    Expm1: lambda a: _sum(_exp(a), Span((-1.0, -1.0))),
    LogAddExp: _log_add_exp,
}
