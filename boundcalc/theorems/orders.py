"""Proofs of how an expression behaves as one variable grows. No order is ever fitted to numbers.

A root or a minimum has no expansion to read, so an order is proposed and then proved from both sides.
The other parameters stay fixed, and away from the ends of their domains.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import sympy
from sympy import S

from boundcalc.errors import BoundError
from boundcalc.formula.construction import substitute
from boundcalc.formula.nodes import Binder, Ranges, SpecialFunction
from boundcalc.formula.spans import direction_of, sign_of, span
from boundcalc.formula.special import divergence_functions as divergences
from boundcalc.formula.special import tail_functions as tails
from boundcalc.formula.special.best_split import BestSplit
from boundcalc.formula.special.entropy_integral import EntropyIntegral, MaureyIntegral
from boundcalc.formula.special.minimum import Minimum
from boundcalc.inversion import Root

#: The exponents of x, log(x) and log(log(x)). One may be infinite, as for exp(x); nan is one not known.
Exponents = tuple[sympy.Expr, ...]
_FLAT = (S.Zero,) * 3
#: Functions of one argument: what each is equivalent to as that falls to 0, and as it grows.
_EQUIVALENTS: dict[type, tuple[Callable[[sympy.Expr], sympy.Expr] | None, ...]] = {
    divergences.BennettH: (lambda u: u**2 / 2, lambda u: u * sympy.log(u)),
    divergences.BennettHInverse: (lambda u: sympy.sqrt(2 * u), lambda u: u / sympy.log(u)),
    tails.NormalTail: (lambda u: S.Half, lambda u: sympy.exp(-(u**2) / 2) / (u * sympy.sqrt(2 * S.Pi))),
    tails.NormalQuantile: (lambda u: sympy.sqrt(2 * sympy.log(1 / u)), None),
    tails.NormalShortfall: (lambda u: sympy.sqrt(2 * sympy.log(1 / u)), None),
    MaureyIntegral: (None, lambda u: sympy.log(u) / 2),
    sympy.ceiling: (lambda u: S.One, lambda u: u),
    sympy.floor: (lambda u: S.Zero, lambda u: u),
}
#: Those that are continuous, and positive away from 0.
_CONTINUOUS = (divergences.BennettH, divergences.BennettHInverse, tails.NormalTail)
_NOT_SMOOTH = (Binder, SpecialFunction, sympy.Piecewise, sympy.Min, sympy.Max, sympy.floor, sympy.ceiling)


class Unproved(Exception):
    """The order of a part could not be proved."""


class Order(NamedTuple):
    """A leading term. Where a power is not finite, the coefficient gives only the sign."""

    coefficient: sympy.Expr
    powers: Exponents = _FLAT


class _Bounded(sympy.Dummy):
    """A factor of which it is known only that it stays between two positive constants."""


def monomial(x: sympy.Expr, powers: Sequence[sympy.Expr]) -> sympy.Expr:
    return x ** powers[0] * sympy.log(x) ** powers[1] * sympy.log(sympy.log(x)) ** powers[2]


def is_plain(*powers: sympy.Expr) -> bool:
    """Whether these exponents are all known, and finite."""
    return not any(power.has(S.NaN, S.Infinity, S.NegativeInfinity) for power in powers)


def _roughly(coefficient: sympy.Expr, *known: sympy.Expr) -> Order:
    return Order(coefficient, (*known, S.NaN, S.NaN, S.NaN)[:3])


class Orders:
    """Orders as `x` grows. With `constant`, whatever holds once that one's variable is large enough."""

    def __init__(self, ranges: Ranges, constant: Orders | None = None, x: sympy.Dummy | None = None) -> None:
        self.x, self.constant = x or sympy.Dummy("x", positive=True), constant
        self.ranges = {**ranges, self.x: (1e30, math.inf)}
        self._found: dict[sympy.Expr, Order] = {}

    def of(self, node: sympy.Expr) -> Order:
        if node not in self._found:
            self._found[node] = self._reduced(node)
        return self._found[node]

    def sign(self, value: sympy.Expr) -> int:
        """The sign of a value that does not move with x."""
        if value.has(S.NaN, S.ComplexInfinity):
            raise Unproved
        if value.is_Number:
            return int(sympy.sign(value))
        if self.constant:
            return self.constant.final_sign(value)
        for form in (sympy.factor_terms, sympy.factor):
            if (sign := sign_of(form(value), self.ranges)) is not None:
                return sign
        raise Unproved

    def final_sign(self, node: sympy.Expr) -> int:
        return self.sign(self.of(node).coefficient)

    def always_negative(self, node: sympy.Expr, y: sympy.Symbol, shape: sympy.Expr) -> bool:
        """Whether the node is proved to end negative, both at large and at small multiples y of `shape`."""
        orders, large = self._with_large_constant()
        try:
            return all(orders.final_sign(_put(node, {y: shape * large**k})) < 0 for k in (1, -1))
        except Unproved:
            return False

    def _with_large_constant(self) -> tuple[Orders, sympy.Dummy]:
        constant = Orders(self.ranges, self.constant)
        return Orders(constant.ranges, constant, self.x), constant.x

    def _compare(self, a: Order, b: Order) -> int | None:
        """1 if the first is of the higher order, 0 at a tie, and None if too little is known."""
        for p, q in zip(a.powers, b.powers, strict=True):
            if p - q != 0:
                try:
                    return self.sign(p - q)
                except Unproved:
                    return None
        return 0

    def _growth(self, order: Order) -> int:
        if (growth := self._compare(order, Order(S.One))) is None:
            raise Unproved
        return growth

    def _moves(self, node: sympy.Expr) -> bool:
        return self.x in node.free_symbols or node.has(_Bounded)

    def _reduced(self, node: sympy.Expr) -> Order:
        if node == 0 or node.is_infinite:
            return _roughly(sympy.sign(node), -S.Infinity if node == 0 else S.Infinity)
        if not self._moves(node):
            return Order(node)
        if node.is_Symbol:  # a bounded factor may move in any way with the constant that it was found at
            return Order(S.One, (S.One, S.Zero, S.Zero)) if node == self.x else _roughly(S.One)
        if node.is_Mul or isinstance(node, sympy.exp) or (node.is_Pow and self._moves(node.exp)):
            return self._product(node)
        if node.is_Pow:
            base = self.of(node.base)
            scaled = (p * self.sign(node.exp) if p.is_infinite else p * node.exp for p in base.powers)
            return Order(base.coefficient**node.exp, tuple(scaled))
        if node.is_Add:
            return self._sum([self.of(term) for term in node.args]) or self._cancelled(node)
        if isinstance(node, sympy.log):
            return self._logarithm(node.args[0])
        if isinstance(node, sympy.Abs):
            return self.of(node.args[0] * self.final_sign(node.args[0]))
        if isinstance(node, sympy.Min | sympy.Max):
            return self._extreme(node)
        if isinstance(node, sympy.Piecewise):
            return self.of(next(value for value, test in node.args if self._holds(test)))
        if isinstance(node, EntropyIntegral):
            return self._entropy_integral(*node.args)
        for kind, prove in ((Root, self._root), (Minimum, self._minimum), (BestSplit, self._best_split)):
            if isinstance(node, kind):
                return Order(_Bounded(positive=True), prove(node))
        return self._special(node)

    def _holds(self, test: sympy.Basic) -> bool:
        if isinstance(test, sympy.And | sympy.Or):
            return (all if isinstance(test, sympy.And) else any)(map(self._holds, test.args))
        return test is sympy.true or self.final_sign(test.gts - test.lts) > 0

    def _product(self, node: sympy.Expr) -> Order:
        """Exponentials are joined first, since their exponents may cancel."""
        parts, exponents = [], []
        for factor in sympy.Mul.make_args(node):
            base, exponent = factor.as_base_exp()
            if not self._moves(exponent):
                parts.append(self.of(factor))
                continue
            for term in sympy.Add.make_args(sympy.expand_mul(exponent * sympy.log(base), deep=False)):
                power, rest = term.as_independent(self.x, _Bounded, as_Add=False)
                if isinstance(rest, sympy.log):
                    parts.append(self.of(sympy.Pow(rest.args[0], power, evaluate=False)))
                else:
                    exponents.append(term)
        parts.append(self._exponential(self.of(sympy.Add(*exponents))))
        powers = tuple(sympy.Add(*column) for column in zip(*(part.powers for part in parts), strict=True))
        return Order(sympy.Mul(*(part.coefficient for part in parts)), powers)

    def _exponential(self, exponent: Order) -> Order:
        if (growth := self._growth(exponent)) <= 0:
            return Order(sympy.exp(exponent.coefficient) if growth == 0 else S.One)
        for place, log in enumerate(((S.Zero, S.One, S.Zero), (S.Zero, S.Zero, S.One), _FLAT)):
            excess = self._compare(exponent, Order(S.One, log))
            if excess == 1:
                return _roughly(S.One, *_FLAT[:place], self.sign(exponent.coefficient) * S.Infinity)
            if excess == 0:
                return _roughly(S.One, *_FLAT[:place], exponent.coefficient)
            if excess is None:
                break
        raise Unproved

    def _logarithm(self, argument: sympy.Expr) -> Order:
        order = self.of(argument)
        if order.powers == _FLAT and not order.coefficient.has(_Bounded):
            return self.of(argument - 1) if order.coefficient == 1 else Order(sympy.log(order.coefficient))
        place, power = next(((k, p) for k, p in enumerate(order.powers) if p != 0), (2, S.NaN))
        if place == 2 or not is_plain(power):
            raise Unproved
        return Order(power, tuple(sympy.Integer(k == place + 1) for k in range(3)))

    def _sum(self, terms: list[Order]) -> Order | None:
        """None if the leading terms cancel."""
        terms = [order for order in terms if order.coefficient != 0] or terms[:1]
        top = [a for a in terms if not any(b is not a and self._compare(b, a) == 1 for b in terms)]
        total = sympy.Add(*(order.coefficient for order in top))
        if len(top) == 1:
            return top[0]
        is_tie = all(self._compare(order, top[0]) == 0 for order in top)
        if is_tie and not total.has(_Bounded):
            if sympy.expand(total) == 0:
                return None
            if total.is_number:
                self.sign(total)  # it may be 0 in disguise
        elif len({self.sign(order.coefficient) for order in top}) > 1:
            raise Unproved
        columns = zip(*(order.powers for order in top), strict=True)
        return Order(total, tuple(column[0] if len(set(column)) == 1 else S.NaN for column in columns))

    def _cancelled(self, node: sympy.Expr) -> Order:
        """The leading terms cancel, so the next one is taken from a power series."""
        smooth = [term for term in node.args if not term.has(_Bounded, *_NOT_SMOOTH)]
        if 1 < len(smooth) < len(node.args):
            parts = [sympy.Add(*smooth), *(term for term in node.args if term not in smooth)]
            if order := self._sum([self.of(part) for part in parts]):
                return order
        if len(smooth) < len(node.args) or sympy.count_ops(node) > 40:
            raise Unproved
        try:
            leading = (
                node.xreplace({self.x: 1 / self.x}).as_leading_term(self.x).xreplace({self.x: 1 / self.x})
            )
        except (ArithmeticError, ValueError, TypeError, NotImplementedError, sympy.PoleError):
            raise Unproved from None
        leading = sympy.factor_terms(leading)
        if leading == 0 or any(self._moves(part) for part in leading.atoms(sympy.Add)):
            raise Unproved
        return self.of(leading)

    def _extreme(self, node: sympy.Expr) -> Order:
        wanted, (best, *others) = 1 if isinstance(node, sympy.Max) else -1, map(self.of, node.args)
        for other in others:
            mine, theirs = self.sign(best.coefficient), self.sign(other.coefficient)
            if mine != theirs:
                best = other if wanted * (theirs - mine) > 0 else best
            elif (larger := self._compare(other, best)) is None:
                raise Unproved
            elif larger == 0:
                best = Order(node.func(best.coefficient, other.coefficient), best.powers)
            elif wanted * mine * larger > 0:
                best = other
        return best

    def _special(self, node: sympy.Expr) -> Order:
        if isinstance(node, divergences.Kl | divergences.KlInverse | divergences.KlGapInverse):
            return self._divergence(node)
        if node.func not in _EQUIVALENTS:
            raise Unproved
        argument, inner = node.args[0], self.of(node.args[0])
        if (growth := self._growth(inner)) == 0 and isinstance(node, _CONTINUOUS):
            return Order(node.func(inner.coefficient))
        if isinstance(node, divergences.BennettH) and self.sign(inner.coefficient) < 0:
            return self.of(argument**2 / 2 if growth < 0 else S.Infinity)
        if (
            growth == 0
            or self.sign(inner.coefficient) <= 0
            or not (like := _EQUIVALENTS[node.func][growth > 0])
        ):
            raise Unproved
        return self.of(like(argument))

    def _divergence(self, node: sympy.Expr) -> Order:
        """Near p, kl(q, p) is (q - p)**2/(2 p (1 - p)). Beyond [0, 1] it is infinite."""
        is_inverse = not isinstance(node, divergences.Kl)
        p, moving = node.args if is_inverse else (node.args[1], node.args[0] - node.args[1])
        inner = self.of(moving)
        if self._moves(p) or p == 1 or (p == 0 and not is_inverse):
            raise Unproved
        if (growth := self._growth(inner)) < 0 and is_inverse:
            gap = moving if p == 0 else sympy.sqrt(2 * p * (1 - p) * moving)
            return self.of(gap + p if isinstance(node, divergences.KlInverse) else gap)
        if is_inverse or (growth == 0 and not self.constant):
            raise Unproved
        if growth == 0:
            return Order(node.func(p + inner.coefficient, p))
        return self.of(moving**2 / (2 * p * (1 - p)) if growth < 0 else S.Infinity)

    def _entropy_integral(
        self, entropy: sympy.Expr, scale: sympy.Symbol, top: sympy.Expr, weight: sympy.Expr
    ) -> Order:
        """With an entropy of order scale**-p * log(1/scale)**q, the cut-off matters from p = 2 on."""
        factor, shape = entropy.as_independent(scale, as_Add=False)
        small = self.of(weight * sympy.sqrt(factor))
        if self.x in shape.free_symbols | top.free_symbols or self.sign(small.powers[0]) >= 0:
            raise Unproved
        p, q, rest = self.of(substitute(shape, {scale: 1 / self.x})).powers
        regime = self.sign(p - 2)
        if regime >= 0 and (rest != 0 or self.sign(q) < 0 or not is_plain(p, q)):
            raise Unproved
        power, logs = {-1: (1, 0), 0: (1, 1 + q / 2), 1: (2 / p, q / p)}[regime] if p != 0 else (1, 0)
        a, b, c = (exponent * power for exponent in small.powers)
        return Order(_Bounded(positive=True), (a, b + logs, c))

    def _root(self, node: Root) -> Exponents:
        """The order of g, if the inequality fails at a small multiple of g and holds at a large one."""
        body, y, level, low, high = node.args
        orders, large = self._with_large_constant()

        def is_beyond(value: sympy.Expr) -> bool:
            if orders.final_sign(value - low) <= 0:
                return False
            if high.is_finite and orders.final_sign(value - high) >= 0:
                return True
            trial = _put(body, {y: value})
            sides = orders._brackets(trial)(S.One) if isinstance(trial, Minimum) else [trial]
            if orders.final_sign(sides[0] - level) < 0:
                return node.sense > 0
            if any(orders.final_sign(side - level) < 0 for side in sides[1:]):
                raise Unproved
            return node.sense < 0

        powers = self._search(lambda g: 1 if is_beyond(g / large) else 0 if is_beyond(g * large) else -1)
        if powers == _FLAT and (
            high.is_finite if node.sense > 0 else low != 0
        ):  # there may be no root at all
            raise Unproved
        return powers

    def _minimum(self, node: Minimum) -> Exponents:
        brackets = self._brackets(node)

        def verdict(g: sympy.Expr) -> int:
            at, *limits = map(self.of, brackets(g))
            above, below = (self.sign(o.coefficient) > 0 and self._compare(o, at) == 0 for o in limits)
            if not (above or below):
                raise Unproved
            return above - below

        return self.of(brackets(monomial(self.x, self._search(verdict)))[0]).powers

    def _best_split(self, node: BestSplit) -> Exponents:
        """It is no worse than an even split, and no better than giving every term the whole."""
        terms, share = node.body.args, node.variable
        if any(direction_of(term, self.ranges | {share: (0.0, 1.0)}, share) not in (0, -1) for term in terms):
            raise Unproved
        even, whole = (self.of(_put(sympy.Add(*terms), {share: S.One / k})) for k in (len(terms), 1))
        if self._compare(even, whole) != 0 or self.sign(whole.coefficient) <= 0:
            raise Unproved
        return even.powers

    def _brackets(self, node: Minimum) -> Callable[[sympy.Expr], list[sympy.Expr]]:
        """For a point placed by g > 0: the objective there, and lower limits on it above and below there.

        Each use of the variable must be monotone by itself, so that it can be moved to its best end.
        """
        body, r, low, high = node.args
        uses: list[sympy.Dummy] = []

        def apart(part: sympy.Basic) -> sympy.Basic:
            if part == r:
                uses.append(sympy.Dummy(real=True))
                return uses[-1]
            return part.func(*map(apart, part.args)) if r in part.free_symbols else part

        body = apart(body)
        extent = span(low, self.ranges).value[0], span(high, self.ranges).value[1]
        moves = {use: direction_of(body, self.ranges | dict.fromkeys(uses, extent), use) for use in uses}
        if None in moves.values() or low.is_infinite:
            raise Unproved

        def at(g: sympy.Expr) -> list[sympy.Expr]:
            point = low + (g if high.is_infinite else (high - low) * g / (1 + g))
            ends = ((point, point), (point, high), (low, point))
            return [_put(body, {use: up if moves[use] == 1 else down for use in uses}) for up, down in ends]

        return at

    def _search(self, verdict: Callable[[sympy.Expr], int]) -> Exponents:
        """The powers of a g whose verdict is 0, where 1 says too large. Simple fractions are tried first."""
        found: list[sympy.Expr] = []
        below, above, trial = (-1, 0), (1, 0), (0, 1)
        for _ in range(80):
            powers = (*found, sympy.Rational(*trial), *_FLAT)[:3]
            if (side := verdict(monomial(self.x, powers))) == 0:
                return powers
            # If a high power of the next log turns the verdict, this exponent is the right one.
            nudged = (*found, sympy.Rational(*trial), -12 * side, 0)
            if len(found) < 2 and verdict(monomial(self.x, nudged)) != side:
                found.append(sympy.Rational(*trial))
                below, above, trial = (-1, 0), (1, 0), (0, 1)
            else:
                below, above = (below, trial) if side > 0 else (trial, above)
                trial = (below[0] + above[0], below[1] + above[1])
        raise Unproved


def _put(node: sympy.Expr, values: dict[sympy.Symbol, sympy.Expr]) -> sympy.Expr:
    try:
        return substitute(node, values)
    except BoundError:
        raise Unproved from None
